#include "opt/likelihoods.h"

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

void guess_branches(Function& function) {
  for (const BlockId block : function.body->blocks()) {
    Inst& branch = function[function.terminator(block)];
    if (branch.opcode != Opcode::CondBr || branch.detail != 0) continue;
    const auto calls_cold = [&](Value target) {
      constexpr int kFarthest = 12;
      InstId id = function.first(target.block());
      for (int step = 0; step < kFarthest && id; ++step, id = function[id].next) {
        const ir::GlobalId callee =
            function[id].opcode == Opcode::Call ? function.callee(function[id]) : ir::GlobalId();
        if (callee && has_function_attribute(function.module, callee, ir::AttributeKind::Cold))
          return true;
      }
      return false;
    };
    Likelihood guess = Likelihood::Unknown;
    const Value test = branch.words[0];
    if (const bool is_cold = calls_cold(branch.words[1]); is_cold != calls_cold(branch.words[2])) {
      guess = is_cold ? Likelihood::Unlikely : Likelihood::Likely;
    } else if (function.is(test, Opcode::ICmp) &&
               !function.is(function.operand(test, 0), Opcode::And)) {
      const Predicate predicate = function[test.inst()].predicate();
      const Value right = function.operand(test, 1);
      const bool is_telling = function.module.is_zero(right) || function.number(right) == -1 ||
                              function.type_of(right) == ir::kPtr;
      if (is_telling && (is_equality(predicate) || is_signed(predicate))) {
        const bool is_rare = predicate == Predicate::Eq || predicate == Predicate::Slt ||
                             predicate == Predicate::Sle;
        guess = is_rare ? Likelihood::Doubtful : Likelihood::Plausible;
      }
    }
    branch.detail = static_cast<uint8_t>(guess);
  }
}

void split_rare_branches(Function& function) {
  ir::Body& body = *function.body;
  const size_t block_limit = body.block_limit();
  for (const BlockId block : body.blocks()) {
    const InstId last = function.terminator(block);
    const Inst branch = body[last];
    const auto likelihood = static_cast<Likelihood>(branch.detail);
    if (branch.opcode != Opcode::CondBr || branch.words[1] == branch.words[2] ||
        (likelihood != Likelihood::Likely && likelihood != Likelihood::Unlikely))
      continue;
    const Value logic = function.operand(last, 0);
    const auto is_own = [&](Value value) {
      return function.block_of(value) == block && function.has_one_use(value);
    };
    if ((!function.is(logic, Opcode::And) && !function.is(logic, Opcode::Or)) || !is_own(logic))
      continue;
    const Value second = function.operand(logic, 1);
    if (!function.is(second, Opcode::ICmp) || !is_own(second)) continue;

    const size_t onward = function.is(logic, Opcode::And) ? 1 : 2;
    const BlockId rest = function.add_block(block);
    function.set_branch(rest, second, branch.words[1].block(), branch.words[2].block(), likelihood);
    function.move_before(function.terminator(rest), second.inst());
    for (const size_t side : {1, 2})
      function.copy_incoming(branch.words[side].block(), block, rest);
    body[last].words[0] = function.operand(logic, 0);
    body[last].words[onward] = rest;
    body.erase(logic.inst());
  }
  if (body.block_limit() != block_limit) function.tidy_flow();
}

}  // namespace dropforge::opt
