#include "codegen/inline_assembly.h"

#include <algorithm>
#include <bit>

#include "codegen/target.h"
#include "mir/vector_unit.h"
#include "support/error.h"
#include "support/quoting.h"

namespace dropforge::codegen {

using mir::AssemblyOperand;
using mir::kNoRegister;
using mir::Physical;
using mir::register_bit;
using mir::RegisterSet;
using mir::Value;

namespace {

constexpr std::string_view kFlagOpening = "{@cc";

[[noreturn]] void refuse_constraint(const AssemblyOperand& operand) {
  unsupported(concat("the constraint \"", operand.codes, "\" in inline assembly"));
}

}  // namespace

void AssemblyLowering::run() {
  for (const std::string_view clobber : assembly_.clobbers) {
    if (const Physical reg = braced_register(whole_register(clobber)); reg != kNoRegister)
      clobbered_ |= register_bit(reg) & ~rules_.always_free;
  }
  place_special_operands();
  taken_ = clobbered_;
  for (const AssemblyOperand& operand : assembly_.operands) {
    if (const RegisterSet allowed = allowed_registers(operand); std::has_single_bit(allowed))
      taken_ |= allowed;
  }
  for (size_t index = 0; index < places_.size(); ++index) {
    if (places_[index].kind != Place::Kind::Special) place(index);
  }
  mir::Function& function = builder_.function();
  function.assembly_texts.push_back(expand_template());
  function.frame.has_calls = true;  // It might make one, so the stack is kept aligned.
  const Value text = function.integer(mir::kI32, std::ssize(function.assembly_texts) - 1);
  if (assembly_.targets.empty()) {
    append_statement(text);
  } else {
    append_jump(text);
  }
}

Physical AssemblyLowering::braced_register(std::string_view codes) const {
  if (!codes.starts_with('{') || !codes.ends_with('}')) return kNoRegister;
  std::string name(codes.substr(1, codes.size() - 2));
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return register_named(name);
}

RegisterSet AssemblyLowering::allowed_registers(const AssemblyOperand& operand) const {
  const Physical named = braced_register(operand.codes);
  return rules_.usable & (named != kNoRegister ? register_bit(named) : registers_for(operand));
}

// A register that is the only one allowed was set aside at the start.
Physical AssemblyLowering::take(RegisterSet allowed) {
  if (std::has_single_bit(allowed)) return lowest(allowed);
  allowed &= ~taken_;
  const auto general = std::ranges::find_if(
      rules_.general_order, [&](Physical reg) { return (allowed & register_bit(reg)) != 0; });
  allowed &= builder_.machine().vector_registers;
  if (general == rules_.general_order.end() && allowed == 0)
    unsupported("inline assembly that needs more registers than exist");
  const Physical reg = general != rules_.general_order.end() ? *general : lowest(allowed);
  taken_ |= register_bit(reg);
  return reg;
}

mir::Type AssemblyLowering::carrier(mir::Type type, Physical reg) const {
  const bool is_vector = builder_.machine().is_vector_register(reg);
  const uint32_t bytes = type.bytes();
  if (bytes > (is_vector ? builder_.machine().vector_unit->register_bytes : 8))
    unsupported(concat(type.text(), " in a register of inline assembly"));
  return is_vector ? mir::VectorUnit::register_type(bytes) : mir::Type::integer(type.total_bits());
}

// Empty unless the linker or the compiler knows the value, and a letter takes it.
std::string AssemblyLowering::constant_text(const AssemblyOperand& operand) const {
  const mir::Function& function = builder_.function();
  if (const auto number = builder_.integer_value(operand.value)) {
    const auto takes = [&](char letter) {
      return takes_number(letter, *number, operand.type.bits());
    };
    if (!allows(operand, "ingX")) {
      const auto letter = std::ranges::find_if(operand.codes, takes);
      if (operand.codes.starts_with('{') || letter == operand.codes.end()) return {};
      if (rules_.unsigned_letters.find(*letter) != std::string_view::npos)
        return concat(*number & low_mask(operand.type.bits()));
    }
    return concat(operand.type == mir::kI1 ? -*number : *number);
  }
  const mir::Constant address = operand.value.is_constant() ? function.constant(operand.value)
                                                            : mir::Constant{.base = operand.value};
  // In position-independent code few instructions take an address, so a register is preferred.
  const bool has_choice = allowed_registers(operand) != 0 && !allows(operand, "X");
  if (!address.base.is_symbol() || !allows(operand, "isSgX") || has_choice) return {};
  std::string text = "{@";
  append_name(text, function.symbol_info(address.base.symbol()).name);
  text += '}';
  if (address.low != 0) append(text, "+", static_cast<int64_t>(address.low));
  return text;
}

Value AssemblyLowering::content_of(const AssemblyOperand& input) {
  if (!input.type) refuse_constraint(input);
  return input.is_indirect ? builder_.load(input.type, input.value) : input.value;
}

void AssemblyLowering::pass(Value value, Physical reg) {
  entries_.push_back(
      {mir::with_same_low_bits(builder_, value, carrier(builder_.type_of(value), reg)), {}, reg});
}

void AssemblyLowering::place(size_t index) {
  const AssemblyOperand& operand = assembly_.operands[index];
  Place& place = places_[index];
  if (operand.label != 0) {
    place = {.kind = Place::Kind::Text, .text = concat("{label ", operand.label, "}")};
    return;
  }
  if (operand.tied_to >= 0) {
    place = places_[operand.tied_to];
    if (place.kind == Place::Kind::Register) pass(content_of(operand), place.reg);
    return;
  }
  // These open a constraint of several letters.
  if (operand.codes.find_first_of("^@") == 0) refuse_constraint(operand);
  if (!operand.is_output && !operand.is_indirect) {
    place = {.kind = Place::Kind::Text, .text = constant_text(operand)};
    if (!place.text.empty()) return;
  }

  const RegisterSet general = rules_.usable & ~builder_.machine().vector_registers;
  const bool is_flag = operand.codes.starts_with(kFlagOpening) && operand.is_output;
  const RegisterSet allowed = is_flag ? general : allowed_registers(operand);
  const bool is_tied = std::ranges::count(assembly_.operands, static_cast<int>(index),
                                          &AssemblyOperand::tied_to) != 0;
  if (allows(operand, rules_.memory_letters) &&
      (operand.is_indirect ? !is_tied || allowed == 0 : allowed == 0 && !operand.is_output)) {
    const Value address = operand.is_indirect
                              ? operand.value
                              : builder_.function().add_slot(operand.type.bytes(), 16);
    if (!operand.is_indirect) builder_.store(operand.value, address);
    place = {Place::Kind::Memory, take(general)};
    return pass(address, place.reg);
  }

  if (allowed == 0 || !operand.type || (is_flag && !assembly_.targets.empty()))
    refuse_constraint(operand);
  place = {is_flag ? Place::Kind::Flag : Place::Kind::Register, take(allowed)};
  if (operand.is_output) return outputs_.push_back(index);
  pass(content_of(operand), place.reg);
}

// `rest` follows a `$` that is not part of `$$` or of a choice of dialects.
void AssemblyLowering::expand_reference(std::string& out, std::string_view& rest) const {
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
    return append(out, inside == ":comment" ? rules_.comment : ".L");

  size_t index = SIZE_MAX;
  const char* after = std::from_chars(inside.data(), inside.data() + inside.size(), index).ptr;
  const char modifier = after + 2 == inside.data() + inside.size() ? after[1] : '\0';
  if (index >= places_.size()) unsupported("inline assembly that names an operand which it lacks");
  if (const Place& place = places_[index]; place.kind == Place::Kind::Text) {
    if (modifier == 'n') return append(out, "-(", place.text, ")");
    if (modifier == 'c' || modifier == 'l') return append(out, place.text);
  }
  if (modifier != '\0' && rules_.modifiers.find(modifier) == std::string_view::npos)
    unsupported(concat("the modifier ", modifier, " in inline assembly"));
  append_operand(out, index, modifier);
}

std::string AssemblyLowering::expand_template() const {
  if (Context::is_blank(assembly_.text)) return {};  // So that it needs no assembler.
  std::string out = assembly_.is_intel_dialect ? ".intel_syntax noprefix\n\t" : "";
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
  if (assembly_.is_intel_dialect) out += "\n\t.att_syntax";
  for (const size_t index : outputs_) {
    if (places_[index].kind != Place::Kind::Flag) continue;
    const std::string_view condition = assembly_.operands[index].codes.substr(kFlagOpening.size());
    out += "\n\t";
    append_flag(out, condition.substr(0, condition.find('}')), places_[index].reg);
  }
  return out;
}

std::vector<mir::ListEntry> AssemblyLowering::define_outputs(mir::Opcode definer) {
  std::vector<mir::ListEntry> results;
  for (const size_t index : outputs_) {
    const Place& place = places_[index];
    const mir::Type type = place.kind == Place::Kind::Flag
                               ? mir::kI8
                               : carrier(assembly_.operands[index].type, place.reg);
    results.push_back({builder_.define(type, definer), {}, place.reg, true});
  }
  return results;
}

void AssemblyLowering::deliver(AssemblyOperand& output, Value content) {
  if (output.is_indirect) {
    builder_.store(content, output.value);
  } else {
    output.value = content;
  }
}

void AssemblyLowering::deliver_outputs(std::span<const mir::ListEntry> received) {
  receive_special_outputs();
  for (size_t at = 0; at < outputs_.size(); ++at) {
    AssemblyOperand& output = assembly_.operands[outputs_[at]];
    deliver(output, mir::with_same_low_bits(builder_, received[at].value, output.type));
  }
}

// A clobbered register is a result that nothing reads.
void AssemblyLowering::append_statement(Value text) {
  const std::vector<mir::ListEntry> received = define_outputs(mir::INLINEASM);
  for (const mir::ListEntry& output : received) {
    entries_.push_back(output);
    clobbered_ &= ~register_bit(output.fixed);
  }
  for (; clobbered_ != 0; clobbered_ &= clobbered_ - 1) {
    const Physical reg = lowest(clobbered_);
    const mir::Type type = builder_.machine().is_vector_register(reg) ? mir::kF32 : mir::kI32;
    entries_.push_back({builder_.define(type, mir::INLINEASM), {}, reg, true});
  }
  builder_.append({.opcode = mir::INLINEASM, .operands = {{{}, text}}}, entries_);
  deliver_outputs(received);
}

// No value survives a terminator in one of its registers, so a source needs no second entry.
void AssemblyLowering::append_jump(Value text) {
  for (const size_t index : outputs_) clobbered_ |= register_bit(places_[index].reg);
  for (const mir::ListEntry& source : entries_) clobbered_ &= ~register_bit(source.fixed);
  for (; clobbered_ != 0; clobbered_ &= clobbered_ - 1)
    entries_.push_back({.fixed = lowest(clobbered_)});
  std::vector<mir::BlockId> ways = assembly_.targets;
  for (mir::BlockId& way : ways) {
    if (!outputs_.empty()) way = builder_.create_block();
    entries_.push_back({way});
  }
  builder_.append({.opcode = mir::INLINEASM_BR, .operands = {{{}, text}}}, entries_);
  if (!outputs_.empty()) join_ways(ways);
}

// An output is one value on every way, so the ways meet to define it, and then part again.
void AssemblyLowering::join_ways(std::span<const mir::BlockId> ways) {
  const mir::BlockId meeting = builder_.create_block();
  std::vector<mir::ListEntry> received;
  std::vector<std::vector<mir::Incoming>> inputs(outputs_.size() + 1);
  for (const mir::BlockId way : ways) {
    builder_.start_block(way);
    received = define_outputs(mir::RECEIVE);
    builder_.append({mir::RECEIVE}, received);
    for (size_t at = 0; at < received.size(); ++at) inputs[at].push_back({received[at].value, way});
    inputs.back().push_back({builder_.integer(mir::kI32, std::ssize(inputs.back())), way});
    builder_.jump(meeting);
  }
  builder_.start_block(meeting);
  received.emplace_back();
  for (size_t at = 0; at < received.size(); ++at) {
    received[at].value = builder_.phi(builder_.type_of(inputs[at][0].value));
    builder_.set_incoming(received[at].value, inputs[at]);
  }
  deliver_outputs(received);
  for (size_t way = 0; way + 1 < ways.size(); ++way) {
    const mir::BlockId rest = builder_.create_block();
    const Value was_taken =
        builder_.compare(Predicate::Eq, received.back().value, static_cast<int64_t>(way));
    builder_.branch(was_taken, assembly_.targets[way], rest);
    builder_.start_block(rest);
  }
  builder_.jump(assembly_.targets.back());
}

void check_assembly_registers(const mir::Function& function, const mir::Machine& machine,
                              RegisterSet needed) {
  if (function.assembly_texts.empty()) return;
  for (const mir::ListEntry& entry : function.lists) {
    if (entry.fixed == kNoRegister || (needed & register_bit(entry.fixed)) == 0) continue;
    unsupported(concat("inline assembly that uses ", machine.register_names[entry.fixed],
                       ", which this frame needs"));
  }
}

}  // namespace dropforge::codegen
