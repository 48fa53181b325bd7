; A slot that holds an i1 at one time keeps all the bits of a byte at another.
; prints: 42
; prints: 1

@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %slot = alloca i8
  store i8 42, ptr %slot
  %byte = load i8, ptr %slot
  store i1 true, ptr %slot
  %flag = load i1, ptr %slot
  %first = zext i8 %byte to i32
  %second = zext i1 %flag to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %first)
  call i32 (ptr, ...) @printf(ptr @format, i32 %second)
  ret i32 0
}
