#include "opt/expectations.h"

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

constexpr int kDeepest = 6;

bool is_expectation(const Function& function, Value value) {
  const ir::Intrinsic intrinsic =
      value.is_local() ? function.intrinsic(function[value.inst()]) : ir::Intrinsic::None;
  return intrinsic == ir::Intrinsic::Expect || intrinsic == ir::Intrinsic::ExpectWithProbability;
}

// What `value` would be if the expectation that it stems from came true; or none.
Value expected_value(const Function& function, Value value, int depth) {
  if (is_expectation(function, value)) {
    const bool is_plain = function.intrinsic(function[value.inst()]) == ir::Intrinsic::Expect;
    return is_plain || real_value(function.module, function.operand(value, 3)) > 0.9
               ? function.operand(value, 2)
               : Value();
  }
  const ir::Shape shape = info(function.opcode(value)).shape;
  if (depth == kDeepest ||
      (shape != ir::Shape::Cast && shape != ir::Shape::Compare && !function.is(value, Opcode::Xor)))
    return {};
  const Value first = expected_value(function, function.operand(value, 0), depth + 1);
  return first ? fold(function, function[value.inst()],
                      {{first, shape == ir::Shape::Cast ? Value() : function.operand(value, 1)}})
               : Value();
}

}  // namespace

void apply_expectations(Function& function) {
  ir::Body& body = *function.body;
  for (const BlockId block : body.blocks()) {
    const InstId last = function.terminator(block);
    if (body[last].opcode != Opcode::CondBr) continue;
    if (const Value expected = expected_value(function, function.operand(last, 0), 0);
        expected && function.number(expected)) {
      body[last].detail = static_cast<uint8_t>(
          function.number(expected) != 0 ? Likelihood::Likely : Likelihood::Unlikely);
    }
  }
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      if (is_expectation(function, id)) body.replace(id, function.operand(id, 1));
    }
  }
}

}  // namespace dropforge::opt
