; An output in memory takes only its own bytes from the wider input that is tied to it.
; prints: 5 9

@pair = global [2 x i32] [i32 0, i32 9]
@format = private constant [7 x i8] c"%d %d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  call void asm "", "=*r,0"(ptr elementtype(i32) @pair, i64 5)
  %first = load i32, ptr @pair
  %second = load i32, ptr getelementptr (i8, ptr @pair, i64 4)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second)
  ret i32 0
}
