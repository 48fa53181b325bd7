// Judges constants as their uses are met. The table itself may hold invalid ones that nothing uses
// any more, such as the address of an erased function.
#pragma once

#include <vector>

#include "ir/typing.h"

namespace dropforge::ir {

/// A problem to be reported as Unsupported.
inline constexpr char kRawText[] = "raw text that has not been parsed";

/// A constant that cannot even be printed.
inline constexpr char kMalformedConstant[] = "a constant is malformed";

/// Whether a value that is not a local or a block names something in the module.
bool exists(const Module& module, Value value);

/// The module must not change while this is in use.
class ConstantChecker {
 public:
  ConstantChecker(const Module& module, TypeRules& rules) : module_(module), rules_(rules) {}

  /// Each constant is examined once, with everything that it is made of.
  Problem check(Value value) {
    if (value.is_interned_constant() && valid_.get(value.constant()) != 0) return nullptr;
    return check_new(value);
  }

 private:
  Problem check_new(Value root);
  Problem check_leaf(Value value) const;
  Problem check_record(const Constant& constant);
  Problem check_aggregate(const Constant& constant) const;
  Problem check_expression(const Constant& constant);
  Problem check_block_address(const Constant& constant) const;

  const Module& module_;
  TypeRules& rules_;
  SideTable<ConstantId, uint8_t> valid_;
  std::vector<ConstantId> reached_;
  std::vector<TypeId> operand_types_;
};

}  // namespace dropforge::ir
