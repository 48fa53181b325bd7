; What an instruction promises holds only where it ran, and for the values that it had.

@table = global [16 x i32] zeroinitializer

; has: load i32, .*align 1\n
; lacks: tbaa
define i32 @speculated_load(i32 %count, i32 %wanted) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %join ]
  %product = phi i32 [ 1, %entry ], [ %new_product, %join ]
  %is_wanted = icmp eq i32 %index, %wanted
  br i1 %is_wanted, label %read, label %join
read:
  %value = load i32, ptr getelementptr (i8, ptr @table, i64 4), align 16, !tbaa !2
  %quotient = udiv i32 %product, %value
  br label %join
join:
  %new_product = phi i32 [ %quotient, %read ], [ %product, %loop ]
  %next = add i32 %index, 1
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %done
done:
  ret i32 %new_product
}

; lacks: samesign
define i32 @merged_tests(i32 %x) {
entry:
  %is_large = icmp sgt i32 %x, 20
  br i1 %is_large, label %second, label %no
second:
  %is_small = icmp samesign ult i32 %x, 30
  br i1 %is_small, label %yes, label %no
yes:
  store volatile i32 1, ptr @table
  ret i32 1
no:
  ret i32 0
}

; No integer becomes NaN.
; lacks: undef
define double @converted_undef() {
  %real = sitofp i32 undef to double
  ret double %real
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}

; has: asm .*\(ptr getelementptr
define void @immediate_address() {
  call void asm sideeffect "", "i"(ptr getelementptr (i8, ptr @table, i64 4))
  ret void
}

; lacks: call .*exp2
define double @exp2(double %x) {
  %power = call double @llvm.pow.f64(double 2.0, double %x)
  ret double %power
}
