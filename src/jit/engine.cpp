#include "jit/engine.h"

#include <cxxabi.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "jit/image.h"
#include "jit/linker.h"
#include "support/error.h"

namespace dropforge::jit {
namespace {

std::vector<ListedFunction> take_in_order(std::vector<ListedFunction>& functions) {
  std::ranges::stable_sort(functions, {}, &ListedFunction::priority);
  return std::exchange(functions, {});
}

/// Makes exit handlers of the destructors, so that they also run if the code calls `exit`.
void schedule_destructors(Image& image) {
  for (const ListedFunction& destructor : take_in_order(image.destructors)) {
    const auto handler = reinterpret_cast<void (*)(void*)>(destructor.address);
    if (abi::__cxa_atexit(handler, nullptr, image.handle()) != 0) throw std::bad_alloc();
  }
}

/// AArch64's loader tells a resolver what the processor has. On x86-64 it takes no arguments.
uint64_t resolve(const IndirectFunction& function) {
  constexpr uint64_t kHasRecord = uint64_t{1} << 62;
  const uint64_t record[] = {sizeof(uint64_t[3]), getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
  return function.resolver(record[1] | kHasRecord, record);
}

Export find_export(const Image& image, std::string_view name) {
  return image.exports.get(image.names.find(name));
}

}  // namespace

Engine::Engine() : image_(std::make_unique<Image>()) {}
Engine::Engine(SpareMemory& spare) : Engine() { image_->memory.share(spare); }
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::add(object::Object object) { pending_.push_back(std::move(object)); }

void Engine::define(std::string_view name, const void* address) {
  if (name.empty()) link_error("a symbol needs a name");
  if (find_export(*image_, name).strength > Strength::Host) {
    link_error(concat("symbol '", name, "' is already defined"));
  }
  image_->exports.set(image_->names.intern(name),
                      {.value = reinterpret_cast<uint64_t>(address), .strength = Strength::Host});
}

void Engine::forget(std::string_view name) {
  if (has(name)) image_->exports.set(image_->names.find(name), {});
}

bool Engine::has(std::string_view name) const {
  return find_export(*image_, name).strength != Strength::Undefined;
}

bool Engine::can_resolve(std::string_view name) {
  return has(name) || name == "__dso_handle" || find_runtime_function(name) ||
         image_->libraries.find(std::string(name)).address != nullptr;
}

void Engine::load_library(std::string_view name) { image_->libraries.load(name); }

void Engine::link() {
  if (pending_.empty()) return;
  const std::vector<IndirectFunction> indirect_functions = link_objects(*image_, pending_);
  pending_.clear();
  for (const IndirectFunction& function : indirect_functions) *function.slot = resolve(function);
}

void* Engine::find(std::string_view name) {
  link();
  const Export symbol = find_export(*image_, name);
  if (symbol.block == nullptr) return reinterpret_cast<void*>(symbol.value);
  const ThreadLocalIndex index{symbol.block, symbol.value};
  return thread_local_address(&index);
}

void* Engine::address_of(std::string_view name) {
  void* address = find(name);
  if (find_export(*image_, name).strength == Strength::Undefined) {
    link_error(concat("undefined symbol '", name, "'"));
  }
  return address;
}

void Engine::run_constructors() {
  link();
  schedule_destructors(*image_);  // First, so that they run after what the constructors register.
  char* no_arguments[] = {nullptr};
  for (const ListedFunction& constructor : take_in_order(image_->constructors)) {
    // Constructors may take main's parameters.
    reinterpret_cast<void (*)(int, char**, char**)>(constructor.address)(0, no_arguments, environ);
  }
}

void Engine::run_destructors() {
  link();
  image_->run_exit_handlers();
  schedule_destructors(*image_);
  image_->run_exit_handlers();
}

}  // namespace dropforge::jit
