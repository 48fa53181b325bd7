// Each thread has its own, freshly initialised, copy of every thread-local variable.
#include <sched.h>

#include "host.h"

_Thread_local long exported = 5;
static _Thread_local char zeroed[5000];
static _Thread_local _Alignas(64) double aligned = 1.5;
static _Thread_local const char* relocated = "text";

static void work(int index) {
  CHECK(exported == 5 && zeroed[4999] == 0 && aligned == 1.5 && relocated[0] == 't');
  CHECK(opaque((long)&aligned) % 64 == 0);
  CHECK(host_local == 11 && &host_local == host_local_address());
  for (int i = 0; i < 100; i++) {
    exported += index;
    zeroed[4999]++;
    aligned += index;
    host_local += index;
    sched_yield();
  }
  CHECK(exported == 5 + 100 * index && zeroed[4999] == 100 && aligned == 1.5 + 100 * index);
  CHECK(*host_local_address() == 11 + 100 * index && *++relocated == 'e');
}

int main(void) {
  exported = -1;
  on_threads(work);
  on_threads(work);
  CHECK(exported == -1 && zeroed[4999] == 0);
  puts("ok");
}
