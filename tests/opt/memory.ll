; Loads are forwarded and stores removed only where nothing can tell.

@constant = constant i32 5
@replaceable = weak constant i32 5

declare void @unknown()
declare double @cos(double)
declare float @expo(float)
declare i32 @pure(ptr byval(i64)) nounwind willreturn memory(none)

; has: ret i64 1
define i64 @past_noalias(ptr %p, ptr noalias %q) {
  store i64 1, ptr %p
  store i64 2, ptr %q
  %value = load i64, ptr %p
  ret i64 %value
}

; has: ret i64 1
define i64 @past_another_type(ptr %p, ptr %q) {
  store i64 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  %value = load i64, ptr %p, !tbaa !3
  ret i64 %value
}

; has: ret i64 1
define i64 @past_the_maths_library(ptr %p) {
  store i64 1, ptr %p
  call double @cos(double 1.0)
  %value = load i64, ptr %p
  ret i64 %value
}

; has: load
define i64 @past_a_similar_name(ptr %p) {
  store i64 1, ptr %p
  call float @expo(float 1.0)
  %value = load i64, ptr %p
  ret i64 %value
}

; has: load
define i64 @past_an_alias(ptr %p, ptr %q) {
  store i64 1, ptr %p
  store i8 2, ptr %q
  %value = load i64, ptr %p
  ret i64 %value
}

; has: load
define i64 @past_a_call(ptr %p) {
  store i64 1, ptr %p
  call void @unknown()
  %value = load i64, ptr %p
  ret i64 %value
}

; has: load
define i64 @past_a_fence(ptr %p) {
  store i64 1, ptr %p
  fence acquire
  %value = load i64, ptr %p
  ret i64 %value
}

; has 2: load
define i64 @past_an_atomic(ptr %p, ptr noalias %q) {
  store i64 1, ptr %p
  load atomic i32, ptr %q acquire, align 4
  %value = load i64, ptr %p
  ret i64 %value
}

; has 1: load
; has: @replaceable
define i32 @initialisers() {
  %known = load i32, ptr @constant
  %unknown = load i32, ptr @replaceable
  %sum = add i32 %known, %unknown
  ret i32 %sum
}

; has 1: store
; has: store i32 2
define void @overwritten(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

; has 2: store volatile
; has 2: load volatile
define void @volatile_accesses(ptr %p) {
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  load volatile i32, ptr %p
  load volatile i32, ptr %p
  ret void
}

; has 2: store i32
; has 2: call
define i32 @read_by_value(ptr %p) {
  store i32 1, ptr %p
  %one = call i32 @pure(ptr byval(i64) %p)
  store i32 2, ptr %p
  %other = call i32 @pure(ptr byval(i64) %p)
  %sum = add i32 %one, %other
  ret i32 %sum
}

!0 = !{!"root"}
!1 = !{!"long", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}

@padded = constant { i32, [100 x {}] } zeroinitializer

; lacks: load
define void @no_bytes(ptr %p) {
  %nothing = load [100 x {}], ptr @padded
  store [100 x {}] %nothing, ptr %p
  %nested = load [64 x [64 x [64 x [64 x [64 x [64 x {}]]]]]], ptr %p
  store [64 x [64 x [64 x [64 x [64 x [64 x {}]]]]]] %nested, ptr %p
  ret void
}

; lacks: alloca
define void @copy_past_no_bytes(ptr %from, ptr %to) {
  %slot = alloca { i32, [1000000000000 x {}], i32 }
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 8, i1 false)
  ret void
}
