; Each lane of an undefined vector of i1 is true or false, so a select takes one side whole.
; prints: 1

@format = private constant [4 x i8] c"%d\0A\00"
@seen = global <4 x i32> splat (i32 305419896)

declare i32 @printf(ptr, ...)

define <4 x i32> @signs(i1 %flag, <4 x i32> %litter) noinline {
entry:
  store volatile <4 x i32> %litter, ptr @seen
  br i1 %flag, label %known, label %join
known:
  %loaded = load volatile <4 x i32>, ptr @seen
  %compared = icmp eq <4 x i32> %loaded, zeroinitializer
  br label %join
join:
  %either = phi <4 x i1> [ %compared, %known ], [ poison, %entry ]
  %frozen = freeze <4 x i1> %either
  %signs = sext <4 x i1> %frozen to <4 x i32>
  ret <4 x i32> %signs
}

define i32 @main() {
  %signs = call <4 x i32> @signs(i1 false, <4 x i32> splat (i32 305419896))
  store volatile <4 x i32> %signs, ptr @seen
  %again = load volatile <4 x i32>, ptr @seen
  %shifted = add <4 x i32> %again, splat (i32 1)
  %largest = call i32 @llvm.vector.reduce.umax.v4i32(<4 x i32> %shifted)
  %is_whole = icmp ule i32 %largest, 1
  %number = zext i1 %is_whole to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret i32 0
}
