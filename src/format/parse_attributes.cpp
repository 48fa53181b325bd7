// Reads attributes, attribute groups and calling conventions.
#include "format/parse_state.h"

namespace dropforge::format {
namespace {

constexpr auto kAttributeKeywords = make_keywords(kAttributeInfo, &AttributeInfo::name);
constexpr auto kConventionKeywords = make_keywords(kConventionNames, &ConventionName::text);

constexpr uint64_t kMaxAlignment = uint64_t{1} << 32;
constexpr uint16_t kMaxConvention = 1023;

// The words that may stand in an attribute's parentheses, each between spaces. Empty allows any.
std::string_view vocabulary_of(AttributeKind kind) {
  switch (kind) {
    case AttributeKind::Memory:
      return " none read write readwrite argmem inaccessiblemem errnomem target_mem0 target_mem1 ";
    case AttributeKind::Captures:
      return " none address address_is_null provenance read_provenance ret ";
    case AttributeKind::UWTable: return " sync async ";
    default: return "";
  }
}

// Before `memory(...)`, a function had one word for how it accesses memory and one for where.
struct OldMemoryWords {
  static constexpr std::string_view kWords[] = {"readnone",
                                                "readonly",
                                                "writeonly",
                                                "argmemonly",
                                                "inaccessiblememonly",
                                                "inaccessiblemem_or_argmemonly"};
  static constexpr unsigned kRead = 1, kWrite = 2, kArguments = 4, kInaccessible = 8, kOther = 16;
  static constexpr unsigned kAccess = kRead | kWrite, kPlaces = kArguments | kInaccessible | kOther;
  static constexpr unsigned kAllowed[] = {kPlaces,
                                          kPlaces | kRead,
                                          kPlaces | kWrite,
                                          kAccess | kArguments,
                                          kAccess | kInaccessible,
                                          kAccess | kArguments | kInaccessible};

  bool were_seen() const { return allowed != (kAccess | kPlaces); }

  std::string as_memory_text() const {
    constexpr std::string_view kAccessNames[] = {"none", "read", "write", "readwrite"};
    const std::string_view access = kAccessNames[(allowed & kPlaces) == 0 ? 0 : allowed & kAccess];
    if (access == "none" || (allowed & kOther) != 0) return std::string(access);
    std::string text;
    if ((allowed & kArguments) != 0) append(text, "argmem: ", access);
    if ((allowed & kInaccessible) != 0) {
      append(text, text.empty() ? "" : ", ", "inaccessiblemem: ", access);
    }
    return text;
  }

