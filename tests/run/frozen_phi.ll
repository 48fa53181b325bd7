; An undefined input of a phi is one value once it is frozen, in a register and in a spill slot alike.
; prints: 1

@format = private constant [4 x i8] c"%d\0A\00"
@seen = global double 0.0

declare i32 @printf(ptr, ...)

define double @touch() noinline {
  %value = load volatile double, ptr @seen
  ret double %value
}

define i1 @is_steady(i1 %flag, double %unused) noinline {
entry:
  br i1 %flag, label %known, label %join
known:
  %loaded = load volatile double, ptr @seen
  br label %join
join:
  %either = phi double [ %loaded, %known ], [ undef, %entry ]
  %frozen = freeze double %either
  store volatile double %frozen, ptr @seen
  %before = call double @touch()
  store volatile double %frozen, ptr @seen
  %after = call double @touch()
  %one = bitcast double %before to i64
  %other = bitcast double %after to i64
  %same = icmp eq i64 %one, %other
  ret i1 %same
}

define i32 @main() {
  %same = call i1 @is_steady(i1 false, double 1.25)
  %number = zext i1 %same to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret i32 0
}
