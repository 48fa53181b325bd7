// Writes IR as LLVM 22's text. Invalid programs print too, so that errors can quote them.
#pragma once

#include <functional>
#include <string>

#include "ir/module.h"

namespace dropforge::ir {

enum class BodyForm : uint8_t {
  Full,
  Declaration,  ///< `declare`, without what only a definition may have, such as its linkage.
  Unreachable,  ///< The definition's own header, with a body of just `unreachable`.
};

struct PrintOptions {
  /// Asked about each function that has code. If empty, all print in full.
  std::function<BodyForm(GlobalId)> body_form;
};

std::string print_module(const Module& module);
std::string print_module(const Module& module, const PrintOptions& options);

// For messages: the last two number the whole module on each call.

std::string print_type(const Module& module, TypeId type);
/// Without indentation or a final newline.
std::string print_instruction(const Module& module, GlobalId function, InstId id);
/// Without its type: `%x`, `@f`, `42`. `function` is none outside a body.
std::string print_operand(const Module& module, GlobalId function, Value value);

}  // namespace dropforge::ir
