#include <stdio.h>
enum { kSize = 3000 };

static int least(int a, int b) { return b < a ? b : a; }

static int distance(const char* a, const char* b) {
  int row[kSize + 1];
  for (int j = 0; j <= kSize; ++j) row[j] = j;
  for (int i = 0; a[i]; ++i) {
    int diagonal = row[0];
    row[0] = i + 1;
    for (int j = 0; b[j]; ++j) {
      int best = least(least(diagonal + (a[i] != b[j]), row[j] + 1), row[j + 1] + 1);
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row[kSize];
}

int main(void) {
  char texts[2][kSize + 1] = {0};
  unsigned seed = 1;
  int total = 0;
  for (int round = 0; round < 8; ++round) {
    for (int i = 0; i < 2 * kSize; ++i) {
      seed = seed * 1664525 + 1013904223;
      texts[i % 2][i / 2] = "ACGT"[seed >> 30];
    }
    total += distance(texts[0], texts[1]);
  }
  printf("%d\n", total);
}
