#include "x86_64/inline_assembly.h"

#include <algorithm>

#include "object/assembly_writer.h"
#include "support/error.h"
#include "x86_64/encode.h"

namespace dropforge::x86_64 {
namespace {

using mir::AssemblyOperand;
using mir::kNoRegister;
using mir::Physical;
using mir::register_bit;
using mir::RegisterSet;
using mir::Value;

// rbx may be needed to address the frame, rbp is often the frame pointer, and xmm15 is scratch.
constexpr Physical kGeneralOrder[] = {kRax, kRcx, kRdx, kRsi, kRdi, kR8, kR9,
                                      kR10, kR11, 12,   13,   14,   15,  kRbx};
constexpr RegisterSet kWithHighByte = 0xf, kLegacy = 0xff, kUsableVectors = 0x7fff0000;

// "{ax}", "{r8d}", "{ymm3}", ...
Physical named_register(std::string_view braced) {
  if (!braced.starts_with('{') || !braced.ends_with('}')) return kNoRegister;
  std::string name = concat("%", braced.substr(1, braced.size() - 2));
  if (name.starts_with("%ymm") || name.starts_with("%zmm")) name[1] = 'x';
  for (size_t reg = 0; reg < std::size(kRegisterNames); ++reg) {
    for (unsigned size = 0; size <= 3; ++size) {
      std::string spelling;
      append_register(spelling, reg, size);
      if (spelling == name) return reg;
    }
  }
  return kNoRegister;
}

class Lowering {
 public:
  Lowering(const codegen::Context& context, mir::Builder& builder, mir::Assembly& assembly)
      : context_(context),
        builder_(builder),
        assembly_(assembly),
        places_(assembly.operands.size()) {}

  void run() {
    for (const std::string_view clobber : assembly_.clobbers) {
      if (const Physical reg = named_register(clobber); reg != kNoRegister && reg != kRsp)
        clobbered_ |= register_bit(reg);
    }
    taken_ = clobbered_;
    for (const AssemblyOperand& operand : assembly_.operands) {
      if (const Physical reg = named_register(operand.codes); reg != kNoRegister)
        taken_ |= register_bit(reg);
    }
    for (size_t index = 0; index < places_.size(); ++index) place(index);
    mir::Function& function = builder_.function();
    function.assembly_texts.push_back(expand_template());
    append_statement(function.integer(mir::kI32, std::ssize(function.assembly_texts) - 1));
    function.frame.has_calls = true;  // It might make one, so the stack is kept aligned.
  }

 private:
  struct Place {
    enum class Kind : uint8_t { Register, Memory, Constant, Flag };
    Kind kind = Kind::Register;
    Physical reg = kNoRegister;
    std::string constant{};
  };

  Physical take(RegisterSet allowed) {
    allowed &= ~taken_;
    const auto* general = std::ranges::find_if(
        kGeneralOrder, [&](Physical reg) { return (allowed & register_bit(reg)) != 0; });
    if (general == std::end(kGeneralOrder) && (allowed & kUsableVectors) == 0)
      unsupported("inline assembly that needs more registers than exist");
    const auto reg = general != std::end(kGeneralOrder)
                         ? *general
                         : static_cast<Physical>(std::countr_zero(allowed & kUsableVectors));
    taken_ |= register_bit(reg);
    return reg;
  }

  static mir::Type carrier(mir::Type type, Physical reg) {
    const uint32_t bits = type.total_bits();
    if (bits > (reg >= kXmm0 ? 128 : 64))
      unsupported(concat(type.text(), " in a register of inline assembly"));
    return reg < kXmm0  ? mir::Type::integer(bits)
           : bits <= 32 ? mir::kF32
           : bits <= 64 ? mir::kF64
                        : mir::kF128;
  }

  // Empty unless the linker or the compiler knows the value.
  std::string constant_text(Value value) const {
    if (const auto number = builder_.integer_value(value))
      return concat(builder_.type_of(value) == mir::kI1 ? -*number : *number);
    const mir::Constant address =
        value.is_constant() ? builder_.function().constant(value) : mir::Constant{.base = value};
    std::string text;
    if (!address.base.is_symbol() || address.base.index() >= context_.symbols.size()) return text;
    object::append_symbol(text, context_.object, object::SymbolId(address.base.index()));
    if (address.low != 0) append(text, "+", static_cast<int64_t>(address.low));
    return text;
  }

