#include "host.h"

#include <pthread.h>

#include <thread>

__thread int host_local = 11;

int* host_local_address() { return &host_local; }

long opaque(long value) { return value; }

signed char low_byte(long value) { return static_cast<signed char>(value); }

void throw_number(long number) { throw number; }

long catch_number(void (*body)()) {
  try {
    body();
  } catch (long number) {
    return number;
  }
  return -1;
}

void on_threads(void (*body)(int)) {
  pthread_barrier_t start;
  pthread_barrier_init(&start, nullptr, kThreads);
  std::thread threads[kThreads];
  for (int i = 0; i < kThreads; i++) {
    threads[i] = std::thread([&, i] {
      pthread_barrier_wait(&start);
      body(i);
    });
  }
  for (std::thread& thread : threads) thread.join();
  pthread_barrier_destroy(&start);
}

#ifdef __aarch64__
asm(R"(
  .pushsection .text
  .globl preserves_registers
  .type preserves_registers, @function
preserves_registers:
  stp x29, x30, [sp, #-16]!
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
    str x\number, [sp, #-16]!
    mov x\number, #\number
  .endr
  .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    str d\number, [sp, #-16]!
    fmov d\number, #\number
  .endr
  blr x0
  mov w0, #1
  .irp number, 15, 14, 13, 12, 11, 10, 9, 8
    fmov d0, #\number
    fcmp d\number, d0
    csel w0, w0, wzr, eq
    ldr d\number, [sp], #16
  .endr
  .irp number, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19
    cmp x\number, #\number
    csel w0, w0, wzr, eq
    ldr x\number, [sp], #16
  .endr
  ldp x29, x30, [sp], #16
  ret
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .globl preserves_registers
  .type preserves_registers, @function
preserves_registers:
  .set mark, 0x1234567800
  .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .set mark, mark + 1
    movabs $mark, %\name
  .endr
  push %rax
  call *%rdi
  pop %rax
  xor %edx, %edx
  .irp name, r15, r14, r13, r12, rbp, rbx
    movabs $mark, %rcx
    .set mark, mark - 1
    xor %\name, %rcx
    or %rcx, %rdx
    pop %\name
  .endr
  xor %eax, %eax
  test %rdx, %rdx
  sete %al
  ret
  .popsection
)");
#endif
