// JIT engines, and the symbols that the process offers them.
#include <dlfcn.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <map>

#include "jit/memory.h"
#include "jit/session.h"
#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "support/error.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;

/// What `add_symbol` has defined. llvmlite's interface makes it one table for the process.
class AddedSymbols {
 public:
  /// Never destroyed, as a daemon thread may be linking while the process exits.
  static AddedSymbols& instance() {
    static auto* const kInstance = new AddedSymbols;
    return *kInstance;
  }

  void add(std::string name, uint64_t address) {
    const std::lock_guard lock(mutex_);
    addresses_[std::move(name)] = address;
  }

  std::optional<uint64_t> find(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto entry = addresses_.find(name);
    return entry != addresses_.end() ? std::optional(entry->second) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, uint64_t, std::less<>> addresses_;
};

uint64_t address_of_symbol(const std::string& name) {
  if (const std::optional<uint64_t> added = AddedSymbols::instance().find(name)) return *added;
  return reinterpret_cast<uint64_t>(dlsym(RTLD_DEFAULT, name.c_str()));
}

void load_library(const std::string& file) {
  if (dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
    throw InvalidInput({}, "LinkError", dlerror());
  }
}

jit::SpareMemory& spare_memory() {
  static auto* const kSpare = new jit::SpareMemory;  // Engines may outlive static objects.
  return *kSpare;
}

struct EngineHandle {
  /// Recursive, because a constructor may call back into Python, and that into the engine.
  std::recursive_mutex mutex;
  jit::Session session{[](std::string_view name) { return AddedSymbols::instance().find(name); },
                       spare_memory()};
};

template <auto Method>
struct Locking;

template <typename Result, typename... Parameters, Result (jit::Session::*Method)(Parameters...)>
struct Locking<Method> {
  static Result call(EngineHandle& engine, Parameters... parameters) {
    const LongWork work(engine.mutex);
    return (engine.session.*Method)(parameters...);
  }
};

/// Leaves the handle empty.
void add_object(EngineHandle& engine, ObjectHandle& handle, bool is_from_file) {
  object::Object object = std::exchange(handle.object, {});
  const LongWork work(engine.mutex);
  engine.session.add(std::move(object), is_from_file ? jit::Origin::File : jit::Origin::BackEnd);
}

}  // namespace

void init_engines(nb::module_& module) {
  module.def("add_symbol", [](std::string name, uint64_t address) {
    AddedSymbols::instance().add(std::move(name), address);
  });
  module.def("address_of_symbol", address_of_symbol);
  module.def("load_library", load_library);
  module.def("check_executable_memory", [] {
    jit::Memory memory;
    jit::Memory::seal(memory.allocate_code(1, 1));
  });

  using jit::Session;
  nb::class_<EngineHandle>(module, "Engine")
      .def(nb::init<>())
      .def("add", add_object)
      .def("define", Locking<&Session::define>::call)
      .def("load_library", Locking<&Session::load_library>::call)
      .def("link", Locking<&Session::link>::call)
      .def("link_completely", Locking<&Session::link_completely>::call)
      .def("find", Locking<&Session::find>::call)
      .def("run_constructors", Locking<&Session::run_constructors>::call)
      .def("run_destructors", Locking<&Session::run_destructors>::call);
}

}  // namespace dropforge::python
