// What the constraints and modifiers of inline assembly mean on x86-64.
#include "x86_64/inline_assembly.h"

#include <algorithm>

#include "codegen/inline_assembly.h"
#include "support/error.h"
#include "x86_64/encode.h"

namespace dropforge::x86_64 {
namespace {

using mir::AssemblyOperand;
using mir::Physical;
using mir::register_bit;
using mir::RegisterSet;

// rbx may be needed to address the frame, rbp is often the frame pointer, and xmm15 is scratch.
constexpr Physical kGeneralOrder[] = {kRax, kRcx, kRdx, kRsi, kRdi, kR8, kR9,
                                      kR10, kR11, 12,   13,   14,   15,  kRbx};
constexpr RegisterSet kWithHighByte = 0xf, kLegacy = 0xff, kUsable = 0x7fff'ffef;
constexpr size_t kX87Depth = 8;

// Of "{st}" or "{st(1)}", or their letters.
std::optional<size_t> x87_depth(std::string_view codes) {
  if (codes == "{st}" || codes == "t") return 0;
  if (codes == "u") return 1;
  const bool is_numbered = codes.size() == 7 && codes.starts_with("{st(") && codes[4] >= '0';
  if (!is_numbered || codes[4] > '7') return std::nullopt;
  return codes[4] - '0';
}

class Lowering final : public codegen::AssemblyLowering {
 public:
  Lowering(mir::Builder& builder, X87& x87, mir::Assembly& assembly)
      : AssemblyLowering(kRules, builder, assembly), x87_(x87) {}

 private:
  static constexpr Rules kRules{.general_order = kGeneralOrder,
                                .usable = kUsable,
                                .always_free = register_bit(kRsp),
                                .memory_letters = "moVgX",
                                .unsigned_letters = "",
                                .modifiers = "bhwkqcPpaxtgVH",
                                .comment = "#"};

  Physical register_named(std::string_view name) const override {
    std::string wanted = concat("%", name);
    if (name.starts_with("ymm") || name.starts_with("zmm")) wanted[1] = 'x';
    for (size_t reg = 0; reg < std::size(kRegisterNames); ++reg) {
      for (unsigned size = 0; size <= 3; ++size) {
        std::string spelling;
        append_register(spelling, reg, size);
        if (spelling == wanted) return reg;
      }
    }
    return mir::kNoRegister;
  }

  std::string_view whole_register(std::string_view clobber) const override {
    constexpr std::string_view kWhole[] = {"{ax}", "{bx}", "{cx}", "{dx}"};
    const bool is_high_byte = clobber.size() == 4 && (clobber[2] == 'h' || clobber[2] == 'H');
    const size_t index =
        is_high_byte ? std::string_view("abcdABCD").find(clobber[1]) : clobber.npos;
    return index != clobber.npos ? kWhole[index % std::size(kWhole)] : clobber;
  }

  RegisterSet registers_for(const AssemblyOperand& operand) const override {
    if (allows(operand, "xv") && (!operand.type.is_integer() || !allows(operand, "rqQRlg")))
      return kVectorRegisters;
    if (allows(operand, "rqlgXp")) return kGeneralRegisters;
    if (allows(operand, "QR")) return allows(operand, "R") ? kLegacy : kWithHighByte;
    constexpr std::string_view kByNumber = "acdb??SD";
    RegisterSet named = 0;
    for (size_t reg = 0; reg < kByNumber.size(); ++reg)
      named |= allows(operand, kByNumber.substr(reg, 1)) ? register_bit(reg) : 0;
    return named;
  }

  bool takes_number(char letter, int64_t number, unsigned bits) const override {
    const uint64_t natural = number & low_mask(bits);
    switch (letter) {
      case 'I': return natural < 32;
      case 'J': return natural < 64;
      case 'K': return fits_signed(number, 8);
      case 'L': return natural == 0xff || natural == 0xffff || natural == 0xffff'ffff;
      case 'M': return natural < 4;
      case 'N': return natural < 256;
      case 'O': return natural < 128;
      case 'e': return fits_signed(number, 32);
      case 'Z': return natural <= UINT32_MAX;
      default: return false;
    }
  }

