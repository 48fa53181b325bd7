// A frame that is larger than its thread's stack must hit the guard page. Writable memory lies
// below that page, so a frame that jumps it goes on without a fault.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "host.h"

enum { kBelow = 1 << 20, kPage = 4096, kStack = 1 << 17, kFrame = 1 << 19 };

static sigjmp_buf recovery;
static char* volatile fault;

static void on_fault(int number, siginfo_t* information, void* context) {
  fault = information->si_addr;
  siglongjmp(recovery, 1);
}

static void fixed_frame(void) {
  char bytes[kFrame];
  opaque((long)bytes);
}

static void dynamic_frame(void) {
  char bytes[opaque(kFrame)];
  opaque((long)bytes);
}

static void* run(void* body) {
  static char spare[1 << 16];
  CHECK(sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL) == 0);
  if (sigsetjmp(recovery, 1) == 0) ((void (*)(void))body)();
  return NULL;
}

static int hits_guard(void (*body)(void)) {
  char* memory = mmap(NULL, kBelow + kPage + kStack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  char* guard = memory + kBelow;
  CHECK(mprotect(guard, kPage, PROT_NONE) == 0);

  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstack(&attributes, guard + kPage, kStack) == 0);
  fault = NULL;
  CHECK(pthread_create(&thread, &attributes, run, body) == 0);
  pthread_join(thread, NULL);
  return fault >= guard && fault < guard + kPage;
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
  CHECK(hits_guard(fixed_frame));
  CHECK(hits_guard(dynamic_frame));
  puts("ok");
}
