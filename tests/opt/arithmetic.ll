; Python's division, the maths library, and what fast-math flags allow.

declare double @llvm.pow.f64(double, double)
declare double @sqrt(double)
declare double @floor(double)

; has: and i64 %0, 7
; lacks: srem
define i64 @floored_remainder(i64 %x) {
  %quotient = sdiv i64 %x, 8
  %rest = srem i64 %x, 8
  %signs = xor i64 %rest, 8
  %differs = icmp slt i64 %signs, 0
  %inexact = icmp ne i64 %rest, 0
  %corrects = and i1 %differs, %inexact
  %corrected = add i64 %rest, 8
  %result = select i1 %corrects, i64 %corrected, i64 %rest
  ret i64 %result
}

; has: ashr i64 %0, 3
; lacks: srem
define i64 @floored_quotient(i64 %x) {
  %quotient = sdiv i64 %x, 8
  %rest = srem i64 %x, 8
  %signs = xor i64 %rest, 8
  %differs = icmp slt i64 %signs, 0
  %inexact = icmp ne i64 %rest, 0
  %corrects = and i1 %differs, %inexact
  %corrected = add i64 %quotient, -1
  %result = select i1 %corrects, i64 %corrected, i64 %quotient
  ret i64 %result
}

; has: srem
; has 1: icmp
define i64 @floored_by_ten(i64 %x) {
  %quotient = sdiv i64 %x, 10
  %rest = srem i64 %x, 10
  %signs = xor i64 %rest, 10
  %differs = icmp slt i64 %signs, 0
  %inexact = icmp ne i64 %rest, 0
  %corrects = and i1 %differs, %inexact
  %corrected = add i64 %rest, 10
  %result = select i1 %corrects, i64 %corrected, i64 %rest
  ret i64 %result
}

; has 1: fmul
; lacks: call
define double @square(double %x) {
  %result = call double @llvm.pow.f64(double %x, double 2.0)
  ret double %result
}

; has: llvm.pow
define double @cube(double %x) {
  %result = call double @llvm.pow.f64(double %x, double 3.0)
  ret double %result
}

; has 2: fmul
; lacks: call
define double @fast_cube(double %x) {
  %result = call fast double @llvm.pow.f64(double %x, double 3.0)
  ret double %result
}

; has: llvm.sqrt
; has: llvm.fabs
; has: select
define double @half_power(double %x) {
  %result = call double @llvm.pow.f64(double %x, double 0.5)
  ret double %result
}

; has 1: call
; has: llvm.sqrt
; lacks: select
define double @fast_half_power(double %x) {
  %result = call fast double @llvm.pow.f64(double %x, double 0.5)
  ret double %result
}

; has: @sqrt
define double @root_that_may_set_errno(double %x) {
  %result = call double @sqrt(double %x)
  ret double %result
}

; has: llvm.sqrt
define double @fast_root(double %x) {
  %result = call nnan double @sqrt(double %x)
  ret double %result
}

; has: llvm.floor
define double @rounded(double %x) {
  %result = call double @floor(double %x)
  ret double %result
}

; has: fdiv
define double @third(double %x) {
  %result = fdiv double %x, 3.0
  ret double %result
}

; has: fmul
define double @fast_third(double %x) {
  %result = fdiv arcp double %x, 3.0
  ret double %result
}

; has: fadd
define double @plus_zero(double %x) {
  %result = fadd double %x, 0.0
  ret double %result
}

; lacks: fadd
define double @fast_plus_zero(double %x) {
  %result = fadd nsz double %x, 0.0
  ret double %result
}

; has 1: div
; lacks: rem
define i64 @quotient_and_remainder(i64 %x, i64 %y) {
  %rest = srem i64 %x, %y
  %quotient = sdiv exact i64 %x, %y
  %result = xor i64 %rest, %quotient
  ret i64 %result
}

declare double @llvm.sin.f64(double)
declare double @llvm.cos.f64(double)

; has 1: call
; has: @sincos
define double @sine_and_cosine(double %x) {
  %sine = call double @llvm.sin.f64(double %x)
  %cosine = call double @llvm.cos.f64(double %x)
  %result = fsub double %sine, %cosine
  ret double %result
}

; has: llvm.sqrt
define double @root_of_a_square(double %x) {
  %square = fmul double %x, %x
  %sum = fadd double %square, 1.0
  %result = call double @sqrt(double %sum)
  ret double %result
}

; has: fneg
define double @negated(double %x) {
  %result = fsub double -0.0, %x
  ret double %result
}

; has: fsub
define double @taken_from_zero(double %x) {
  %result = fsub double 0.0, %x
  ret double %result
}

; has: ret double %0
define double @cancelled(double %x, double %y) {
  %less = fsub reassoc nsz double %x, %y
  %result = fadd reassoc nsz double %less, %y
  ret double %result
}

; has 2: fmul
define double @constants_apart(double %x) {
  %tripled = fmul double %x, 3.0
  %result = fmul double %tripled, 5.0
  ret double %result
}

; has 1: fmul
define double @constants_together(double %x) {
  %tripled = fmul fast double %x, 3.0
  %result = fmul fast double %tripled, 5.0
  ret double %result
}

; has: icmp ugt i64 %0, 3
define i1 @converted_and_small(i64 %x) {
  %real = uitofp i64 %x to double
  %result = fcmp ogt double %real, 3.0
  ret i1 %result
}

; has: fcmp
define i1 @converted_and_large(i64 %x) {
  %real = sitofp i64 %x to float
  %result = fcmp oeq float %real, 16777216.0
  ret i1 %result
}
