// A phi is a reduction if everything in the loop that depends on it is the phi combined with other
// values by one associative operation, or a choice between two such partial results.
#include <algorithm>

#include "opt/vector/plan.h"

namespace dropforge::opt {
namespace {

using enum ir::Intrinsic;

constexpr uint16_t kNoOddFloats = ir::kNoNaNs | ir::kNoSignedZeros;

class Finder {
 public:
  Finder(const Function& function, std::vector<InstId>& members)
      : function_(function), members_(members) {}

  bool is_member(Value value) const {
    return value.is_local() && std::ranges::count(members_, value.inst()) != 0;
  }
  size_t count_members(InstId id) const {
    return std::ranges::count_if(function_.body->operands(id),
                                 [&](Value value) { return is_member(value); });
  }

  // Of an instruction that has one partial result among its operands. None if it is no step.
  ir::Intrinsic step_of(InstId id) const {
    const Inst& inst = function_[id];
    const bool reassociates = (inst.flags & ir::kReassociate) != 0;
    switch (inst.opcode) {
      case Opcode::Sub: return is_member(inst.words[0]) ? VectorReduceAdd : None;
      case Opcode::Add: return VectorReduceAdd;
      case Opcode::Mul: return VectorReduceMul;
      case Opcode::And: return VectorReduceAnd;
      case Opcode::Or: return VectorReduceOr;
      case Opcode::Xor: return VectorReduceXor;
      case Opcode::FSub: return reassociates && is_member(inst.words[0]) ? VectorReduceFadd : None;
      case Opcode::FAdd: return reassociates ? VectorReduceFadd : None;
      case Opcode::FMul: return reassociates ? VectorReduceFmul : None;
      default: break;
    }
    switch (function_.intrinsic(inst)) {
      case SMin: return VectorReduceSmin;
      case SMax: return VectorReduceSmax;
      case UMin: return VectorReduceUmin;
      case UMax: return VectorReduceUmax;
      case Minnum: return (inst.flags & kNoOddFloats) == kNoOddFloats ? VectorReduceFmin : None;
      case Maxnum: return (inst.flags & kNoOddFloats) == kNoOddFloats ? VectorReduceFmax : None;
      case FMulAdd:
      case Fma:
        return reassociates && is_member(function_.operand(id, 3)) ? VectorReduceFadd : None;
      default: return None;
    }
  }

  // `a < b ? a : b` and the like.
  ir::Intrinsic extreme_of(InstId select) const {
    const Value test = function_.operand(select, 0);
    if (!is_compare(test)) return None;
    Predicate predicate = function_[test.inst()].predicate();
    const std::pair compared{function_.operand(test, 0), function_.operand(test, 1)};
    const std::pair chosen{function_.operand(select, 1), function_.operand(select, 2)};
    if (compared != chosen) {
      if (compared != std::pair{chosen.second, chosen.first}) return None;
      predicate = swapped(predicate);
    }
    using enum Predicate;
    if (is_float_predicate(predicate)) {
      const uint16_t flags = function_[test.inst()].flags | function_[select].flags;
      if ((flags & kNoOddFloats) != kNoOddFloats) return None;
    }
    switch (predicate) {
      case Slt:
      case Sle: return VectorReduceSmin;
      case Sgt:
      case Sge: return VectorReduceSmax;
      case Ult:
      case Ule: return VectorReduceUmin;
      case Ugt:
      case Uge: return VectorReduceUmax;
      case Olt:
      case Ole:
      case FUlt:
      case FUle: return VectorReduceFmin;
      case Ogt:
      case Oge:
      case FUgt:
      case FUge: return VectorReduceFmax;
      default: return None;
    }
  }

  bool is_compare(Value value) const {
    return function_.is(value, Opcode::ICmp) || function_.is(value, Opcode::FCmp);
  }

 private:
  const Function& function_;
  const std::vector<InstId>& members_;
};

}  // namespace

std::optional<Reduction> as_reduction(const Function& function, const LoopShape& loop,
                                      std::span<const InstId> insts, InstId phi,
                                      std::vector<InstId>& members) {
  const Value next = function.incoming(phi, loop.latch);
  members.assign(1, phi);
  const Finder finder(function, members);
  ir::Intrinsic kind = None;
  for (const InstId id : insts) {
    const Inst& inst = function[id];
    const size_t count = id == phi || (inst.opcode == Opcode::Phi && inst.block == loop.header)
                             ? 0
                             : finder.count_members(id);
    if (count == 0) continue;
    const bool is_select = inst.opcode == Opcode::Select;
    const bool is_merge = inst.opcode == Opcode::Phi
                              ? count * 2 == function.body->operands(id).size()
                              : is_select && count == 2 && !finder.is_member(inst.words[0]);
    // A comparison must serve just one choice of an extreme, which is judged in its turn.
    const bool is_test = finder.is_compare(id) && count == 1 && function.has_one_use(id);
    if (!is_merge && !is_test) {
      const ir::Intrinsic step = is_select    ? (count == 2 ? finder.extreme_of(id) : None)
                                 : count == 1 ? finder.step_of(id)
                                              : None;
      if (step == None || (kind != None && step != kind)) return std::nullopt;
      kind = step;
    }
    if (!is_test && inst.type != function[phi].type) return std::nullopt;
    members.push_back(id);
  }
  // A partial result of i1 could be mistaken for a test; and no other phi may pass one on.
  bool is_shared = function[phi].type == ir::kI1 || function[phi].type == ir::kPtr;
  function.for_each_phi(loop.header, [&](InstId other) {
    is_shared |= other != phi && finder.is_member(function.incoming(other, loop.latch));
  });
  if (kind == None || is_shared || next == Value(phi) || !finder.is_member(next))
    return std::nullopt;
  return Reduction{phi, next.inst(), kind};
}

}  // namespace dropforge::opt
