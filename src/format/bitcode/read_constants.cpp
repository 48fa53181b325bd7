// Reads a block of constants. An operand may come after its user, so those with operands wait as
// compounds until the block has ended.
#include "format/bitcode/reader.h"
#include "format/parser.h"
#include "ir/typing.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;

namespace {

constexpr const char* kWrongType = "a constant does not fit its type";

/// A scalable splat is written as a shuffle of a vector with the element in its first lane.
Value splat_element(const Module& module, const Constant& shuffle,
                    std::span<const Value> operands) {
  if (shuffle.opcode != Opcode::ShuffleVector ||
      module.types[shuffle.type].kind != TypeKind::ScalableVector || !module.is_zero(operands[2])) {
    return {};
  }
  const Constant* insertion = module.constant_record(operands[0]);
  const bool is_splat = insertion != nullptr && insertion->opcode == Opcode::InsertElement &&
                        module.is_zero(insertion->operands()[2]);
  return is_splat ? insertion->operands()[1] : Value();
}

}  // namespace

void Reader::read_constants() {
  const size_t first = values_.size();
  TypeId type = kI32;
  stream_.read_block(record_, [&] {
    if (static_cast<ConstantCode>(record_.code) != ConstantCode::SetType)
      return values_.push_back(read_constant(type));
    type = take_type();
    require(is_value_type(module_.types[type]), kWrongType);
  });
  for (size_t number = first; number < values_.size(); ++number) resolve_constant(number, 0);
  compounds_.clear();
  compound_operands_.clear();
}

Value Reader::read_constant(TypeId type) {
  if (type > kPtr) spend(module_.types[module_.types.scalar_of(type)].bits / 64 + 1, 8);
  switch (static_cast<ConstantCode>(record_.code)) {
    case ConstantCode::Zero: return module_.zero(type);
    case ConstantCode::Undef: return module_.undef(type);
    case ConstantCode::Poison: return module_.poison(type);
    case ConstantCode::Integer:
    case ConstantCode::WideInteger:
    case ConstantCode::Float: {
      if (!module_.types[type].is_vector()) return read_number(type);
      if (module_.types[type].kind == TypeKind::Vector)
        spend(module_.types[type].count, sizeof(Value));
      return module_.splat(type, read_number(module_.types[type].element));
    }
    case ConstantCode::String:
    case ConstantCode::TerminatedString: {
      std::string content = record_.take_text();
      if (static_cast<ConstantCode>(record_.code) != ConstantCode::String) content += '\0';
      const Value value = module_.bytes(content);
      require(module_.type_of(value) == type, kWrongType);
      return value;
    }
    case ConstantCode::Data: return read_data(type);
    case ConstantCode::InlineAsm: return read_inline_assembly();
    default: return read_compound(type);
  }
}

Value Reader::read_number(TypeId type) {
  const auto code = static_cast<ConstantCode>(record_.code);
  const Type& scalar = module_.types[type];
  require(code == ConstantCode::Float ? scalar.is_float() : scalar.is_integer(), kWrongType);
  if (code == ConstantCode::Integer)
    return module_.integer(type, static_cast<int64_t>(decode_signed(record_.take())));
  if (type == kX86Fp80) {
    // Its top 64 bits come first.
    const std::span<const uint64_t> parts = record_.take(2);
    const uint64_t words[] = {parts[0] << 16 | (parts[1] & 0xFFFF), parts[0] >> 48};
    return module_.from_words(type, words);
  }
  if (code == ConstantCode::Float) return module_.from_words(type, record_.take_rest());
  Words words;
  while (!record_.empty()) words.push_back(decode_signed(record_.take()));
  return module_.from_words(type, words);
}

// An array or vector of plain numbers.
Value Reader::read_data(TypeId type) {
  const Type shape = module_.types[type];
  require((shape.kind == TypeKind::Array || shape.kind == TypeKind::Vector) &&
              shape.count == record_.size() && shape.element <= kDouble,
          kWrongType);
  std::vector<Value> members;
  members.reserve(record_.size());
  for (const uint64_t bits : record_.take_rest())
    members.push_back(module_.from_bits(shape.element, bits));
  return module_.aggregate(type, members);
}

Value Reader::read_inline_assembly() {
  take_type();  // Each call repeats it.
  const auto flags = static_cast<uint16_t>(record_.take_below(2 * kAsmUnwind, "unknown flags"));
  const std::string code = record_.take_text(record_.take());
  const StringId constraints = module_.strings.intern(record_.take_text(record_.take()));
  return module_.constants.intern({.kind = ConstantKind::InlineAsm,
                                   .flags = flags,
                                   .type = kPtr,
                                   .text = constraints,
                                   .payload = code});
}