  void pass(Value value, Physical reg) {
    entries_.push_back(
        {mir::with_same_low_bits(builder_, value, carrier(builder_.type_of(value), reg)), {}, reg});
  }

  void place(size_t index) {
    const AssemblyOperand& operand = assembly_.operands[index];
    Place& place = places_[index];
    const bool is_named = operand.codes.starts_with('{');
    const auto allows = [&](std::string_view letters) {
      return !is_named && operand.codes.find_first_of(letters) != std::string_view::npos;
    };
    const auto content = [&] {
      return operand.is_indirect ? builder_.load(operand.type, operand.value) : operand.value;
    };
    if (operand.tied_to >= 0) {
      place = places_[operand.tied_to];
      if (place.kind == Place::Kind::Register) pass(content(), place.reg);
      return;
    }
    if (!operand.is_output && !operand.is_indirect && allows("inseZIJKLMNOgX")) {
      place = {.kind = Place::Kind::Constant, .constant = constant_text(operand.value)};
      if (!place.constant.empty()) return;
    }
    const bool is_tied = std::ranges::count(assembly_.operands, static_cast<int>(index),
                                            &AssemblyOperand::tied_to) != 0;
    const bool allows_register = is_named || allows("rqQRlgXxvpabcdSD");
    if (allows("moVgX") && (operand.is_indirect ? !is_tied || !allows_register
                                                : !allows_register && !operand.is_output)) {
      const Value address = operand.is_indirect
                                ? operand.value
                                : builder_.function().add_slot(operand.type.bytes(), 16);
      if (!operand.is_indirect) builder_.store(operand.value, address);
      place = {Place::Kind::Memory, take(kGeneralRegisters)};
      return pass(address, place.reg);
    }

    place = {operand.codes.starts_with("{@cc") ? Place::Kind::Flag : Place::Kind::Register,
             named_register(operand.codes)};
    const size_t letter = operand.codes.size() == 1
                              ? std::string_view("acdb??SD").find(operand.codes[0])
                              : std::string_view::npos;
    if (letter != std::string_view::npos)
      place.reg = take(register_bit(static_cast<Physical>(letter)));
    if (place.kind == Place::Kind::Flag) place.reg = take(kGeneralRegisters);
    if (place.reg == kNoRegister && allows_register && !is_named && operand.type) {
      const bool wants_vector = allows("xv") && (!operand.type.is_integer() || !allows("rqQRlg"));
      place.reg = take(wants_vector  ? kUsableVectors
                       : allows("Q") ? kWithHighByte
                       : allows("R") ? kLegacy
                                     : kGeneralRegisters);
    }
    if (place.reg == kNoRegister || place.reg == kRsp || place.reg == kXmm0 + 15 || !operand.type) {
      unsupported(concat("the constraint \"", operand.codes, "\" in inline assembly"));
    }
    if (!operand.is_output) pass(content(), place.reg);
  }

