; Aliases, weak symbols, relative pointers, odd initialisers and names that need quotes.
; prints: 30 42 0 20 165 8388607

@numbers = global [3 x i32] [i32 10, i32 20, i32 30]
@third = alias i32, getelementptr (i32, ptr @numbers, i64 2)
@"the answer" = alias i32 (), ptr @0
@missing = extern_weak global i32
@relative = constant i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @numbers, i64 4) to i64),
                                         i64 ptrtoint (ptr @relative to i64)) to i32)
@bits = global <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 1, i1 0, i1 1>
@odd = global { i24, i8 } { i24 8388607, i8 -1 }
@format = private constant [19 x i8] c"%d %d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define private i32 @0() {
  ret i32 42
}

define i32 @main() {
  %a = load i32, ptr @third
  %b = call i32 @"the answer"()
  %is.present = icmp ne ptr @missing, null
  %c = zext i1 %is.present to i32
  %target = call ptr @llvm.load.relative.i32(ptr @relative, i32 0)
  %d = load i32, ptr %target
  %byte = load i8, ptr @bits
  %e = zext i8 %byte to i32
  %three.bytes = load i24, ptr @odd
  %f = sext i24 %three.bytes to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f)
  ret i32 0
}
