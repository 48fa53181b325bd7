// stb_dxt compresses blocks of pixels: integer arithmetic in short loops of fixed length.
#include "common.h"

#define STB_DXT_IMPLEMENTATION
#include <stb_dxt.h>

int main(int argc, char** argv) {
  enum { kSide = 128 };
  unsigned char* picture = make_picture(kSide, 4);
  uint64_t sum = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    for (int y = round % 4; y + 4 <= kSide; y += 4) {
      for (int x = round % 3; x + 4 <= kSide; x += 4) {
        unsigned char block[64], packed[16];
        for (int row = 0; row < 4; row++) {
          memcpy(block + row * 16, picture + ((y + row) * kSide + x) * 4, 16);
        }
        stb_compress_dxt_block(packed, block, 1, round % 2 ? STB_DXT_HIGHQUAL : STB_DXT_NORMAL);
        sum = mix_bytes(sum, packed, sizeof packed);
      }
    }
  }
  print_sum("dxt", sum);
  free(picture);
  return 0;
}
