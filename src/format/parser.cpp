// Reads a module's outline, and holds what all parts of the parser share.
#include "format/parser.h"

#include "format/parse_state.h"
#include "ir/printer.h"

namespace dropforge::format {
namespace {

// Keeps every count and index within a Value's 29 bits.
constexpr size_t kLargestText = size_t{1} << 31;

// What a file that failed to parse is, if it is not text at all.
std::string_view foreign_format(std::string_view text) {
  const std::string_view start = text.substr(0, 1024);
  if (start.starts_with("BC\xC0\xDE") || start.starts_with("\xDE\xC0\x17\x0B")) {
    return "this is LLVM bitcode, not textual IR; llvm-dis converts it";
  }
  if (start.starts_with("\177ELF")) return "this is an ELF file, not textual IR";
  const bool alternates_with_zero = start.size() >= 4 && (start[0] == 0) != (start[1] == 0) &&
                                    (start[0] == 0) == (start[2] == 0) &&
                                    (start[1] == 0) == (start[3] == 0);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || alternates_with_zero) {
    return "this file is encoded as UTF-16; save it as UTF-8";
  }
  const auto is_control = [](uint8_t byte) { return byte < '\t'; };
  return std::ranges::any_of(start, is_control) ? "this is a binary file, not textual IR" : "";
}

}  // namespace

Module parse_module(std::string_view text, const std::string& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.size() >= kLargestText) throw Unsupported({file}, "a text of 2 GiB or more");
  Module module;
  module.file = file;
  try {
    Parser(text, file, module).parse_module();
  } catch (const InvalidInput&) {
    const std::string_view cause = foreign_format(text);
    if (cause.empty()) throw;
    throw InvalidInput({file, 1, 1}, "SyntaxError", std::string(cause));
  }
  constexpr size_t kWorthTrimming = 1 << 14;
  if (text.size() >= kWorthTrimming) module.trim();
  return module;
}

Parser::Parser(std::string_view text, const std::string& file, Module& module)
    : Cursor(text, file),
      module_(module),
      types_(text.size()),
      globals_(text.size()),
      comdats_(text.size()),
      nodes_(text.size()),
      named_metadata_(text.size()),
      groups_(text.size()),
      locals_(text.size()) {}

void Parser::parse_module() {
  while (!at_end()) parse_entity();
  finish_module();
}

void Parser::parse_entity() {
  switch (peek()) {
    case '!': return parse_metadata_definition();
    case '@': return parse_data_global();
    case '%': return parse_type_definition();
    case '$': return parse_comdat();
    case '^': return skip_summary_entry();
    default: break;
  }
  if (is_at("define") || is_at("declare")) return parse_function();
  if (accept("attributes")) return parse_attribute_group();
  if (accept("target")) return parse_target();
  if (is_at("uselistorder") || is_at("uselistorder_bb")) return skip_use_list_order();
  if (accept("source_filename")) {
    require('=');
    module_.source_filename = parse_string();
  } else if (accept("module")) {
    require("asm");
    module_.assembly += parse_string();
    if (!module_.assembly.empty() && module_.assembly.back() != '\n') module_.assembly += '\n';
  } else {
    fail_expecting("a definition or a declaration");
  }
}

void Parser::parse_target() {
  const bool is_triple = accept("triple");
  if (!is_triple && !accept("datalayout")) fail_expecting("'triple' or 'datalayout'");
  require('=');
  (is_triple ? module_.triple : module_.data_layout) = parse_string();
  code_space_ = default_address_space(module_.data_layout, 'P');
}

void Parser::parse_comdat() {
  const char* const start = here();
  const Mention definition{parse_name(), start};
  const ComdatId id = use_comdat(definition);
  if (std::exchange(comdats_[definition.name].is_defined, true)) fail_redefined(definition, '$');
  require('=');
  require("comdat");
  module_.comdats[id].selection =
      require_enum<Comdat::Selection>(kComdatSelectionNames, "a selection kind such as 'any'");
}

ComdatId Parser::use_comdat(Mention mention) {
  if (!mention.name.string()) fail_syntax(mention.where, "a comdat needs a name");
  Symbol<ComdatId>& symbol = comdats_[mention.name];
  if (!symbol.id) {
    symbol.id = module_.comdats.add({mention.name.string()});
    comdats_.early_uses.push_back(mention);
  }
  return symbol.id;
}

// `^0 = module: (...)` or `^1 = flags: 8`: an index for ThinLTO, which says nothing about the code.
void Parser::skip_summary_entry() {
  parse_uint32(1);
  require('=');
  if (word().empty()) fail_expecting("the kind of a summary entry");
  skip(word());
  require(':');
  if (!accept('(')) {
    parse_number();
    return;
  }
  for (size_t open = 1; open != 0;) {
    if (at_end()) require(')');
    if (peek() == '"') {
      parse_string();
      continue;
    }
    if (peek() == '(') ++open;
    if (peek() == ')') --open;
    skip(1);
  }
}

