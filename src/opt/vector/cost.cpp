// Whether vectors pay, and how many lanes they get. Costs are in simple instructions.
//
// The widest type fills one register. A loop is unrolled by giving its vectors more lanes than
// that, which the back end spreads over several registers.
#include <bit>

#include "opt/vector/plan.h"

namespace dropforge::opt {
namespace {

using ir::Intrinsic;

constexpr uint32_t kRefused = 1U << 20;
constexpr uint32_t kLoopOverhead = 2, kFloatDivision = 5, kBranch = 2;

class Costs {
 public:
  Costs(const Function& function, const VectorTarget& target, const VectorPlan& plan)
      : function_(function), target_(target), plan_(plan) {}

  // A mask has no width of its own.
  uint32_t bytes_of(TypeId type) const {
    return type == ir::kI1 || type == ir::kVoid
               ? 0
               : static_cast<uint32_t>(function_.layout.size(type));
  }
  uint32_t widest_in(InstId id) const {
    const Inst& inst = function_[id];
    if (inst.opcode == Opcode::Load || inst.opcode == Opcode::Phi || inst.opcode == Opcode::Call)
      return bytes_of(inst.type);
    return std::max(bytes_of(inst.type), bytes_of(function_.type_of(function_.operand(id, 0))));
  }

  uint32_t of_scalar(InstId id) const {
    const Inst& inst = function_[id];
    if (inst.opcode == Opcode::FDiv || function_.intrinsic(inst) == Intrinsic::Sqrt)
      return kFloatDivision;
    return inst.opcode == Opcode::Call ? 1 : function_.cost(inst);
  }

  uint32_t of_vector(InstId id, uint32_t lanes) const {
    const Inst& inst = function_[id];
    const uint32_t bytes = widest_in(id);
    const uint32_t by_lane = lanes * 3;
    const bool is_plain_dword = bytes == 4 && !target_.has_dword_arithmetic;
    switch (inst.opcode) {
      case Opcode::Load:
      case Opcode::Store: return of_access(plan_.access(id), lanes);
      case Opcode::Phi:
        if (inst.block == plan_.loop.header)
          return std::ranges::count(plan_.counters, id, &Counter::phi) != 0 ? 1 : 0;
        return static_cast<uint32_t>(function_.body->operands(id).size() / 2 - 1) * blend();
      case Opcode::Select: return blend();
      case Opcode::Mul: return bytes == 8 || bytes == 1 || is_plain_dword ? 6 : 1;
      case Opcode::Shl:
      case Opcode::LShr:
      case Opcode::AShr:
        if (varies(function_.operand(id, 1)) && (bytes < 4 || !target_.has_variable_shifts))
          return by_lane;
        return bytes == 1 || (bytes == 8 && inst.opcode == Opcode::AShr) ? 3 : 1;
      case Opcode::UDiv:
      case Opcode::SDiv:
      case Opcode::URem:
      case Opcode::SRem: {
        const auto divisor =
            static_cast<uint64_t>(function_.number(function_.operand(id, 1)).value_or(0));
        return std::has_single_bit(divisor) ? 6 : bytes == 8 ? by_lane * 2 : 10;
      }
      case Opcode::ICmp: return bytes == 8 && !target_.has_dword_arithmetic ? 6 : 1;
      case Opcode::FDiv: return kFloatDivision;
      case Opcode::SIToFP:
      case Opcode::UIToFP:
        if (function_.type_of(function_.operand(id, 0)) != ir::kI64) return 2;
        return target_.converts_quadwords ? 1 : inst.type == ir::kDouble ? 6 : by_lane;
      case Opcode::FPToSI:
      case Opcode::FPToUI:
        return inst.type == ir::kI64 && !target_.converts_quadwords ? by_lane : 2;
      case Opcode::Trunc: return 2;
      case Opcode::Call: return of_intrinsic(function_.intrinsic(inst), bytes, by_lane);
      case Opcode::BitCast:
      case Opcode::PtrToInt:
      case Opcode::IntToPtr:
      case Opcode::Freeze: return 0;
      case Opcode::Add:
      case Opcode::Sub:
      case Opcode::And:
      case Opcode::Or:
      case Opcode::Xor:
      case Opcode::FNeg:
      case Opcode::FAdd:
      case Opcode::FSub:
      case Opcode::FMul:
      case Opcode::FCmp:
      case Opcode::ZExt:
      case Opcode::SExt:
      case Opcode::FPExt:
      case Opcode::FPTrunc: return 1;
      default: return kRefused;
    }
  }

 private:
  uint32_t blend() const { return target_.has_masked_access || target_.converts_quadwords ? 1 : 3; }
  bool varies(Value value) const {
    return std::ranges::count(plan_.blocks, function_.block_of(value), &VectorPlan::Block::id) != 0;
  }

