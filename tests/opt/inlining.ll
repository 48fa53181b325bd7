; A callee stays out of a caller whose attributes would change what it does.

declare i32 @takes_vector(<8 x i32>)
declare i32 @takes_pointer(ptr)

define i32 @passes_vector(i32 %x) {
  %vector = insertelement <8 x i32> zeroinitializer, i32 %x, i32 7
  %result = call i32 @takes_vector(<8 x i32> %vector)
  ret i32 %result
}

define i32 @passes_pointer(ptr %p) {
  %result = call i32 @takes_pointer(ptr %p)
  ret i32 %result
}

; Here the vector would go in one register, and not in two.
; has: @passes_vector
; lacks: @passes_pointer
define i32 @with_wider_registers(ptr %p) "target-features"="+avx2" {
  %first = call i32 @passes_pointer(ptr %p)
  %second = call i32 @passes_vector(i32 %first)
  ret i32 %second
}

; lacks: @passes_vector
define i32 @with_the_same_registers() {
  %result = call i32 @passes_vector(i32 1)
  ret i32 %result
}

define i32 @for_a_later_cpu() "target-cpu"="haswell" {
  ret i32 1
}

; has: @for_a_later_cpu
define i32 @for_any_cpu(ptr %p) {
  %result = call i32 @for_a_later_cpu()
  ret i32 %result
}

define i32 @guards_its_buffer() sspstrong {
  %buffer = alloca [16 x i8]
  %result = call i32 @takes_pointer(ptr %buffer)
  ret i32 %result
}

; has: @guards_its_buffer
define i32 @without_a_guard() {
  %result = call i32 @guards_its_buffer()
  ret i32 %result
}

; lacks: @guards_its_buffer
define i32 @with_a_guard() ssp {
  %result = call i32 @guards_its_buffer()
  ret i32 %result
}

declare i32 @takes_far_pointer(ptr addrspace(1))

define i32 @copies_far_memory(ptr addrspace(1) byval(i32) %p) {
  %result = call i32 @takes_far_pointer(ptr addrspace(1) %p)
  ret i32 %result
}

; has: @copies_far_memory
define i32 @has_only_near_slots(ptr addrspace(1) %p) {
  %result = call i32 @copies_far_memory(ptr addrspace(1) byval(i32) %p)
  ret i32 %result
}
