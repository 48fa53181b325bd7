// A vector loop runs each access for all its lanes before the next access. That changes the order
// only where a later access of one iteration meets an earlier access of a following one.
#include <bit>

#include "opt/vector/plan.h"

namespace dropforge::opt {
namespace {

constexpr size_t kMostChecks = 24;
constexpr uint32_t kAnyLanes = 256;
constexpr int64_t kLargestStep = int64_t{1} << 20;

// Then only the distance between the two matters.
bool move_in_step(const Access& one, const Access& other) {
  if (!one.step || one.step != other.step) return false;
  const int64_t step = *one.step;
  return step < kLargestStep && step > -kLargestStep &&
         std::abs(step) >= std::max(one.size, other.size);
}

// The most lanes for two accesses from one address that move in step.
uint32_t safe_lanes(const Access& earlier, const Access& later) {
  const auto distance = static_cast<int64_t>(static_cast<uint64_t>(later.offset) - earlier.offset);
  if (!fits_signed(distance, 32)) return kAnyLanes;
  for (uint32_t ahead = 1; ahead < kAnyLanes; ++ahead) {
    const int64_t gap = distance - ahead * earlier.step.value_or(0);
    if (gap < earlier.size && -gap < later.size) return std::bit_floor(ahead);
  }
  return kAnyLanes;
}

class Checker {
 public:
  Checker(Function& function, Value trips, InstId position)
      : function_(function), trips_(trips), position_(position) {}

  // The later access is not ahead of the earlier by less than a vector.
  Value are_apart_in_step(const Access& earlier, const Access& later, uint32_t lanes) {
    const int64_t step = earlier.step.value_or(0);
    const Value from = first_byte(step > 0 ? earlier : later);
    const Value distance = apply(Opcode::Sub, first_byte(step > 0 ? later : earlier), from);
    return compare(Predicate::Uge, apply(Opcode::Sub, distance, number(1)),
                   number(std::abs(step) * lanes - 1));
  }

  Value are_apart(const Access& one, const Access& other) {
    const auto [one_low, one_high] = bounds(one);
    const auto [other_low, other_high] = bounds(other);
    const Value is_below = compare(Predicate::Ule, one_high, other_low);
    return apply(Opcode::Or, is_below, compare(Predicate::Ule, other_high, one_low));
  }

  Value apply(Opcode opcode, Value left, Value right) {
    return function_.insert(position_, opcode, function_.type_of(left), {left, right});
  }

 private:
  Value number(int64_t number) const { return function_.module.integer(ir::kI64, number); }
  Value compare(Predicate predicate, Value left, Value right) {
    return function_.insert_compare(position_, predicate, left, right);
  }
  Value first_byte(const Access& access) {
    const Value start =
        function_.insert(position_, Opcode::PtrToInt, ir::kI64, {access.recurrence.start});
    return apply(Opcode::Add, start, number(access.offset));
  }

  // The lowest byte that it touches in the whole loop, and the one after the highest.
  std::pair<Value, Value> bounds(const Access& access) {
    Value low = first_byte(access);
    const Value repeats = apply(Opcode::Sub, trips_, number(1));
    Value high = apply(Opcode::Add, low, apply(Opcode::Mul, repeats, access.recurrence.step));
    if (!access.step) {
      const Value falls = compare(Predicate::Slt, access.recurrence.step, number(0));
      const Value lower = function_.insert(position_, Opcode::Select, ir::kI64, {falls, high, low});
      high = function_.insert(position_, Opcode::Select, ir::kI64, {falls, low, high});
      low = lower;
    } else if (*access.step < 0) {
      std::swap(low, high);
    }
    return {low, apply(Opcode::Add, high, number(access.size))};
  }

  Function& function_;
  Value trips_;
  InstId position_;
};

}  // namespace

uint32_t find_dependences(const Function& function, const Aliases& aliases, VectorPlan& plan) {
  const auto anywhere = [&](const Access& access) {
    Location location = aliases.accessed_by(function[access.inst]);
    location.size = Location::kUnknownSize;
    return location;
  };
  uint32_t most_lanes = kAnyLanes;
  for (uint32_t second = 0; second < plan.accesses.size(); ++second) {
    for (uint32_t first = 0; first < second; ++first) {
      const Access& earlier = plan.accesses[first];
      const Access& later = plan.accesses[second];
      if (!earlier.is_store && !later.is_store) continue;
      if (earlier.address == later.address) {
        if (!move_in_step(earlier, later)) return 0;
        most_lanes = std::min(most_lanes, safe_lanes(earlier, later));
      } else if (aliases.may_overlap(anywhere(earlier), anywhere(later))) {
        if (plan.checks.size() == kMostChecks) return 0;
        plan.checks.emplace_back(first, second);
      }
    }
  }
  return most_lanes;
}

Value insert_overlap_checks(Function& function, const VectorPlan& plan, Value trips,
                            InstId position) {
  Checker checker(function, trips, position);
  Value all = function.module.integer(ir::kI1, 1);
  for (const auto& [first, second] : plan.checks) {
    const Access& earlier = plan.accesses[first];
    const Access& later = plan.accesses[second];
    const Value passes = move_in_step(earlier, later)
                             ? checker.are_apart_in_step(earlier, later, plan.widths.front())
                             : checker.are_apart(earlier, later);
    all = checker.apply(Opcode::And, passes, all);
  }
  // An access that never runs may have poison for its address.
  return function.insert(position, Opcode::Freeze, ir::kI1, {all});
}

}  // namespace dropforge::opt