Value Reader::read_compound(TypeId type) {
  Compound compound{{.kind = ConstantKind::Expression, .type = type}, compound_operands_.size(), 0};
  Constant& constant = compound.constant;
  // In `pattern`, 'v' is an operand and 't' is the type of one, which we know without it.
  const auto take = [&](std::string_view pattern) {
    for (const char letter : pattern) {
      const uint64_t word = record_.take();
      if (letter == 'v') compound_operands_.push_back(word);
    }
  };
  const auto take_as = [&](Opcode opcode, std::string_view pattern) {
    constant.opcode = opcode;
    take(pattern);
  };
  const auto take_kind = [&](ConstantKind kind, std::string_view pattern) {
    constant.kind = kind;
    take(pattern);
  };

  switch (const auto code = static_cast<ConstantCode>(record_.code)) {
    case ConstantCode::Aggregate:
      constant.kind = ConstantKind::Aggregate;
      require(module_.types[type].is_aggregate() || module_.types[type].kind == TypeKind::Vector,
              kWrongType);
      require(module_.types[type].member_count() == record_.size(), kWrongType);
      while (!record_.empty()) take("v");
      break;
    case ConstantCode::Binary:
      take_as(take_from(kIntegerOperations), "vv");
      constant.flags = decode_flags(constant.opcode, record_.take_or(0));
      break;
    case ConstantCode::Cast: take_as(take_from(kCasts), "tv"); break;
    case ConstantCode::ExtractElement: take_as(Opcode::ExtractElement, "tvtv"); break;
    case ConstantCode::InsertElement: take_as(Opcode::InsertElement, "vvtv"); break;
    case ConstantCode::Shuffle: take_as(Opcode::ShuffleVector, "vvv"); break;
    case ConstantCode::ResizingShuffle: take_as(Opcode::ShuffleVector, "tvvv"); break;
    case ConstantCode::ElementAddress:
    case ConstantCode::RangedElementAddress:
      constant.element_type = take_type();
      constant.flags = decode_flags(Opcode::GetElementPtr, record_.take());
      if (code == ConstantCode::RangedElementAddress)
        constant.text = module_.strings.intern(take_range(record_, record_.take()));
      do {
        take_as(Opcode::GetElementPtr, "tv");
      } while (!record_.empty());
      break;
    case ConstantCode::BlockAddress:
      take_kind(ConstantKind::BlockAddress, "tv");
      compound.block = record_.take_below(1U << Value::kIndexBits, "a block does not exist");
      break;
    case ConstantCode::DsoLocalEquivalent: take_kind(ConstantKind::DsoLocalEquivalent, "tv"); break;
    case ConstantCode::NoCfi: take_kind(ConstantKind::NoCfi, "tv"); break;
    case ConstantCode::PtrAuth: take_kind(ConstantKind::PtrAuth, "vvvv"); break;
    case ConstantCode::PtrAuthWithSymbol: take_kind(ConstantKind::PtrAuth, "vvvvv"); break;
    default: refuse_record("constant");
  }
  compound.operand_count = compound_operands_.size() - compound.first_operand;
  compounds_.push_back(compound);
  return later(compounds_.size() - 1);
}

// A cycle, too, ends at the limit on nesting.
Value Reader::resolve_constant(uint64_t number, unsigned depth) {
  const Value known = item(values_, number);
  if (!is_later(known)) return known;
  const auto check_depth = [](unsigned levels) {
    if (levels > kMaxNesting) unsupported(concat("nesting deeper than ", kMaxNesting, " levels"));
  };
  check_depth(depth);

  const Compound& compound = compounds_[number_of_later(known)];
  std::vector<Value> operands;
  operands.reserve(compound.operand_count + 1);
  unsigned height = 0;
  for (size_t index = 0; index < compound.operand_count; ++index) {
    const Value operand =
        resolve_constant(compound_operands_[compound.first_operand + index], depth + 1);
    require(operand.is_constant(), "a constant uses a local value");
    if (operand.is_interned_constant())
      height = std::max<unsigned>(height, constant_depths_.get(operand.constant()));
    operands.push_back(operand);
  }
  check_depth(++height);
  if (compound.constant.kind == ConstantKind::BlockAddress)
    operands.emplace_back(BlockId(compound.block));

  const Value value = make_compound(compound.constant, operands);
  if (value.is_interned_constant()) constant_depths_.set(value.constant(), height);
  return values_[number] = value;
}

Value Reader::make_compound(Constant constant, std::vector<Value>& operands) {
  switch (constant.kind) {
    case ConstantKind::Aggregate: return module_.aggregate(constant.type, operands);
    case ConstantKind::Expression:
      if (const Value element = splat_element(module_, constant, operands))
        return module_.splat(constant.type, element);
      break;
    case ConstantKind::PtrAuth:
      // The text leaves out what is zero after the key.
      while (operands.size() > 2 && module_.is_zero(operands.back())) operands.pop_back();
      break;
    default: require(operands[0].is_global(), "a constant needs a function");
  }
  constant.payload = bytes_of<Value>(operands);
  return module_.constants.intern(constant);
}

}  // namespace dropforge::format::bitcode
