#include <stdio.h>
enum { kLimit = 2000000 };
unsigned char is_composite[kLimit];

int main(void) {
  int count = 0;
  for (int round = 0; round < 20; ++round) {
    for (int n = 0; n < kLimit; ++n) is_composite[n] = 0;
    for (int n = 2; n < kLimit; ++n) {
      if (is_composite[n]) continue;
      ++count;
      for (int multiple = n + n; multiple < kLimit; multiple += n) is_composite[multiple] = 1;
    }
  }
  printf("%d\n", count);
}
