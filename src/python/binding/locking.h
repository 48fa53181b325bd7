// Long work runs without the GIL, so whatever it touches has a lock of its own. No thread waits for
// such a lock while it holds the GIL, and none calls Python while it holds such a lock.
#pragma once

#include <Python.h>
#include <unistd.h>

#include <mutex>

namespace dropforge::python {

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { resume(thread_); }

 private:
  /// At exit, Python ends a daemon thread that wants the GIL by unwinding its stack, which would
  /// abort in a destructor. The thread sleeps instead.
  [[gnu::noinline]] static void resume(PyThreadState* thread) {
    struct Sleeper {
      ~Sleeper() {
        while (!has_resumed) pause();
      }
      bool has_resumed = false;
    } sleeper;
    PyEval_RestoreThread(thread);
    sleeper.has_resumed = true;
  }

  PyThreadState* thread_;
};

/// For short work. It lets go of the GIL only if it has to wait.
inline std::unique_lock<std::mutex> lock_with_gil(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) {
    const WithoutGil released;
    lock.lock();
  }
  return lock;
}

/// For long work: holds `mutex` and not the GIL.
template <typename Mutex>
class LongWork {
 public:
  explicit LongWork(Mutex& mutex) : lock_(mutex) {}

 private:
  WithoutGil released_;
  std::lock_guard<Mutex> lock_;
};

}  // namespace dropforge::python
