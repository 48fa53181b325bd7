; What the vectoriser takes, and what it must leave, on a CPU with 128-bit vectors.

; has: load <4 x double>
; has: ptrtoint
define void @checks_for_overlap(ptr %to, ptr %from, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [0, %entry], [%next, %loop]
  %source = getelementptr double, ptr %from, i64 %at
  %place = getelementptr double, ptr %to, i64 %at
  %value = load double, ptr %source
  %square = fmul double %value, %value
  store double %square, ptr %place
  %next = add i64 %at, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Each iteration reads what the fourth before it wrote.
; has: load <4 x i16>
; lacks: <8 x|ptrtoint
define void @keeps_within_a_dependence(ptr %array, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [0, %entry], [%next, %loop]
  %source = getelementptr i16, ptr %array, i64 %at
  %place = getelementptr i16, ptr %source, i64 4
  %value = load i16, ptr %source
  %changed = xor i16 %value, 5
  store i16 %changed, ptr %place
  %next = add i64 %at, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: x float>
define float @sums_in_order(ptr %array, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [0, %entry], [%next, %loop]
  %sum = phi float [0.0, %entry], [%added, %loop]
  %source = getelementptr float, ptr %array, i64 %at
  %value = load float, ptr %source
  %added = fadd nnan ninf nsz float %sum, %value
  %next = add i64 %at, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret float %added
}

; has: llvm.vector.reduce.fadd.v16f32
define float @sums_in_any_order(ptr %array, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [0, %entry], [%next, %loop]
  %sum = phi float [0.0, %entry], [%added, %loop]
  %source = getelementptr float, ptr %array, i64 %at
  %value = load float, ptr %source
  %added = fadd reassoc float %sum, %value
  %next = add i64 %at, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret float %added
}

; A store that may not happen must not become one that always does.
; has: llvm.masked.store.v\d+f32
; lacks: store <
define void @masks_a_store(ptr noalias %to, ptr %from, i64 %count) "target-cpu"="x86-64-v3" {
entry:
  br label %loop
loop:
  %at = phi i64 [0, %entry], [%next, %latch]
  %source = getelementptr float, ptr %from, i64 %at
  %value = load float, ptr %source
  %is_positive = fcmp ogt float %value, 0.0
  br i1 %is_positive, label %keep, label %latch
keep:
  %place = getelementptr float, ptr %to, i64 %at
  store float %value, ptr %place
  br label %latch
latch:
  %next = add i64 %at, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

; lacks: x i32>
define void @leaves_volatile_accesses(ptr %array, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [0, %entry], [%next, %loop]
  %place = getelementptr i32, ptr %array, i64 %at
  store volatile i32 7, ptr %place
  %next = add i64 %at, 1
  %more = icmp ne i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}
