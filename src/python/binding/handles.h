// What Python holds on to. A handle shares its module, so closing a ModuleRef leaves none dangling,
// and each use checks that no pass has removed what the handle names.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "driver/compile.h"
#include "ir/module.h"
#include "llvm_tools/tools.h"
#include "python/binding/locking.h"

namespace dropforge::python {

struct SharedModule {
  explicit SharedModule(ir::Module content) : ir(std::move(content)) {}

  /// The linker and the passes trust their input.
  void ensure_verified();

  std::mutex mutex;
  ir::Module ir;
  bool is_verified = false;
  /// Goes up when `ir` is replaced, which gives every id a new meaning.
  uint32_t generation = 0;
};

struct ModuleHandle {
  explicit ModuleHandle(ir::Module content)
      : shared(std::make_shared<SharedModule>(std::move(content))) {}

  std::shared_ptr<SharedModule> shared;
};

struct TypeHandle {
  /// Throws if the handle is stale. Needs the module's lock.
  void check() const;

  std::shared_ptr<SharedModule> shared;
  uint32_t generation;
  ir::TypeId id;
};

struct ValueHandle {
  /// `function` is the one that holds the value, if that is an argument, block or instruction.
  ValueHandle(std::shared_ptr<SharedModule> module, ir::Value value, ir::GlobalId function = {});

  /// Throws if the handle is stale. Needs the module's lock.
  void check() const;
  /// Checks, and throws ValueError for any other value.
  ir::GlobalId as_function() const;

  std::shared_ptr<SharedModule> shared;
  uint32_t generation;
  ir::Value value;
  ir::GlobalId function;
  uint32_t body_generation = 0;
};

/// A target machine. It never changes, so engines and threads share it freely.
struct Machine {
  driver::Options options;
  std::string abi;
  std::string relocation_model;
  std::string code_model;
};

llvm_tools::Machine describe_for_llvm(const Machine& machine);

struct ObjectHandle {
  object::Object object;
};

/// A copy to compile, made under the module's lock. The caller does not hold the GIL.
driver::Program snapshot(const ModuleHandle& module);

}  // namespace dropforge::python
