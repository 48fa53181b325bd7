// Inline assembly with each kind of constraint that AArch64 has, and module assembly.
#include <stdio.h>

__asm__(".text\n.globl triple\ntriple: add w0, w0, w0, lsl #1\nret");
int triple(int);

static int table[4] = {5, 6, 7, 8};
typedef int Lanes __attribute__((vector_size(16)));

static inline int below(unsigned a, unsigned b) {
  int flag;
  __asm__("cmp %w1, %w2" : "=@cclo"(flag) : "r"(a), "rI"(b));
  return flag;
}

static long own_process(void) {
  register long number __asm__("x8") = 172, result __asm__("x0");
  __asm__ volatile("svc #0" : "=r"(result) : "r"(number) : "memory");
  return result;
}

__attribute__((naked, noinline)) static long negate(long n) { __asm__("neg x0, x0\nret"); }

static int classify(int n) {
  int half;
  __asm__ goto("asr %w0, %w1, #1\ncbz %w1, %l[zero]\ntbnz %w1, #0, %l[odd]" : "=&r"(half) : "r"(n) : "x20" : zero, odd);
  return half;
zero:
  return -1;
odd:
  return half + 100;
}

int main(int argc, char** argv) {
  long kept[6] = {argc, argc + 1, argc + 2, argc + 3, argc + 4, argc + 5};
  long sum = 1;
  __asm__("add %0, %0, %1\nadd %0, %0, %2\norr %0, %0, %3" : "+r"(sum) : "rI"(40L), "rI"(5000L), "L"(0xff00000L));
  __asm__ volatile("str %w1, %0" : "=Q"(table[1]) : "rZ"(0));
  int loaded, *address;
  __asm__("ldr %w0, %1" : "=r"(loaded) : "m"(table[2]));
  __asm__("adrp %0, %1\nadd %0, %0, :lo12:%1" : "=r"(address) : "S"(&table[3]));
  double root;
  __asm__("fsqrt %d0, %d1" : "=w"(root) : "w"(6.25 * argc));
  Lanes lanes = {argc, 2, 3, 4};
  __asm__("mul %0.4s, %0.4s, %1.s[1]" : "+w"(lanes) : "x"(lanes));
  __asm__ volatile("mov x21, #0\nmov x16, #0\nmov x30, #0\nmovi v8.2d, #0" ::: "x21", "x16", "lr", "v8");
  int steps = 0;
  for (int left = argc + 4; steps < 100; --left, ++steps) __asm__ goto("cbz %w0, %l1" : : "r"(left) : "x1", "x22" : done);
done:
  printf("%lx %d %d %d %.1f %d %d\n", sum, table[1], loaded, *address, root, lanes[0] + lanes[3], steps);
  printf("%d %d %d %d %ld %d %d %d %ld\n", below(argc, 2), below(3, argc), own_process() > 0, triple(5), negate(argc),
         classify(argc - 1), classify(argc + 6), classify(argc + 7), kept[0] + kept[1] + kept[2] + kept[3] + kept[4] + kept[5]);
  return 0;
}
