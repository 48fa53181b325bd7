; Loop passes. Blocks are printed in reverse postorder, so what precedes the phis is before the loop.

declare void @use(i32)

; has 3: call
; lacks: br
define void @unrolled(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, 3
  br i1 %more, label %body, label %done
body:
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has 2: br i1
define void @rotated(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has: (?s)br i1.*load.*phi
define void @hoisted(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %value = load i32, ptr %q
  %sum = add i32 %value, %i
  %place = getelementptr i32, ptr %p, i32 %i
  store i32 %sum, ptr %place
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has: (?s)phi.*load volatile
define void @volatile_load(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  load volatile i32, ptr %q
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has: (?s)call.*[su]div
define void @division_after_a_call(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @use(i32 %i)
  %share = sdiv i32 100, %n
  call void @use(i32 %share)
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has: (?s)load.*phi.*br i1.*store
define void @kept_in_a_register(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr %p
  %new = xor i32 %old, %i
  store i32 %new, ptr %p
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has: phi ptr
; lacks: mul
define void @widened_and_reduced(ptr noalias %p, ptr noalias %q, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %place = getelementptr [3 x i32], ptr %p, i32 %i
  store i32 0, ptr %place
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}

; has: br label
define void @endless() {
entry:
  br label %again
again:
  br label %again
}

; The exit test comes to read the wide counter, whose step must still come before its other use.
; has: add nsw i64 %\d+, 3\n.*trunc
define void @step_with_a_narrowed_use(ptr %p) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i64 %index, 3
  %narrow = trunc nsw i64 %next to i32
  %place = getelementptr i8, ptr %p, i64 %index
  store i32 %narrow, ptr %place
  %goes_on = icmp slt i32 %narrow, 1000
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}
