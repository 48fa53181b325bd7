; fp128 and half go through the run-time library, and vectors lane by lane.
; prints: 0.333333 1 2.75 -3
; prints: 70 5 40 10

@one = global fp128 0xL00000000000000003FFF000000000000
@small = global half 1.25
@lanes = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
@format.reals = private constant [15 x i8] c"%f %d %.2f %d\0A\00"
@format.lanes = private constant [13 x i8] c"%d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define <4 x i32> @scale(<4 x i32> %vector) noinline {
  %scaled = mul <4 x i32> %vector, splat (i32 10)
  ret <4 x i32> %scaled
}

define i32 @main() {
  %one = load volatile fp128, ptr @one
  %three = sitofp i32 3 to fp128
  %third = fdiv fp128 %one, %three
  %a = fptrunc fp128 %third to double
  %is.less = fcmp olt fp128 %third, %one
  %b = zext i1 %is.less to i32
  %small = load volatile half, ptr @small
  %larger = fadd half %small, 1.5
  %c = fpext half %larger to double
  %negated = fneg fp128 %three
  %chosen = select i1 %is.less, fp128 %negated, fp128 %one
  %d = fptosi fp128 %chosen to i32
  call i32 (ptr, ...) @printf(ptr @format.reals, double %a, i32 %b, double %c, i32 %d)

  %lanes = load volatile <4 x i32>, ptr @lanes
  %scaled = call <4 x i32> @scale(<4 x i32> %lanes)
  %is.large = icmp ugt <4 x i32> %scaled, splat (i32 25)
  %kept = select <4 x i1> %is.large, <4 x i32> %scaled, <4 x i32> zeroinitializer
  %e = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %kept)
  %mask = bitcast <4 x i1> %is.large to i4
  %mask.int = zext i4 %mask to i32
  %f = sub i32 17, %mask.int
  %index = sub i32 %f, 2
  %g = extractelement <4 x i32> %scaled, i32 %index
  %same = call i32 asm "", "=r,0,~{memory}"(i32 10)
  call i32 (ptr, ...) @printf(ptr @format.lanes, i32 %e, i32 %f, i32 %g, i32 %same)
  ret i32 0
}
