; A private global may have the name of a routine that an intrinsic calls, or one in `llvm.`.
; prints: log 0 exp 1 7

@format = private constant [16 x i8] c"%s %g exp %g %d\00"
@log = private constant [4 x i8] c"log\00"
@llvm.one = private global double 1.0

declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define private i32 @exp() noinline {
  ret i32 7
}

define i32 @main() {
  %one = load volatile double, ptr @llvm.one
  %zero = call double @llvm.log.f64(double %one)
  %again = call double @llvm.exp.f64(double %zero)
  %seven = call i32 @exp()
  call i32 (ptr, ...) @printf(ptr @format, ptr @log, double %zero, double %again, i32 %seven)
  call i32 @putchar(i32 10)
  ret i32 0
}
