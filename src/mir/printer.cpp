#include "mir/printer.h"

#include <bit>
#include <cmath>

#include "mir/syntax.h"
#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::mir {
namespace {

class Printer {
 public:
  Printer(std::string& out, const Function& function, const Machine& machine);

  void print_function();
  void print_instruction(const Inst& inst);

 private:
  void print_declarations();
  void print_handlers();
  void print_extras(const Inst& inst, const Descriptor& descriptor);
  void print_list(const Inst& inst, ListKind kind);
  void print_memory(const Inst& inst);
  void print_result(Value result);
  void print_symbol(SymbolId symbol);
  void print_value(Value value);
  void print_constant(const Constant& constant);
  void print_offset(int64_t offset);

  // The shortest decimal that reads back as the same bits; infinities and NaNs have none.
  template <typename Float>
  bool print_decimal(Float number) {
    if (!std::isfinite(number)) return false;
    char digits[32];
    const std::string_view text(digits, std::to_chars(digits, std::end(digits), number).ptr);
    append(out_, text, text.find_first_of(".e") == std::string_view::npos ? ".0" : "");
    return true;
  }

  template <typename... Pieces>
  void item(const Pieces&... pieces) {
    append(out_, std::exchange(separator_, ", "), pieces...);
  }

  // Zero in these tables means "never defined", so they count from one.
  void print_number(const std::vector<uint32_t>& numbers, uint32_t index) {
    if (index < numbers.size() && numbers[index] != 0) return append(out_, numbers[index] - 1);
    append(out_, "undefined.", index);
  }

