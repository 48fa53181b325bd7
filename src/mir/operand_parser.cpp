#include "mir/operand_parser.h"

#include <bit>

#include "mir/syntax.h"
#include "support/error.h"

namespace dropforge::mir {
namespace {

// What frame layout leaves room for, so that no displacement overflows.
constexpr unsigned kAddressOffsetBits = 26;
constexpr uint32_t kLargestScale = 8;

}  // namespace

OperandParser::OperandParser(Scanner& scanner, Builder& builder)
    : scanner_(scanner), builder_(builder), function_(builder.function()) {
  for (size_t index = 0; index < kFirstLocalSlot; ++index) {
    slots_.emplace(kSpecialSlotNames[index], SlotId(index));
  }
}

OperandParser::Result OperandParser::result() {
  const Scanner::Position at = scanner_.position();
  scanner_.expect('%');
  const std::string_view name = scanner_.word("a register's name");
  scanner_.expect(':');
  return {at, name, scanner_.type()};
}

void OperandParser::bind(const Result& result, Value value) {
  expect(builder_.type_of(value) == result.type, "legalising changed a result's type");
  if (!values_.emplace(result.name, value).second) {
    scanner_.fail(result.at, "NameError", concat('%', result.name, " is defined twice"));
  }
}

Value OperandParser::value() {
  const Scanner::Position at = scanner_.position();
  if (scanner_.accept('%')) {
    const std::string_view name = scanner_.word("a register's name");
    const auto found = values_.find(name);
    if (found == values_.end()) {
      scanner_.fail(at, "NameError", concat('%', name, " is not defined before this use"));
    }
    return found->second;
  }
  if (scanner_.accept("_")) return {};
  if (scanner_.is_at('@')) return address(symbol());
  if (scanner_.peek_word().starts_with(kSlotPrefix)) return address(slot());
  if (!scanner_.is_at_type()) scanner_.expected("a value");
  return constant();
}

Value OperandParser::target_register() {
  if (scanner_.is_at('$')) return Value::reg(physical());
  const bool is_named = scanner_.is_at('%');
  const Value found = value();
  if (!is_named || !found.is_leaf()) return found;
  const Value copy = builder_.define(builder_.type_of(found), COPY);
  builder_.append({.opcode = COPY, .operands = {copy, found}});
  return copy;
}

void OperandParser::memory(Inst& inst) {
  Value& base = inst.operands[kBase];
  const std::optional<uint8_t> reach = scanner_.accept_one_of(builder_.machine().reach_names);
  if (reach || scanner_.is_at('@')) {
    inst.scale = reach.value_or(0);
    base = symbol();
  } else {
    base = scanner_.peek_word().starts_with(kSlotPrefix) ? Value(slot()) : target_register();
  }
  if (Scanner ahead = scanner_; ahead.accept('+') && (ahead.is_at('%') || ahead.is_at('$'))) {
    scanner_.expect('+');
    inst.operands[kIndex] = target_register();
    if (scanner_.accept('*')) inst.scale = scanner_.power_of_two(kLargestScale);
  }
  inst.offset = offset(base.is_leaf() ? kAddressOffsetBits : 32);
  scanner_.expect(']');
}

int32_t OperandParser::offset(unsigned bits) {
  const int64_t limit = int64_t{1} << (bits - 1);
  if (scanner_.accept('+')) return static_cast<int32_t>(scanner_.integer(0, limit - 1));
  return scanner_.accept('-') ? static_cast<int32_t>(-scanner_.integer(0, limit)) : 0;
}

Value OperandParser::address(Value base) {
  const int64_t distance = offset(kAddressOffsetBits);
  if (distance == 0) return base;
  return function_.add_constant({kPointer, base, static_cast<uint64_t>(distance)});
}

Physical OperandParser::physical() {
  scanner_.expect('$');
  const std::optional<uint8_t> number = scanner_.accept_one_of(builder_.machine().register_names);
  if (!number) scanner_.expected("the name of a physical register");
  return *number;
}

SymbolId OperandParser::symbol() {
  const Scanner::Position at = scanner_.position();
  const std::string name = scanner_.symbol_name();
  if (const SymbolId declared = function_.symbols->find(name)) return declared;
  const auto found = routines_.find(name);
  if (found == routines_.end()) {
    scanner_.fail(at, "NameError", concat('@', name, " is neither in the module nor a routine"));
  }
  return found->second;
}

void OperandParser::declare_routine() {
  const std::string name = scanner_.symbol_name();
  const bool is_marked = name.size() > 1 && name.starts_with('\1');
  if (!is_marked && function_.symbols->find(name)) return;
  routines_.emplace(name, function_.routine(std::string_view(name).substr(is_marked ? 1 : 0)));
}

SlotId OperandParser::slot() {
  const Scanner::Position at = scanner_.position();
  const std::string_view name = scanner_.name_after(kSlotPrefix);
  const auto found = slots_.find(name);
  if (found == slots_.end()) {
    scanner_.fail(at, "NameError", concat(kSlotPrefix, name, " is not declared"));
  }
  return found->second;
}

void OperandParser::declare_slot() {
  const Scanner::Position at = scanner_.position();
  const std::string_view name = scanner_.name_after(kSlotPrefix);
  scanner_.expect(',');
  scanner_.expect("size");
  const int64_t size = scanner_.integer(0, INT64_MAX);
  scanner_.expect(',');
  scanner_.expect("align");
  const uint64_t alignment = uint64_t{1} << scanner_.power_of_two(1U << 30);
  if (!slots_.emplace(name, function_.add_slot(size, alignment)).second) {
    scanner_.fail(at, "NameError", concat(kSlotPrefix, name, " is defined twice"));
  }
}

OperandParser::NamedBlock& OperandParser::block() {
  const Scanner::Position at = scanner_.position();
  const auto [entry, is_new] = blocks_.try_emplace(scanner_.name_after(kBlockPrefix));
  if (is_new) entry->second = {.first = builder_.create_block(), .first_mention = at};
  return entry->second;
}

void OperandParser::require_blocks() const {
  const Names<NamedBlock>::value_type* missing = nullptr;
  for (const auto& entry : blocks_) {
    if (entry.second.last) continue;
    if (missing == nullptr || entry.second.first < missing->second.first) missing = &entry;
  }
  if (missing == nullptr) return;
  scanner_.fail(missing->second.first_mention, "NameError",
                concat(kBlockPrefix, missing->first, " is never defined"));
}

Value OperandParser::constant() {
  const Type type = scanner_.type();
  if (!type.is_vector()) return scalar_constant(type);
  if (!scanner_.accept('(')) return builder_.splat(type, scalar_constant(type.scalar()));
  std::vector<Value> lanes(type.lanes());
  for (Value& lane : lanes) {
    lane = scalar_constant(type.scalar());
    scanner_.expect(&lane == &lanes.back() ? ')' : ',');
  }
  return builder_.join(type, lanes);
}

Value OperandParser::scalar_constant(Type type) {
  const Scanner::Position at = scanner_.position();
  const std::string_view text = scanner_.numeral();
  const std::optional<Value> found =
      text.starts_with("0x") ? from_hexadecimal(type, text.substr(2)) : from_decimal(type, text);
  if (!found) scanner_.fail(at, "TypeError", concat(text, " is not a constant of ", type.text()));
  return *found;
}

std::optional<Value> OperandParser::from_decimal(Type type, std::string_view text) {
  std::optional<uint64_t> word;
  if (type == kF32) {
    if (const auto number = parse_number<float>(text)) word = std::bit_cast<uint32_t>(*number);
  } else if (type == kF64) {
    if (const auto number = parse_number<double>(text)) word = std::bit_cast<uint64_t>(*number);
  } else if (type.is_integer() && text.starts_with('-')) {
    const auto number = parse_number<int64_t>(text);
    if (number && (type.bits() >= 64 || fits_signed(*number, type.bits()))) {
      return builder_.integer(type, *number);
    }
  } else if (type.is_integer()) {
    word = parse_number<uint64_t>(text);
  }
  if (!word || *word > low_mask(type.bits())) return std::nullopt;
  return builder_.from_words(type, {&*word, 1});
}

std::optional<Value> OperandParser::from_hexadecimal(Type type, std::string_view digits) {
  constexpr size_t kDigitsPerWord = 16;
  std::vector<uint64_t> words;
  do {
    const size_t start = digits.size() - std::min(digits.size(), kDigitsPerWord);
    const std::optional<uint64_t> word = parse_number<uint64_t>(digits.substr(start), 16);
    const size_t room = type.bits() - std::min<size_t>(type.bits(), words.size() * 64);
    if (!word || *word > low_mask(room)) return std::nullopt;
    words.push_back(*word);
    digits = digits.substr(0, start);
  } while (!digits.empty());
  return builder_.from_words(type, words);
}

}  // namespace dropforge::mir
