// Numbers and writes constants. A function lists all that it uses, even if the module has them too.
#include "format/bitcode/writer.h"
#include "format/parser.h"
#include "support/error.h"
#include "target/data_layout.h"

namespace dropforge::format::bitcode {

using namespace ir;

uint64_t Writer::constant_number(Value value, unsigned depth) {
  if (value.is_global()) return globals_(value.global());
  const uint64_t hash = hash_mix(0, value.bits());
  const auto matches = [&](Id<Value> id) { return constants_.values[id.index] == value; };
  if (const Id<Value> known = constants_.index.find(hash, matches))
    return constants_.first_number + known.index;

  if (value.is_interned_constant()) {
    if (depth > 2 * kMaxNesting)
      unsupported(concat("nesting deeper than ", kMaxNesting, " levels"));
    for (const Value operand : written_operands(Constant(pool_.constants[value.constant()])))
      constant_number(operand, depth + 1);
  }
  const Id<Value> id(constants_.values.size());
  constants_.values.push_back(value);
  constants_.index.intern(hash, matches, [&] { return id; });
  return constants_.first_number + id.index;
}

// Whether it is an array or vector whose record can hold its members' bits.
bool Writer::is_data(const Constant& constant) const {
  const Type& type = pool_.types[constant.type];
  if (constant.kind != ConstantKind::Aggregate || type.kind == TypeKind::Struct ||
      type.element == kI1 || type.element == kI128 || type.element > kDouble) {
    return false;
  }
  return std::ranges::all_of(constant.operands(), [&](Value member) {
    return member.is_small_int() || pool_.constant_record(member)->kind <= ConstantKind::Float;
  });
}

// The constants that its record refers to. It may add some, so `constant` must be a copy.
std::vector<Value> Writer::written_operands(const Constant& constant) {
  if (!constant.has_operands() || is_data(constant)) return {};
  std::vector<Value> operands(constant.operands().begin(), constant.operands().end());
  if (constant.kind == ConstantKind::BlockAddress) operands.pop_back();
  if (constant.kind == ConstantKind::PtrAuth) {
    if (operands.size() < 3) operands.push_back(pool_.zero(kI64));
    if (operands.size() < 4) operands.push_back(pool_.zero(kPtr));
  }
  if (constant.kind != ConstantKind::Splat) return operands;

  // A shuffle of a vector that has the element in its first lane.
  const Value poison = pool_.poison(constant.type);
  const Value parts[] = {poison, operands[0], pool_.zero(kI64)};
  const Value insertion = pool_.constants.intern({.kind = ConstantKind::Expression,
                                                  .opcode = Opcode::InsertElement,
                                                  .type = constant.type,
                                                  .payload = bytes_of<Value>(parts)});
  return {insertion, poison, pool_.zero(pool_.types.shaped_like(constant.type, kI32))};
}

void Writer::write_constants() {
  out_.enter_block(BlockCode::Constants);
  TypeId type;
  for (const Value value : constants_.values) {
    if (std::exchange(type, type_of(value)) != type_of(value))
      out_.record(ConstantCode::SetType, {type_number(type)});
    write_constant(value);
  }
  out_.end_block();
}

void Writer::write_constant(Value value) {
  if (value.is_small_int())
    return out_.record(ConstantCode::Integer, {encode_signed(value.small_int_value())});
  const Constant constant = pool_.constants[value.constant()];
  words_.clear();
  switch (constant.kind) {
    case ConstantKind::Zero: return out_.record(ConstantCode::Zero, words_);
    case ConstantKind::Undef: return out_.record(ConstantCode::Undef, words_);
    case ConstantKind::Poison: return out_.record(ConstantCode::Poison, words_);
    case ConstantKind::RawText: unsupported("a constant that is raw text, in bitcode");
    case ConstantKind::Bytes:
      out_.begin_abbreviated(0, {});
      return out_.byte_array(constant.bytes());
    case ConstantKind::InlineAsm:
      words_.assign(
          {type_number(constant.element_type ? constant.element_type : kVoid), constant.flags});
      for (const std::string_view text : {constant.bytes(), module_.strings[constant.text]}) {
        words_.push_back(text.size());
        for (const char letter : text) words_.push_back(static_cast<uint8_t>(letter));
      }
      return out_.record(ConstantCode::InlineAsm, words_);
    default:
      const ConstantCode code =
          constant.has_operands() ? encode_compound(constant) : encode_number(constant);
      return out_.record(code, words_);
  }
}

ConstantCode Writer::encode_number(const Constant& constant) {
  const std::span<const uint64_t> words = constant.words();
  if (constant.type == kX86Fp80) {
    words_.assign({words[1] << 48 | words[0] >> 16, words[0] & 0xFFFF});
    return ConstantCode::Float;
  }
  words_.assign(words.begin(), words.end());
  if (constant.kind == ConstantKind::Float) return ConstantCode::Float;
  const uint32_t bits = pool_.types[constant.type].bits;
  if (bits <= 64) words_[0] = sign_extend(words_[0], bits);
  for (uint64_t& word : words_) word = encode_signed(word);
  return bits <= 64 ? ConstantCode::Integer : ConstantCode::WideInteger;
}

ConstantCode Writer::encode_compound(const Constant& constant) {
  if (is_data(constant)) {
    const uint64_t mask = low_mask(pool_.types[pool_.types[constant.type].element].bits);
    for (const Value member : constant.operands()) {
      words_.push_back(member.is_small_int() ? member.small_int_value() & mask
                                             : pool_.constant_record(member)->words()[0]);
    }
    return ConstantCode::Data;
  }
  const std::vector<Value> operands = written_operands(constant);
  if (constant.kind == ConstantKind::Expression) return encode_expression(constant, operands);
  for (const Value operand : operands) words_.push_back(constant_number(operand));
  switch (constant.kind) {
    case ConstantKind::Aggregate: return ConstantCode::Aggregate;
    case ConstantKind::Splat: return ConstantCode::Shuffle;
    case ConstantKind::PtrAuth:
      return operands.size() == 4 ? ConstantCode::PtrAuth : ConstantCode::PtrAuthWithSymbol;
    default: words_.insert(words_.begin(), type_number(type_of(operands[0])));
  }
  if (constant.kind == ConstantKind::NoCfi) return ConstantCode::NoCfi;
  if (constant.kind == ConstantKind::DsoLocalEquivalent) return ConstantCode::DsoLocalEquivalent;
  words_.push_back(block_number(operands[0].global(), constant.operands()[1].block()));
  return ConstantCode::BlockAddress;
}

ConstantCode Writer::encode_expression(const Constant& constant, std::span<const Value> operands) {
  const auto push = [&](Value operand) { words_.push_back(constant_number(operand)); };
  const auto push_typed = [&](Value operand) {
    push_type(type_of(operand));
    push(operand);
  };
  switch (info(constant.opcode).shape) {
    case Shape::IntBinary:
      words_.push_back(index_in(kIntegerOperations, constant.opcode));
      std::ranges::for_each(operands, push);
      if (constant.flags != 0) words_.push_back(constant.flags);
      return ConstantCode::Binary;
    case Shape::Cast:
      words_.push_back(index_in(kCasts, constant.opcode));
      push_typed(operands[0]);
      return ConstantCode::Cast;
    case Shape::GetElementPtr:
      words_.assign(
          {type_number(constant.element_type), encode_flags(constant.opcode, constant.flags)});
      if (constant.text) {
        const uint32_t space = pool_.types[pool_.types.scalar_of(constant.type)].address_space();
        words_.push_back(target::DataLayout::parse(module_.data_layout).index_bits(space));
        append_range(words_, module_.strings[constant.text], words_.back());
      }
      std::ranges::for_each(operands, push_typed);
      return constant.text ? ConstantCode::RangedElementAddress : ConstantCode::ElementAddress;
    case Shape::ExtractElement:
      std::ranges::for_each(operands, push_typed);
      return ConstantCode::ExtractElement;
    case Shape::InsertElement:
      std::ranges::for_each(operands.first(2), push);
      push_typed(operands[2]);
      return ConstantCode::InsertElement;
    case Shape::ShuffleVector:
      push_type(type_of(operands[0]));
      std::ranges::for_each(operands, push);
      return ConstantCode::ResizingShuffle;
    default:
      unsupported(concat("'", name_of(constant.opcode), "' as a constant expression, in bitcode"));
  }
}

uint64_t Writer::block_number(GlobalId function, BlockId block) {
  SideTable<BlockId, uint32_t>& numbers = addressed_blocks_[function.index];
  if (numbers.empty()) {
    uint32_t count = 0;
    for (const BlockId each : module_[function].body->blocks()) numbers.set(each, count++);
  }
  return numbers.get(block);
}

}  // namespace dropforge::format::bitcode
