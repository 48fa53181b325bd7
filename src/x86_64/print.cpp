#include "support/text.h"
#include "x86_64/encode.h"

namespace dropforge::x86_64 {
namespace {

unsigned size_of_letter(char letter, unsigned operation_size) {
  const size_t fixed = std::string_view("bwdq").find(letter);
  return fixed == std::string_view::npos ? operation_size : static_cast<unsigned>(fixed);
}

void append_memory(std::string& out, const mir::Inst& inst, std::string_view place) {
  const mir::Value base = inst.operands[mir::kBase];
  const mir::Value index = inst.operands[mir::kIndex];
  if (inst.opcode == LOAD_FS) out += "%fs:";
  if (base && !base.is_physical()) {
    out += place;
    if (inst.offset != 0) append(out, inst.offset > 0 ? "+" : "", inst.offset);
    out += "(%rip)";
    return;
  }
  if (inst.offset != 0 || !base) append(out, inst.offset);
  if (!base && !index) return;
  out += '(';
  if (base) append_register(out, base.physical(), 3);
  if (index) {
    out += ',';
    append_register(out, index.physical(), 3);
    append(out, ',', 1 << inst.scale);
  }
  out += ')';
}

}  // namespace

void append_register(std::string& out, mir::Physical reg, unsigned size) {
  const std::string_view name = kRegisterNames[reg];
  out += '%';
  if (reg >= kXmm0 && size == 5) {
    append(out, 'y', name.substr(1));
  } else if (reg >= kXmm0 || size == 3) {
    out += name;
  } else if (reg >= kR8) {
    append(out, name, "bwd"[size]);
  } else if (size == 0) {
    append(out, name.substr(1, reg < kRsp ? 1 : 2), 'l');
  } else {
    append(out, size == 2 ? "e" : "", name.substr(1));
  }
}

void append_instruction(std::string& out, const mir::Inst& inst, VectorForms forms,
                        std::string_view place) {
  const Encoding& row = encoding_of(inst.opcode);
  const unsigned size = row.size_of(inst);
  const bool takes_vex_form = row.has(kSse) && forms == VectorForms::Avx;
  append(out, takes_vex_form ? "\tv" : "\t", row.mnemonic.view());
  if (row.has(kConditional)) out += kConditionNames[inst.detail];
  if (row.has(kSuffix)) out += "bwlq"[size];

  std::string_view separator = "\t";
  const auto next_operand = [&] { out += std::exchange(separator, ", "); };
  if (row.has(kAnyImmediate | kByCl)) next_operand();
  if (row.has(kByCl)) out += "%cl";
  if (row.has(kImmediate64)) {
    append(out, '$',
           static_cast<int64_t>(static_cast<uint64_t>(inst.offset) << 32 |
                                static_cast<uint32_t>(inst.immediate)));
  } else if (row.has(kAnyImmediate)) {
    append(out, '$', inst.immediate);
  }
  if (row.has(kRegisterInImmediate)) {
    next_operand();
    append_register(out, inst.operands[3].physical(), size);
  }
  const auto size_unless = [&](uint32_t narrow) { return row.has(narrow) ? 4 : size; };
  for (const char field : row.layout.order.view()) {
    if (field == 'v' && !takes_vex_form && !row.has(kVex)) continue;
    next_operand();
    if (field != 'm') {
      const mir::Value reg = inst.operands[field == 'r' ? row.layout.reg : row.layout.vex];
      append_register(out, reg.physical(), size_of_letter(row.reg_letter, size_unless(kNarrowReg)));
      continue;
    }
    if (row.has(kStar)) out += '*';
    if (row.is_memory(inst)) {
      append_memory(out, inst, place);
    } else {
      append_register(out, inst.operands[row.layout.rm].physical(),
                      size_of_letter(row.rm_letter, size_unless(kNarrowRm)));
    }
  }
  out += '\n';
}

}  // namespace dropforge::x86_64
