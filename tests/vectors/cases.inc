// Makes the table for driver.c out of ALL, a list of X(name, lane bytes, is float, type, expression).
// Each expression computes from a, b and c of that type, which lie at pa, pb and pc.
#include <string.h>

struct Case {
  const char* name;
  void (*run)(void*, void*, void*, void*);
  int input_bytes, lane_bytes, is_float, result_float_bytes;
};

#define X(name, bytes, is_float, type, expression)                   \
  static void run_##name(void* pa, void* pb, void* pc, void* out) {  \
    type a, b, c;                                                    \
    memcpy(&a, pa, sizeof a), memcpy(&b, pb, sizeof b), memcpy(&c, pc, sizeof c); \
    const __auto_type result = expression;                           \
    memcpy(out, &result, sizeof result);                             \
  }
ALL
#undef X

#define X(name, bytes, is_float, type, expression) \
  {#name, run_##name, sizeof(type), bytes, is_float, is_float * bytes},
const struct Case cases[] = {ALL{0}};
