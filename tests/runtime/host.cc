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
