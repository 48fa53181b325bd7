// Prints types, constants and the names of values.
#include <algorithm>
#include <cmath>

#include "ir/print_state.h"
#include "support/error.h"

namespace dropforge::ir {
namespace {

constexpr unsigned kMaxDepth = 1024;
// Conversion to decimal is quadratic, so longer integers print in hexadecimal.
constexpr size_t kMaxDecimalWords = 1024;

void drop_leading_zeros(std::vector<uint64_t>& words) {
  while (!words.empty() && words.back() == 0) words.pop_back();
}

void append_decimal(std::string& out, std::vector<uint64_t> words) {
  __extension__ using Wide = unsigned __int128;
  constexpr uint64_t kChunk = 10'000'000'000'000'000'000ULL;
  constexpr int kChunkDigits = 19;
  const size_t start = out.size();
  do {
    uint64_t rest = 0;
    for (size_t index = words.size(); index-- != 0;) {
      const Wide dividend = Wide{rest} << 64 | words[index];
      words[index] = static_cast<uint64_t>(dividend / kChunk);
      rest = static_cast<uint64_t>(dividend % kChunk);
    }
    drop_leading_zeros(words);
    for (int digit = 0; digit < kChunkDigits; ++digit) {
      out += static_cast<char>('0' + rest % 10);
      rest /= 10;
      if (rest == 0 && words.empty()) break;
    }
  } while (!words.empty());
  std::reverse(out.begin() + static_cast<ptrdiff_t>(start), out.end());
}

// A cast would quieten a signalling NaN, and flush a subnormal if the host process asked for that.
uint64_t widen_float(uint64_t bits) {
  const uint64_t sign = (bits >> 31) << 63;
  const uint64_t exponent = bits >> 23 & 0xff;
  const uint64_t fraction = bits & low_mask(23);
  if (exponent == 0)
    return sign | std::bit_cast<uint64_t>(static_cast<double>(fraction) * 0x1p-149);
  return sign | (exponent == 0xff ? 0x7ff : exponent + 1023 - 127) << 52 | fraction << 29;
}

// In decimal if six digits give the same bits back.
void append_double(std::string& out, uint64_t bits) {
  const auto number = std::bit_cast<double>(bits);
  if (std::isfinite(number)) {
    char text[32];
    char* end = std::to_chars(text, std::end(text), number, std::chars_format::scientific, 5).ptr;
    double reread = 0;
    std::from_chars(text, end, reread);
    if (std::bit_cast<uint64_t>(reread) == bits) {
      char* exponent = std::find(text, end, 'e');
      append(out, std::string_view(text, exponent), '0', std::string_view(exponent, end));
      return;
    }
  }
  out += "0x";
  append_hex(out, bits, divide_up(std::bit_width(bits), 4));
}

}  // namespace

Printer::Nested::Nested(Printer& printer) : depth_(printer.depth_) {
  if (depth_ == kMaxDepth) unsupported(concat("printing more than ", kMaxDepth, " nested levels"));
  ++depth_;
}

// Each struct is followed by those that it mentions. Parsing the result gives ids in that same
// order, so printing is stable.
void Printer::number_types() {
  const TypeTable& types = module_.types;
  std::vector<bool> is_seen(types.size());
  std::vector<TypeId> stack;
  size_t numbered = 0;
  for (const TypeId root : types.ids()) {
    if (types[root].is_identified) stack.push_back(root);
    while (!stack.empty()) {
      const TypeId id = stack.back();
      stack.pop_back();
      if (id.index >= is_seen.size() || is_seen[id.index]) continue;
      is_seen[id.index] = true;
      const Type& type = types[id];
      if (type.is_identified) structs_.push_back(id);
      if (type.is_identified && !type.name) type_numbers_.set(id, Number(numbered++));
      stack.insert(stack.end(), type.members.rbegin(), type.members.rend());
      stack.push_back(type.element);
    }
  }
}

void Printer::write_type(TypeId id) {
  if (id.index < std::size(kBuiltInTypeNames)) return write(kBuiltInTypeNames[id.index]);
  if (id.index >= module_.types.size()) return write("<none>");
  const Nested nested(*this);
  const Type& type = module_.types[id];
  switch (type.kind) {
    case TypeKind::Integer: return write('i', type.bits);
    case TypeKind::Pointer:
      write(type.element ? type.element : kPtr);
      write_address_space(type.address_space());
      if (type.element) write('*');
      return;
    case TypeKind::Vector: return write('<', type.count, " x ", type.element, '>');
    case TypeKind::ScalableVector: return write("<vscale x ", type.count, " x ", type.element, '>');
    case TypeKind::Array: return write('[', type.count, " x ", type.element, ']');
    case TypeKind::Struct:
      if (!type.is_identified) return write_struct_body(type);
      if (!type.name && structs_.empty()) number_types();
      write('%');
      return write_name(type.name, type_numbers_.get(id));
    case TypeKind::Function:
      write(type.element, " (");
      write_list(type.members);
      return end_parameters(type);
    case TypeKind::TargetExtension:
      write("target(");
      write_string(type.name);
      for (const TypeId member : type.members) write(", ", member);
      for (const uint32_t number : type.numbers) write(", ", number);
      return write(')');
    default: return write(module_.strings[type.name]);
  }
}

void Printer::write_struct_body(const Type& type) {
  if (type.is_opaque) return write("opaque");
  const std::string_view padding = type.members.empty() ? "" : " ";
  write(type.is_packed ? "<{" : "{", padding);
  write_list(type.members);
  write(padding, type.is_packed ? "}>" : "}");
}

void Printer::end_parameters(const Type& function) {
  if (function.is_vararg) write(function.members.empty() ? "..." : ", ...");
  write(')');
}

void Printer::write_address_space(uint32_t space) {
  if (space != 0) write(" addrspace(", space, ')');
}

// A layout that puts code elsewhere changes what leaving the address space out means.
void Printer::write_code_space(TypeId pointer) {
  if (pointer.index >= module_.types.size() || !module_.types[pointer].is_pointer()) return;
  const uint32_t space = module_.types[pointer].address_space();
  if (space != 0 || code_space_ != 0) write(" addrspace(", space, ')');
}

void Printer::write_name(StringId name, Number number) {
  if (name) return append_name(out_, module_.strings[name]);
  if (number) return write(number.index);
  write("<badref>");
}

void Printer::write_flags(std::span<const FlagName> names, uint16_t flags) {
  for (const FlagName& name : names) {
    if ((flags & name.bits) != name.bits) continue;
    write(' ', name.text);
    flags &= ~name.bits;
  }
}

bool Printer::exists(Value value) const {
  switch (value.kind()) {
    case Value::Kind::Local: return body_ != nullptr && value.inst().index < body_->inst_limit();
    case Value::Kind::Block: return body_ != nullptr && value.block().index < body_->block_limit();
    case Value::Kind::Global: return value.global().index < module_.global_limit();
    case Value::Kind::Constant: return value.constant().index < module_.constants.size();
    case Value::Kind::Metadata: return value.metadata().index < module_.metadata.size();
    case Value::Kind::SmallInt: return true;
    default: return false;
  }
}

TypeId Printer::type_of(Value value) const {
  if (!exists(value)) return {};
  if (!value.is_local()) return module_.type_of(value);
  const TypeId spelled = body_->spellings.get(value.inst()).type;
  return spelled ? spelled : (*body_)[value.inst()].type;
}

void Printer::write_value(Value value) {
  if (!exists(value)) return write(value ? "<badref>" : "<none>");
  switch (value.kind()) {
    case Value::Kind::Local:
      write('%');
      return write_name(body_->names.get(value.inst()), locals_.values.get(value.inst()));
    case Value::Kind::Block:
      write('%');
      return write_name(body_->block_names.get(value.block()), locals_.blocks.get(value.block()));
    case Value::Kind::Global:
      write('@');
      return write_name(module_[value.global()].name, global_numbers_.get(value.global()));
    case Value::Kind::Constant: return write_constant(module_.constants[value.constant()]);
    case Value::Kind::Metadata: return write_metadata(value.metadata());
    default:
      if (value.small_int_type() != kI1) return write(value.small_int_value());
      return write(value.small_int_value() != 0 ? "true" : "false");
  }
}

void Printer::write_constant(const Constant& constant) {
  const Nested nested(*this);
  switch (constant.kind) {
    case ConstantKind::Integer: return write_integer(constant);
    case ConstantKind::Float: return write_float(constant);
    case ConstantKind::Zero:
      if (constant.type == kToken) return write("none");
      return write(module_.types[constant.type].is_pointer() ? "null" : "zeroinitializer");
    case ConstantKind::Undef: return write("undef");
    case ConstantKind::Poison: return write("poison");
    case ConstantKind::Aggregate: return write_aggregate(constant);
    case ConstantKind::Bytes: write('c'); return append_quoted(out_, constant.bytes());
    case ConstantKind::Splat: return write("splat (", operand_at(constant.operands(), 0), ')');
    case ConstantKind::Expression: return write_expression(constant);
    case ConstantKind::BlockAddress: return write_block_address(constant.operands());
    case ConstantKind::DsoLocalEquivalent:
    case ConstantKind::NoCfi:
      write(constant.kind == ConstantKind::NoCfi ? "no_cfi " : "dso_local_equivalent ");
      return write_value(operand_at(constant.operands(), 0));
    case ConstantKind::PtrAuth:
      write("ptrauth (");
      write_list(constant.operands());
      return write(')');
    case ConstantKind::InlineAsm:
      write("asm");
      write_flags(kAsmFlagNames, constant.flags);
      write(' ');
      append_quoted(out_, constant.bytes());
      write(", ");
      return write_string(constant.text);
    case ConstantKind::RawText: return write(constant.bytes());
  }
}

void Printer::write_integer(const Constant& constant) {
  const uint32_t bits = module_.types[constant.type].bits;
  const std::span<const uint64_t> words = constant.words();
  if (bits <= 64) return write(sign_extend(words[0], bits));

  std::vector<uint64_t> magnitude(words.begin(), words.end());
  const unsigned top_bits = (bits - 1) % 64 + 1;
  const bool is_negative = sign_extend(words.back(), top_bits) < 0;
  if (is_negative) {
    negate_words(magnitude);
    magnitude.back() &= low_mask(top_bits);
  }
  drop_leading_zeros(magnitude);
  if (magnitude.size() > kMaxDecimalWords) {
    write("u0x");
    for (size_t index = words.size(); index-- != 0;) append_hex(out_, words[index], 16);
    return;
  }
  if (is_negative) write('-');
  append_decimal(out_, std::move(magnitude));
}

void Printer::write_float(const Constant& constant) {
  const std::span<const uint64_t> words = constant.words();
  const TypeKind kind = module_.types[constant.type].kind;
  switch (kind) {
    case TypeKind::Half:
    case TypeKind::BFloat:
      write(kind == TypeKind::Half ? "0xH" : "0xR");
      return append_hex(out_, words[0], 4);
    case TypeKind::X86Fp80:
      write("0xK");
      append_hex(out_, words[1], 4);
      return append_hex(out_, words[0], 16);
    case TypeKind::Fp128:
    case TypeKind::PpcFp128:
      write(kind == TypeKind::Fp128 ? "0xL" : "0xM");
      append_hex(out_, words[0], 16);
      return append_hex(out_, words[1], 16);
    case TypeKind::Float: return append_double(out_, widen_float(words[0]));
    default: return append_double(out_, words.empty() ? 0 : words[0]);
  }
}

void Printer::write_aggregate(const Constant& constant) {
  const Type& type = module_.types[constant.type];
  const Operands members = constant.operands();
  if (type.is_vector() && type.count == members.size() && !members.empty()) {
    const Constant* first = exists(members[0]) ? module_.constant_record(members[0]) : nullptr;
    const bool is_number =
        first != nullptr ? first->kind <= ConstantKind::Float : members[0].is_small_int();
    if (is_number && std::ranges::equal(members.subspan(1), members.first(members.size() - 1))) {
      return write("splat (", members[0], ')');
    }
  }
  const bool is_struct = type.kind == TypeKind::Struct;
  const bool has_angles = type.is_vector() || type.is_packed;
  write(has_angles ? "<" : "", is_struct ? "{ " : has_angles ? "" : "[");
  write_list(members);
  write(is_struct ? " }" : has_angles ? "" : "]", has_angles ? ">" : "");
}

void Printer::write_expression(const Constant& constant) {
  write(name_of(constant.opcode));
  write_flags(flag_names(info(constant.opcode).flag_set), constant.flags);
  if (constant.text) write(" inrange(", module_.strings[constant.text], ')');
  write(" (");
  if (constant.opcode == Opcode::GetElementPtr) write(constant.element_type, ", ");
  write_list(constant.operands());
  if (info(constant.opcode).shape == Shape::Cast) write(" to ", constant.type);
  write(')');
}

void Printer::write_block_address(Operands operands) {
  const Value function = operand_at(operands, 0);
  const Value block = operand_at(operands, 1);
  write("blockaddress(");
  write_value(function);
  write(", %");
  if (!function.is_global() || !exists(function) || !module_[function.global()].body ||
      !block.is_block()) {
    return write("<badref>)");
  }
  const Body& body = *module_[function.global()].body;
  const auto [entry, is_new] = addressed_functions_.try_emplace(function.global());
  if (is_new) number_locals(body, entry->second);
  write_name(body.block_names.get(block.block()), entry->second.blocks.get(block.block()));
  write(')');
}

}  // namespace dropforge::ir
