// stb_image_resize enlarges and shrinks a picture: float filters over rows of samples.
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb_image_resize.h>

#include "common.h"

int main(int argc, char** argv) {
  enum { kSide = 160, kLarge = 250, kSmall = 70 };
  static unsigned char large[kLarge * kLarge * 4], small[kSmall * kSmall * 4];
  uint64_t sum = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    int channels = 3 + round % 2;
    int alpha = channels == 4 ? 3 : STBIR_ALPHA_CHANNEL_NONE;
    unsigned char* picture = make_picture(kSide, channels);
    require(stbir_resize_uint8(picture, kSide, kSide, 0, large, kLarge, kLarge, 0, channels),
            "enlarging");
    require(stbir_resize_uint8_srgb(large, kLarge, kLarge, 0, small, kSmall, kSmall, 0, channels,
                                    alpha, 0),
            "shrinking");
    sum = mix_bytes(sum, small, sizeof small);
    free(picture);
  }
  print_sum("resize", sum);
  return 0;
}
