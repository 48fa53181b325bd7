; Folding, peepholes and value numbering, within the rules for poison and floating point.

declare void @use(i32)

; has: ret i32 42
define i32 @constants() {
  %product = mul i32 6, 7
  %same = or i32 %product, 0
  ret i32 %same
}

; has 1: mul
; lacks: nsw
define void @merged_flags(i32 %x, i32 %y) {
  %one = mul nsw i32 %x, %y
  %other = mul i32 %y, %x
  call void @use(i32 %one)
  call void @use(i32 %other)
  ret void
}

; The sum of the constants overflows, so the promise cannot stay.
; has 1: add
; lacks: nsw
define i8 @joined_steps(i8 %x) {
  %once = add nsw i8 %x, 100
  %twice = add nsw i8 %once, 100
  ret i8 %twice
}

; has: freeze|select
define i1 @shields_poison(i1 %flag, i1 %maybe_poison) {
  %both = select i1 %flag, i1 %maybe_poison, i1 false
  ret i1 %both
}

; has: freeze
define i32 @frozen_undef() {
  %value = freeze i32 undef
  ret i32 %value
}

; has: sdiv
define i32 @negative_dividend(i32 %x) {
  %half = sdiv i32 %x, 2
  ret i32 %half
}

; has: fadd
; has: fdiv
define double @inexact_identities(double %x) {
  %sum = fadd double %x, 0.0
  %third = fdiv double %sum, 3.0
  ret double %third
}

; has: fdiv
define double @strict() strictfp {
  %third = fdiv double 1.0, 3.0
  ret double %third
}

; lacks: i32 2\)
define void @implied_branch(i32 %x) {
entry:
  %small = icmp slt i32 %x, 5
  br i1 %small, label %again, label %done
again:
  call void @use(i32 1)
  %large = icmp sgt i32 %x, 9
  br i1 %large, label %never, label %done
never:
  call void @use(i32 2)
  br label %done
done:
  ret void
}