  void append_operand(std::string& out, size_t index, char modifier) const override {
    const Place& place = places_[index];
    const bool is_intel = assembly_.is_intel_dialect;
    if (place.kind == Place::Kind::Special) return append(out, is_intel ? "" : "%", place.text);
    if (place.kind == Place::Kind::Text) {
      const bool is_bare = is_intel || modifier == 'P' || modifier == 'p' || modifier == 'a';
      const bool is_relative = modifier == 'a' && !is_intel && place.text.starts_with('{');
      return append(out, is_bare ? "" : "$", place.text, is_relative ? "(%rip)" : "");
    }
    const bool is_address = place.kind == Place::Kind::Memory || modifier == 'a';
    std::string name = register_name(index, is_address ? 'q' : modifier);
    if (is_intel || modifier == 'V') name.erase(0, 1);
    const std::string_view offset = modifier == 'H' ? "8" : "";
    if (!is_address) {
      out += name;
    } else if (is_intel) {
      append(out, "[", name, offset.empty() ? "" : "+", offset, "]");
    } else {
      append(out, offset, "(", name, ")");
    }
  }

  std::string register_name(size_t index, char modifier) const {
    const Physical reg = places_[index].reg;
    const uint32_t bytes = std::max(assembly_.operands[index].type.bytes(), 1U);
    const size_t asked = std::string_view("bwkq").find(modifier == 'h' ? 'b' : modifier);
    std::string name;
    append_register(
        name, reg,
        asked != std::string_view::npos ? asked : std::min<size_t>(std::bit_width(bytes - 1), 3));
    if (modifier == 'h') {
      if (reg >= kRsp) unsupported("the high byte of a register that has none, in inline assembly");
      name.back() = 'h';
    }
    if (reg < kXmm0) return name;
    if (modifier == 't' || (modifier != 'x' && bytes == 32)) name[1] = 'y';
    if (modifier == 'g') name[1] = 'z';
    return name;
  }

  void append_flag(std::string& out, std::string_view condition, Physical reg) const override {
    append(out, "set", condition, "\t");
    append_register(out, reg, 0);
  }

  void place_on_x87(size_t index, size_t depth, std::vector<AssemblyOperand*>& stack) {
    AssemblyOperand& operand = assembly_.operands[index];
    if (depth >= kX87Depth || !assembly_.targets.empty() ||
        (operand.type != mir::kF32 && operand.type != mir::kF64 && operand.type != mir::kF80))
      unsupported("this use of the x87 stack by inline assembly");
    places_[index] = {.kind = Place::Kind::Special, .text = concat("st(", depth, ")")};
    stack.resize(std::max(stack.size(), depth + 1));
    stack[depth] = &operand;
  }

  // The statement pops the inputs that are tied or clobbered, and pushes its outputs.
  void place_special_operands() override {
    std::vector<AssemblyOperand*> inputs;
    for (size_t index = 0; index < places_.size(); ++index) {
      const AssemblyOperand& operand = assembly_.operands[index];
      const bool is_tied = operand.tied_to >= 0;
      const auto depth =
          x87_depth(is_tied ? assembly_.operands[operand.tied_to].codes : operand.codes);
      if (!depth) continue;
      place_on_x87(index, *depth, operand.is_output ? x87_outputs_ : inputs);
      const bool is_clobbered = std::ranges::count(assembly_.clobbers, depth, x87_depth) != 0;
      if (!operand.is_output && !is_tied && !is_clobbered) ++inputs_left_;
    }
    for (size_t index = 0; index < places_.size(); ++index) {
      if (assembly_.operands[index].codes != "f" || assembly_.operands[index].is_output) continue;
      place_on_x87(index, inputs.size(), inputs);
      ++inputs_left_;
    }
    if (std::ranges::count(inputs, nullptr) + std::ranges::count(x87_outputs_, nullptr) != 0)
      unsupported("inline assembly that leaves a gap in the x87 stack");
    for (; !inputs.empty(); inputs.pop_back()) x87_.push(builder_, content_of(*inputs.back()));
  }

  void receive_special_outputs() override {
    for (AssemblyOperand* output : x87_outputs_) deliver(*output, x87_.pop(builder_, output->type));
    for (; inputs_left_ != 0; --inputs_left_) builder_.append({FDROP});
  }

  X87& x87_;
  std::vector<AssemblyOperand*> x87_outputs_;  // From the top.
  size_t inputs_left_ = 0;
};

}  // namespace

void lower_inline_assembly(mir::Builder& builder, X87& x87, mir::Assembly& assembly) {
  Lowering(builder, x87, assembly).run();
}

}  // namespace dropforge::x86_64
