#include "aarch64/table.h"

namespace dropforge::aarch64 {
namespace {

using mir::kCall, mir::kEarlyClobber, mir::kEffects, mir::kPure, mir::kTerminator, mir::kTied;

// The architecture calls the fields at bits 0, 5, 16 and 10 d, n, m and a.
constexpr uint8_t kNo = Layout::kUnused;
constexpr Layout kD{{0, kNo, kNo, kNo}};
constexpr Layout kDnm{{0, 5, 16, 10}};
constexpr Layout kFromM{{0, 16, kNo, kNo}};
constexpr Layout kStoreForm{{kNo, 0, kNo, kNo}};
constexpr Layout kPairForm{{16, 0, 5, kNo}};
constexpr Layout kSwapForm{{16, kNo, 0, 5}};
constexpr Layout kIntoFirst{{0, kNo, 5, 16}};
constexpr Layout kBaseOnly{{kNo, 5, kNo, kNo}};
constexpr Layout kSaveForm{{kNo, 0, 10, kNo}};
constexpr Layout kBranchForm{.condition = 0};
constexpr Layout kSetForm{.registers = kD.registers, .negates_condition = true};
constexpr Layout kTwiceForm{.registers = kDnm.registers, .repeats_source = true};

constexpr Sizing kUnsized{};
constexpr Sizing kWord{.sizes = 0b1100, .wide_bits = 0x8000'0000};
constexpr Sizing kBitfield{.sizes = 0b1100, .wide_bits = 0x8040'0000};
constexpr Sizing kReversal{.sizes = 0b1100, .wide_bits = 0x8000'0400};
constexpr Sizing kFloat{.sizes = 0b1100, .wide_bits = 0x0040'0000};
constexpr Sizing kNarrowInteger{0b0111, Sizing::kOfAccess};
constexpr Sizing kAnyInteger{0b1111, Sizing::kOfAccess};
constexpr Sizing kAnyFloat{0b11100, Sizing::kOfAccess};

constexpr Sizing lanes(uint8_t sizes) { return {sizes, 22}; }
constexpr Sizing in_field(uint8_t sizes) { return {sizes}; }
constexpr Sizing kLanes = lanes(0b1111), kNarrowLanes = lanes(0b0111), kMiddleLanes = lanes(0b0110);
constexpr Sizing kStructureLanes{0b1111, 10};
constexpr Sizing kLaneToGeneral{.sizes = 0b1111, .wide_bits = 0x4000'0000};

// No vector has a single lane.
constexpr Sizing in_half_register(Sizing sizing) {
  sizing.sizes &= 0b0111;
  return sizing;
}

// The only rows that call leave their result in x0.
constexpr mir::Descriptor make_descriptor(const char* name, const char* signature,
                                          mir::Traits traits) {
  mir::FixedRegisters fixed = mir::kNoneFixed;
  if ((traits & kCall) != 0) fixed[mir::kResult] = kX0;
  return mir::Descriptor{name, signature, "", {traits, fixed}}.with_derived_traits();
}

constexpr mir::Descriptor kDescriptors[] = {
#define ROW(name, text, signature, bits, layout, sizing, field, traits) \
  make_descriptor(#name, signature, traits),
#include "aarch64/instructions.def"
#undef ROW
};

constexpr auto kConstraints = [] {
  std::array<mir::Constraints, kOpcodeCount> table{};
  size_t opcode = 0;
  for (const mir::Descriptor& row : mir::make_generic_descriptors())
    table[opcode++] = row.constraints;
  for (const mir::Descriptor& row : kDescriptors) table[opcode++] = row.constraints;
  return table;
}();

}  // namespace

constexpr std::array<Encoding, static_cast<size_t>(Row::Count)> kEncodings = {{
#define ROW(name, text, signature, bits, layout, sizing, field, traits) \
  {                                                                     \
      bits,                                                             \
      sizing,                                                           \
      layout,                                                           \
      Field::field,                                                     \
      kDescriptors[static_cast<size_t>(Row::name)].has_extra('@'),      \
      text},
#include "aarch64/instructions.def"
#undef ROW
}};

std::span<const mir::Descriptor> target_descriptors() { return kDescriptors; }

const mir::Constraints* all_constraints() { return kConstraints.data(); }

}  // namespace dropforge::aarch64
