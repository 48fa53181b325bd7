// Runs each case of a generated module on edge and random lanes, and prints a hash of its results.
// The inputs end at a page that cannot be read, and the whole output buffer is hashed, so an access
// beyond a vector shows too.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { kPage = 65536, kInputs = 3, kRounds = 24, kOutput = 1024 };

struct Case {
  const char* name;
  void (*run)(void*, void*, void*, void*);
  int input_bytes, lane_bytes, is_float;
  int result_float_bytes;  // The payload of a NaN is not settled.
};
extern const struct Case cases[];

static uint64_t state;
static uint64_t draw(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state ^ state >> 29;
}

static uint64_t draw_lane(const struct Case* test) {
  static const double kReals[] = {0.0, -0.0, 1, -1, 0.5, 2.5, -3.5, 255.75, 0x1p31, 0x1.8p31, 0x1p63, 1e-40, INFINITY, -INFINITY, NAN};
  const uint64_t top = 1ull << (test->lane_bytes * 8 - 1);
  const uint64_t edges[] = {0, 1, 2, -1, -2, top, top - 1, top + 1, 127, 128, 255, 0x80000000, 0xffffffff};
  const int is_edge = draw() % 3 == 0;
  if (!test->is_float || test->lane_bytes == 2)
    return is_edge ? edges[draw() % (sizeof edges / sizeof *edges)] : draw() >> draw() % 2 * (draw() % 64);
  const double real = is_edge ? kReals[draw() % (sizeof kReals / sizeof *kReals)] : (int16_t)draw() / 64.0;
  const float single = real;
  uint64_t bits = 0;
  memcpy(&bits, test->lane_bytes == 4 ? (const void*)&single : &real, test->lane_bytes);
  return bits;
}

static void settle_nans(unsigned char* output, int bytes) {
  const uint64_t magnitude = ~0ull >> (65 - bytes * 8);
  const uint64_t infinity = bytes == 2 ? 0x7c00 : bytes == 4 ? 0x7f800000 : 0x7ffull << 52;
  for (int at = 0; at < kOutput; at += bytes) {
    uint64_t bits = 0;
    memcpy(&bits, output + at, bytes);
    if ((bits & magnitude) > infinity) memset(output + at, 0xff, bytes);
  }
}

int main(void) {
  unsigned char* pages = mmap(0, kInputs * 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int input = 0; input < kInputs; ++input)
    mprotect(pages + input * 2 * kPage, kPage, PROT_READ | PROT_WRITE);
  for (const struct Case* test = cases; test->name; ++test) {
    printf("%s ", test->name);
    fflush(stdout);
    uint64_t hash = state = 1;
    for (int round = 0; round < kRounds; ++round) {
      unsigned char* inputs[kInputs];
      for (int input = 0; input < kInputs; ++input) {
        inputs[input] = pages + (input * 2 + 1) * kPage - test->input_bytes;
        for (int at = 0; at < test->input_bytes; at += test->lane_bytes) {
          const uint64_t lane = draw_lane(test);
          const int repeats = input > 0 && draw() % 8 == 0;
          memcpy(inputs[input] + at, repeats ? (const void*)(inputs[0] + at) : &lane, test->lane_bytes);
        }
      }
      uint64_t output[kOutput / 8];
      memset(output, 0x11, kOutput);
      test->run(inputs[0], inputs[1], inputs[2], output);
      if (test->result_float_bytes) settle_nans((unsigned char*)output, test->result_float_bytes);
      for (int at = 0; at < kOutput / 8; ++at) hash = (hash ^ hash >> 31 ^ output[at]) * 0x100000001b3;
    }
    printf("%llx\n", (unsigned long long)hash);
  }
}
