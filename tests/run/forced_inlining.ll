; A program could tell if these calls stayed, so they go at every level, in optnone callers too.
; prints: 21 12 6

@format = constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)
declare void @abort()
declare i32 @__gcc_personality_v0(...)

define available_externally i32 @choose(i32 %n) alwaysinline {
entry:
  %slot = alloca i32
  store i32 %n, ptr %slot
  switch i32 %n, label %end [ i32 1, label %end  i32 2, label %other ]
other:
  %loaded = load i32, ptr %slot
  ret i32 %loaded
end:
  %same = phi i32 [ 10, %entry ], [ 10, %entry ]
  ret i32 %same
}

define available_externally i32 @fail() alwaysinline {
  call void @abort()
  unreachable
}

define available_externally i32 @sum(i32 %a, i32 %b) alwaysinline personality ptr @__gcc_personality_v0 {
entry:
  %x = call i32 @choose(i32 %a)
  %y = invoke i32 @choose(i32 %b) to label %done unwind label %pad
done:
  %both = add i32 %x, %y
  ret i32 %both
pad:
  %from = phi i32 [ %x, %entry ]
  %exception = landingpad { ptr, i32 } cleanup
  %never = call i32 @fail()
  resume { ptr, i32 } %exception
}

declare ptr @llvm.frameaddress.p0(i32)

define internal ptr @frame() alwaysinline {
  %address = call ptr @llvm.frameaddress.p0(i32 0)
  ret ptr %address
}

define internal i32 @factorial(i32 %n) alwaysinline {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %fewer = sub i32 %n, 1
  %rest = call i32 @factorial(i32 %fewer)
  %product = mul i32 %rest, %n
  ret i32 %product
end:
  ret i32 1
}

define i32 @main() noinline optnone personality ptr @__gcc_personality_v0 {
entry:
  %twenty = invoke i32 @sum(i32 1, i32 5) to label %next unwind label %pad
next:
  %first = add i32 %twenty, 1
  %second = invoke i32 @sum(i32 2, i32 1) to label %done unwind label %pad
done:
  %third = call i32 @factorial(i32 3)
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second, i32 %third)
  %own = call ptr @llvm.frameaddress.p0(i32 0)
  %inner = call ptr @frame()
  %differ = icmp ne ptr %own, %inner
  %failure = zext i1 %differ to i32
  ret i32 %failure
pad:
  %status = phi i32 [ 1, %entry ], [ %first, %next ]
  %exception = landingpad { ptr, i32 } cleanup
  ret i32 %status
}
