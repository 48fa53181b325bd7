; musttail with arguments on the stack, by value, unnamed, and with a result in memory. Each recursion
; is too deep for the stack.
; prints: 2 1 1000000
; prints: 8 7
; prints: 1000005
; prints: 1 2 3 4 5 6 7 8 9 0.5

%Pair = type { i64, [3 x i64] }
%Big = type [20 x i64]

@three = constant [13 x i8] c"%ld %ld %ld\0A\00"
@many = constant [33 x i8] c"%d %d %d %d %d %d %d %d %d %.1f\0A\00"
@two = constant [9 x i8] c"%ld %ld\0A\00"
@one = constant [5 x i8] c"%ld\0A\00"
declare i32 @printf(ptr, ...)

define void @swap(i64 %left, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %count, i64 %x, i64 %y) noinline {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %end, label %again
again:
  %fewer = sub i64 %left, 1
  %more = add i64 %count, 1
  musttail call void @swap(i64 %fewer, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 %more, i64 %y, i64 %x)
  ret void
end:
  call i32 (ptr, ...) @printf(ptr @three, i64 %x, i64 %y, i64 %count)
  ret void
}

define void @show(ptr byval(%Pair) %a, ptr byval(%Pair) %b) noinline {
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  call i32 (ptr, ...) @printf(ptr @two, i64 %x, i64 %y)
  ret void
}

define void @exchange(ptr byval(%Pair) %a, ptr byval(%Pair) %b) noinline {
  musttail call void @show(ptr byval(%Pair) %b, ptr byval(%Pair) %a)
  ret void
}

define %Big @fill(i64 %left, i64 %count) noinline {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %end, label %again
again:
  %fewer = sub i64 %left, 1
  %more = add i64 %count, 1
  %result = musttail call %Big @fill(i64 %fewer, i64 %more)
  ret %Big %result
end:
  %filled = insertvalue %Big zeroinitializer, i64 %count, 19
  ret %Big %filled
}

define i32 @thunk(ptr %format, ...) noinline {
  %count = musttail call i32 (ptr, ...) @printf(ptr %format, ...)
  ret i32 %count
}

define i32 @main() {
  %a = alloca %Pair
  %b = alloca %Pair
  call void @swap(i64 999999, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 1, i64 1, i64 2)
  store i64 7, ptr %a
  store i64 8, ptr %b
  call void @exchange(ptr byval(%Pair) %a, ptr byval(%Pair) %b)
  %big = call %Big @fill(i64 1000000, i64 5)
  %last = extractvalue %Big %big, 19
  call i32 (ptr, ...) @printf(ptr @one, i64 %last)
  call i32 (ptr, ...) @thunk(ptr @many, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, double 0.5)
  ret i32 0
}
