; The counter's test would hold 2^64 times, so its count cannot prove the index in bounds.
; prints: 5

@format = private constant [5 x i8] c"%ld\0A\00"
@least = global i64 -9223372036854775808
@most = global i64 9223372036854775807
@seen = global i64 0

declare i32 @printf(ptr, ...)
declare void @exit(i32) noreturn

define void @walk(i64 %start, i64 %limit, i64 %length) noinline {
entry:
  br label %loop
loop:
  %counter = phi i64 [%start, %entry], [%next, %latch]
  %index = phi i64 [0, %entry], [%after, %latch]
  %fits = icmp ult i64 %index, %length
  br i1 %fits, label %latch, label %fail
latch:
  store volatile i64 %index, ptr @seen
  %after = add i64 %index, 1
  %next = add nsw i64 %counter, 1
  %more = icmp sle i64 %counter, %limit
  br i1 %more, label %loop, label %done
fail:
  call i32 (ptr, ...) @printf(ptr @format, i64 %index)
  call void @exit(i32 0)
  unreachable
done:
  ret void
}

define i32 @main() {
  %start = load volatile i64, ptr @least
  %limit = load volatile i64, ptr @most
  call void @walk(i64 %start, i64 %limit, i64 5)
  ret i32 1
}
