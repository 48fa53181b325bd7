; Phis that swap or outlive their loop, switches of every shape, and computed jumps.
; prints: 2 1 4
; prints: 0 1 1 2 3 0 4 5 6 7 0
; prints: 1 2 0
; prints: 110 24

@format.three = private constant [10 x i8] c"%d %d %d\0A\00"
@format.two = private constant [7 x i8] c"%d %d\0A\00"
@format.first = private constant [3 x i8] c"%d\00"
@format.next = private constant [4 x i8] c" %d\00"
@subjects = constant [11 x i64] [i64 -7, i64 -2, i64 -1, i64 0, i64 1, i64 2, i64 3, i64 1000,
                                 i64 9223372036854775807, i64 -9223372036854775808, i64 999]
@steps = constant [2 x ptr] [ptr blockaddress(@computed, %add), ptr blockaddress(@computed, %stop)]
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@computed, %scale) to i64),
                                         i64 ptrtoint (ptr blockaddress(@computed, %add) to i64)) to i32)

declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define void @swap(i32 %rounds) noinline {
entry:
  br label %loop
loop:
  %a = phi i32 [ 1, %entry ], [ %b, %loop ]
  %b = phi i32 [ 2, %entry ], [ %a, %loop ]
  %round = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = add i32 %round, 1
  %again = icmp sle i32 %next, %rounds
  br i1 %again, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format.three, i32 %a, i32 %b, i32 %round)
  ret void
}

define i32 @classify(i64 %subject) noinline {
entry:
  switch i64 %subject, label %done [
    i64 -2, label %one
    i64 -1, label %one
    i64 0, label %two
    i64 1, label %three
    i64 3, label %four
    i64 4, label %done
    i64 1000, label %five
    i64 9223372036854775807, label %six
    i64 -9223372036854775808, label %seven
  ]
one:
  br label %done
two:
  br label %done
three:
  br label %done
four:
  br label %done
five:
  br label %done
six:
  br label %done
seven:
  br label %done
done:
  %class = phi i32 [ 0, %entry ], [ 0, %entry ], [ 1, %one ], [ 2, %two ], [ 3, %three ], [ 4, %four ],
                   [ 5, %five ], [ 6, %six ], [ 7, %seven ]
  ret i32 %class
}

define i32 @classify_wide(i128 %subject) noinline {
entry:
  switch i128 %subject, label %other [ i128 5, label %low
                                       i128 18446744073709551621, label %high ]
low:
  ret i32 1
high:
  ret i32 2
other:
  ret i32 0
}

define i32 @computed(i32 %start) noinline {
entry:
  %first = load volatile ptr, ptr @steps
  indirectbr ptr %first, [label %add, label %scale, label %stop]
add:
  %before = phi i32 [ %start, %entry ], [ %scaled, %scale ]
  %added = add i32 %before, 1
  %offset = load volatile i32, ptr @distance
  %target = getelementptr i8, ptr blockaddress(@computed, %add), i32 %offset
  indirectbr ptr %target, [label %scale, label %stop]
scale:
  %unscaled = phi i32 [ 0, %entry ], [ %added, %add ]
  %scaled = mul i32 %unscaled, 10
  %is.small = icmp slt i32 %scaled, 100
  %onward = select i1 %is.small, ptr blockaddress(@computed, %add), ptr blockaddress(@computed, %stop)
  indirectbr ptr %onward, [label %add, label %stop]
stop:
  %result = phi i32 [ -1, %entry ], [ -2, %add ], [ %scaled, %scale ]
  ret i32 %result
}

; The loop has two entries.
define i32 @irreducible(i32 %count, i1 %starts.late) noinline {
entry:
  br i1 %starts.late, label %second, label %first
first:
  %x = phi i32 [ 1, %entry ], [ %y.next, %second ]
  %i = phi i32 [ %count, %entry ], [ %j.next, %second ]
  %x.next = mul i32 %x, %i
  br label %second
second:
  %y.next = phi i32 [ 1, %entry ], [ %x.next, %first ]
  %j = phi i32 [ %count, %entry ], [ %i, %first ]
  %j.next = sub i32 %j, 1
  %more = icmp sgt i32 %j.next, 0
  br i1 %more, label %first, label %done
done:
  ret i32 %y.next
}

define i32 @main() {
entry:
  call void @swap(i32 4)
  br label %each
each:
  %index = phi i64 [ 0, %entry ], [ %next, %each ]
  %format = phi ptr [ @format.first, %entry ], [ @format.next, %each ]
  %place = getelementptr i64, ptr @subjects, i64 %index
  %subject = load i64, ptr %place
  %class = call i32 @classify(i64 %subject)
  call i32 (ptr, ...) @printf(ptr %format, i32 %class)
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, 11
  br i1 %more, label %each, label %rest
rest:
  call i32 @putchar(i32 10)
  %low = call i32 @classify_wide(i128 5)
  %high = call i32 @classify_wide(i128 18446744073709551621)
  %other = call i32 @classify_wide(i128 18446744073709551616)
  call i32 (ptr, ...) @printf(ptr @format.three, i32 %low, i32 %high, i32 %other)
  %jumped = call i32 @computed(i32 0)
  %factorial = call i32 @irreducible(i32 5, i1 true)
  call i32 (ptr, ...) @printf(ptr @format.two, i32 %jumped, i32 %factorial)
  ret i32 0
}
