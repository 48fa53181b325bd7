// Every shape of frame keeps the callee-saved registers, and can be unwound.
#include <execinfo.h>

#include "host.h"

#define NOINLINE __attribute__((noinline))

enum { kShapes = 4 };
static void* return_addresses[kShapes];
static void (*volatile innermost)(void);

static NOINLINE long crowded(void) {
  return_addresses[0] = __builtin_return_address(0);
  long a = opaque(1), b = opaque(2), c = opaque(3), d = opaque(4);
  long e = opaque(5), f = opaque(6), g = opaque(7), h = opaque(8);
  innermost();
  return opaque(a * b) + opaque(c * d) + opaque(e * f) + opaque(g * h);
}

static NOINLINE long realigned(void) {
  return_addresses[1] = __builtin_return_address(0);
  _Alignas(128) char bytes[128];
  CHECK(opaque((long)bytes) % 128 == 0);
  return opaque(1) + crowded() + opaque(0);
}

static NOINLINE long dynamic(long size) {
  return_addresses[2] = __builtin_return_address(0);
  _Alignas(64) char fixed[64];
  char bytes[size];
  CHECK(opaque((long)fixed) % 64 == 0 && opaque((long)bytes) != 0);
  return opaque(size) + realigned() + opaque(0);
}

static NOINLINE long large(void) {
  return_addresses[3] = __builtin_return_address(0);
  char bytes[100000];
  opaque((long)bytes);
  return dynamic(opaque(77)) + opaque(0);
}

static void descend(void) { CHECK(large() == 178); }

static void check_backtrace(void) {
  void* trace[16];
  int count = backtrace(trace, 16), first = 0;
  while (first < count && trace[first] != return_addresses[0]) first++;
  CHECK(first + kShapes <= count);
  for (int i = 0; i < kShapes; i++) CHECK(trace[first + i] == return_addresses[i]);
}

static void do_nothing(void) {}
static void throw_answer(void) { throw_number(42); }
static void catch_answer(void) { CHECK(catch_number(descend) == 42); }

int main(void) {
  innermost = do_nothing;
  CHECK(preserves_registers(descend));
  innermost = check_backtrace;
  descend();
  innermost = throw_answer;
  CHECK(preserves_registers(catch_answer));
  CHECK(opaque(low_byte(0x12345680)) == -128);
  puts("ok");
}