  void append_operand(std::string& out, size_t index, char modifier) const {
    if (index >= places_.size())
      unsupported("inline assembly that names an operand which it lacks");
    const Place& place = places_[index];
    const bool is_intel = assembly_.is_intel_dialect;
    if (place.kind == Place::Kind::Constant) {
      if (modifier == 'n') return append(out, "-(", place.constant, ")");
      return append(
          out,
          is_intel || modifier == 'c' || modifier == 'P' || modifier == 'p' || modifier == 'a'
              ? ""
              : "$",
          place.constant);
    }
    const bool is_address = place.kind == Place::Kind::Memory || modifier == 'a';
    const size_t asked = std::string_view("bwkq").find(modifier);
    const auto natural = static_cast<unsigned>(
        std::bit_width(std::max(assembly_.operands[index].type.bytes(), 1U) - 1));
    std::string name;
    append_register(name, place.reg,
                    is_address                        ? 3
                    : modifier == 'h'                 ? 0
                    : asked != std::string_view::npos ? asked
                                                      : std::min(natural, 3U));
    if (modifier == 'h' && place.reg >= kRsp)
      unsupported("the high byte of a register that has none, in inline assembly");
    if (modifier == 'h') name.back() = 'h';
    if (place.reg >= kXmm0 && (modifier == 't' || modifier == 'g'))
      name[1] = modifier == 't' ? 'y' : 'z';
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

  // `rest` follows a `$` that is not part of `$$` or of a choice of dialects.
  void expand_reference(std::string& out, std::string_view& rest) const {
    const bool is_braced = rest.starts_with('{');
    const size_t end =
        is_braced ? rest.find('}') : std::min(rest.find_first_not_of("0123456789"), rest.size());
    if (end == 0 || end == std::string_view::npos) unsupported("a stray $ in inline assembly");
    const std::string_view inside = is_braced ? rest.substr(1, end - 1) : rest.substr(0, end);
    rest.remove_prefix(end + (is_braced ? 1 : 0));
    const mir::Function& function = builder_.function();
    if (inside == ":uid")
      return append(out, function.symbol.index, 0, function.assembly_texts.size() + 1000000);
    if (inside == ":comment" || inside == ":private")
      return append(out, inside == ":comment" ? "#" : ".L");
    size_t index = SIZE_MAX;
    const char* after = std::from_chars(inside.data(), inside.data() + inside.size(), index).ptr;
    const char modifier = after + 2 == inside.data() + inside.size() ? after[1] : '\0';
    if (modifier != '\0' &&
        std::string_view("bhwkqcPpanxtgVH").find(modifier) == std::string_view::npos) {
      unsupported(concat("the modifier ", modifier, " in inline assembly"));
    }
    append_operand(out, index, modifier);
  }

  std::string expand_template() const {
    std::string out = assembly_.is_intel_dialect ? "\t.intel_syntax noprefix\n\t" : "\t";
    std::string skipped;
    int choice = -1;  // Within `$(att$|intel$)`.
    for (std::string_view rest = assembly_.text; !rest.empty();) {
      std::string& sink =
          choice < 0 || choice == (assembly_.is_intel_dialect ? 1 : 0) ? out : skipped;
      const char letter = rest[0];
      rest.remove_prefix(1);
      const size_t special = letter == '$' && !rest.empty() ? std::string_view("$(|)").find(rest[0])
                                                            : std::string_view::npos;
      if (special != std::string_view::npos) rest.remove_prefix(1);
      if (letter != '$' || special == 0) {
        sink += letter;
      } else if (special == std::string_view::npos) {
        expand_reference(sink, rest);
      } else {
        choice = special == 1 ? 0 : special == 2 ? choice + 1 : -1;
      }
    }
    out += assembly_.is_intel_dialect ? "\n\t.att_syntax\n" : "\n";
    for (size_t index = 0; index < places_.size(); ++index) {
      if (places_[index].kind != Place::Kind::Flag) continue;
      const std::string_view codes = assembly_.operands[index].codes;
      append(out, "\tset", codes.substr(4, codes.size() - 5), "\t");
      append_register(out, places_[index].reg, 0);
      out += '\n';
    }
    return out;
  }

  // A clobbered register is a result that nothing reads.
  void append_statement(Value text) {
    std::vector<Value> received(places_.size());
    const auto receive = [&](mir::Type type, Physical reg) {
      entries_.push_back({builder_.define(type, mir::INLINEASM), {}, reg, true});
      clobbered_ &= ~register_bit(reg);
      return entries_.back().value;
    };
    for (size_t index = 0; index < places_.size(); ++index) {
      const Place& place = places_[index];
      if (!assembly_.operands[index].is_output || place.kind == Place::Kind::Memory) continue;
      received[index] = receive(place.kind == Place::Kind::Flag
                                    ? mir::kI8
                                    : carrier(assembly_.operands[index].type, place.reg),
                                place.reg);
    }
    while (clobbered_ != 0) {
      const auto reg = static_cast<Physical>(std::countr_zero(clobbered_));
      receive(reg >= kXmm0 ? mir::kF32 : mir::kI32, reg);
    }
    builder_.append({.opcode = mir::INLINEASM, .operands = {{{}, text}}}, entries_);
    for (size_t index = 0; index < places_.size(); ++index) {
      if (!received[index]) continue;
      AssemblyOperand& output = assembly_.operands[index];
      const Value content = mir::with_same_low_bits(builder_, received[index], output.type);
      if (output.is_indirect) {
        builder_.store(content, output.value);
      } else {
        output.value = content;
      }
    }
  }

  const codegen::Context& context_;
  mir::Builder& builder_;
  mir::Assembly& assembly_;
  std::vector<Place> places_;
  std::vector<mir::ListEntry> entries_;
  RegisterSet taken_ = 0;
  RegisterSet clobbered_ = 0;
};

}  // namespace

void lower_inline_assembly(const codegen::Context& context, mir::Builder& builder,
                           mir::Assembly& assembly) {
  Lowering(context, builder, assembly).run();
}

}  // namespace dropforge::x86_64
