#include "x86_64/table.h"

namespace dropforge::x86_64 {
namespace {

using mir::kCall, mir::kCommutes, mir::kEffects, mir::kFoldsReload, mir::kPure, mir::kTerminator,
    mir::kTied;

constexpr uint8_t kNo = Layout::kUnused;
constexpr auto kModRm = Layout::Kind::ModRm;
constexpr Layout kLoadForm{kModRm, 0, 2, kNo, "mr"};
constexpr Layout kBinaryForm{kModRm, 0, 2, 1, "mvr"};
constexpr Layout kCountForm{kModRm, 0, 2, 1, "vmr"};
constexpr Layout kFusedForm{kModRm, 0, 2, 3, "mvr"};
constexpr Layout kCompareForm{kModRm, 1, 2, kNo, "mr"};
constexpr Layout kStoreForm{kModRm, 1, 2, kNo, "rm"};
constexpr Layout kExchangeForm{kModRm, 0, 2, kNo, "rm"};
constexpr Layout kCompareExchangeForm{kModRm, 2, 3, kNo, "rm"};
constexpr Layout kVectorShiftForm{kModRm, kNo, 1, 0, "mv"};
constexpr Layout kMaskedStoreForm{kModRm, 1, 3, 2, "rvm"};
constexpr Layout kIntoResult{kModRm, 2, 0, kNo, "rm"};
constexpr Layout kOnItself{kModRm, 0, 0, 0, "mvr"};
constexpr Layout kOnResult{kModRm, kNo, 0, kNo, "m"};
constexpr Layout kOnSource{kModRm, kNo, 2, kNo, "m"};
constexpr Layout kInOpcode{Layout::Kind::InOpcode, kNo, 0, kNo, "m"};
constexpr Layout kSourceInOpcode{Layout::Kind::InOpcode, kNo, 1, kNo, "m"};
constexpr Layout kBare{Layout::Kind::Bare};
constexpr Layout kBareWithModRm{Layout::Kind::BareWithModRm};
constexpr Layout kPseudo{Layout::Kind::Pseudo};

struct Fixed {
  mir::FixedRegisters registers = mir::kNoneFixed;
};
constexpr Fixed kProductRegisters{{kRax, kRax, kNo, kNo, kRdx}};
constexpr Fixed kQuotientRegisters{{kRax, kRax, kNo, kRdx, kRdx}};
constexpr Fixed kSignRegisters{{kRdx, kRax, kNo, kNo, kNo}};
constexpr Fixed kPairRegisters{{kRax, kNo, kNo, kNo, kRdx}};
constexpr Fixed kCountInOperand2{{kNo, kNo, kRcx, kNo, kNo}};
constexpr Fixed kCountInOperand3{{kNo, kNo, kNo, kRcx, kNo}};
constexpr Fixed kExpectedInRax{{kRax, kRax, kNo, kNo, kNo}};
constexpr Fixed kSourceInRax{{kNo, kRax, kNo, kNo, kNo}};
constexpr Fixed kResultInRax{{kRax, kNo, kNo, kNo, kNo}};

constexpr mir::Descriptor make_descriptor(const char* name, const char* signature,
                                          mir::Traits traits, Fixed fixed) {
  return mir::Descriptor{name, signature, "", {traits, fixed.registers}}.with_derived_traits();
}

constexpr mir::Descriptor kDescriptors[] = {
#define ROW(name, mnemonic, signature, layout, code, sizes, encoding, traits, fixed) \
  make_descriptor(#name, signature, traits, fixed),
#include "x86_64/instructions.def"
#undef ROW
};

constexpr Encoding make_encoding(Row row, const char* mnemonic, Layout layout, uint32_t code,
                                 uint8_t sizes, uint32_t flags) {
  const mir::Descriptor& descriptor = kDescriptors[static_cast<size_t>(row)];
  const auto letter = [&](uint8_t operand) {
    if (operand == kNo) return '_';
    return static_cast<char>(
        (operand == 0 ? descriptor.results()[0] : descriptor.sources()[operand - 1]) | 0x20);
  };
  const auto byte = [&](unsigned index) { return static_cast<uint8_t>(code >> 8 * index); };
  return {layout, byte(3), byte(2), byte(1), byte(0), sizes, letter(layout.reg), letter(layout.rm),
          flags,  mnemonic};
}

}  // namespace

constexpr std::array<Encoding, static_cast<size_t>(Row::Count)> kEncodings = {
#define ROW(name, mnemonic, signature, layout, code, sizes, encoding, ...) \
  make_encoding(Row::name, mnemonic, layout, code, sizes, encoding),
#include "x86_64/instructions.def"
#undef ROW
};

namespace {

constexpr auto make_constraints(VectorForms forms) {
  std::array<mir::Constraints, kOpcodeCount> table{};
  size_t opcode = 0;
  for (const mir::Descriptor& generic : mir::make_generic_descriptors())
    table[opcode++] = generic.constraints;
  for (size_t row = 0; row < kEncodings.size(); ++row, ++opcode) {
    table[opcode] = kDescriptors[row].constraints;
    if (forms == VectorForms::Avx && kEncodings[row].has(kSse)) table[opcode].traits &= ~kTied;
  }
  return table;
}

constexpr auto kSseConstraints = make_constraints(VectorForms::Sse);
constexpr auto kAvxConstraints = make_constraints(VectorForms::Avx);

}  // namespace

std::span<const mir::Descriptor> target_descriptors() { return kDescriptors; }

const mir::Constraints* constraints_for(VectorForms forms) {
  return forms == VectorForms::Avx ? kAvxConstraints.data() : kSseConstraints.data();
}

}  // namespace dropforge::x86_64
