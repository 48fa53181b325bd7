// xxHash's four functions, over keys of every small length and over a long buffer.
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#include <xxhash.h>

#include "common.h"

static uint64_t sums[4];

static void hash(const unsigned char* data, size_t size, unsigned seed) {
  sums[0] = mix(sums[0], XXH32(data, size, seed));
  sums[1] = mix(sums[1], XXH64(data, size, seed));
  sums[2] = mix(sums[2], XXH3_64bits_withSeed(data, size, seed));
  XXH128_hash_t wide = XXH3_128bits_withSeed(data, size, seed);
  sums[3] = mix(mix(sums[3], wide.low64), wide.high64);
}

int main(int argc, char** argv) {
  static unsigned char data[1 << 16];
  for (size_t i = 0; i < sizeof data; i++) data[i] = next_random();
  for (int round = size_argument(argc, argv); round > 0; round--) {
    for (size_t size = 0; size < 300; size++) hash(data + size, size, round);
    hash(data, sizeof data, round);
  }

  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  for (size_t at = 0; at < 65000; at += 650) XXH3_64bits_update(&state, data + at, 650);
  require(XXH3_64bits_digest(&state) == XXH3_64bits(data, 65000), "streaming");

  const char* names[] = {"xxh32", "xxh64", "xxh3", "xxh128"};
  for (int i = 0; i < 4; i++) print_sum(names[i], sums[i]);
  return 0;
}