  static uint32_t of_access(const Access& access, uint32_t lanes) {
    if (access.is_conditional) return access.is_store ? 8 : 2;
    if (access.step == access.size || access.step == 0) return 1;
    return access.is_contiguous() ? 2 : lanes * 2;
  }

  uint32_t of_intrinsic(Intrinsic intrinsic, uint32_t bytes, uint32_t by_lane) const {
    using enum Intrinsic;
    switch (intrinsic) {
      case FAbs:
      case FMulAdd: return 1;
      case Sqrt: return kFloatDivision;
      case Fma: return target_.has_variable_shifts ? 1 : kRefused;
      case Floor:
      case Ceil:
      case Trunc:
      case Rint:
      case Nearbyint:
      case Roundeven: return target_.has_dword_arithmetic ? 1 : kRefused;
      case Abs:
      case SMin:
      case SMax:
      case UMin:
      case UMax:
        return bytes == 8                     ? (target_.has_dword_arithmetic ? 3 : 9)
               : target_.has_dword_arithmetic ? 1
                                              : 4;
      case SaddSat:
      case UaddSat:
      case SsubSat:
      case UsubSat: return bytes <= 2 ? 1 : 6;
      case Copysign:
      case Minnum:
      case Maxnum:
      case FShl:
      case FShr: return target_.has_variable_shifts ? 3 : 6;
      case Bswap:
      case Ctpop: return target_.has_dword_arithmetic ? 8 : by_lane;
      default: return kRefused;
    }
  }

  const Function& function_;
  const VectorTarget& target_;
  const VectorPlan& plan_;
};

// If both ends of the counter are constants.
std::optional<uint64_t> rough_trips(const Function& function, const ExitTest& test) {
  const std::optional<int64_t> start = function.number(test.counter.start);
  const std::optional<int64_t> limit = function.number(test.limit);
  if (!start || !limit) return std::nullopt;
  const uint64_t distance = static_cast<uint64_t>(*limit) - static_cast<uint64_t>(*start);
  return ((test.rises ? distance : -distance) &
          low_mask(function.width(function.type_of(test.limit)))) +
         (test.tests_next ? 0 : 1);
}

}  // namespace

VectorTarget VectorTarget::of(target::Arch arch, const target::Features& features) {
  using enum target::Feature;
  if (arch != target::Arch::X86_64) return {};
  return {.register_bytes = features.has(Avx2) ? 32U : 16U,
          .has_dword_arithmetic = features.has(Sse42),
          .has_variable_shifts = features.has(Avx2) && features.has(Fma),
          .has_masked_access = features.has(Avx),
          .converts_quadwords = false};
}

void choose_widths(const Function& function, const VectorOptions& options, uint32_t most_lanes,
                   VectorPlan& plan) {
  const Costs costs(function, options.target, plan);
  uint32_t widest = 1;
  for (const InstId id : plan.needed) widest = std::max(widest, costs.widest_in(id));
  const std::optional<uint64_t> trips = rough_trips(function, plan.test);
  if (trips)
    most_lanes = std::bit_floor(static_cast<uint32_t>(std::min<uint64_t>(most_lanes, *trips)));
  const uint32_t lanes = std::min(options.target.register_bytes / widest, most_lanes);
  if (lanes < 2) return;

  uint32_t scalar = kLoopOverhead;
  uint32_t vector = 0;
  for (const VectorPlan::Block& block : plan.blocks) {
    scalar += block.is_conditional ? kBranch : 0;
    vector += block.is_conditional ? 1 : 0;
  }
  for (const InstId id : plan.needed) {
    scalar += costs.of_scalar(id);
    vector += costs.of_vector(id, lanes);
  }
  // Some gain must be left after the checks and the remainder.
  if ((vector + kLoopOverhead) * 4 > scalar * lanes * 3) return;

  // A sum waits for the one before, so it gains most from several registers.
  constexpr uint32_t kSmall = 8, kMedium = 24;
  uint32_t unrolling = vector <= kSmall ? 2 : 1;
  if (options.is_eager || !plan.reductions.empty())
    unrolling = vector <= kSmall && plan.reductions.size() <= 2 ? 4 : vector <= kMedium ? 2 : 1;
  const uint32_t width = std::min(lanes * unrolling, most_lanes);
  plan.widths.push_back(width);
  constexpr uint32_t kLongestRemainder = 8;
  const bool has_remainder = !trips || *trips % width != 0 || plan.keeps_last_iteration;
  if (has_remainder && (width > kLongestRemainder || (options.is_eager && width > lanes)))
    plan.widths.push_back(std::min(lanes, std::max(width / 4, 4U)));
}

}  // namespace dropforge::opt