// The IR has no use lists to put in order.
void Parser::skip_use_list_order() {
  if (accept("uselistorder_bb")) {
    if (peek() != '@') fail_expecting("a function");
    parse_name();
    require(',');
    if (peek() != '%') fail_expecting("a block");
    parse_name();
  } else {
    require("uselistorder");
    const TypeId type = parse_type();
    function_ ? parse_value(type) : parse_constant(type);
  }
  require(',');
  require('{');
  parse_list('}', [&] { parse_uint32(); });
}

template <typename Slot>
void Parser::check_defined(Scope<Slot>& scope, char sigil, std::string_view what) {
  for (const Mention& use : scope.early_uses) {
    if (scope[use.name].is_defined) continue;
    fail_type(use.where, concat("use of undefined ", what, ' ', describe(sigil, use.name)));
  }
}

void Parser::finish_module() {
  // As in LLVM, calling an intrinsic declares it. The first call gave it its type.
  for (const Mention& use : globals_.early_uses) {
    Symbol<GlobalId>& symbol = globals_[use.name];
    if (symbol.is_defined || !module_[symbol.id].value_type) continue;
    symbol.is_defined = true;
    module_[symbol.id].kind = GlobalKind::Function;
    definition_order_.push_back(symbol.id);
  }
  check_defined(types_, '%', "type");
  check_defined(globals_, '@', "global");
  check_defined(comdats_, '$', "comdat");
  check_defined(nodes_, '!', "metadata");
  for (const auto& [function, blocks] : addressed_) {
    if (module_[function].has_code()) continue;
    fail_type(blocks.early_uses.front().where, "blockaddress needs a function that is defined");
  }
  resolve_groups();

  module_.order = std::move(definition_order_);
  for (const GlobalId id : module_.order) {
    const Intrinsic intrinsic = module_[id].intrinsic;
    if (intrinsic <= Intrinsic::Unknown) continue;
    // Calls of these became debug records, so unless something else names them they are unused.
    if (is_debug_intrinsic(intrinsic) && !uses_debug_intrinsic_) {
      module_.erase_global(id);
    } else {
      upgrade_intrinsic_name(module_, id);
    }
  }
}

Name Parser::parse_spelled_name(size_t skipped) {
  if (peek(skipped) == '"') return Name::of(module_.strings.intern(parse_string(skipped)));
  if (is_digit(peek(skipped))) return Name::numbered(parse_number(UINT32_MAX - 1, skipped));
  const std::string_view name(here() + skipped, end_of_word(here() + skipped));
  if (name.empty()) fail_syntax(here(), concat("expected a name after '", peek(), "'"));
  skip(name);
  return Name::of(module_.strings.intern(name));
}

void Parser::reach_depth(unsigned depth) {
  if (depth > kMaxNesting) refuse(here(), concat("nesting deeper than ", kMaxNesting, " levels"));
  deepest_ = std::max(deepest_, depth);
}

uint16_t Parser::parse_flags(std::span<const FlagName> names) {
  uint16_t flags = 0;
  // No flag has a digit in second place, as the integer types that often follow do.
  while (!is_digit(peek(1))) {
    const auto is_next = [&](const FlagName& name) {
      return peek() == name.text[0] && peek(1) == name.text[1] && equal_bytes(word(), name.text);
    };
    const FlagName* name = names.data();
    while (name != names.data() + names.size() && !is_next(*name)) ++name;
    if (name == names.data() + names.size()) break;
    flags |= name->bits;
    skip(name->text.size());
  }
  return flags;
}

std::string Parser::describe(char sigil, Name name) const {
  std::string text = concat('\'', sigil);
  if (name.is_numbered) {
    append(text, name.index);
  } else {
    append_name(text, module_.strings[name.string()]);
  }
  return text + '\'';
}

std::string Parser::describe(TypeId type) const {
  return concat('\'', print_type(module_, type), '\'');
}

void Parser::fail_out_of_order(Mention definition, char sigil, uint32_t next_number) const {
  fail_type(definition.where, concat(describe(sigil, definition.name),
                                     " is out of order: the next free number is ", next_number));
}

void Parser::fail_redefined(Mention definition, char sigil) const {
  fail_type(definition.where, concat("redefinition of ", describe(sigil, definition.name)));
}

void Parser::fail_mismatch(const char* where, std::string_view what, TypeId actual,
                           TypeId expected) const {
  fail_type(where,
            concat(what, " has type ", describe(actual), ", but is used as ", describe(expected)));
}

}  // namespace dropforge::format
