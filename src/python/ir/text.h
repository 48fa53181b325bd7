// Where dropforge.ir's printers write.
#pragma once

#include <charconv>
#include <cstring>

#include "python/ir/objects.h"

namespace dropforge::python::front {

/// A string whose appends are inlined, which std::string's are not.
class Text {
 public:
  template <typename... Pieces>
  void write(const Pieces&... pieces) {
    (put(pieces), ...);
  }

  void put_escaped(std::string_view name) {
    char* next = room(3 * name.size());
    for (const char letter : name) {
      if (letter == '\\' || letter == '"') {
        next = std::copy_n(letter == '"' ? "\\22" : "\\5c", 3, next);
      } else {
        *next++ = letter;
      }
    }
    size_ = next - storage_.get();
  }

  /// Removes the white space at the end, but none before `start`.
  void strip(size_t start) {
    while (size_ > start && (view().back() == ' ' || view().back() == '\n')) --size_;
  }

  size_t size() const { return size_; }
  std::string_view view() const { return {storage_.get(), size_}; }

 private:
  char* room(size_t count) {
    if (size_ + count >= capacity_) [[unlikely]] {
      grow(count);
    }
    return storage_.get() + size_;
  }
  [[gnu::noinline]] void grow(size_t count) {
    const size_t capacity = 2 * (size_ + count) + 1000;
    // A large block is remapped rather than copied.
    void* const moved = std::realloc(storage_.get(), capacity);
    if (moved == nullptr) throw std::bad_alloc();
    std::ignore = storage_.release();
    storage_.reset(static_cast<char*>(moved));
    capacity_ = capacity;
  }

  [[gnu::always_inline]] void put(std::string_view text) {
    std::copy_n(text.data(), text.size(), room(text.size()));
    size_ += text.size();
  }
  template <size_t kSize>
  [[gnu::always_inline]] void put(const char (&text)[kSize]) {
    std::memcpy(room(kSize), text, kSize - 1);
    size_ += kSize - 1;
  }
  void put(long long number) {
    constexpr size_t kDigits = 24;
    char* const start = room(kDigits);
    size_ += std::to_chars(start, start + kDigits, number).ptr - start;
  }
  /// As `str` gives it.
  void put(nb::handle object) {
    const Ref text = owned(PyObject_Str(object.ptr()));
    put(view_of(text));
  }

  struct Free {
    void operator()(char* block) const { std::free(block); }
  };

  std::unique_ptr<char, Free> storage_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// Counts a level of recursion in C++ towards Python's limit, for as long as it lives.
class Descent {
 public:
  Descent() {
    if (Py_EnterRecursiveCall(" in a nested constant") != 0) throw_pending_error();
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { Py_LeaveRecursiveCall(); }
};

/// What `kWrite` writes for `object`, as a `str`.
template <void (*kWrite)(Text&, nb::handle)>
Ref text_of(nb::handle object) {
  Text out;
  kWrite(out, object);
  return str_from(out.view());
}

/// The same as a function of the extension.
template <void (*kWrite)(Text&, nb::handle)>
Ref printed(const Call& call) {
  return text_of<kWrite>(call[0]);
}

}  // namespace dropforge::python::front
