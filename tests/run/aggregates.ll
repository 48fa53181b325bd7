; First-class aggregates: members, memory, phis, choices, arguments, and results of every size.
; prints: 1 2.5 3 4 | 9 2.5 3 7
; prints: 10 20 30 40 50
; prints: 1.5 2.5 3.5 4.5
; prints: 3.0 1.0

%record = type { i8, double, [2 x i16], {} }
%five = type { i64, i64, i64, i64, i64 }
%four = type { double, double, double, double }

@format.record = private constant [27 x i8] c"%d %.1f %d %d | %d %.1f %d\00"
@format.last = private constant [5 x i8] c" %d\0A\00"
@format.five = private constant [21 x i8] c"%ld %ld %ld %ld %ld\0A\00"
@format.four = private constant [21 x i8] c"%.1f %.1f %.1f %.1f\0A\00"
@format.pair = private constant [11 x i8] c"%.1f %.1f\0A\00"
@stored = global %record { i8 1, double 2.5, [2 x i16] [i16 3, i16 4], {} zeroinitializer }

declare i32 @printf(ptr, ...)

define %record @change(%record %old, i1 %wanted) noinline {
entry:
  br i1 %wanted, label %edit, label %done
edit:
  %first = insertvalue %record %old, i8 9, 0
  %both = insertvalue %record %first, i16 7, 2, 1
  br label %done
done:
  %merged = phi %record [ zeroinitializer, %entry ], [ %both, %edit ]
  %chosen = select i1 %wanted, %record %merged, %record %old
  ret %record %chosen
}

define %five @make_five(i64 %last) noinline {
  %all = insertvalue %five { i64 10, i64 20, i64 30, i64 40, i64 poison }, i64 %last, 4
  ret %five %all
}

define %four @make_four() noinline {
  ret %four { double 1.5, double 2.5, double 3.5, double 4.5 }
}

define <2 x float> @swap_and_add(<2 x float> %pair) noinline {
  %swapped = shufflevector <2 x float> %pair, <2 x float> poison, <2 x i32> <i32 1, i32 0>
  %sum = fadd <2 x float> %swapped, <float 1.0, float 0.0>
  ret <2 x float> %sum
}

define i32 @main() {
  %copy = alloca %record
  %old = load %record, ptr @stored
  %new = call %record @change(%record %old, i1 true)
  store %record %new, ptr %copy
  %a8 = extractvalue %record %old, 0
  %a = zext i8 %a8 to i32
  %b = extractvalue %record %old, 1
  %shorts = extractvalue %record %old, 2
  %c16 = extractvalue [2 x i16] %shorts, 0
  %c = zext i16 %c16 to i32
  %d16 = extractvalue [2 x i16] %shorts, 1
  %d = zext i16 %d16 to i32
  %e8 = load i8, ptr %copy
  %e = zext i8 %e8 to i32
  %f = extractvalue %record %new, 1
  %g16 = extractvalue %record %new, 2, 0
  %g = zext i16 %g16 to i32
  %h.place = getelementptr %record, ptr %copy, i32 0, i32 2, i32 1
  %h16 = load i16, ptr %h.place
  %h = zext i16 %h16 to i32
  call i32 (ptr, ...) @printf(ptr @format.record, i32 %a, double %b, i32 %c, i32 %d, i32 %e, double %f, i32 %g)
  call i32 (ptr, ...) @printf(ptr @format.last, i32 %h)

  %five = call %five @make_five(i64 50)
  %i0 = extractvalue %five %five, 0
  %i1 = extractvalue %five %five, 1
  %i2 = extractvalue %five %five, 2
  %i3 = extractvalue %five %five, 3
  %i4 = extractvalue %five %five, 4
  call i32 (ptr, ...) @printf(ptr @format.five, i64 %i0, i64 %i1, i64 %i2, i64 %i3, i64 %i4)

  %four = call %four @make_four()
  %r0 = extractvalue %four %four, 0
  %r1 = extractvalue %four %four, 1
  %r2 = extractvalue %four %four, 2
  %r3 = extractvalue %four %four, 3
  call i32 (ptr, ...) @printf(ptr @format.four, double %r0, double %r1, double %r2, double %r3)

  %pair = call <2 x float> @swap_and_add(<2 x float> <float 1.0, float 2.0>)
  %x = extractelement <2 x float> %pair, i32 0
  %y = extractelement <2 x float> %pair, i64 1
  %x.wide = fpext float %x to double
  %y.wide = fpext float %y to double
  call i32 (ptr, ...) @printf(ptr @format.pair, double %x.wide, double %y.wide)
  ret i32 0
}
