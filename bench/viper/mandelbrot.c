#include <stdio.h>

typedef struct {
  double re, im;
} Complex;

static Complex step(Complex z, Complex c) {
  return (Complex){z.re * z.re - z.im * z.im + c.re, 2 * z.re * z.im + c.im};
}

int main(void) {
  int total = 0;
  for (int y = 0; y < 800; ++y) {
    for (int x = 0; x < 800; ++x) {
      Complex z = {0, 0};
      int n = 0;
      for (; n < 200 && z.re * z.re + z.im * z.im < 4; ++n) {
        z = step(z, (Complex){x / 300.0 - 2, y / 300.0 - 1.3});
      }
      total += n;
    }
  }
  printf("%d\n", total);
}
