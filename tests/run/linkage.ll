; Ifuncs, weak symbols, comdats, aliases and sections.
; prints: 42 42 1 7 9 30

$shared = comdat any
@format = constant [19 x i8] c"%d %d %d %d %d %d\0A\00"
@count = linkonce_odr global i32 8, comdat($shared)
@first = global i32 10, section "numbers"
@second = global i32 20, section "numbers"
@also_second = alias i32, ptr @second
@chosen = ifunc i32 (), ptr @resolve
@address = global ptr @chosen
declare extern_weak void @nowhere()
declare i32 @printf(ptr, ...)

define internal i32 @answer() section ".text.apart" {
  ret i32 42
}

define internal ptr @resolve() {
  ret ptr @answer
}

define weak i32 @replaceable() {
  ret i32 7
}

define linkonce_odr i32 @shared() noinline comdat {
  %old = load i32, ptr @count
  %new = add i32 %old, 1
  store i32 %new, ptr @count
  ret i32 %new
}

define i32 @main() {
  %direct = call i32 @chosen()
  %pointer = load volatile ptr, ptr @address
  %indirect = call i32 %pointer()
  %is_missing = icmp eq ptr @nowhere, null
  %missing = zext i1 %is_missing to i32
  %weak = call i32 @replaceable()
  %counted = call i32 @shared()
  %a = load i32, ptr @first
  %b = load i32, ptr @also_second
  %sum = add i32 %a, %b
  call i32 (ptr, ...) @printf(ptr @format, i32 %direct, i32 %indirect, i32 %missing, i32 %weak, i32 %counted, i32 %sum)
  ret i32 0
}
