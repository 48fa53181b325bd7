// Comparisons and atomic operations, which mean the same in the IR and in machine IR.
#pragma once

#include <cstdint>
#include <string_view>

namespace dropforge {

/// In a float predicate, bits 0 to 3 accept equal, greater, less and unordered.
enum class Predicate : uint8_t {
  False,
  Oeq,
  Ogt,
  Oge,
  Olt,
  Ole,
  One,
  Ord,
  Uno,
  Ueq,
  FUgt,
  FUge,
  FUlt,
  FUle,
  Une,
  True,
  Eq,
  Ne,
  Ugt,
  Uge,
  Ult,
  Ule,
  Sgt,
  Sge,
  Slt,
  Sle,
};

inline constexpr std::string_view kPredicateNames[] = {
    "false", "oeq", "ogt",  "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule",   "une", "true", "eq",  "ne",  "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"};

constexpr bool is_float_predicate(Predicate predicate) { return predicate <= Predicate::True; }
constexpr bool is_signed(Predicate predicate) { return predicate >= Predicate::Sgt; }
constexpr bool is_equality(Predicate predicate) {
  return predicate == Predicate::Eq || predicate == Predicate::Ne;
}

/// Holds exactly when `predicate` does not.
constexpr Predicate inverse(Predicate predicate) {
  const auto code = static_cast<unsigned>(predicate);
  if (is_float_predicate(predicate)) return static_cast<Predicate>(code ^ 15);
  if (is_equality(predicate)) return static_cast<Predicate>(code ^ 1);
  return static_cast<Predicate>(((code - 2) ^ 3) + 2);
}

/// The same test with its operands exchanged.
constexpr Predicate swapped(Predicate predicate) {
  const auto code = static_cast<unsigned>(predicate);
  if (is_float_predicate(predicate)) {
    return static_cast<Predicate>((code & 9) | (code & 2) << 1 | (code & 4) >> 1);
  }
  return is_equality(predicate) ? predicate : static_cast<Predicate>(((code - 2) ^ 2) + 2);
}

constexpr Predicate as_unsigned(Predicate predicate) {
  return is_signed(predicate) ? static_cast<Predicate>(static_cast<unsigned>(predicate) - 4)
                              : predicate;
}

static_assert(inverse(Predicate::Ugt) == Predicate::Ule &&
              inverse(Predicate::Sge) == Predicate::Slt);
static_assert(swapped(Predicate::Uge) == Predicate::Ule &&
              swapped(Predicate::Slt) == Predicate::Sgt);

/// That a conditional branch takes its first target. The last two are only guesses.
enum class Likelihood : uint8_t { Unknown, Likely, Unlikely, Plausible, Doubtful };

constexpr Likelihood opposite(Likelihood likelihood) {
  const auto code = static_cast<unsigned>(likelihood);
  return code == 0 ? likelihood : static_cast<Likelihood>(((code - 1) ^ 1) + 1);
}

enum class Ordering : uint8_t { NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst };

inline constexpr std::string_view kOrderingNames[] = {
    "notatomic", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"};

enum class RmwOperation : uint8_t {
  Xchg,
  Add,
  Sub,
  And,
  Nand,
  Or,
  Xor,
  Max,
  Min,
  UMax,
  UMin,
  FAdd,
  FSub,
  FMax,
  FMin,
  FMaximum,
  FMinimum,
  FMaximumNum,
  FMinimumNum,
  UIncWrap,
  UDecWrap,
  USubCond,
  USubSat,
};

inline constexpr std::string_view kRmwOperationNames[] = {
    "xchg",        "add",       "sub",       "and",       "nand",     "or",
    "xor",         "max",       "min",       "umax",      "umin",     "fadd",
    "fsub",        "fmax",      "fmin",      "fmaximum",  "fminimum", "fmaximumnum",
    "fminimumnum", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"};

constexpr bool is_float_operation(RmwOperation operation) {
  return operation >= RmwOperation::FAdd && operation <= RmwOperation::FMinimumNum;
}

}  // namespace dropforge
