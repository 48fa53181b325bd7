// Reads a function's blocks, and keeps track of its local names.
#include "format/parse_state.h"

namespace dropforge::format {
namespace {

// A placeholder is a Value of the one kind that the IR leaves unused.
constexpr uint32_t kFirstPlaceholder = 6U << Value::kIndexBits;

constexpr bool is_placeholder(Value value) {
  return value.bits() >> Value::kIndexBits == kFirstPlaceholder >> Value::kIndexBits;
}

}  // namespace

void Parser::parse_body(GlobalId function) {
  function_ = function;
  ++stamp_;
  next_local_number_ = 0;
  body_.reset(module_.types[module_[function].value_type].members);
  if (const auto addressed = addressed_.find(function); addressed != addressed_.end()) {
    for (const Mention& label : addressed->second.early_uses) use_unknown_local(label, kLabel);
  }
  for (size_t index = 0; index < parameter_names_.size(); ++index) {
    define_local(parameter_names_[index], InstId(index));
  }

  require('{');
  while (peek() != '}') parse_statement();
  if (!body_.entry()) fail_syntax(here(), "a function's body needs at least one block");
  check_block_ended(here());
  skip(1);
  finish_body();
}

[[gnu::always_inline]] inline void Parser::parse_statement() {
  Mention result{{}, here()};
  const bool is_named = peek() == '%';
  if (is_named) {
    const Digits digits = scan_digits(here() + 1);
    if (digits.count - 1 < 7 && std::memcmp(here() + 1 + digits.count, " =", 2) == 0) {
      result.name = Name::numbered(digits.value);
      skip(1 + digits.count + 2);
    } else {
      result.name = parse_spelled_name(1);
      require('=');
    }
  } else if (!starts_with("br ") && !starts_with("store ") && !starts_with("call ")) {
    if (accept_label_definition()) return;
    if (is_at("uselistorder")) return skip_use_list_order();
  }
  if (!block_) begin_block({{}, here()});

  // The record is filled in place. Nothing else adds one meanwhile, so the reference holds.
  const InstId id = body_.create_blank();
  Inst& inst = body_[id];
  operands_.clear();
  is_at_attachments_ = false;
  parse_operation(inst);

  if (inst.type != kVoid) {
    define_local(result, id);
  } else if (is_named) [[unlikely]] {
    fail_type(result.where, "this instruction has no result to name");
  }
  const OpcodeInfo& about = info(inst.opcode);
  if (about.operand_count == kPooled) {
    body_.set_pooled_operands(id, {operands_.begin(), operands_.end()});
  }
  if (inst.opcode == Opcode::Erased) return;
  body_.append(block_, id);
  if ((about.traits & kTerminator) != 0) block_ = {};
  if (is_at_attachments_ || (peek() == ',' && (about.traits & kInert) == 0 && accept(','))) {
    parse_instruction_attachments(id);
  }
}

bool Parser::accept_label_definition() {
  Mention label{{}, here()};
  if (const Digits digits = scan_digits(here()); digits.count != 0 && peek(digits.count) == ':') {
    label.name = Name::numbered(digits.value);
    skip(digits.count + 1);
  } else {
    const std::string_view text = word();
    if (peek() != '"' && (text.empty() || peek(text.size()) != ':')) return false;
    if (std::ranges::all_of(text, is_digit)) {
      label.name = parse_spelled_name(0);
    } else {
      label.name = Name::of(module_.strings.intern(text));
      skip(text);
    }
    if (!accept(':')) require(':');
  }
  check_block_ended(label.where);
  begin_block(label);
  return true;
}

void Parser::check_block_ended(const char* where) const {
  if (block_) fail_syntax(where, "the block before this lacks a terminator, such as 'br' or 'ret'");
}

void Parser::fail_label_taken(Mention label) {
  const Local& local = locals_[label.name];
  if (!is_placeholder(local.value)) fail_redefined(label, '%');
  fail_mismatch(placeholders_[local.value.bits() - kFirstPlaceholder].mention.where,
                describe('%', label.name), kLabel, local.type);
}

void Parser::begin_block(Mention label) {
  label.name = count_definition(label, '%', next_local_number_);
  Local& local = locals_[label.name];
  if (local.stamp != stamp_) {
    local = {stamp_, body_.create_block(), kLabel};
  } else if (!local.value.is_block() || body_.is_attached(local.value.block())) {
    fail_label_taken(label);
  }
  ++blocks_begun_;
  block_ = local.value.block();
  body_.insert_block(block_);
  if (!label.name.is_numbered) body_.block_names.set(block_, label.name.string());
}

[[gnu::always_inline]] inline void Parser::define_local(Mention definition, InstId id) {
  definition.name = count_definition(definition, '%', next_local_number_);
  const TypeId type = body_[id].type;
  Local& local = locals_[definition.name];
  if (local.stamp == stamp_) [[unlikely]] {
    settle_early_use(definition, id);
  }
  local = {stamp_, id, type};
  if (!definition.name.is_numbered) body_.names.set(id, definition.name.string());
}

void Parser::settle_early_use(Mention definition, InstId id) {
  const Local& local = locals_[definition.name];
  const TypeId type = body_[id].type;
  if (local.value.is_block() && !body_.is_attached(local.value.block())) {
    fail_mismatch(definition.where, describe('%', definition.name), type, kLabel);
  }
  if (!is_placeholder(local.value)) fail_redefined(definition, '%');
  Placeholder& placeholder = placeholders_[local.value.bits() - kFirstPlaceholder];
  if (local.type != type) {
    fail_mismatch(placeholder.mention.where, describe('%', definition.name), type, local.type);
  }
  placeholder.definition = id;
}

void Parser::fail_mistyped_use(Mention use, TypeId type) {
  fail_mismatch(use.where, describe('%', use.name), locals_[use.name].type, type);
}

// The name is new, or has another type.
Value Parser::use_unknown_local(Mention use, TypeId type) {
  Local& local = locals_[use.name];
  if (local.stamp == stamp_) fail_mistyped_use(use, type);
  if (type == kLabel) {
    local = {stamp_, body_.create_block(), type};
    early_labels_.push_back(use);
  } else {
    local = {stamp_, Value::from_bits(kFirstPlaceholder + placeholders_.size()), type};
    placeholders_.push_back({use, {}});
  }
  return local.value;
}

BlockId Parser::addressed_block(GlobalId function, Mention label) {
  if (function == function_) {
    const Local& local = locals_[label.name];
    const bool is_known = local.stamp == stamp_ && local.type == kLabel;
    const Value block = is_known ? local.value : use_unknown_local(label, kLabel);
    if (!block.is_block()) fail_type(label.where, "blockaddress needs a block");
    return block.block();
  }

  AddressedBlocks& blocks = addressed_[function];
  if (!module_[function].has_code()) {
    const auto [block, is_first_use] = blocks.ids.try_emplace(label.name, blocks.ids.size());
    if (is_first_use) blocks.early_uses.push_back(label);
    return block->second;
  }

  if (!std::exchange(blocks.has_all_names, true)) {
    const Body& body = *module_[function].body;
    for (const BlockId block : body.blocks()) {
      if (const StringId name = body.block_names.get(block)) blocks.ids[Name::of(name)] = block;
    }
  }
  const auto found = blocks.ids.find(label.name);
  if (found != blocks.ids.end()) return found->second;
  fail_type(label.where, label.name.is_numbered
                             ? "a numbered block's address cannot be taken after its function"
                             : concat("use of undefined block ", describe('%', label.name)));
}

void Parser::finish_body() {
  if (std::exchange(blocks_begun_, 0) == body_.block_limit()) early_labels_.clear();
  for (const Mention& use : early_labels_) {
    if (body_.is_attached(locals_[use.name].value.block())) continue;
    fail_type(use.where, concat("use of undefined block ", describe('%', use.name)));
  }
  for (const auto& [use, definition] : placeholders_) {
    if (definition) continue;
    fail_type(use.where, concat("use of undefined value ", describe('%', use.name)));
  }
  if (!placeholders_.empty()) {
    for (const InstId id : IdRange<InstId>(body_.inst_limit())) {
      for (Value& operand : body_.operands(id)) {
        if (!is_placeholder(operand)) continue;
        operand = placeholders_[operand.bits() - kFirstPlaceholder].definition;
      }
    }
  }
  for (const InstId call : old_lifetime_markers_) upgrade_lifetime_marker(module_, body_, call);

  // The copy has no spare capacity.
  module_[function_].body = BodyPointer(body_);
  function_ = {};
  placeholders_.clear();
  old_lifetime_markers_.clear();
}

}  // namespace dropforge::format
