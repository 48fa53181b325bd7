; A call that says `nobuiltin` may do anything, whatever its name.

declare double @cos(double)

; has: load
define i64 @own_cosine(ptr %p) {
  store i64 1, ptr %p
  call double @cos(double 1.0) nobuiltin
  %value = load i64, ptr %p
  ret i64 %value
}
