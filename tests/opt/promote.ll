; Stack slots become values, unless something could see them.

declare void @use(ptr)

; lacks: alloca|load|store
; has: ret i32 %
define i32 @across_blocks(i1 %flag, i32 %x) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  br i1 %flag, label %set, label %done
set:
  store i32 %x, ptr %slot
  br label %done
done:
  %value = load i32, ptr %slot
  ret i32 %value
}

; lacks: alloca|memcpy
; has: ret double %0
define double @copied_struct(double %x) {
  %one = alloca { i32, double }
  %other = alloca { i32, double }
  %field = getelementptr i8, ptr %one, i64 8
  store double %x, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr %other, ptr %one, i64 16, i1 false)
  %copy = getelementptr i8, ptr %other, i64 8
  %value = load double, ptr %copy
  ret double %value
}

; has: ret i8 2
define i8 @part_of_a_word() {
  %slot = alloca i32
  store i32 513, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 1
  %value = load i8, ptr %second
  ret i8 %value
}

; has: store volatile
; has: load volatile
define i32 @volatile_slot() {
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  %value = load volatile i32, ptr %slot
  ret i32 %value
}

; has: store i32 1
; has: load
define i32 @escaped_slot() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @use(ptr %slot)
  %value = load i32, ptr %slot
  ret i32 %value
}

; has: load
define i32 @not_optimised() noinline optnone {
  %slot = alloca i32
  store i32 1, ptr %slot
  %value = load i32, ptr %slot
  ret i32 %value
}
