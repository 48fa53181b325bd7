#include "support/parallel.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace dropforge {

void for_each_in_parallel(size_t count, size_t threads,
                          const std::function<void(size_t, size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  size_t failed_index = count;
  const auto run = [&](size_t thread) {
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index, thread);
      } catch (...) {
        next = count;  // Every lower index is taken already.
        const std::lock_guard lock(failure_mutex);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    try {
      for (size_t thread = 1; thread < threads; ++thread) helpers.emplace_back(run, thread);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    run(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace dropforge
