// What the programs share. Each takes one argument, a size that its run time grows with, and prints
// results that depend on all of its work.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

static inline int size_argument(int argc, char** argv) {
  require(argc == 2 && atoi(argv[1]) > 0, "the one argument is a positive size");
  return atoi(argv[1]);
}

static inline void* allocate(size_t count, size_t size) {
  void* memory = calloc(count, size);
  require(memory != NULL, "out of memory");
  return memory;
}

static inline uint32_t next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 32);
}

static inline uint64_t mix(uint64_t sum, uint64_t value) {
  sum = (sum ^ value) * 0x9e3779b97f4a7c15u;
  return sum ^ (sum >> 29);
}

static inline uint64_t mix_bytes(uint64_t sum, const void* data, size_t size) {
  const unsigned char* bytes = data;
  for (; size >= 8; size -= 8, bytes += 8) {
    uint64_t word;
    memcpy(&word, bytes, 8);
    sum = mix(sum, word);
  }
  while (size-- > 0) sum = mix(sum, *bytes++);
  return sum;
}

static inline void print_sum(const char* name, uint64_t sum) {
  printf("%s %016llx\n", name, (unsigned long long)sum);
}

// A square picture with gradients, edges and a little noise.
static inline unsigned char* make_picture(int side, int channels) {
  unsigned char* pixels = allocate((size_t)side * side, channels);
  unsigned char* next = pixels;
  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++) {
      int tile = (x / 24 + y / 16) % 3;
      for (int channel = 0; channel < channels; channel++) {
        int shade = (x * (channel + 1) + y * (4 - channel)) * 30 / side;
        *next++ = shade + (tile == channel ? 90 : 0) + next_random() % 4;
      }
    }
  }
  return pixels;
}
