// The C calling conventions of x86-64 System V and AArch64, as the IR expresses them. The IR knows
// where scalars go, so what is decided here is which scalars stand for an aggregate.
#pragma once

#include <bit>
#include <deque>

#include "ir/module.h"
#include "target/triple.h"
#include "viper/check/types.h"

namespace dropforge::viper {

inline constexpr uint64_t kWord = 8;

inline ir::TypeId integer_type(unsigned bytes) {
  return ir::TypeId(ir::kI8.index + std::countr_zero(bytes));
}

/// For an aggregate, that of its address.
inline ir::TypeId scalar(TypeRef type) {
  if (type->is_integer()) return integer_type(type->bytes);
  if (type->is(Kind::Float)) return type->bytes == 4 ? ir::kFloat : ir::kDouble;
  return ir::kPtr;
}

/// As these parts, which lie a word apart in the value's memory; or by its address.
struct Passing {
  ir::TypeId parts[2];
  uint8_t count = 0;
  bool is_in_memory = false;
};

struct Signature {
  ir::TypeId type;
  ir::AttributeListId attributes;
  Passing result;
  std::vector<Passing> parameters;
};

/// A closure's code takes its record as one more argument, after the named ones.
enum class Environment : uint8_t { Without, With };

class Abi {
 public:
  Abi(target::Arch arch, ir::Module& module) : arch_(arch), module_(module) {}

  const Signature& signature(TypeRef callable, Environment environment = Environment::Without);
  uint64_t va_list_size() const { return arch_ == target::Arch::AArch64 ? 32 : 24; }

 private:
  Passing classify(TypeRef type);
  Passing classify_for_aarch64(TypeRef aggregate);

  target::Arch arch_;
  ir::Module& module_;
  std::deque<Signature> signatures_;
  SideTable<Id<Type>, const Signature*> known_[2];  ///< For each Environment.
};

}  // namespace dropforge::viper
