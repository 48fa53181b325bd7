// What a long-lived host does: it compiles again and again, on many threads, and forks.
#include <dropforge/compile.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iterator>
#include <thread>

#include "support/text.h"

namespace dropforge {
namespace {

// Adds `number` to a variable of its own, three times.
JitCode compile_adder(int number) {
  const std::string text = concat(R"(
@total = global i32 0
define i32 @add() {
entry:
  br label %loop
loop:
  %count = phi i32 [0, %entry], [%next, %loop]
  %old = load volatile i32, ptr @total
  %new = add i32 %old, )",
                                  number, R"(
  store i32 %new, ptr @total
  %next = add i32 %count, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i32 %new
})");
  return jit(Module::parse(text), {.compile = {.optimisation_level = number % 8 == 0 ? 2U : 0U}});
}

bool adds_correctly(int first, int count) {
  for (int number = first; number < first + count; ++number) {
    if (compile_adder(number).function<int()>("add")() != number * 3) return false;
  }
  return true;
}

struct Usage {
  long resident_pages = 0;
  long mappings = 0;
};

Usage measure() {
  Usage usage;
  std::ifstream("/proc/self/statm") >> usage.resident_pages >> usage.resident_pages;
  std::ifstream maps("/proc/self/maps");
  usage.mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  return usage;
}

TEST(Endurance, MemoryAndMappingsStayFlat) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer holds on to freed memory";
#endif
  ASSERT_TRUE(adds_correctly(0, 1000));
  const Usage before = measure();
  ASSERT_TRUE(adds_correctly(0, 100'000));
  const Usage after = measure();
  ASSERT_GT(before.resident_pages, 0);
  EXPECT_LE(after.resident_pages, before.resident_pages + 64);
  EXPECT_LE(after.mappings, before.mappings + 2);
}

TEST(Endurance, EightThreadsCompileAndCall) {
  std::atomic<int> successes = 0;
  {
    std::vector<std::jthread> threads(8);
    for (int first = 0; std::jthread& thread : threads)
      thread = std::jthread(
          [&, first = first += 1000] { successes += adds_correctly(first, 300) ? 1 : 0; });
  }
  EXPECT_EQ(successes, 8);
}

// The other thread is in the middle of a compile at most of the forks.
TEST(Endurance, ParentAndChildCompileAfterFork) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer does not support a fork beside other threads";
#endif
  const JitCode shared = compile_adder(1);
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(adds_correctly(0, 10));
  });
  for (int round = 0; round < 200; ++round) {
    const pid_t child = fork();
    if (child == 0) alarm(20);  // A lock that the fork left held would hang it.
    const bool works = adds_correctly(child == 0 ? 100 : 200, 9) &&
                       shared.function<int()>("add")() == (round + 1) * 3;
    if (child == 0) _exit(works ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_TRUE(works);
    ASSERT_EQ(status, 0) << "in round " << round;
  }
}

}  // namespace
}  // namespace dropforge
