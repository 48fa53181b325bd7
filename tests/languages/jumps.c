// On x86-64: asm goto, the x87 stack in assembly, naked functions and __builtin_setjmp.
#include <stdio.h>

__attribute__((naked, noinline)) static long negate(long n) { __asm__("movq %rdi, %rax\nnegq %rax\nret"); }

static int classify(int n) {
  __asm__ goto("sarl %0\njc %l[odd]\njz %l[zero]" : "+r"(n) : : "r12" : zero, odd);
  return n;
zero:
  return -1;
odd:
  return n + 100;
}

__attribute__((noinline)) static long count_down(long a, long b, long c) {
  long steps = 0;
  for (; steps < 100; --a, ++steps, b += c)
    __asm__ goto("xorl %%edx, %%edx\nxorl %%ebx, %%ebx\ntestq %0, %0\njz %l1" : : "r"(a) : "rdx", "rbx" : done);
done:
  __asm__ goto("" : : : : never);
  return steps * 1000 + b + c;
never:
  return 0;
}

// More rounds than the stack has registers, so that one left behind would show.
static long double on_the_stack(long double x, double y) {
  long double total = 0;
  for (int round = 0; round < 10; ++round) {
    long double root, product, fraction, exponent, logarithm;
    float one;
    __asm__("fsqrt" : "=t"(root) : "0"(x));
    __asm__("fmul %2, %0" : "=t"(product) : "0"(root), "f"(y));
    __asm__("fxtract" : "=t"(fraction), "=u"(exponent) : "0"(x));
    __asm__("fyl2x" : "=t"(logarithm) : "0"(x), "u"(y) : "st(1)");
    __asm__ volatile("fld1" : "=t"(one));
    total += product + fraction + exponent + logarithm + one;
  }
  return total;
}

static void* buffer[5];
__attribute__((noinline)) static void leap(void) {
  __asm__ volatile("xorl %%ebx, %%ebx\nxorl %%r12d, %%r12d\nxorl %%r15d, %%r15d" ::: "rbx", "r12", "r15");
  __builtin_longjmp(buffer, 1);
}
__attribute__((noinline)) static int leap_back(int n) {
  volatile int times = 0;
  __builtin_setjmp(buffer);
  if (++times < 3) leap();
  return times + n;
}

int main(int argc, char** argv) {
  int total = 0;
  for (int round = 0; round < argc + 2; ++round) total += leap_back(round) * argc;
  printf("%d %d %d %ld %ld\n", classify(argc - 1), classify(argc + 6), classify(argc + 7), count_down(argc + 4, 7, argc), negate(argc));
  printf("%.3Lf %d\n", on_the_stack(16.0L * argc, 2.5), total);
  return 0;
}
