@greeting = private constant [23 x i8] c"Hello from Dropforge!\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  call i32 (ptr, ...) @printf(ptr @greeting)
  ret i32 0
}
