; A load of one of two globals sees what the loop stored, though nothing else points to them.
; prints: 16

@format = private constant [4 x i8] c"%d\0A\00"
@first = internal global i32 1
@second = internal global i32 2

declare i32 @printf(ptr, ...)

define i32 @double_up(i1 %is_first, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ 0, %entry ], [ %new_sum, %join ]
  br i1 %is_first, label %left, label %right
left:
  %one = load i32, ptr @first
  br label %join
right:
  %other = load i32, ptr @second
  br label %join
join:
  %chosen = phi i32 [ %one, %left ], [ %other, %right ]
  %new_sum = add i32 %sum, %chosen
  store i32 %new_sum, ptr @first
  store i32 %index, ptr @second
  %next = add i32 %index, 1
  %goes_on = icmp slt i32 %next, %count
  br i1 %goes_on, label %loop, label %done
done:
  ret i32 %new_sum
}

define i32 @main() {
  %result = call i32 @double_up(i1 true, i32 5)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
