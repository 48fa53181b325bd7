// The debugger finds the list by its name, so this is the library's one piece of global state.
#include "jit/debugger.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace dropforge::jit {
namespace {

enum class Action : uint32_t { None, Register, Unregister };  // NOLINT(performance-enum-size)

struct Descriptor {
  uint32_t version = 1;
  Action action = Action::None;
  DebuggerEntry::Link* relevant = nullptr;
  DebuggerEntry::Link* first = nullptr;
};

// Both are local, so another compiler in the process keeps its own.
[[gnu::used]] constinit Descriptor descriptor asm("__jit_debug_descriptor");
[[gnu::used, gnu::noinline]] void stop_for_debugger() asm("__jit_debug_register_code");
void stop_for_debugger() { asm volatile("" ::: "memory"); }

constinit std::mutex descriptor_lock;

void announce(Action action, DebuggerEntry::Link& link) {
  descriptor.action = action;
  descriptor.relevant = &link;
  stop_for_debugger();
}

}  // namespace

bool has_line_table(const object::Object& object) {
  return std::ranges::any_of(
      object.sections, [](const object::Section& each) { return each.name == ".debug_line"; });
}

DebuggerEntry::DebuggerEntry(std::string file)
    : file_(std::move(file)), link_{nullptr, nullptr, file_.data(), file_.size()} {
  const std::scoped_lock lock(descriptor_lock);
  link_.next = std::exchange(descriptor.first, &link_);
  if (link_.next != nullptr) link_.next->previous = &link_;
  announce(Action::Register, link_);
}

DebuggerEntry::~DebuggerEntry() {
  const std::scoped_lock lock(descriptor_lock);
  (link_.previous != nullptr ? link_.previous->next : descriptor.first) = link_.next;
  if (link_.next != nullptr) link_.next->previous = link_.previous;
  announce(Action::Unregister, link_);
}

}  // namespace dropforge::jit
