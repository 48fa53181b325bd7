// Reads constants, whose type the text gives before them.
#include "format/literals.h"
#include "format/parse_state.h"

namespace dropforge::format {
namespace {

// A splat of a fixed vector is stored element by element.
constexpr uint64_t kLongestSplat = 65536;

}  // namespace

Value Parser::parse_constant(TypeId type) {
  if (peek() == '@') return parse_global_use(type);
  const size_t sign = peek() == '-' ? 1 : 0;
  const Digits digits = scan_digits(here() + sign);
  if (type.index < Value::kSmallIntTypes && digits.count != 0 &&
      !is_name_character(peek(sign + digits.count))) {
    skip(sign + digits.count);
    return module_.integer(type, sign != 0 ? -int64_t{digits.value} : int64_t{digits.value});
  }
  return parse_uncommon_constant(type);
}

[[gnu::noinline]] Value Parser::parse_uncommon_constant(TypeId type) {
  const char* const start = here();
  const char first = peek();
  const TypeKind kind = module_.types[type].kind;
  const auto check = [&](bool fits, std::string_view what) {
    if (!fits) fail_type(start, concat(what, " cannot have type ", describe(type)));
  };
  check(type != kVoid && type != kLabel && type != kMetadata && kind != TypeKind::Function,
        "a constant");

  if (is_digit(first) || first == '-' || first == '+' || starts_with("u0x") || starts_with("s0x")) {
    return parse_numeric_constant(type);
  }
  if (first == '[' || first == '{' || first == '<') return parse_aggregate(type);
  if (accept("null")) {
    check(kind == TypeKind::Pointer, "'null'");
    return module_.zero(type);
  }
  if (accept("true") || accept("false")) {
    check(type == kI1, first == 't' ? "'true'" : "'false'");
    return module_.integer(kI1, first == 't' ? 1 : 0);
  }
  if (accept("zeroinitializer")) return module_.zero(type);
  if (accept("undef")) return module_.undef(type);
  if (accept("poison")) return module_.poison(type);
  if (accept("none")) {
    check(type == kToken, "'none'");
    return module_.zero(type);
  }

  const Nested nested(*this);
  if (accept("splat")) {
    check(module_.types[type].is_vector(), "a splat");
    if (kind == TypeKind::Vector && module_.types[type].count > kLongestSplat) {
      refuse(start, concat("a splat of more than ", kLongestSplat, " elements"));
    }
    require('(');
    const Value element = parse_member(module_.types[type].element);
    require(')');
    return module_.splat(type, element);
  }
  const Value value = parse_self_typed_constant(type);
  if (module_.type_of(value) != type) {
    fail_mismatch(start, "this constant", module_.type_of(value), type);
  }
  return value;
}

Value Parser::parse_numeric_constant(TypeId type) {
  const char* const start = here();
  // A plus sign is no name character, but may begin the number or its exponent.
  const char* end = end_of_word(start + 1);
  if (*end == '+' && (end[-1] | 0x20) == 'e') end = end_of_word(end + 1);
  const std::string_view text(start, end);
  const bool is_float = text.starts_with("0x") || text.find('.') != std::string_view::npos;
  const Type& record = module_.types[type];
  if (is_float ? !record.is_float() : !record.is_integer()) {
    fail_type(start, concat(is_float ? "a floating-point" : "an integer",
                            " constant cannot have type ", describe(type)));
  }

  if (!is_float) {
    if (text.size() > kMaxDecimalDigits && text[2] != 'x') {
      refuse(start, concat("a decimal integer of more than ", kMaxDecimalDigits, " digits"));
    }
    const std::optional<std::vector<uint64_t>> words = integer_literal(text, record.bits);
    if (!words) fail_expecting("an integer");
    skip(text);
    return module_.from_words(type, *words);
  }

  std::optional<FloatLiteral> literal = float_literal(text);
  if (!literal) fail_expecting("a floating-point number");
  skip(text);
  if (literal->type == kDouble && type < kDouble) {
    const std::optional<uint64_t> bits = narrow_exactly(literal->words[0], type);
    if (!bits) fail_type(start, concat(describe(type), " cannot hold ", text, " exactly"));
    literal = {type, {*bits}};
  }
  if (literal->type != type) fail_mismatch(start, "this constant", literal->type, type);
  return module_.from_words(type, literal->words);
}

Value Parser::parse_member(TypeId expected) {
  const char* const start = here();
  const TypeId type = parse_type();
  if (type != expected) fail_mismatch(start, "this element", type, expected);
  return parse_constant(type);
}

Value Parser::parse_aggregate(TypeId type) {
  const Nested nested(*this);
  const char* const start = here();
  const Type shape = module_.types[type];
  const bool has_angles = accept('<');
  const bool is_struct = accept('{');
  if (!has_angles && !is_struct) require('[');
  const TypeKind kind = is_struct    ? TypeKind::Struct
                        : has_angles ? TypeKind::Vector
                                     : TypeKind::Array;
  if (kind != shape.kind || shape.is_opaque || (is_struct && has_angles != shape.is_packed)) {
    const std::string_view what = is_struct    ? (has_angles ? "a packed struct" : "a struct")
                                  : has_angles ? "a vector"
                                               : "an array";
    fail_type(start, concat(what, " constant cannot have type ", describe(type)));
  }

  const size_t first = members_.size();
  const auto fail_count = [&](std::string_view comparison) {
    fail_type(start, concat("this constant has ", comparison, " elements than ", describe(type)));
  };
  parse_list(is_struct    ? '}'
             : has_angles ? '>'
                          : ']',
             [&] {
               const size_t index = members_.size() - first;
               if (index == shape.member_count()) fail_count("more");
               members_.push_back(parse_member(shape.member(index)));
             });
  if (is_struct && has_angles) require('>');
  if (members_.size() - first != shape.member_count()) fail_count("fewer");
  const Value value = module_.aggregate(type, std::span(members_).subspan(first));
  members_.resize(first);
  return value;
}

// The caller compares the result's type with `expected`, which only names of globals need here.
Value Parser::parse_self_typed_constant(TypeId expected) {
  if (accept("c")) return module_.bytes(parse_string());
  if (accept("blockaddress")) return parse_block_address(expected);
  if (accept("asm")) return parse_inline_assembly();
  if (const bool is_no_cfi = accept("no_cfi"); is_no_cfi || accept("dso_local_equivalent")) {
    const Value function = parse_global_use(expected);
    const ConstantKind kind = is_no_cfi ? ConstantKind::NoCfi : ConstantKind::DsoLocalEquivalent;
    return intern_constant({.kind = kind, .type = expected}, {&function, 1});
  }
  if (accept("ptrauth")) {
    std::vector<Value> operands;
    require('(');
    parse_list(')', [&] { operands.push_back(parse_typed_constant()); });
    if (operands.size() < 2) fail_syntax(here(), "ptrauth needs a pointer and a key");
    return intern_constant({.kind = ConstantKind::PtrAuth, .type = module_.type_of(operands[0])},
                           operands);
  }
  if (peek() == '%') fail_type(here(), "a constant cannot use a local value");
  return parse_expression();
}

Value Parser::parse_expression() {
  const char* const start = here();
  const std::string_view keyword = word();
  const unsigned index = kOpcodeKeywords.find(keyword);
  const Opcode opcode = index == kNoKeyword ? Opcode::Erased : static_cast<Opcode>(index);
  const Shape shape = info(opcode).shape;
  switch (shape) {
    case Shape::IntBinary:
    case Shape::Cast:
    case Shape::GetElementPtr:
    case Shape::ExtractElement:
    case Shape::InsertElement:
    case Shape::ShuffleVector: break;
    case Shape::FloatUnary:
    case Shape::FloatBinary:
    case Shape::Compare:
    case Shape::Select:
    case Shape::ExtractValue:
    case Shape::InsertValue:
      refuse(start, concat("'", keyword, "' as a constant expression, which LLVM has removed"));
    default: fail_expecting("a value");
  }
  skip(keyword);

  Constant constant{.kind = ConstantKind::Expression, .opcode = opcode};
  constant.flags = parse_flags(flag_names(info(opcode).flag_set));
  if (shape == Shape::GetElementPtr && accept("inrange")) constant.text = parse_argument_text({});
  require('(');
  if (shape == Shape::GetElementPtr) {
    constant.element_type = parse_member_type();
    require(',');
  }
  const size_t first = members_.size();
  do {
    members_.push_back(parse_typed_constant());
  } while (accept(','));
  if (shape == Shape::Cast) {
    require("to");
    constant.type = parse_type();
  }
  require(')');

  const auto operands = std::span<const Value>(members_).subspan(first);
  const uint8_t count = info(opcode).operand_count;
  if (count != kPooled && count != operands.size()) {
    fail_syntax(start,
                concat("'", keyword, "' takes ", count, count == 1 ? " operand" : " operands"));
  }
  if (shape != Shape::Cast) constant.type = result_type(start, opcode, operands);
  // Between typed pointers, a bitcast changes nothing.
  const bool is_idle = opcode == Opcode::BitCast && module_.type_of(operands[0]) == constant.type;
  const Value value = is_idle ? operands[0] : intern_constant(constant, operands);
  members_.resize(first);
  return value;
}

TypeId Parser::result_type(const char* where, Opcode opcode, std::span<const Value> operands) {
  TypeId type = module_.type_of(operands[0]);
  if (opcode != Opcode::GetElementPtr) {
    return result_type(where, opcode, type, module_.type_of(operands.back()));
  }
  for (const Value index : operands.subspan(1)) type = address_type(type, module_.type_of(index));
  return type;
}

// From the types of the first and last operands.
TypeId Parser::result_type(const char* where, Opcode opcode, TypeId first, TypeId last) {
  if (opcode == Opcode::Select || opcode == Opcode::AtomicRMW) return last;
  if (opcode == Opcode::CmpXchg) {
    const TypeId fields[] = {last, kI1};
    return module_.types.literal_struct(fields);
  }
  if (opcode != Opcode::ExtractElement && opcode != Opcode::ShuffleVector) return first;
  for (const TypeId vector : {first, opcode == Opcode::ShuffleVector ? last : first}) {
    if (module_.types[vector].is_vector()) continue;
    fail_type(where, concat("'", name_of(opcode), "' needs a vector, not ", describe(vector)));
  }
  const TypeId element = module_.types[first].element;
  return opcode == Opcode::ExtractElement ? element : module_.types.shaped_like(last, element);
}

// One index that is a vector makes getelementptr's result a vector.
TypeId Parser::address_type(TypeId so_far, TypeId index) {
  if (!module_.types[so_far].is_pointer()) return so_far;
  return module_.types.shaped_like(index, so_far);
}

Value Parser::parse_inline_assembly() {
  const uint16_t flags = parse_flags(kAsmFlagNames);
  const std::string code(parse_string());
  require(',');
  return module_.constants.intern({.kind = ConstantKind::InlineAsm,
                                   .flags = flags,
                                   .type = kPtr,
                                   .text = parse_interned_string(),
                                   .payload = code});
}

Value Parser::parse_block_address(TypeId type) {
  require('(');
  const Value function = parse_global_use(type);
  require(',');
  const char* const start = here();
  if (peek() != '%') fail_expecting("a block");
  const Value operands[] = {function, addressed_block(function.global(), {parse_name(), start})};
  require(')');
  return intern_constant({.kind = ConstantKind::BlockAddress, .type = type}, operands);
}

Value Parser::parse_global_use(TypeId type) {
  const char* const start = here();
  if (peek() != '@') fail_expecting("a global");
  const Name name = parse_name();
  Symbol<GlobalId>& symbol = globals_[name];
  if (!symbol.id) symbol.id = module_.find_global(name.string());  // Only a fragment finds one.
  if (!symbol.id) {
    if (!module_.types[type].is_pointer()) {
      fail_type(start,
                concat(describe('@', name), " is a pointer, but is used as ", describe(type)));
    }
    symbol.id = module_.add_global({.name = name.string(), .type = type, .line = line()});
    globals_.early_uses.push_back({name, start});
  }
  const Global& global = module_[symbol.id];
  if (global.type != type) fail_mismatch(start, describe('@', name), global.type, type);
  uses_debug_intrinsic_ |= is_debug_intrinsic(global.intrinsic);
  return symbol.id;
}

Value Parser::intern_constant(Constant constant, std::span<const Value> operands) {
  constant.payload = bytes_of(operands);
  return module_.constants.intern(constant);
}

}  // namespace dropforge::format
