#include <stdio.h>
#include <stdlib.h>

int main(void) {
  unsigned* items = malloc(30000 * sizeof *items);
  unsigned seed = 1;
  for (int count = 0; count < 30000; ++count) {
    seed = seed * 1664525 + 1013904223;
    int at = count;
    for (; at > 0 && items[at - 1] > seed; --at) items[at] = items[at - 1];
    items[at] = seed;
  }
  printf("%u\n", items[15000]);
}
