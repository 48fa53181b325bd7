#include "ir/opcode.h"

namespace dropforge::ir {
namespace {

constexpr FlagName kWrapNames[] = {{"nuw", kNoUnsignedWrap}, {"nsw", kNoSignedWrap}};
constexpr FlagName kExactNames[] = {{"exact", kExact}};
constexpr FlagName kDisjointNames[] = {{"disjoint", kDisjoint}};
constexpr FlagName kNonNegativeNames[] = {{"nneg", kNonNegative}};
constexpr FlagName kSameSignNames[] = {{"samesign", kSameSign}};
constexpr FlagName kGepNames[] = {{"inbounds", kInBounds | kNoUnsignedSignedWrap},
                                  {"nusw", kNoUnsignedSignedWrap},
                                  {"nuw", kNoUnsignedWrap}};
constexpr FlagName kFastMathNames[] = {
    {"fast", kFast},         {"reassoc", kReassociate},      {"nnan", kNoNaNs},
    {"ninf", kNoInfinities}, {"nsz", kNoSignedZeros},        {"arcp", kAllowReciprocal},
    {"contract", kContract}, {"afn", kApproximateFunctions},
};

}  // namespace

std::span<const FlagName> flag_names(FlagSet set) {
  switch (set) {
    case FlagSet::None: break;
    case FlagSet::Wrap: return kWrapNames;
    case FlagSet::Exact: return kExactNames;
    case FlagSet::Disjoint: return kDisjointNames;
    case FlagSet::NonNegative: return kNonNegativeNames;
    case FlagSet::SameSign: return kSameSignNames;
    case FlagSet::Gep: return kGepNames;
    case FlagSet::FastMath: return kFastMathNames;
  }
  return {};
}

}  // namespace dropforge::ir