  unsigned allowed = kAccess | kPlaces;
};
constexpr auto kOldMemoryKeywords = make_keywords(OldMemoryWords::kWords);

}  // namespace

void Parser::parse_attribute_group() {
  if (peek() != '#') fail_expecting("a group's number, such as '#0'");
  const Name name = Name::numbered(parse_uint32(1));
  require('=');
  require('{');
  // As in LLVM, a second definition adds to the first.
  const std::span<const Attribute> earlier = module_.attributes[groups_[name]];
  attributes_.assign(earlier.begin(), earlier.end());
  numbers_.clear();
  const char* const start = here();
  collect_function_attributes();
  if (!numbers_.empty()) fail_syntax(start, "an attribute group cannot name another");
  if (!accept('}')) fail_expecting("an attribute or '}'");
  groups_[name] = make_attribute_set();
}

AttributeSetId Parser::parse_attribute_set(uint8_t position) {
  // Compilers mark nearly every argument so.
  constexpr Id<AttributeKind> kNoUndef(static_cast<size_t>(AttributeKind::NoUndef));
  const char next = peek(sizeof "noundef " - 1);
  if (starts_with("noundef ") && (next == '%' || next == '@' || is_digit(next))) {
    if (const AttributeSetId set = lone_attributes_.get(kNoUndef)) {
      skip(sizeof "noundef " - 1);
      return set;
    }
  }
  attributes_.clear();
  while (accept_attribute(position)) {
  }
  return make_attribute_set();
}

Parser::FunctionAttributes Parser::parse_function_attributes() {
  if (peek() != '#' && !may_be_at_attribute()) return {};
  attributes_.clear();
  numbers_.clear();
  collect_function_attributes();
  return {make_attribute_set(), group_lists_.intern(numbers_)};
}

// What follows a call is most often the next instruction.
bool Parser::may_be_at_attribute() const {
  if (starts_with("call ") || starts_with("br ") || starts_with("store ")) return false;
  return peek() == '"' || (peek() >= 'a' && kOpcodeKeywords.find(word()) == kNoKeyword);
}

// Into `attributes_`, and the groups' numbers into `numbers_`.
void Parser::collect_function_attributes() {
  OldMemoryWords old;
  for (;;) {
    if (peek() == '#' && is_digit(peek(1))) {
      numbers_.push_back(parse_uint32(1));
    } else if (!may_be_at_attribute()) {
      break;
    } else if (const unsigned index = kOldMemoryKeywords.find(word()); index != kNoKeyword) {
      old.allowed &= OldMemoryWords::kAllowed[index];
      skip(word());
    } else if (!accept_attribute(kOnFunction)) {
      break;
    }
  }
  if (old.were_seen()) {
    attributes_.push_back(
        {.kind = AttributeKind::Memory, .text = module_.strings.intern(old.as_memory_text())});
  }
}

bool Parser::accept_attribute(uint8_t position) {
  Attribute attribute;
  if (peek() == '"') {
    attribute.key = parse_interned_string();
    if (accept('=')) attribute.text = parse_interned_string();
    attributes_.push_back(attribute);
    return true;
  }

  const std::string_view keyword = word();
  const unsigned index = kAttributeKeywords.find(keyword);
  if (index == kNoKeyword) return false;
  attribute.kind = static_cast<AttributeKind>(index);
  const AttributeInfo& about = kAttributeInfo[index];
  // A function's `align` is moved out of its attributes once the groups are known.
  if ((about.positions & position) == 0 && attribute.kind != AttributeKind::Align) {
    fail_type(here(), concat("'", keyword, "' is not an attribute of ",
                             position == kOnFunction ? "functions"
                             : position == kOnResult ? "results"
                                                     : "parameters"));
  }
  skip(keyword);

  switch (about.argument) {
    case AttributeArgument::None:
      if (attribute.kind == AttributeKind::NoCapture) {
        attribute = {.kind = AttributeKind::Captures, .text = module_.strings.intern("none")};
      }
      break;
    case AttributeArgument::Number:
      attribute.number = parse_attribute_number(attribute.kind);
      break;
    case AttributeArgument::Type:
      require('(');
      attribute.type = parse_type();
      require(')');
      break;
    case AttributeArgument::Text:
      if (attribute.kind != AttributeKind::UWTable || peek() == '(') {
        const bool is_tight = attribute.kind == AttributeKind::AllocSize ||
                              attribute.kind == AttributeKind::VScaleRange;
        attribute.text = parse_argument_text(vocabulary_of(attribute.kind), is_tight ? "," : ", ");
      }
      break;
  }
  attributes_.push_back(attribute);
  return true;
}

// `(8)`, or `=8` in a group, or `8` after `align`.
uint64_t Parser::parse_attribute_number(AttributeKind kind) {
  const bool has_parentheses = accept('(');
  if (!has_parentheses && !accept('=') && kind != AttributeKind::Align) require('(');
  const bool is_alignment = kind == AttributeKind::Align || kind == AttributeKind::AlignStack;
  const uint64_t number = is_alignment ? parse_alignment().bytes() : parse_number();
  if (has_parentheses) require(')');
  return number;
}

// What stands between balanced parentheses, spaced as LLVM prints it.
StringId Parser::parse_argument_text(std::string_view vocabulary, std::string_view comma) {
  require('(');
  if (peek() == ')') fail_expecting("an argument");
  text_.clear();
  for (size_t open = 1;;) {
    const char letter = peek();
    if (const std::string_view next = word(); !next.empty()) {
      const size_t found = vocabulary.find(next);
      const bool is_known = found != std::string_view::npos && vocabulary[found - 1] == ' ' &&
                            vocabulary[found + next.size()] == ' ';
      if (!vocabulary.empty() && !is_known) {
        fail_expecting(concat("one of:", vocabulary.substr(0, vocabulary.size() - 1)));
      }
      if (!text_.empty() && is_name_character(text_.back())) text_ += ' ';
      text_ += next;
      skip(next);
    } else if (letter == '"') {
      append_quoted(text_, parse_string());
    } else if (accept(',') || accept(':')) {
      text_ += letter == ',' ? comma : ": ";
    } else {
      if (!accept('(')) require(')');
      open = letter == '(' ? open + 1 : open - 1;
      if (open == 0) return module_.strings.intern(text_);
      text_ += letter;
    }
  }
}

// From `attributes_`.
AttributeSetId Parser::make_attribute_set() {
  if (attributes_.empty()) return {};
  if (attributes_.size() > kMaxAttributes) {
    refuse(here(), concat("more than ", kMaxAttributes, " attributes in one place"));
  }
  // Most sets are one word, such as `noundef`, and need no hashing.
  const Id<AttributeKind> kind(static_cast<size_t>(attributes_[0].kind));
  if (attributes_.size() != 1 || attributes_[0].kind == AttributeKind::String ||
      kAttributeInfo[kind.index].argument != AttributeArgument::None) {
    return module_.attributes.make_set(attributes_);
  }
  if (!lone_attributes_.get(kind)) {
    lone_attributes_.set(kind, module_.attributes.make_set(attributes_));
  }
  return lone_attributes_[kind];
}

// As in LLVM, a group that is never defined is empty. `align` is no attribute; it goes to `align`.
AttributeListId Parser::merge_groups(AttributeListId list, GroupsId groups, Align& align) {
  AttributeTable& table = module_.attributes;
  AttributeSetId merged = table.at(list, kFunctionSlot);
  for (const uint32_t number : group_lists_[groups]) {
    const AttributeSetId group = groups_[Name::numbered(number)];
    if (merged) {
      attributes_.assign(table[merged].begin(), table[merged].end());
      attributes_.insert(attributes_.end(), table[group].begin(), table[group].end());
    }
    merged = merged ? make_attribute_set() : group;
  }
  if (const Attribute* alignment = table.find(merged, AttributeKind::Align)) {
    align = Align::of(alignment->number);
    attributes_.assign(table[merged].begin(), table[merged].end());
    attributes_.erase(attributes_.begin() + (alignment - table[merged].data()));
    merged = make_attribute_set();
  }
  slots_.assign(table[list].begin(), table[list].end());
  slots_.resize(std::max<size_t>(slots_.size(), kFunctionSlot + 1));
  slots_[kFunctionSlot] = merged;
  return table.make_list(slots_);
}

void Parser::resolve_groups() {
  for (const auto& [id, groups] : grouped_globals_) {
    module_[id].attributes = merge_groups(module_[id].attributes, groups, module_[id].align);
  }
  for (Signature& signature : signatures_) {
    if (!signature.is_pending) continue;
    CallSite site = module_[signature.site];
    Align ignored;
    site.attributes = merge_groups(site.attributes, signature.groups, ignored);
    signature.site = module_.intern(site);
  }
  for (const GroupedCall& grouped : grouped_calls_) {
    (*module_[grouped.function].body)[grouped.call].set_extra(
        signatures_[grouped.signature].site.index);
  }
}

CallingConvention Parser::parse_convention() {
  const std::string_view keyword = word();
  if (const unsigned index = kConventionKeywords.find(keyword); index != kNoKeyword) {
    skip(keyword);
    return static_cast<CallingConvention>(kConventionNames[index].number);
  }
  if (accept("cc")) return static_cast<CallingConvention>(parse_number(kMaxConvention));
  if (starts_with("cc") && is_digit(peek(2))) {
    return static_cast<CallingConvention>(parse_number(kMaxConvention, 2));
  }
  if (!accept("riscv_vls_cc")) return CallingConvention::C;

  const char* const start = here();
  uint64_t length = 128;
  if (accept('(')) {
    length = parse_number();
    require(')');
  }
  for (uint16_t number = kFirstRiscvVlsConvention; number <= kLastRiscvVlsConvention; ++number) {
    if (length == kShortestRiscvVector << (number - kFirstRiscvVlsConvention)) {
      return static_cast<CallingConvention>(number);
    }
  }
  fail_syntax(start, "the vector length is a power of two from 32 to 65536");
}

Align Parser::parse_alignment() {
  const char* const start = here();
  const uint64_t bytes = parse_number(kMaxAlignment);
  if (bytes == 0 || (bytes & (bytes - 1)) != 0) {
    fail_syntax(start, "an alignment must be a power of two");
  }
  return Align::of(bytes);
}

}  // namespace dropforge::format
