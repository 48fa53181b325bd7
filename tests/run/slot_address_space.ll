; A slot in another address space escapes like any other.
; prints: 5

@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @read(ptr addrspace(1) %place) noinline {
  %value = load i32, ptr addrspace(1) %place
  ret i32 %value
}

define i32 @main() {
  %slot = alloca i32, addrspace(1)
  store i32 5, ptr addrspace(1) %slot
  %value = call i32 @read(ptr addrspace(1) %slot)
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret i32 0
}
