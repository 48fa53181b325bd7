; Inlining, what is concluded about callees, and the removal of functions that nothing needs.

declare i32 @setjmp(ptr) returns_twice
declare void @use(ptr)
declare i32 @get_mode() nounwind willreturn memory(read)
declare void @set_mode() nounwind willreturn memory(inaccessiblemem: write)

; gone
define internal i32 @private(i32 %x) {
  ret i32 %x
}

; has: ret i32 7
define i32 @calls_private() {
  %result = call i32 @private(i32 7)
  ret i32 %result
}

; has: ret
define i32 @public(i32 %x) {
  ret i32 %x
}

; has: ret i32 7
define i32 @calls_public() {
  %result = call i32 @public(i32 7)
  ret i32 %result
}

; gone
define linkonce_odr i32 @one_definition(i32 %x) {
  ret i32 %x
}

; has: ret i32 7
define i32 @calls_one_definition() {
  %result = call i32 @one_definition(i32 7)
  ret i32 %result
}

define weak i32 @replaceable(i32 %x) {
  ret i32 %x
}

; has: call
define i32 @calls_replaceable() {
  %result = call i32 @replaceable(i32 7)
  ret i32 %result
}

define internal i32 @forbidden(i32 %x) noinline {
  ret i32 %x
}

; has: call
define i32 @calls_forbidden() {
  %result = call i32 @forbidden(i32 7)
  ret i32 %result
}

define internal i32 @jumps(ptr %buffer) alwaysinline {
  %result = call i32 @setjmp(ptr %buffer)
  ret i32 %result
}

; has: @jumps
define i32 @calls_jumps(ptr %buffer) {
  %result = call i32 @jumps(ptr %buffer)
  ret i32 %result
}

define internal void @grows(i64 %size) alwaysinline {
  %space = alloca i8, i64 %size
  call void @use(ptr %space)
  ret void
}

; has: @grows
define void @calls_grows(i64 %size) {
  call void @grows(i64 %size)
  ret void
}

define internal void @scribbles(ptr byval(i32) %copy) {
  store i32 2, ptr %copy
  ret void
}

; has: ret i32 1
define i32 @calls_scribbles(ptr %p) {
  store i32 1, ptr %p
  call void @scribbles(ptr byval(i32) %p)
  %value = load i32, ptr %p
  ret i32 %value
}

define void @idle() noinline {
  ret void
}

define linkonce_odr void @idle_here() noinline {
  ret void
}

; Another module's copy of a function may be less optimised than this one.
; lacks: @idle\(
; has: @idle_here
define void @calls_idle() {
  call void @idle()
  call void @idle_here()
  ret void
}

; has: tail call
define void @ends_in_a_call(ptr %p) {
  call void @use(ptr %p)
  ret void
}

; lacks: tail call
define void @lends_its_frame() {
  %slot = alloca i32
  call void @use(ptr %slot)
  ret void
}

; has 2: @get_mode
define i32 @hidden_state() {
  %before = call i32 @get_mode()
  call void @set_mode()
  %after = call i32 @get_mode()
  %change = sub i32 %after, %before
  ret i32 %change
}
