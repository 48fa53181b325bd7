#include "opt/fusion.h"

#include <algorithm>

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

using ir::Intrinsic;

constexpr size_t kMostUnpaired = 16;

class Fuser {
 public:
  explicit Fuser(Function& function) : function_(function) {}

  bool run() {
    const size_t inst_limit = function_.body->inst_limit();
    for (const BlockId block : function_.body->blocks()) {
      unpaired_.clear();
      for (const InstId id : function_.body->insts(block)) visit(id);
    }
    return function_.body->inst_limit() != inst_limit;
  }

 private:
  void visit(InstId id) {
    switch (function_[id].opcode) {
      case Opcode::FAdd:
      case Opcode::FSub: return contract(id);
      case Opcode::SDiv: return pair_division(id, Opcode::SRem);
      case Opcode::SRem: return pair_division(id, Opcode::SDiv);
      case Opcode::UDiv: return pair_division(id, Opcode::URem);
      case Opcode::URem: return pair_division(id, Opcode::UDiv);
      case Opcode::Call: return pair_trigonometry(id);
      default: return;
    }
  }

  // Takes the earlier instruction that `matches`; failing that, `id` waits for a later one.
  template <typename Matches>
  InstId take_partner(InstId id, Matches matches) {
    const auto found = std::ranges::find_if(unpaired_, matches);
    if (found == unpaired_.end()) {
      if (unpaired_.size() < kMostUnpaired) unpaired_.push_back(id);
      return {};
    }
    const InstId partner = *found;
    unpaired_.erase(found);
    return partner;
  }

  void pair_division(InstId id, Opcode other) {
    const Value dividend = function_.operand(id, 0);
    const Value divisor = function_.operand(id, 1);
    const InstId earlier = take_partner(id, [&](InstId each) {
      return function_.is(each, other) && function_.operand(each, 0) == dividend &&
             function_.operand(each, 1) == divisor;
    });
    if (!earlier) return;
    const bool is_quotient = other == Opcode::SRem || other == Opcode::URem;
    const InstId quotient = is_quotient ? id : earlier;
    const InstId remainder = is_quotient ? earlier : id;
    if (is_quotient) function_.move_before(remainder, quotient);
    function_[quotient].flags = 0;
    const TypeId type = function_[id].type;
    const Value product = function_.insert(remainder, Opcode::Mul, type, {quotient, divisor});
    function_.body->replace(remainder,
                            function_.insert(remainder, Opcode::Sub, type, {dividend, product}));
  }

  void pair_trigonometry(InstId id) {
    const Intrinsic own = function_.intrinsic(function_[id]);
    if (own != Intrinsic::Sin && own != Intrinsic::Cos) return;
    const Value angle = function_.operand(id, 1);
    const InstId earlier = take_partner(id, [&](InstId each) {
      return function_.intrinsic(function_[each]) ==
                 (own == Intrinsic::Sin ? Intrinsic::Cos : Intrinsic::Sin) &&
             function_.operand(each, 1) == angle;
    });
    const TypeId type = function_[id].type;
    const Library::Callee callee =
        earlier ? function_.facts.library.use(Intrinsic::Sincos, type) : Library::Callee();
    if (!callee.function) return;
    const Value sine = function_.insert_slot(type);
    const Value cosine = function_.insert_slot(type);
    function_.insert(earlier, Function::call_record(callee.site, ir::kVoid),
                     {callee.function, angle, sine, cosine});
    for (const InstId each : {id, earlier}) {
      const bool is_sine = function_.intrinsic(function_[each]) == Intrinsic::Sin;
      function_.body->replace(
          each, function_.insert(each, Opcode::Load, type, {is_sine ? sine : cosine}));
    }
  }

  void contract(InstId id) {
    const Inst sum = function_[id];
    if ((sum.flags & ir::kContract) == 0) return;
    for (const size_t side : {0, 1}) {
      const Value product = function_.operand(id, side);
      if (!function_.is(product, Opcode::FMul) || !function_.has_flag(product, ir::kContract) ||
          !function_.has_one_use(product) || function_.block_of(product) != sum.block)
        continue;
      // A running sum waits for its last value, and an addition gives that sooner.
      if (function_.is(function_.operand(id, 1 - side), Opcode::Phi)) return;
      const Library::Callee callee = function_.facts.library.use(Intrinsic::FMulAdd, sum.type);
      if (!callee.function) return;
      // A negation costs as much as the contraction saves, unless a constant takes it.
      Value factor = function_.operand(product, 1);
      Value addend = function_.operand(id, 1 - side);
      if (sum.opcode == Opcode::FSub) {
        Value& negated = side == 0 ? addend : factor;
        const std::optional<double> number = real_value(function_.module, negated);
        if (!number) continue;
        negated = make_real(function_.module, sum.type, -*number);
      }
      return function_.body->replace(
          id, function_.insert(id, Function::call_record(callee.site, sum.type, sum.flags),
                               {callee.function, function_.operand(product, 0), factor, addend}));
    }
  }

  Function& function_;
  std::vector<InstId> unpaired_;
};

}  // namespace

bool fuse_operations(Function& function) { return Fuser(function).run(); }

}  // namespace dropforge::opt
