// Round trips through stb's PNG and JPEG codecs: deflate, Huffman codes, filters and the DCT.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_write.h>

#include "common.h"

enum { kSide = 192, kChannels = 3, kBytes = kSide * kSide * kChannels };

typedef struct {
  unsigned char bytes[2 * kBytes];
  int size;
} File;

static void append(void* context, void* data, int size) {
  File* file = context;
  require(size <= (int)sizeof file->bytes - file->size, "the file fits");
  memcpy(file->bytes + file->size, data, size);
  file->size += size;
}

// Decodes and empties the file. No sample may differ from the original by more than `tolerance`.
static uint64_t check(File* file, const unsigned char* original, int tolerance) {
  int width, height, channels;
  unsigned char* pixels =
      stbi_load_from_memory(file->bytes, file->size, &width, &height, &channels, kChannels);
  require(pixels != NULL && width == kSide && height == kSide, "decoding");
  for (int i = 0; i < kBytes; i++) require(abs(pixels[i] - original[i]) <= tolerance, "fidelity");
  uint64_t sum = mix_bytes(mix_bytes(0, file->bytes, file->size), pixels, kBytes);
  stbi_image_free(pixels);
  file->size = 0;
  return sum;
}

int main(int argc, char** argv) {
  static File file;
  uint64_t png = 0, jpeg = 0;
  for (int round = size_argument(argc, argv); round > 0; round--) {
    unsigned char* picture = make_picture(kSide, kChannels);
    require(stbi_write_png_to_func(append, &file, kSide, kSide, kChannels, picture, 0), "PNG");
    png = mix(png, check(&file, picture, 0));
    for (int quality = 65; quality <= 95; quality += 10) {
      require(stbi_write_jpg_to_func(append, &file, kSide, kSide, kChannels, picture, quality),
              "JPEG");
      jpeg = mix(jpeg, check(&file, picture, 100));
    }
    free(picture);
  }
  print_sum("png", png);
  print_sum("jpeg", jpeg);
  return 0;
}
