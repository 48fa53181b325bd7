; What the compiler knows is settled once inlining is over, and code behind the answer goes.

@buffer = global [10 x i8] zeroinitializer
@replaceable = weak global [10 x i8] zeroinitializer

declare void @defined_nowhere()
declare void @report(i64)

; gone
define internal void @complain() noinline {
  call void @defined_nowhere()
  ret void
}

define internal i32 @check(i32 %x) {
  %is_known = call i1 @llvm.is.constant.i32(i32 %x)
  %is_bad = icmp eq i32 %x, 64
  %fails = select i1 %is_known, i1 %is_bad, i1 false
  br i1 %fails, label %fail, label %done
fail:
  call void @complain()
  br label %done
done:
  %result = zext i1 %is_known to i32
  ret i32 %result
}

; has: ret i32 0
; lacks: call
define i32 @variable(i32 %x) {
  %result = call i32 @check(i32 %x)
  ret i32 %result
}

; has: ret i32 1
define i32 @constant_once_inlined() {
  %result = call i32 @check(i32 3)
  ret i32 %result
}

define internal void @measure(ptr %p) {
  %most = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %least = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 true, i1 true, i1 false)
  call void @report(i64 %most)
  call void @report(i64 %least)
  ret void
}

; has 2: i64 7\)
; has 2: i64 12\)
; lacks: alloca
define void @known_sizes() {
  %slot = alloca [3 x i32]
  call void @measure(ptr getelementptr (i8, ptr @buffer, i64 3))
  call void @measure(ptr %slot)
  ret void
}

; has 4: i64 0\)
define void @outside_the_object() {
  call void @measure(ptr getelementptr (i8, ptr @buffer, i64 11))
  call void @measure(ptr getelementptr (i8, ptr @buffer, i64 -1))
  ret void
}

; has 2: i64 -1\)\n.*i64 0\)
define void @unknown_sizes(ptr %p) {
  call void @measure(ptr %p)
  call void @measure(ptr @replaceable)
  ret void
}
