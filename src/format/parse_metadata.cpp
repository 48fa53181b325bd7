// Reads metadata nodes, attachments and debug records.
#include "format/parse_state.h"

namespace dropforge::format {
namespace {

constexpr std::string_view kNodeNames[] = {"DIAssignID",
                                           "DIBasicType",
                                           "DICommonBlock",
                                           "DICompileUnit",
                                           "DICompositeType",
                                           "DIDerivedType",
                                           "DIEnumerator",
                                           "DIExpression",
                                           "DIFile",
                                           "DIFixedPointType",
                                           "DIGenericSubrange",
                                           "DIGlobalVariable",
                                           "DIGlobalVariableExpression",
                                           "DIImportedEntity",
                                           "DILabel",
                                           "DILexicalBlock",
                                           "DILexicalBlockFile",
                                           "DILocalVariable",
                                           "DILocation",
                                           "DIMacro",
                                           "DIMacroFile",
                                           "DIModule",
                                           "DINamespace",
                                           "DIObjCProperty",
                                           "DIStringType",
                                           "DISubprogram",
                                           "DISubrange",
                                           "DISubrangeType",
                                           "DISubroutineType",
                                           "DITemplateTypeParameter",
                                           "DITemplateValueParameter",
                                           "GenericDINode"};
constexpr auto kNodeKeywords = make_keywords(kNodeNames);

// Replacing an earlier attachment of the same kind is quadratic.
constexpr size_t kMaxInstructionAttachments = 256;

using FieldKind = MetadataField::Kind;
using NodeKind = MetadataNode::Kind;

}  // namespace

void Parser::parse_metadata_definition() {
  const char* const start = here();
  if (is_digit(peek(1))) {
    const Name name = parse_name();
    NodeSymbol& symbol = nodes_[name];
    if (std::exchange(symbol.is_defined, true)) fail_redefined({name, start}, '!');
    if (!symbol.id) symbol.id = module_.metadata.reserve();
    require('=');
    parse_node_contents(symbol.id);
    return;
  }

  const StringId name = parse_metadata_name();
  std::vector<NamedMetadata>& named = module_.metadata.named;
  Id<NamedMetadata>& position = named_metadata_[Name::of(name)];
  if (!position) {
    position = Id<NamedMetadata>(named.size());
    named.push_back({name, {}});
  }
  require('=');
  require('!');
  require('{');
  parse_list('}', [&] { named[position.index].nodes.push_back(parse_node()); });
}

// `!name`, which has escapes but no quotes.
StringId Parser::parse_metadata_name() {
  if (peek() != '!') fail_expecting("a metadata name, such as '!dbg'");
  const char* const start = here() + 1;
  const char* end = end_of_word(start);
  const bool has_escapes = *end == '\\';
  while (*end == '\\') end = end_of_word(end + 1);
  if (end == start || is_digit(*start)) fail_expecting("a metadata name, such as '!dbg'");
  move_to(end);
  if (!has_escapes) return intern_word({start, end});
  text_.clear();
  append_unescaped(text_, {start, end});
  return module_.strings.intern(text_);
}

// `word` lies in the text, and is not empty.
StringId Parser::intern_word(std::string_view word) {
  if (word.size() > kLanes) return module_.strings.intern(word);
  constexpr Bytes kPositions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Matches is_inside = kPositions < static_cast<uint8_t>(word.size());
  const auto letters =
      std::bit_cast<std::array<uint64_t, 2>>(load_unaligned<Matches>(word.data()) & is_inside);
  RecentWord& recent = recent_words_[(letters[0] + letters[1]) * 0x9e3779b97f4a7c15ULL >> 58];
  if (recent.letters[0] != letters[0] || recent.letters[1] != letters[1]) [[unlikely]] {
    recent = {letters, module_.strings.intern(word)};
  }
  return recent.string;
}

[[gnu::always_inline]] inline Parser::NodeSymbol& Parser::parse_node_number() {
  const char* const start = here();
  const Name name = parse_name();
  NodeSymbol& symbol = nodes_[name];
  if (!symbol.id) [[unlikely]] {
    symbol.id = module_.metadata.reserve();
    nodes_.early_uses.push_back({name, start});
  }
  return symbol;
}

MetadataId Parser::parse_node() {
  return peek() == '!' && is_digit(peek(1)) ? parse_node_number().id : parse_node_contents({});
}

// A node or a string.
MetadataId Parser::parse_metadata() {
  if (!starts_with("!\"")) return parse_node();
  return intern_node({.kind = NodeKind::String, .name = module_.strings.intern(parse_string(1))});
}

// Defines `id`, or if that is none an inline node.
MetadataId Parser::parse_node_contents(MetadataId id) {
  const Nested nested(*this);
  MetadataNode node{.kind = NodeKind::Tuple, .is_distinct = accept("distinct")};
  if (peek() != '!') fail_expecting("a metadata node");
  const size_t first = fields_.size();
  const std::string_view name(here() + 1, end_of_word(here() + 1));
  if (name.empty()) {
    skip(1);
    parse_tuple_elements();
  } else {
    if (name == "DIArgList") refuse(here(), "!DIArgList outside a debug record");
    if (kNodeKeywords.find(name) == kNoKeyword) fail_expecting("a metadata node");
    node.kind = NodeKind::Specialised;
    node.name = intern_word(name);
    skip(name);
    require('(');
    const bool has_field_names = name != "DIExpression";
    parse_list(')',
               [&] { has_field_names ? parse_field() : fields_.push_back(parse_bare_field()); });
  }
  return finish_node(id, node, first);
}

// Takes the node's fields off the stack.
MetadataId Parser::finish_node(MetadataId id, MetadataNode node, size_t first_field) {
  node.fields = std::span(fields_).subspan(first_field);
  if (id) {
    module_.metadata.define(id, node);
  } else {
    id = node.is_distinct ? module_.metadata.add(node) : intern_node(node);
  }
  fields_.resize(first_field);
  return id;
}

// Nearly every debug record repeats `!DIExpression()`, so equal inline nodes are shared.
MetadataId Parser::intern_node(const MetadataNode& node) {
  return inline_nodes_.intern(module_.metadata, node);
}

void Parser::parse_tuple_elements() {
  require('{');
  parse_list('}', [&] {
    if (starts_with("!\"")) {
      fields_.push_back(MetadataField::of(module_.strings.intern(parse_string(1))));
    } else if (peek() == '!' || is_at("distinct")) {
      fields_.push_back(MetadataField::of(parse_node()));
    } else {
      fields_.push_back(accept("null") ? MetadataField()
                                       : MetadataField::of(parse_typed_constant()));
    }
  });
}

[[gnu::always_inline]] inline MetadataField Parser::parse_field_value(std::string_view label) {
  MetadataField field;
  const char first = peek();
  if (is_digit(first)) {
    field = parse_bare_field();
  } else if (first == '!' && is_digit(peek(1))) {
    field = MetadataField::of(parse_node_number().id);
  } else if (first == '!' || is_at("distinct")) {
    field = MetadataField::of(parse_metadata());
  } else if (first == '"') {
    field = MetadataField::of(parse_interned_string());
  } else if (first == '{' && label == "operands") {
    const Nested nested(*this);
    const size_t first_field = fields_.size();
    parse_tuple_elements();
    field = MetadataField::of(finish_node({}, {.kind = NodeKind::Specialised}, first_field));
  } else if (!is_name_character(first) || (first == 'i' && is_digit(peek(1))) ||
             (first >= 'a' && kTypeKeywords.find(word()) != kNoKeyword)) {
    field = MetadataField::of(parse_typed_constant());
  } else if (!accept("null")) {
    field = parse_bare_field();
  }
  return field;
}

// Onto `fields_`.
void Parser::parse_field() {
  const std::string_view label = word();
  if (label.empty() || peek(label.size()) != ':') fail_expecting("a field, such as 'name:'");
  skip(label.size() + 1);
  const MetadataField value = parse_field_value(label);
  // Stored member by member, which spares a wide load of narrow stores.
  MetadataField& field = fields_.emplace_back();
  field.name = intern_word(label);
  field.kind = value.kind;
  field.payload = value.payload;
}

// A number, a word, or several joined by `|`.
MetadataField Parser::parse_bare_field() {
  const Digits digits = scan_digits(here());
  if (digits.count != 0 && (peek(digits.count) == ',' || peek(digits.count) == ')')) {
    skip(digits.count);
    return {.kind = FieldKind::Integer, .payload = digits.value};
  }
  text_.clear();
  for (;;) {
    const std::string_view next = word();
    if (next.empty()) fail_expecting("a number or a word");
    skip(next);
    const bool goes_on = accept('|');
    if (text_.empty() && !goes_on) {
      uint32_t number = 0;
      const auto [end, error] = std::from_chars(next.data(), next.data() + next.size(), number);
      if (error == std::errc() && end == next.data() + next.size()) {
        return {.kind = FieldKind::Integer, .payload = number};
      }
    }
    text_ += next;
    if (!goes_on) return {.kind = FieldKind::Word, .payload = module_.strings.intern(text_).index};
    text_ += " | ";
  }
}

// Into `attachments_`.
void Parser::parse_global_attachment() {
  const StringId kind = parse_metadata_name();
  attachments_.push_back({kind, parse_node()});
}

// The cursor is after the first comma. Most instructions repeat a lone attachment seen before.
void Parser::parse_instruction_attachments(InstId id) {
  if ((load_unaligned<uint64_t>(here()) & recent_kind_.mask) == recent_kind_.letters) {
    const char* const number = here() + recent_kind_.length;
    const Digits digits = scan_digits(number);
    const char* const end = number + digits.count;
    // The next line must be an instruction, and not more of this one.
    if (digits.count != 0 && std::memcmp(end, "\n  ", 3) == 0 && (end[3] == '%' || end[3] >= 'a')) {
      const NodeSymbol& symbol = nodes_[Name::numbered(digits.value)];
      if (symbol.attached_as == recent_kind_.kind) {
        move_to(end);
        return body_.set_attachments(id, symbol.attached);
      }
    }
  }
  parse_attachment_list(id);
}

[[gnu::noinline]] void Parser::parse_attachment_list(InstId id) {
  attachments_.clear();
  do {
    if (accept_phrase("!dbg ") || (peek(4) != '\\' && accept("!dbg"))) {
      body_.places.set(id, parse_node());
      continue;
    }
    const char* const start = here();
    const StringId kind = parse_metadata_name();
    MetadataId node;
    if (peek() == '!' && is_digit(peek(1))) {
      const size_t length = end_of_word(start + 1) - start + 2;
      if (length <= 8 && start[length - 2] == ' ' && start[length - 1] == '!') {
        const uint64_t mask = low_mask(8 * length);
        recent_kind_ = {load_unaligned<uint64_t>(start) & mask, mask, length, kind};
      }
      NodeSymbol& symbol = parse_node_number();
      node = symbol.id;
      // A lone attachment, such as `!tbaa !5`, is remembered with its node.
      if (attachments_.empty() && peek() != ',') {
        if (std::exchange(symbol.attached_as, kind) != kind) {
          const Attachment lone{kind, node};
          symbol.attached = module_.metadata.attachments.intern({&lone, 1});
        }
        return body_.set_attachments(id, symbol.attached);
      }
    } else {
      node = parse_node();
    }
    std::erase_if(attachments_, [&](const Attachment& earlier) { return earlier.kind == kind; });
    attachments_.push_back({kind, node});
    if (attachments_.size() > kMaxInstructionAttachments) {
      refuse(start, concat("more than ", kMaxInstructionAttachments, " attachments"));
    }
  } while (accept(','));
  if (!attachments_.empty()) {
    body_.set_attachments(id, module_.metadata.attachments.intern(attachments_));
  }
}

void Parser::parse_debug_record(Inst& inst) {
  if (!starts_with("#dbg_")) fail_expecting("an instruction");
  const std::string_view kind(here() + 5, end_of_word(here() + 5));
  const auto* const found = std::ranges::find(kDebugRecordNames, kind);
  if (found == std::end(kDebugRecordNames)) fail_expecting("a debug record");
  skip(kind);
  inst.detail = static_cast<uint8_t>(found - kDebugRecordNames);
  parse_debug_operands(inst, DebugSyntax::Record);
}

// The text has the described values first and the place last; opcodes.def gives the stored order.
void Parser::parse_debug_operands(Inst& inst, DebugSyntax syntax) {
  const auto kind = static_cast<DebugRecordKind>(inst.detail);
  bool is_first = true;
  const auto begin_operand = [&] {
    require(std::exchange(is_first, false) ? '(' : ',');
    if (syntax == DebugSyntax::Call) require("metadata");
  };
  const auto parse_next = [&]() -> Value {
    begin_operand();
    return peek() == '!' || is_at("distinct") ? parse_node() : parse_operand().value;
  };

  inst.opcode = Opcode::DebugRecord;
  const size_t first_value = members_.size();
  if (kind != DebugRecordKind::Label) {
    begin_operand();
    if (accept("!DIArgList")) {
      inst.flags = kArgumentList;
      require('(');
      parse_list(')', [&] { members_.push_back(parse_operand().value); });
    } else {
      members_.push_back(peek() == '!' ? parse_node() : parse_operand().value);
    }
  }
  operands_.push_back(parse_next());
  operands_.push_back(kind == DebugRecordKind::Label ? Value() : parse_next());
  operands_.push_back(Value());
  if (kind == DebugRecordKind::Assign) {
    for (int count = 0; count < 3; ++count) operands_.push_back(parse_next());
  }
  Value place;
  if (syntax == DebugSyntax::Record) place = parse_next();
  require(')');
  if (syntax == DebugSyntax::Call) {
    parse_function_attributes();
    while (accept(',')) {
      const bool is_place = module_.strings[parse_metadata_name()] == "dbg";
      const MetadataId node = parse_node();
      if (is_place) place = node;
    }
    // LLVM too discards debug information that has no place.
    if (!place) inst.opcode = Opcode::Erased;
  }
  operands_[2] = place;
  for (const Value value : std::span(members_).subspan(first_value)) operands_.push_back(value);
  members_.resize(first_value);
}

}  // namespace dropforge::format
