// What to inline. Sizes are in Function::cost's units, which are roughly machine instructions.
#include <algorithm>

#include "opt/fold.h"
#include "opt/inline.h"

namespace dropforge::opt {
namespace {

using ir::AttributeKind;

constexpr uint32_t kUsualLimit = 45, kHintedLimit = 70, kLoopBonus = 30, kSlotBonus = 20,
                   kColdLimit = 6, kOnlyCallLimit = 200, kOnlyCallInLoopLimit = 800;
constexpr uint32_t kLargestSimulated = 1500;
// Slots are not shared, so a frame holds those of everything that was inlined into it.
constexpr uint64_t kMostStack = 4096, kMostRecursiveStack = 256, kMostStackOfOnlyCall = 65536;

// It runs only on the way to a failure, or while an exception is thrown.
bool is_exceptional(const Function& function, BlockId block) {
  const Opcode last = function[function.terminator(block)].opcode;
  return last == Opcode::Unreachable || last == Opcode::Resume ||
         function[function.first_after_phis(block)].opcode == Opcode::LandingPad;
}

}  // namespace

// What is left of the callee once constant arguments have decided what they can. Its blocks are in
// reverse postorder. Counting stops above `limit`.
uint32_t Inliner::size_given_arguments(InstId call, uint32_t limit) {
  const ir::Body& source = *callee_.body;
  values_.assign(source.inst_limit(), {});
  for (uint32_t index = 0; index < source.argument_count(); ++index) {
    if (const Value argument = function_.operand(call, index + 1); !argument.is_local())
      values_[InstId(index)] = argument;
  }
  blocks_.assign(source.block_limit(), {});
  blocks_[source.entry()] = source.entry();
  uint32_t size = 0;
  for (const BlockId block : source.blocks()) {
    if (!blocks_[block]) continue;
    // Such code is seldom run, and is laid out apart.
    const bool is_doomed = is_exceptional(callee_, block);
    for (const InstId id : source.insts(block)) {
      const Inst& inst = source[id];
      const std::span<const Value> operands = source.operands(inst);
      const auto known = [&](Value value) {
        return value.is_local() && values_[value.inst()] ? values_[value.inst()] : value;
      };
      if (inst.opcode == Opcode::CondBr || inst.opcode == Opcode::Switch) {
        if (const BlockId taken = decided_target(callee_, inst, known(operands[0]))) {
          blocks_[taken] = taken;
          continue;
        }
      } else if (operands.size() <= 3 && info(inst.opcode).shape != ir::Shape::Call &&
                 inst.opcode != Opcode::Phi && !operands.empty()) {
        std::array<Value, 3> folded;
        std::ranges::transform(operands, folded.begin(), known);
        if (const Value result = fold(callee_, inst, folded); result && !result.is_local()) {
          values_[id] = result;
          continue;
        }
      }
      if (is_terminator(inst.opcode))
        source.for_each_successor(block, [&](BlockId next) { blocks_[next] = next; });
      size += is_doomed ? callee_.cost(inst) / 2 : callee_.cost(inst);
    }
    if (size > limit) break;
  }
  return size;
}

bool Inliner::is_worthwhile(InstId call, ir::GlobalId callee, const Summary& summary) {
  const ir::Module& module = function_.module;
  const auto callee_has = [&](AttributeKind kind) {
    return has_function_attribute(module, callee, kind);
  };
  const auto accept = [&] {
    inlined_depth_ = std::max(inlined_depth_, summary.inlined_depth + 1);
    size_ += summary.size;
    stack_bytes_ += summary.stack_bytes;
    return true;
  };
  // In a chain of calls, each level would optimise all those below it once more.
  constexpr uint32_t kDeepest = 32;
  if (summary.inlined_depth >= kDeepest && summary.size > kUsualLimit) return false;
  constexpr uint64_t kLargestForced = 200'000;
  if (callee_has(AttributeKind::AlwaysInline)) return size_ < kLargestForced && accept();
  const uint32_t saved = function_.cost(function_[call]);
  if (summary.size <= saved && summary.stack_bytes == 0) return true;
  if (size_ > size_limit_) return false;

  const bool is_only_call = function_.facts.is_called_just_once(callee);
  const uint64_t most_stack = function_.facts[function_.id].is_recursive ? kMostRecursiveStack
                              : is_only_call                             ? kMostStackOfOnlyCall
                                                                         : kMostStack;
  if (summary.stack_bytes != 0 && stack_bytes_ + summary.stack_bytes > most_stack) return false;
  const BlockId block = function_[call].block;
  const bool is_cold =
      callee_has(AttributeKind::Cold) || summary.never_returns || is_exceptional(function_, block);
  const bool is_in_loop = static_cast<bool>(function_.loops().loop_of(block));
  // This saves a call and costs no code, but everything that is inlined is optimised once more.
  if (is_only_call && !is_cold &&
      summary.size <= (is_in_loop ? kOnlyCallInLoopLimit : kOnlyCallLimit))
    return accept();

  uint32_t limit = callee_has(AttributeKind::InlineHint) ? kHintedLimit : kUsualLimit;
  if (is_in_loop) limit += kLoopBonus;
  if (function_.facts.is_eager) limit *= 2;
  bool has_constant = false;
  for (const Value argument : function_.body->operands(call).subspan(1)) {
    has_constant |= !argument.is_local() && !argument.is_block();
    if (function_.is(argument, Opcode::Alloca)) limit += kSlotBonus;
  }
  if (is_cold || function_.has_attribute(AttributeKind::OptSize) ||
      function_.has_attribute(AttributeKind::MinSize))
    limit = kColdLimit;
  limit += saved;
  if (summary.size <= limit) return accept();
  if (summary.size > (has_constant ? kLargestSimulated : 2 * limit)) return false;
  callee_.open(callee);
  return size_given_arguments(call, limit) <= limit && accept();
}

}  // namespace dropforge::opt
