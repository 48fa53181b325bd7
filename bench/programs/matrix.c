// Dense linear algebra: a product, then Gaussian elimination. Loop nests over indexed arrays.
#include <math.h>

#include "common.h"

static void multiply(int n, const double* a, const double* b, double* product) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      product[i * n + j] = sum;
    }
  }
}

// Leaves the matrix in triangular form.
static double log_determinant(int n, double* matrix) {
  double result = 0;
  for (int column = 0; column < n; column++) {
    int pivot = column;
    for (int row = column + 1; row < n; row++) {
      if (fabs(matrix[row * n + column]) > fabs(matrix[pivot * n + column])) pivot = row;
    }
    for (int k = column; k < n; k++) {
      double held = matrix[column * n + k];
      matrix[column * n + k] = matrix[pivot * n + k];
      matrix[pivot * n + k] = held;
    }
    for (int row = column + 1; row < n; row++) {
      double factor = matrix[row * n + column] / matrix[column * n + column];
      for (int k = column; k < n; k++) matrix[row * n + k] -= factor * matrix[column * n + k];
    }
    result += log(fabs(matrix[column * n + column]));
  }
  return result;
}

int main(int argc, char** argv) {
  double total = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    int n = 90 + round % 20;
    double* a = allocate(3 * n * n, sizeof *a);
    double* b = a + n * n;
    double* product = b + n * n;
    for (int i = 0; i < 2 * n * n; i++) a[i] = next_random() / 4294967296.0 - 0.5;
    multiply(n, a, b, product);
    double expected = log_determinant(n, a) + log_determinant(n, b);
    require(fabs(log_determinant(n, product) - expected) < 1e-4, "determinants multiply");
    total += expected;
    free(a);
  }
  printf("%.6f\n", total);
  return 0;
}
