; Allocated memory takes the type of each store, so a later store's tag does not make one dead.
; prints: 7

@format = private constant [4 x i8] c"%d\0A\00"
@memory = global i32 0

declare i32 @printf(ptr, ...)

define i32 @reuse(ptr %p, ptr %q) noinline {
  store i32 7, ptr %p, !tbaa !3
  %value = load i32, ptr %q, !tbaa !3
  store float 1.0, ptr %p, !tbaa !4
  ret i32 %value
}

define i32 @main() {
  %result = call i32 @reuse(ptr @memory, ptr @memory)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
