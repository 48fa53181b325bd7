; A double that is spilled across a call stays whole, though a float later takes over its register.
; prints: 0
; prints: 1.25

@whole = private constant [4 x i8] c"%d\0A\00"
@real = private constant [4 x i8] c"%g\0A\00"

declare i32 @printf(ptr, ...)

define float @narrow(double %wide) noinline {
  call i32 (ptr, ...) @printf(ptr @whole, i32 0)
  %result = fptrunc double %wide to float
  ret float %result
}

define i32 @main() {
  %narrow = call float @narrow(double 1.25)
  %wide = fpext float %narrow to double
  call i32 (ptr, ...) @printf(ptr @real, double %wide)
  ret i32 0
}
