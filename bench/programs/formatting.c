// stb_sprintf: variable arguments, division by constants, and a large function full of gotos.
#define STB_SPRINTF_IMPLEMENTATION
#include <stb_sprintf.h>

#include "common.h"

int main(int argc, char** argv) {
  static const char* const words[] = {"anvil", "", "tongs", "quenching trough"};
  char line[256];
  uint64_t sum = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    int number = (int)next_random();
    double real = number / (1.0 + next_random() % 100000);
    int size = stbsp_snprintf(line, sizeof line, "%d %08x %-12s|%'lld %c %.4f %e %g %+5hd", number,
                              number, words[round % 4], number * 100003LL, 'a' + round % 26, real,
                              real * 1e40, real / 1e7, (short)number);
    sum = mix_bytes(sum, line, size);
  }
  puts(line);
  print_sum("sprintf", sum);
  return 0;
}
