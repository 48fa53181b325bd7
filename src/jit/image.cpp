#include "jit/image.h"

#include <cxxabi.h>

// The unwinder's interface for code that no loaded file contains.
extern "C" void __register_frame(void* table);    // NOLINT(readability-identifier-naming)
extern "C" void __deregister_frame(void* table);  // NOLINT(readability-identifier-naming)

namespace dropforge::jit {

Image::~Image() {
  run_exit_handlers();
  // The unwinder searches a list that starts with the newest table.
  for (; !frame_tables_.empty(); frame_tables_.pop_back()) __deregister_frame(frame_tables_.back());
  for (const auto& block : blocks) block->retire();
}

void* Image::handle() {
  if (handle_ == nullptr) {
    handle_ = memory.allocate_data(sizeof(void*), alignof(void*));
    *static_cast<void**>(handle_) = handle_;
  }
  return handle_;
}

void Image::run_exit_handlers() {
  if (handle_ != nullptr) abi::__cxa_finalize(handle_);
}

void Image::register_frames(void* table) {
  frame_tables_.push_back(table);
  __register_frame(table);
}

}  // namespace dropforge::jit
