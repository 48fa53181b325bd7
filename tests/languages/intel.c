// Inline assembly in Intel's syntax.
#include <stdio.h>

int main(int argc, char** argv) {
  int sum = 10, cell = 5;
  __asm__("add %0, %1\nadd %0, %2\nadd %0, %3" : "+&r"(sum) : "r"(argc), "i"(100), "m"(cell));
  __asm__("{incl %0|inc dword ptr %0}" : "+m"(cell));
  printf("%d %d\n", sum, cell);
  return 0;
}
