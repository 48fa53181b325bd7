// stb_perlin's fractal noise: float arithmetic and table look-ups.
#define STB_PERLIN_IMPLEMENTATION
#include <stb_perlin.h>

#include "common.h"

int main(int argc, char** argv) {
  double smooth = 0, ridged = 0, turbulent = 0;
  for (int layer = size_argument(argc, argv); layer > 0; layer--) {
    for (int row = 0; row < 64; row++) {
      for (int column = 0; column < 64; column++) {
        float x = column * 0.07f - 2, y = row * 0.05f - 1, z = layer * 0.13f;
        smooth += stb_perlin_fbm_noise3(x, y, z, 2, 0.5f, 5);
        ridged += stb_perlin_ridge_noise3(x, y, z, 2, 0.5f, 1, 4);
        turbulent += stb_perlin_turbulence_noise3(x, y, z, 2, 0.5f, 3);
      }
    }
  }
  printf("%.4f %.4f %.4f\n", smooth, ridged, turbulent);
  return 0;
}
