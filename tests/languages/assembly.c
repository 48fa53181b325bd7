// Inline assembly with each kind of constraint, in both syntaxes, and module assembly.
#include <stdio.h>
#include <string.h>

__asm__(".text\n.globl triple\ntriple: leal (%rdi,%rdi,2), %eax\nret");
int triple(int);

static int table[4] = {5, 6, 7, 8};

static inline int below(unsigned a, unsigned b) {
  int flag;
  __asm__("cmpl %2, %1" : "=@ccb"(flag) : "r"(a), "ri"(b));
  return flag;
}

static inline int count_down(int from) {
  int steps = 0;
  __asm__(".Lagain%=: incl %0\ndecl %1\njnz .Lagain%=" : "+r"(steps), "+r"(from) : : "cc");
  return steps;
}

int main(int argc, char** argv) {
  long kept[6] = {argc, argc + 1, argc + 2, argc + 3, argc + 4, argc + 5};
  unsigned long low = 1UL << 63, high;
  __asm__("mulq %2" : "+a"(low), "=d"(high) : "rm"(6UL));
  unsigned short swapped = 0x1234;
  __asm__("xchgb %b0, %h0" : "+Q"(swapped));
  __asm__ volatile("addl %1, %0" : "+m"(table[2]) : "i"(100));
  double root;
  __asm__("sqrtsd %1, %0" : "=x"(root) : "x"(6.25 * argc));
  unsigned leaf = 0, vendor[4] = {0};
  __asm__ volatile("cpuid" : "+a"(leaf), "=b"(vendor[0]), "=d"(vendor[1]), "=c"(vendor[2]));
  __asm__ volatile("xorl %%r12d, %%r12d\nxorl %%esi, %%esi\nxorps %%xmm1, %%xmm1" ::: "r12", "rsi", "xmm1");
  char filled[5] = {0}, *cursor = filled;
  unsigned long count = 4;
  __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(count) : "a"('x') : "memory");
  int either = 10;
  __asm__("{subl %1, %0|sub %0, %1}" : "+r"(either) : "r"(argc));

  printf("%lu %lu %x %d %.1f %zu %s %d\n", high, low, swapped, table[2], root, strlen((char*)vendor), filled, either);
  printf("%d %d %d %d %ld\n", below(argc, 2), below(3, argc), count_down(argc + 4) + count_down(2), triple(5),
         kept[0] + kept[1] + kept[2] + kept[3] + kept[4] + kept[5]);
  return 0;
}
