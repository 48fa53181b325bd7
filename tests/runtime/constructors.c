// Constructors run by rising priority and destructors by falling priority, after exit handlers.
#include "host.h"

static long steps;

static void step(long expected) { CHECK(opaque(++steps) == expected); }

__attribute__((constructor)) static void third(void) { step(3); }
__attribute__((constructor(1000))) static void second(void) { step(2); }
__attribute__((constructor(200))) static void first(void) { step(1); }
__attribute__((destructor(1000))) static void seventh(void) { step(7); }
__attribute__((destructor)) static void sixth(void) { step(6); }
static void fifth(void) { step(5); }

__attribute__((destructor(200))) static void last(void) {
  step(8);
  puts("ok");
}

int main(void) {
  step(4);
  atexit(fifth);
}
