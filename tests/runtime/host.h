// What host.cc, which g++ compiles, offers to the C programs in this folder.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _Exit(1)))

#ifdef __cplusplus
extern "C" {
#endif

enum { kThreads = 4 };

// Hides a value from the optimiser.
long opaque(long value);
// Returns the low byte, and leaves the rest in the register, as the ABI allows.
signed char low_byte(long value);
// Calls `body` with known values in the callee-saved registers. Are they all there afterwards?
int preserves_registers(void (*body)(void));
void throw_number(long number);
// The number that `body` throws, or -1.
long catch_number(void (*body)(void));
// Runs `body` on kThreads threads at once, and gives each its index.
void on_threads(void (*body)(int));
// The address of `host_local` in this thread.
int* host_local_address(void);
extern __thread int host_local;

#ifdef __cplusplus
}
#endif
