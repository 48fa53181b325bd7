// Reads types. A typed pointer such as `i8*` becomes opaque at once.
#include "format/parse_state.h"

namespace dropforge::format {
namespace {

constexpr uint32_t kMaxAddressSpace = (1U << 24) - 1;

}  // namespace

void Parser::parse_type_definition() {
  const char* const start = here();
  const Mention definition{parse_name(), start};
  require('=');
  require("type");
  if (types_[definition.name].is_defined) fail_redefined(definition, '%');

  const bool is_opaque = accept("opaque");
  const bool has_angle = !is_opaque && accept('<');
  if (is_opaque || peek() == '{') {
    TypeSymbol& symbol = types_[definition.name];
    if (!symbol.id) symbol.id = module_.types.identified_struct(definition.name.string());
    symbol.is_defined = true;
    if (!is_opaque) parse_struct_type(symbol.id, {.is_packed = has_angle});
    return;
  }

  // Any other type only gets a second name.
  deepest_ = 0;
  const TypeId type = has_angle ? parse_sequence_type(TypeKind::Vector) : parse_type();
  TypeSymbol& symbol = types_[definition.name];
  if (symbol.id) fail_type(start, "only a struct may be used before its definition");
  symbol = {{type, true}, static_cast<uint16_t>(deepest_)};
}

TypeId Parser::parse_longer_type() {
  TypeId type;
  if (accept("i8")) {
    type = kI8;
  } else if (accept("i1")) {
    type = kI1;
  } else if (accept("void")) {
    type = kVoid;
  } else {
    type = parse_composite_type();
  }
  return kEndsType[static_cast<uint8_t>(peek())] ? type : parse_type_suffixes(type);
}

[[gnu::noinline]] TypeId Parser::parse_composite_type() {
  if (peek() == '%') return parse_named_type();
  const std::string_view keyword = word();
  if (const unsigned index = kTypeKeywords.find(keyword); index != kNoKeyword) {
    skip(keyword);
    return TypeId(index);
  }
  if (peek() == '{') return parse_struct_type({}, {});
  if (accept('[')) return parse_sequence_type(TypeKind::Array);
  if (accept('<')) {
    if (peek() == '{') return parse_struct_type({}, {.is_packed = true});
    return parse_sequence_type(TypeKind::Vector);
  }
  if (peek() == 'i' && is_digit(peek(1))) {
    const char* const start = here();
    const uint64_t bits = parse_number(UINT64_MAX, 1);
    if (bits == 0 || bits > kMaxIntegerBits) {
      fail_type(start, concat("an integer type has 1 to ", kMaxIntegerBits, " bits"));
    }
    return module_.types.integer(static_cast<uint32_t>(bits));
  }
  if (accept("target")) return parse_target_type();
  if (accept("x86_mmx")) return module_.types.vector(kI64, 1);
  fail_expecting("a type");
}

TypeId Parser::parse_type_suffixes(TypeId type) {
  if (type == kPtr) {
    type = module_.types.pointer(parse_address_space(0));
    if (peek() == '*') fail_syntax(here(), "'ptr*' is not a type; write 'ptr'");
  }
  for (;;) {
    if (peek() == '(') {
      type = parse_function_type(type);
    } else if (peek() == '*' || is_at("addrspace")) {
      if (type == kVoid || type == kLabel) {
        fail_type(here(), concat("there is no pointer to ", describe(type), "; write 'ptr'"));
      }
      type = module_.types.pointer(parse_address_space(0));
      require('*');
    } else {
      return type;
    }
  }
}

TypeId Parser::parse_named_type() {
  const char* const start = here();
  const Name name = parse_name();
  TypeSymbol& symbol = types_[name];
  // Only a fragment finds one.
  if (!symbol.id && name.string()) symbol.id = module_.types.find_struct(name.string());
  if (!symbol.id) {
    symbol.id = module_.types.identified_struct(name.string());
    types_.early_uses.push_back({name, start});
  }
  if (symbol.depth != 0) reach_depth(depth_ + symbol.depth);
  return symbol.id;
}

// After the opening bracket.
TypeId Parser::parse_sequence_type(TypeKind kind) {
  const Nested nested(*this);
  const bool is_array = kind == TypeKind::Array;
  if (!is_array && accept("vscale")) {
    kind = TypeKind::ScalableVector;
    require("x");
  }
  const char* const start = here();
  const uint64_t count = parse_number(is_array ? UINT64_MAX : UINT32_MAX);
  require("x");
  const char* const element_start = here();
  const TypeId element = parse_member_type();
  require(is_array ? ']' : '>');
  if (!is_array) {
    const Type& scalar = module_.types[element];
    if (count == 0) fail_type(start, "a vector needs at least one element");
    if (!scalar.is_integer() && !scalar.is_float() && !scalar.is_pointer() &&
        scalar.kind != TypeKind::TargetExtension) {
      fail_type(element_start, concat("a vector cannot hold ", describe(element)));
    }
  }
  return module_.types.intern({.kind = kind, .element = element, .count = count});
}

// Gives `identified` its body, or if that is none makes a literal struct.
TypeId Parser::parse_struct_type(TypeId identified, StructShape shape) {
  const Nested nested(*this);
  const size_t first = member_types_.size();
  require('{');
  parse_list('}', [&] { member_types_.push_back(parse_member_type()); });
  if (shape.is_packed) require('>');
  const auto fields = std::span<const TypeId>(member_types_).subspan(first);
  if (identified) module_.types.set_body(identified, fields, shape);
  const TypeId type = identified ? identified : module_.types.literal_struct(fields, shape);
  member_types_.resize(first);
  return type;
}

TypeId Parser::parse_function_type(TypeId result) {
  const Nested nested(*this);
  check_result_type(here(), result);
  const size_t first = member_types_.size();
  FunctionShape shape;
  require('(');
  parse_list(')', [&] {
    shape.is_vararg = accept_ellipsis();
    if (!shape.is_vararg) member_types_.push_back(parse_parameter_type());
  });
  const TypeId type =
      module_.types.function(result, std::span(member_types_).subspan(first), shape);
  member_types_.resize(first);
  return type;
}

TypeId Parser::parse_target_type() {
  const Nested nested(*this);
  require('(');
  const StringId name = parse_interned_string();
  std::vector<TypeId> members;
  std::vector<uint32_t> numbers;
  while (accept(',')) {
    if (is_digit(peek()) || !numbers.empty()) {
      numbers.push_back(parse_uint32());
    } else {
      members.push_back(parse_type());
    }
  }
  require(')');
  return module_.types.intern(
      {.kind = TypeKind::TargetExtension, .name = name, .members = members, .numbers = numbers});
}

TypeId Parser::parse_member_type() {
  const char* const start = here();
  const TypeId type = parse_type();
  if ((type >= kVoid && type <= kToken) || module_.types[type].kind == TypeKind::Function) {
    fail_type(start, concat(describe(type), " cannot be stored in memory"));
  }
  return type;
}

TypeId Parser::parse_parameter_type() {
  const char* const start = here();
  const TypeId type = parse_type();
  if (type > kPtr) check_value_type(start, type);
  return type;
}

void Parser::check_value_type(const char* where, TypeId type) const {
  if (type == kVoid || module_.types[type].kind == TypeKind::Function) {
    fail_type(where, concat("a value cannot have type ", describe(type)));
  }
}

void Parser::check_result_type(const char* where, TypeId type) const {
  if (type == kLabel || type == kMetadata || module_.types[type].kind == TypeKind::Function) {
    fail_type(where, concat("a function cannot return ", describe(type)));
  }
}

// It can only end a list in parentheses.
bool Parser::accept_ellipsis() {
  if (!starts_with("...")) return false;
  skip(3);
  if (peek() != ')') require(')');
  return true;
}

uint32_t Parser::parse_address_space(uint32_t otherwise) {
  if (!accept("addrspace")) return otherwise;
  require('(');
  uint32_t space = 0;
  if (peek() == '"') {
    const char* const start = here();
    const std::string_view use = parse_string();
    if (use != "A" && use != "G" && use != "P") {
      fail_syntax(start, R"(a named address space is "A", "G" or "P")");
    }
    space = default_address_space(module_.data_layout, use[0]);
  } else {
    space = static_cast<uint32_t>(parse_number(kMaxAddressSpace));
  }
  require(')');
  return space;
}

}  // namespace dropforge::format
