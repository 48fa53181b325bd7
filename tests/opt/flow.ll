; Branches become selects or are threaded; what can trap stays behind its test.

declare void @use(i32)

; has: select
; lacks: br
define i32 @cheap_arm(i1 %flag, i32 %x, ptr %p) {
entry:
  br i1 %flag, label %arm, label %done
arm:
  %y = xor i32 %x, 9
  br label %done
done:
  %result = phi i32 [ %x, %entry ], [ %y, %arm ]
  ret i32 %result
}

; has: br i1
define i32 @dividing_arm(i1 %flag, i32 %x, ptr %p) {
entry:
  br i1 %flag, label %arm, label %done
arm:
  %y = udiv i32 9, %x
  br label %done
done:
  %result = phi i32 [ %x, %entry ], [ %y, %arm ]
  ret i32 %result
}

; has: br i1
define i32 @loading_arm(i1 %flag, i32 %x, ptr %p) {
entry:
  br i1 %flag, label %arm, label %done
arm:
  %y = load i32, ptr %p
  br label %done
done:
  %result = phi i32 [ %x, %entry ], [ %y, %arm ]
  ret i32 %result
}

; has 1: br i1
; lacks: phi
define void @threaded(i1 %flag) {
entry:
  br i1 %flag, label %left, label %right
left:
  call void @use(i32 1)
  br label %join
right:
  call void @use(i32 2)
  br label %join
join:
  %way = phi i1 [ true, %left ], [ false, %right ]
  br i1 %way, label %more, label %done
more:
  call void @use(i32 3)
  br label %done
done:
  ret void
}

; has: indirectbr
; has: ret i32 1
; has: ret i32 2
define i32 @computed(i1 %flag) {
entry:
  %target = select i1 %flag, ptr blockaddress(@computed, %one), ptr blockaddress(@computed, %two)
  indirectbr ptr %target, [ label %one, label %two ]
one:
  ret i32 1
two:
  ret i32 2
}