  std::string& out_;
  const Function& function_;
  const Machine& machine_;
  std::vector<uint32_t> register_numbers_;
  std::vector<uint32_t> block_numbers_;
  std::string_view separator_;
};

std::string_view name_in(std::span<const std::string_view> names, size_t index) {
  return index < names.size() ? names[index] : "invalid";
}

Printer::Printer(std::string& out, const Function& function, const Machine& machine)
    : out_(out),
      function_(function),
      machine_(machine),
      register_numbers_(function.registers.size()),
      block_numbers_(function.blocks.size()) {
  uint32_t block_count = 0;
  uint32_t register_count = 0;
  const auto number = [&](Value result) {
    if (result.is_virtual()) register_numbers_[result.virtual_index()] = ++register_count;
  };
  for (const BlockId block : function.layout) {
    block_numbers_[block.index] = ++block_count;
    for (const Inst& inst : function.insts(block)) {
      const Descriptor& descriptor = machine.descriptor(inst.opcode);
      for (size_t at = 0; at < descriptor.results().size(); ++at) {
        number(inst.operands[result_position(at)]);
      }
      if (!descriptor.constraints.has(kHasList)) continue;
      for (const ListEntry& entry : function.list(inst)) {
        if (entry.is_result) number(entry.value);
      }
    }
  }
}

void Printer::print_function() {
  out_ += "machine ";
  print_value(function_.symbol);
  out_ += " {\n";
  print_declarations();
  print_handlers();
  for (const BlockId block : function_.layout) {
    print_value(block);
    if (const unsigned alignment = function_.blocks[block].alignment) {
      append(out_, " align ", 1U << alignment);
    }
    out_ += ":\n";
    for (const Inst& inst : function_.insts(block)) {
      out_ += "  ";
      print_instruction(inst);
      out_ += '\n';
    }
  }
  out_ += "}\n";
}

void Printer::print_declarations() {
  for (SlotId id(kFirstLocalSlot); function_.slots.contains(id); ++id.index) {
    out_ += "  slot ";
    print_value(id);
    append(out_, ", size ", function_.slots[id].size, ", align ", function_.slots[id].alignment,
           '\n');
  }

  const FrameNeeds& frame = function_.frame;
  const size_t before_frame = out_.size();
  separator_ = "  frame ";
  for (const auto& [name, member] : kFrameFlags) {
    if (frame.*member) item(name);
  }
  for (const auto& [name, member] : kFrameCounts) {
    if (frame.*member != 0) item(name, ' ', frame.*member);
  }
  if (frame.outgoing_bytes != 0) item("outgoing ", frame.outgoing_bytes);
  if (frame.outgoing_alignment != FrameNeeds().outgoing_alignment) {
    item("align ", frame.outgoing_alignment);
  }
  if (frame.guard) {
    item("guard ");
    print_value(frame.guard);
  }
  if (out_.size() != before_frame) out_ += '\n';

  for (size_t index = 0; index < function_.routines.size(); ++index) {
    out_ += "  routine ";
    print_value(SymbolId(function_.symbols->size() + index));
    out_ += '\n';
  }
  if (frame.entry_hook) {
    out_ += "  frame hook ";
    print_value(frame.entry_hook);
    out_ += '\n';
  }
  for (const Label& label : function_.labels) {
    out_ += "  label ";
    print_value(label.symbol);
    out_ += " = ";
    print_value(label.block);
    out_ += '\n';
  }
}

void Printer::print_handlers() {
  const Handlers& handlers = function_.handlers;
  const auto print_numbers = [&](const auto& numbers) {
    separator_ = " ";
    for (const auto number : numbers) item(number);
    out_ += '\n';
  };
  if (!handlers.personality) return;
  out_ += "  personality ";
  print_value(handlers.personality);
  separator_ = "\n  types ";
  for (const SymbolId type : handlers.types) {
    item();
    print_value(type ? Value(type) : Value());
  }
  out_ += '\n';
  if (!handlers.filters.empty()) {
    out_ += "  filters";
    print_numbers(handlers.filters);
  }
  for (const BlockId block : function_.layout) {
    const Inst& last = function_.insts(block).back();
    if (last.opcode != INVOKE) continue;
    out_ += "  pad ";
    print_value(last.operands[3]);
    out_ += " =";
    print_numbers(handlers.actions[handlers.actions_of_block[last.operands[3].block()]]);
  }
}

void Printer::print_instruction(const Inst& inst) {
  const Descriptor& descriptor = machine_.descriptor(inst.opcode);
  separator_ = "";
  for (size_t at = 0; at < descriptor.results().size(); ++at) {
    item();
    print_result(inst.operands[result_position(at)]);
  }
  append(out_, descriptor.results().empty() ? "" : " = ", descriptor.name.view());
  if (descriptor.has_extra('%')) append(out_, '.', 8U << inst.size);

  separator_ = " ";
  if (descriptor.has_extra('?')) item(name_in(kPredicateNames, inst.detail));
  if (descriptor.has_extra('@')) item(name_in(machine_.condition_names, inst.detail));
  size_t position = 0;
  for (const char letter : descriptor.sources()) {
    const Value source = inst.operands[++position];
    if (letter == '_') continue;
    item();
    if (is_memory_operand(letter, source)) {
      print_memory(inst);
    } else if (is_assembly(inst.opcode)) {
      append_quoted(out_, function_.assembly_texts[source.immediate_value()]);
    } else {
      print_value(source);
    }
  }
  print_extras(inst, descriptor);
  if (const ListKind kind = list_kind(inst.opcode, descriptor); kind != ListKind::None) {
    print_list(inst, kind);
  }
}

void Printer::print_extras(const Inst& inst, const Descriptor& descriptor) {
  if (descriptor.has_extra('#')) item(inst.immediate);
  if (descriptor.has_extra('!')) {
    if (inst.offset != 0) item("offset ", inst.offset);
    if (inst.ordering() != Ordering::NotAtomic) {
      item(name_in(kOrderingNames, inst.detail & kOrderingMask));
    }
    for (const auto& [name, flag] : kMemoryFlags) {
      if ((inst.detail & flag) != 0) item(name);
    }
  }
  if (has_likelihood(descriptor)) {
    const size_t likelihood = is_generic(inst.opcode) ? inst.detail : inst.immediate;
    if (likelihood != 0) item(name_in(kLikelihoodNames, likelihood));
  }
}

void Printer::print_list(const Inst& inst, ListKind kind) {
  out_ += " (";
  separator_ = "";
  for (const ListEntry& entry : function_.list(inst)) {
    item();
    if (entry.is_result) {
      print_result(entry.value);
      append(out_, " = $", name_in(machine_.register_names, entry.fixed));
      continue;
    }
    if (kind == ListKind::Inputs) {
      print_value(entry.block);
      out_ += ": ";
    } else if (entry.fixed != kNoRegister) {
      append(out_, '$', name_in(machine_.register_names, entry.fixed), " = ");
    }
    if (entry.is_stored) out_ += '[';
    print_value(entry.value);
    if (entry.is_stored) out_ += ']';
  }
  out_ += ')';
}

void Printer::print_memory(const Inst& inst) {
  const Value base = inst.operands[kBase];
  out_ += '[';
  if (base.is_symbol() && inst.scale != 0) {
    append(out_, name_in(machine_.reach_names, inst.scale), ' ');
  }
  print_value(base);
  if (const Value index = inst.operands[kIndex]) {
    out_ += " + ";
    print_value(index);
    if (inst.scale != 0) append(out_, " * ", 1U << inst.scale);
  }
  print_offset(inst.offset);
  out_ += ']';
}

void Printer::print_offset(int64_t offset) {
  if (offset != 0) append(out_, offset < 0 ? " - " : " + ", std::abs(offset));
}

void Printer::print_result(Value result) {
  print_value(result);
  if (result.is_virtual()) append(out_, ':', function_[result].type.text());
}

// As in IR, `\01` marks the linker's own name: here a routine's, if a global has the same.
void Printer::print_symbol(SymbolId symbol) {
  const std::string_view name = function_.symbol_info(symbol).name;
  out_ += '@';
  if (symbol.index < function_.symbols->size() || !function_.symbols->find(name))
    return append_name(out_, name);
  append_name(out_, concat('\1', name));
}

void Printer::print_value(Value value) {
  switch (value.kind()) {
    case Value::Kind::Register:
      if (value.is_physical()) {
        return append(out_, '$', name_in(machine_.register_names, value.physical()));
      }
      out_ += '%';
      return print_number(register_numbers_, value.virtual_index());
    case Value::Kind::Block:
      out_ += kBlockPrefix;
      return print_number(block_numbers_, value.index());
    case Value::Kind::Immediate:
      return print_constant(
          {.type = value.immediate_type(), .low = static_cast<uint64_t>(value.immediate_value())});
    case Value::Kind::Constant:
      if (function_.type_of(value) != kV256) return print_constant(function_.constant(value));
      append(out_, kV256.text(), " 0x");
      for (const Words words = function_.words_of(value); const size_t index : {3, 2, 1, 0})
        append_hex(out_, words[index], 16);
      return;
    case Value::Kind::Slot:
      out_ += kSlotPrefix;
      if (value.index() < kFirstLocalSlot) return append(out_, kSpecialSlotNames[value.index()]);
      return append(out_, value.index() - kFirstLocalSlot);
    case Value::Kind::Symbol: return print_symbol(value.symbol());
    case Value::Kind::Parts: return append(out_, "parts.", value.index());
    case Value::Kind::None: return append(out_, '_');
  }
}

void Printer::print_constant(const Constant& constant) {
  const Type type = constant.type;
  if (constant.base) {
    print_value(constant.base);
    return print_offset(static_cast<int64_t>(constant.low));
  }
  append(out_, type.text(), ' ');
  if (type == kI1) return append(out_, constant.low & 1);
  if (type.is_integer()) return append(out_, static_cast<int64_t>(constant.low));
  const auto low_half = static_cast<uint32_t>(constant.low);
  if (type == kF32 && print_decimal(std::bit_cast<float>(low_half))) return;
  if (type == kF64 && print_decimal(std::bit_cast<double>(constant.low))) return;
  out_ += "0x";
  if (type.bits() > 64) append_hex(out_, constant.high, (type.bits() - 64) / 4);
  append_hex(out_, constant.low, std::min(type.bits(), 64U) / 4);
}

}  // namespace

void print_function(std::string& out, const Function& function, const Machine& machine) {
  Printer(out, function, machine).print_function();
}

std::string print_instruction(const Function& function, const Machine& machine, const Inst& inst) {
  std::string text;
  Printer(text, function, machine).print_instruction(inst);
  return text;
}

}  // namespace dropforge::mir
