#include "opt/queries.h"

#include <algorithm>

#include "opt/alias.h"

namespace dropforge::opt {
namespace {

bool is_query(ir::Intrinsic intrinsic) {
  return intrinsic == ir::Intrinsic::IsConstant || intrinsic == ir::Intrinsic::Objectsize;
}

std::optional<uint64_t> size_of_object(const Function& function, Value object) {
  if (function.is(object, Opcode::Alloca) && function.number(function.operand(object, 0)) == 1)
    return function.layout.size(function[object.inst()].element_type());
  if (!object.is_global()) return std::nullopt;
  const ir::Global& global = function.module[object.global()];
  if (global.kind != ir::GlobalKind::Variable || !function.facts.is_definitive(object.global()))
    return std::nullopt;
  return function.layout.size(global.value_type);
}

// The bytes from an address to the end of its object.
Value remaining_size(Function& function, InstId call) {
  const TypeId type = function[call].type;
  const Location place = Aliases(function).locate(function.operand(call, 1));
  const std::optional<uint64_t> size = size_of_object(function, place.base);
  if (!size || type != ir::kI64) {
    const bool wants_least = function.number(function.operand(call, 2)) != 0;
    return function.module.integer(type, wants_least ? 0 : -1);
  }
  return function.module.from_bits(type, *size - std::min<uint64_t>(*size, place.offset));
}

}  // namespace

bool declares_queries(const ir::Module& module) {
  return std::ranges::any_of(module.order,
                             [&](ir::GlobalId id) { return is_query(module[id].intrinsic); });
}

bool answer_queries(Function& function) {
  ir::Body& body = *function.body;
  bool has_answered = false;
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      const ir::Intrinsic intrinsic = function.intrinsic(body[id]);
      if (!is_query(intrinsic)) continue;
      const Value subject = function.operand(id, 1);
      const bool is_known = subject.is_constant() && !subject.is_global();
      body.replace(id, intrinsic == ir::Intrinsic::Objectsize
                           ? remaining_size(function, id)
                           : function.module.integer(ir::kI1, is_known ? 1 : 0));
      has_answered = true;
    }
  }
  return has_answered;
}

}  // namespace dropforge::opt
