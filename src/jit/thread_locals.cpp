// Each thread owns a list of its copies, so nothing here takes a lock. The list hangs on a pthread
// key, because a C++ `thread_local` would be destroyed before the main thread's exit handlers run.
#include "jit/thread_locals.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <new>
#include <vector>

#include "support/bits.h"

namespace dropforge::jit {
namespace {

struct Free {
  void operator()(void* storage) const { std::free(storage); }
};

struct Copy {
  std::shared_ptr<const ThreadLocalBlock> block;
  uint8_t* start = nullptr;
  std::unique_ptr<void, Free> storage;
};

struct ThreadCopies {
  std::vector<Copy> copies;
  int exit_rounds = 0;

  void drop_retired() {
    std::erase_if(copies, [](const Copy& copy) { return copy.block->is_retired.load(); });
  }
};

void end_thread(void* value);

pthread_key_t copies_key() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    if (pthread_key_create(&key, end_thread) != 0) throw std::bad_alloc();
    return key;
  }();
  return kKey;
}

ThreadCopies* this_thread() {
  return static_cast<ThreadCopies*>(pthread_getspecific(copies_key()));
}

void end_thread(void* value) {
  auto* thread = static_cast<ThreadCopies*>(value);
  // The destructors of other keys may still use their variables, so wait for a late round.
  if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
      pthread_setspecific(copies_key(), thread) == 0) {
    return;
  }
  delete thread;
}

[[gnu::noinline]] uint8_t* make_copy(const ThreadLocalBlock& block) {
  const int error_number = errno;  // To the program this is a mere access to a variable.
  if (this_thread() == nullptr) {
    auto thread = std::make_unique<ThreadCopies>();
    if (pthread_setspecific(copies_key(), thread.release()) != 0) throw std::bad_alloc();
  }
  Copy copy{block.shared_from_this()};
  if (block.library_symbol.empty()) {
    copy.storage.reset(std::calloc(1, block.size + block.alignment));
    if (copy.storage == nullptr) throw std::bad_alloc();
    copy.start = reinterpret_cast<uint8_t*>(
        align_up(reinterpret_cast<uint64_t>(copy.storage.get()), block.alignment));
    std::ranges::copy(block.initial_bytes, copy.start);
  } else {
    copy.start = static_cast<uint8_t*>(dlsym(block.library, block.library_symbol.c_str()));
  }
  this_thread()->drop_retired();
  uint8_t* start = this_thread()->copies.emplace_back(std::move(copy)).start;
  errno = error_number;
  return start;
}

}  // namespace

void ThreadLocalBlock::retire() {
  is_retired = true;
  if (ThreadCopies* thread = this_thread()) thread->drop_retired();
}

void* thread_local_address(const ThreadLocalIndex* index) {
  if (const ThreadCopies* thread = this_thread()) {
    for (const Copy& copy : thread->copies) {
      if (copy.block.get() == index->block) return copy.start + index->offset;
    }
  }
  return index->block == nullptr ? nullptr : make_copy(*index->block) + index->offset;
}

}  // namespace dropforge::jit
