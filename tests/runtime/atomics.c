// No update is lost when threads contend.
#include <sched.h>
#include <stdatomic.h>

#include "host.h"

enum { kRounds = 50001, kTotal = kRounds * kThreads };

static _Atomic unsigned char byte;
static _Atomic unsigned short half;
static _Atomic int word, bits, lock;
static _Atomic long swapped;
static _Atomic double real;
static long guarded;

static void work(int index) {
  int mine = 1 << index;
  for (int i = 0; i < kRounds; i++) {
    byte++;
    atomic_fetch_sub_explicit(&half, 1, memory_order_relaxed);
    word += 3;
    real += 0.5;
    CHECK((atomic_fetch_or(&bits, mine) & mine) == 0);
    CHECK((atomic_fetch_and(&bits, ~mine) & mine) == mine);

    long seen = swapped;
    while (!atomic_compare_exchange_weak(&swapped, &seen, seen + (1L << 32))) continue;

    while (atomic_exchange_explicit(&lock, 1, memory_order_acquire)) sched_yield();
    guarded++;
    atomic_store_explicit(&lock, 0, memory_order_release);
  }
}

int main(void) {
  on_threads(work);
  CHECK(byte == (unsigned char)kTotal && half == (unsigned short)-kTotal && word == 3 * kTotal);
  CHECK(real == kTotal / 2 && bits == 0 && swapped == (long)kTotal << 32 && guarded == kTotal);
  puts("ok");
}
