// What the constraints and modifiers of inline assembly mean on AArch64.
#include "aarch64/inline_assembly.h"

#include "aarch64/forms.h"
#include "aarch64/immediates.h"
#include "codegen/inline_assembly.h"
#include "mir/scanner.h"
#include "support/error.h"

namespace dropforge::aarch64 {
namespace {

using mir::Physical;
using mir::register_bit;
using mir::RegisterSet;

// x19 may be needed to address the frame, and v31 is scratch.
constexpr Physical kGeneralOrder[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,
                                      13, 14, 15, 20, 21, 22, 23, 24, 25, 26, 27, 28, kX19};
constexpr RegisterSet kUsable = (kGeneralRegisters | kVectorRegisters) & ~register_bit(kV0 + 31);

// One `mov` makes it.
bool is_movable(uint64_t number, unsigned size) {
  const uint64_t all = low_mask(8 << size);
  const auto fills_one_quarter = [](uint64_t bits) {
    return bits == 0 || bits >> (std::countr_zero(bits) & ~15) <= 0xffff;
  };
  return fills_one_quarter(number & all) || fills_one_quarter(~number & all) ||
         encode_mask(number & all, size);
}

class Lowering final : public codegen::AssemblyLowering {
 public:
  Lowering(mir::Builder& builder, mir::Assembly& assembly)
      : AssemblyLowering(kRules, builder, assembly) {}

 private:
  // A function with assembly has a frame record, which keeps x30.
  static constexpr Rules kRules{
      .general_order = kGeneralOrder,
      .usable = kUsable,
      .always_free = ~(kGeneralRegisters | kVectorRegisters | register_bit(kFp)),
      .memory_letters = "mQoVgX",
      .unsigned_letters = "IKLMN",
      .modifiers = "wxbhsdqa",
      .comment = "//"};

  Physical register_named(std::string_view name) const override {
    if (name == "fp" || name == "lr") return name == "fp" ? kFp : kLr;
    const size_t view = name.empty() ? name.npos : std::string_view("xwrvqdshbz").find(name[0]);
    const auto number =
        view != name.npos ? mir::parse_number<Physical>(name.substr(1)) : std::nullopt;
    if (!number || *number > 31) return mir::kNoRegister;
    return view < 3 ? *number : kV0 + *number;
  }

  RegisterSet registers_for(const mir::AssemblyOperand& operand) const override {
    const bool allows_general = allows(operand, "rgXp");
    if (allows(operand, "wxy") && (!operand.type.is_integer() || !allows_general))
      return low_mask(allows(operand, "w") ? 32 : allows(operand, "x") ? 16 : 8) << kV0;
    return allows_general ? kGeneralRegisters : 0;
  }

  bool takes_number(char letter, int64_t number, unsigned bits) const override {
    const uint64_t natural = number & low_mask(bits);
    switch (letter) {
      case 'I': return is_addend(natural);
      case 'J': return is_addend(-static_cast<uint64_t>(number));
      case 'K': return natural <= UINT32_MAX && encode_mask(natural, kWord);
      case 'L': return encode_mask(natural, kDouble).has_value();
      case 'M': return natural <= UINT32_MAX && is_movable(natural, kWord);
      case 'N': return is_movable(natural, kDouble);
      case 'z':
      case 'Z': return number == 0;
      default: return false;
    }
  }

  void append_operand(std::string& out, size_t index, char modifier) const override {
    const Place& place = places_[index];
    const bool names_general = modifier == 'w' || modifier == 'x';
    if (place.kind == Place::Kind::Text) {
      if (place.text == "0" && (names_general || allows(assembly_.operands[index], "zZ")))
        return append(out, names_general ? modifier : 'x', "zr");
      return append(out, place.text);
    }
    const unsigned number = place.reg & 31U;
    if (place.kind == Place::Kind::Memory || modifier == 'a') return append(out, "[x", number, "]");
    const bool is_vector = place.reg >= kV0;
    if (modifier != '\0' && names_general == is_vector)
      unsupported(concat("the modifier ", modifier, " on the other bank, in inline assembly"));
    append(out, modifier != '\0' ? modifier : is_vector ? 'v' : 'x', number);
  }

  void append_flag(std::string& out, std::string_view condition, Physical reg) const override {
    append(out, "cset\tw", unsigned{reg}, ", ", condition);
  }
};

}  // namespace

void lower_inline_assembly(mir::Builder& builder, mir::Assembly& assembly) {
  if (assembly.is_intel_dialect) unsupported("Intel's syntax on AArch64");
  Lowering(builder, assembly).run();
}

}  // namespace dropforge::aarch64
