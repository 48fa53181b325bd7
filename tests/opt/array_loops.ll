; Loops as Numba writes them: an index beside a count of the trips that are left.

declare void @use(i64)
declare void @other(i64)
declare void @fail() noreturn
declare { i64, i1 } @llvm.smul.with.overflow.i64(i64, i64)

; lacks: select
; has 1: phi
; has 1: call
define void @index_from_zero(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %negative = icmp slt i64 %i, 0
  %from_end = add i64 %i, %n
  %index = select i1 %negative, i64 %from_end, i64 %i
  call void @use(i64 %index)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: select
; has 1: call
define void @index_from_one(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 1, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %negative = icmp slt i64 %i, 0
  %from_end = add i64 %i, %n
  %index = select i1 %negative, i64 %from_end, i64 %i
  call void @use(i64 %index)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has 2: call
; has 1: icmp slt
define void @index_from_anywhere(i64 %n, i64 %start) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ %start, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %negative = icmp slt i64 %i, 0
  %from_end = add i64 %i, %n
  %index = select i1 %negative, i64 %from_end, i64 %i
  call void @use(i64 %index)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: icmp slt
define void @index_from_minus_one(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ -1, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %negative = icmp slt i64 %i, 0
  %from_end = add i64 %i, %n
  %index = select i1 %negative, i64 %from_end, i64 %i
  call void @use(i64 %index)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: overflow
define void @small_product(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %small = and i64 %i, 65535
  %pair = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %small, i64 8)
  %overflows = extractvalue { i64, i1 } %pair, 1
  %bit = zext i1 %overflows to i64
  call void @use(i64 %bit)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: overflow
define void @large_product(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %pair = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %i, i64 8)
  %overflows = extractvalue { i64, i1 } %pair, 1
  %bit = zext i1 %overflows to i64
  call void @use(i64 %bit)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: udiv
define void @natural_dividend(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %third = sdiv i64 %i, 3
  call void @use(i64 %third)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: sdiv
define void @dividend_that_may_wrap(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 2, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %third = sdiv i64 %i, 3
  call void @use(i64 %third)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has 2: call void @use
; has 1: icmp uge
define void @bounds_check(i64 %n, i64 %length) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %outside = icmp uge i64 %i, %length
  br i1 %outside, label %failed, label %inside
inside:
  call void @use(i64 %i)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
failed:
  call void @fail()
  unreachable
done:
  ret void
}

; has 2: phi
; has 1: call void @use
; has 1: call void @other
define void @unswitched(i64 %n, i1 %flag) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  br i1 %flag, label %one, label %two
one:
  call void @use(i64 %i)
  br label %latch
two:
  call void @other(i64 %i)
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: memset
; lacks: phi|store
define void @filled(ptr %p, i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %place = getelementptr i64, ptr %p, i64 %i
  store double 0.0, ptr %place
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: memset
define void @filled_with_gaps(ptr %p, i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %place = getelementptr i64, ptr %p, i64 %i
  store i32 0, ptr %place
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: memset
define void @filled_with_unlike_bytes(ptr %p, i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %place = getelementptr i64, ptr %p, i64 %i
  store i64 1, ptr %place
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: memset
define void @filled_with_negative_zero(ptr %p, i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %place = getelementptr i64, ptr %p, i64 %i
  store double -0.0, ptr %place
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: memset
define void @filled_without_builtins(ptr %p, i64 %n) "no-builtins" {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %place = getelementptr i64, ptr %p, i64 %i
  store i64 0, ptr %place
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: phi
define void @empty(i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has 1: store
; has: select
define void @stores_in_both_arms(ptr %p, i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %odd = trunc i64 %i to i1
  br i1 %odd, label %one, label %two
one:
  %here = getelementptr i64, ptr %p, i64 %i
  store i64 %n, ptr %here
  br label %latch
two:
  %doubled = shl i64 %i, 1
  %there = getelementptr i64, ptr %p, i64 %i
  store i64 %doubled, ptr %there
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has 2: store
define void @stores_to_two_places(ptr %p, i64 %n) {
entry:
  %runs = icmp sgt i64 %n, 0
  br i1 %runs, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i64 [ %n, %entry ], [ %fewer, %latch ]
  %odd = trunc i64 %i to i1
  br i1 %odd, label %one, label %two
one:
  %here = getelementptr i64, ptr %p, i64 %i
  store i64 %n, ptr %here
  br label %latch
two:
  %doubled = shl i64 %i, 1
  %there = getelementptr i64, ptr %p, i64 %doubled
  store i64 %doubled, ptr %there
  br label %latch
latch:
  %next = add i64 %i, 1
  %fewer = add nsw i64 %left, -1
  %more = icmp sgt i64 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; An iterator's test, and the loop's test of its result.
; has 1: br i1
define void @opposite_test(i64 %i, i64 %n, ptr %p) {
entry:
  %valid = icmp slt i64 %i, %n
  br i1 %valid, label %fetch, label %join
fetch:
  %item = load i64, ptr %p
  br label %join
join:
  %result = phi i64 [ 0, %entry ], [ %item, %fetch ]
  call void @other(i64 %result)
  call void @other(i64 %n)
  %ended = icmp sge i64 %i, %n
  br i1 %ended, label %done, label %body
body:
  call void @use(i64 %result)
  br label %done
done:
  ret void
}

; Raising to a known power, by squaring.
; lacks: phi
; has 3: fmul
define double @halved_exponent(double %x) {
entry:
  br label %loop
loop:
  %exponent = phi i64 [ 5, %entry ], [ %half, %loop ]
  %square = phi double [ %x, %entry ], [ %next_square, %loop ]
  %product = phi double [ 1.0, %entry ], [ %next_product, %loop ]
  %odd = trunc i64 %exponent to i1
  %larger = fmul double %product, %square
  %next_product = select i1 %odd, double %larger, double %product
  %next_square = fmul double %square, %square
  %half = ashr i64 %exponent, 1
  %more = icmp ne i64 %half, 0
  br i1 %more, label %loop, label %done
done:
  ret double %next_product
}

; The index of an operand that may be broadcast.
; has 2: phi i64
; has: add .*\n.*icmp .*\n.*br i1
define void @set_always_or_never(i64 %n, i1 %varies) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %kept = phi i64 [ 0, %entry ], [ %index, %loop ]
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  %index = select i1 %varies, i64 %i, i64 %kept
  call void @use(i64 %index)
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: fdiv arcp double 1.0+e\+00, %1\n(.*\n)*.*phi(.*\n)*.*fmul
define void @invariant_divisor(ptr %p, double %divisor, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %value = load volatile double, ptr %p
  %scaled = fdiv arcp double %value, %divisor
  store volatile double %scaled, ptr %p
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; has: ret i64 499500
define i64 @sum_by_formula() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %larger, %loop ]
  %larger = add i64 %sum, %i
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, 1000
  br i1 %more, label %loop, label %done
done:
  ret i64 %larger
}
