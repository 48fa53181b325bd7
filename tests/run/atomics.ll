; Each read-modify-write returns the old value and leaves the new one.
; prints: 10 3 8 6 2 -3 -1 4 4 -5 7 6
; prints: 6 0 9 7 7 0
; prints: 0 0 0 1 5
; prints: 1.5 4.0 3.0 8.0 2.0
; prints: 1 1

@cell = global i32 10
@real = global double 1.5
@wide = global i128 18446744073709551615, align 16
@format.12 = private constant [37 x i8] c"%d %d %d %d %d %d %d %d %d %d %d %d\0A\00"
@format.real = private constant [26 x i8] c"%.1f %.1f %.1f %.1f %.1f\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %a = atomicrmw xchg ptr @cell, i32 3 seq_cst
  %b = atomicrmw add ptr @cell, i32 5 monotonic
  %c = atomicrmw sub ptr @cell, i32 2 acquire
  %d = atomicrmw and ptr @cell, i32 3 release
  %e = atomicrmw nand ptr @cell, i32 7 acq_rel
  %f = atomicrmw or ptr @cell, i32 2 seq_cst
  %g = atomicrmw xor ptr @cell, i32 -5 seq_cst
  %h = atomicrmw max ptr @cell, i32 -5 seq_cst
  %i = atomicrmw umax ptr @cell, i32 -5 seq_cst
  %j = atomicrmw umin ptr @cell, i32 7 seq_cst
  %k = atomicrmw min ptr @cell, i32 6 seq_cst
  %l = load atomic i32, ptr @cell seq_cst, align 4
  call i32 (ptr, ...) @printf(ptr @format.12, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h, i32 %i, i32 %j, i32 %k, i32 %l)

  %m = atomicrmw uinc_wrap ptr @cell, i32 6 seq_cst
  %n = atomicrmw udec_wrap ptr @cell, i32 9 seq_cst
  %o = atomicrmw usub_cond ptr @cell, i32 2 seq_cst
  %p = atomicrmw usub_cond ptr @cell, i32 8 seq_cst
  %q = atomicrmw usub_sat ptr @cell, i32 8 seq_cst
  %r = load atomic i32, ptr @cell acquire, align 4
  call i32 (ptr, ...) @printf(ptr getelementptr (i8, ptr @format.12, i64 18), i32 %m, i32 %n, i32 %o, i32 %p, i32 %q, i32 %r)

  %missed = cmpxchg ptr @cell, i32 1, i32 4 seq_cst monotonic
  %hit = cmpxchg ptr @cell, i32 0, i32 5 acq_rel acquire
  fence seq_cst
  %missed.old = extractvalue { i32, i1 } %missed, 0
  %missed.flag = extractvalue { i32, i1 } %missed, 1
  %missed.int = zext i1 %missed.flag to i32
  %hit.old = extractvalue { i32, i1 } %hit, 0
  %hit.flag = extractvalue { i32, i1 } %hit, 1
  %hit.int = zext i1 %hit.flag to i32
  %now = load i32, ptr @cell
  call i32 (ptr, ...) @printf(ptr getelementptr (i8, ptr @format.12, i64 21), i32 %missed.old, i32 %missed.int, i32 %hit.old, i32 %hit.int, i32 %now)

  %s = atomicrmw fadd ptr @real, double 2.5 seq_cst
  %t = atomicrmw fsub ptr @real, double 1.0 seq_cst
  %u = atomicrmw fmax ptr @real, double 8.0 seq_cst
  %v = atomicrmw xchg ptr @real, double 2.0 seq_cst
  %w = load atomic double, ptr @real seq_cst, align 8
  call i32 (ptr, ...) @printf(ptr @format.real, double %s, double %t, double %u, double %v, double %w)

  atomicrmw add ptr @wide, i128 2 seq_cst
  %sum = load atomic i128, ptr @wide seq_cst, align 16
  %low = trunc i128 %sum to i32
  %upper = lshr i128 %sum, 64
  %high = trunc i128 %upper to i32
  call i32 (ptr, ...) @printf(ptr getelementptr (i8, ptr @format.12, i64 30), i32 %low, i32 %high)
  ret i32 0
}
