; Dynamic and over-aligned allocas beside stack arguments, va_arg, musttail and the stack protector.
; prints: 0 0 45
; prints: 36 4.5
; prints: 1000000

@format.three = private constant [13 x i8] c"%ld %ld %ld\0A\00"
@format.mixed = private constant [10 x i8] c"%ld %.1f\0A\00"
@format.one = private constant [5 x i8] c"%ld\0A\00"

declare i32 @printf(ptr, ...)

define i64 @sum(i64 %count, ...) noinline sspreq {
entry:
  %list = alloca [24 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  br label %loop
loop:
  %left = phi i64 [ %count, %entry ], [ %fewer, %loop ]
  %total = phi i64 [ 0, %entry ], [ %more, %loop ]
  %item = va_arg ptr %list, i64
  %more = add i64 %total, %item
  %fewer = sub i64 %left, 1
  %again = icmp ne i64 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  call void @llvm.va_end.p0(ptr %list)
  ret i64 %more
}

define double @second(i32 %unused, ...) noinline {
  %list = alloca [24 x i8], align 8
  %copy = alloca [24 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  %skipped = va_arg ptr %list, double
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %wanted = va_arg ptr %copy, double
  ret double %wanted
}

; Without the restore, the loop would need 10 GB of stack.
define void @grow(i64 %bytes) noinline {
entry:
  %fixed = alloca i64, align 256
  store volatile i64 9, ptr %fixed
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %saved = call ptr @llvm.stacksave.p0()
  %room = alloca i8, i64 %bytes, align 64
  store volatile i64 8, ptr %room
  %total = call i64 (i64, ...) @sum(i64 7, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7)
  %kept = load volatile i64, ptr %room
  call void @llvm.stackrestore.p0(ptr %saved)
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, 100000
  br i1 %again, label %loop, label %done
done:
  %fixed.address = ptrtoint ptr %fixed to i64
  %fixed.excess = and i64 %fixed.address, 255
  %room.address = ptrtoint ptr %room to i64
  %room.excess = and i64 %room.address, 63
  %nine = load volatile i64, ptr %fixed
  %partial = add i64 %total, %kept
  %all = add i64 %partial, %nine
  call i32 (ptr, ...) @printf(ptr @format.three, i64 %fixed.excess, i64 %room.excess, i64 %all)
  ret void
}

define i64 @count(i64 %left, i64 %total) noinline {
  %is.done = icmp eq i64 %left, 0
  br i1 %is.done, label %done, label %more
more:
  %fewer = sub i64 %left, 1
  %larger = add i64 %total, 1
  %result = musttail call i64 @count(i64 %fewer, i64 %larger)
  ret i64 %result
done:
  ret i64 %total
}

define i32 @main() {
  call void @grow(i64 100001)
  %total = call i64 (i64, ...) @sum(i64 8, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8)
  %real = call double (i32, ...) @second(i32 0, double 1.5, double 4.5)
  call i32 (ptr, ...) @printf(ptr @format.mixed, i64 %total, double %real)
  %counted = call i64 @count(i64 1000000, i64 0)
  call i32 (ptr, ...) @printf(ptr @format.one, i64 %counted)
  ret i32 0
}
