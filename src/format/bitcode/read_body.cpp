// Reads a function's block. Its arguments, constants and results continue the module's numbering
// of values, and its metadata that of the module's slots.
#include "format/bitcode/reader.h"
#include "format/upgrade.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;

void Reader::read_body() {
  const GlobalId function = item(defined_functions_, bodies_read_++);
  const size_t module_values = values_.size();
  const size_t module_slots = defined_slots_;
  const size_t module_lists = argument_lists_.size();
  const std::span<const TypeId> parameters = module_.types[module_[function].value_type].members;
  spend(parameters.size(), sizeof(Inst));
  body_.reset(parameters);
  for (const InstId argument : IdRange<InstId>(parameters.size())) values_.emplace_back(argument);
  block_ = {};
  last_place_ = {};

  stream_.read_block(
      record_, [&] { read_body_record(); },
      [&](BlockCode block) {
        switch (block) {
          case BlockCode::Constants: return read_constants();
          case BlockCode::Metadata: return read_metadata();
          case BlockCode::Names: return read_names();
          case BlockCode::Attachments: return read_attachments();
          default: return stream_.skip_block();
        }
      });
  finish_body(function);
  values_.resize(module_values);
  slots_.resize(defined_slots_ = module_slots);
  argument_lists_.resize(module_lists);
}

void Reader::read_body_record() {
  operands_.clear();
  switch (const auto code = static_cast<BodyCode>(record_.code)) {
    case BodyCode::BlockCount: return declare_blocks();
    case BodyCode::BlockAddressUsers: return;
    case BodyCode::Bundle: return read_bundle();
    case BodyCode::Place: last_place_ = read_place(); [[fallthrough]];
    case BodyCode::SamePlace: return body_.places.set(last_instruction(), last_place_);
    case BodyCode::DebugPlainValue: return read_debug_record(DebugRecordKind::Value);
    case BodyCode::DebugValue:
    case BodyCode::DebugDeclare:
    case BodyCode::DebugDeclareValue:
    case BodyCode::DebugAssign:
    case BodyCode::DebugLabel:
      return read_debug_record(static_cast<DebugRecordKind>(index_in(kDebugRecordCodes, code)));
    default: return add_instruction();
  }
}

void Reader::declare_blocks() {
  const uint64_t count = record_.take();
  require(body_.block_limit() == 0 && count != 0 && count <= stream_.bits_left(),
          "a function's count of blocks is wrong");
  spend(count, sizeof(ir::Block));
  for (uint64_t index = 0; index < count; ++index) body_.insert_block(body_.create_block());
  block_ = body_.entry();
}

InstId Reader::create(const Inst& inst) {
  const InstId id = body_.create(inst, operands_);
  if (std::exchange(uses_later_value_, false)) unfinished_.push_back(id);
  return id;
}

void Reader::add_instruction() {
  require(static_cast<bool>(block_), "an instruction is in no block");
  Inst inst;
  read_instruction(inst);
  require(record_.empty() && bundles_.empty(), "an instruction has operands left over");
  const InstId id = create(inst);
  body_.append(block_, id);
  instructions_.push_back(id);
  if (inst.type != kVoid) values_.emplace_back(id);
  if (is_terminator(inst.opcode)) block_ = body_[block_].next;
}

InstId Reader::last_instruction() const { return item(instructions_, instructions_.size() - 1); }

// The record follows the instruction that it stands before.
void Reader::read_debug_record(DebugRecordKind kind) {
  Inst inst{.opcode = Opcode::DebugRecord, .detail = static_cast<uint8_t>(kind)};
  const MetadataId place = node(record_.take());
  operands_.assign({node(record_.take()), Value(), place});
  if (kind != DebugRecordKind::Label) operands_[1] = node(record_.take());

  if (static_cast<BodyCode>(record_.code) == BodyCode::DebugPlainValue) {
    operands_.push_back(take_value());
  } else if (kind != DebugRecordKind::Label) {
    const MetadataField described = slot(record_.take());
    if (kind == DebugRecordKind::Assign) {
      for (const uint64_t number : record_.take(3))
        operands_.push_back(described_value(slot(number)));
      std::swap(operands_[4], operands_[5]);  // The address follows its expression in the file.
    }
    if (described.kind == MetadataField::Kind::Integer) {
      inst.flags = kArgumentList;
      spend(argument_lists_[described.payload].size(), sizeof(Value));
      for (const MetadataField argument : argument_lists_[described.payload])
        operands_.push_back(described_value(argument));
    } else {
      operands_.push_back(described_value(described));
    }
  }
  const InstId position = last_instruction();
  body_.insert_before(position, create(inst));
}

Value Reader::described_value(MetadataField slot) {
  switch (slot.kind) {
    case MetadataField::Kind::Node: return slot.node();
    case MetadataField::Kind::Constant: return slot.constant();
    case MetadataField::Kind::Word: return value_at(slot.payload);
    default: damaged("a debug record describes no value");
  }
}

void Reader::read_names() {
  std::string letters;
  stream_.read_block(record_, [&] {
    const uint64_t number = record_.take();
    const std::span<const uint64_t> words = record_.take_rest();
    letters.resize(words.size());
    std::ranges::transform(words, letters.begin(),
                           [](uint64_t word) { return static_cast<char>(word); });
    const StringId name = module_.strings.intern(letters);
    require(name && name_owners_.get(name) != bodies_read_, "a local name is empty or taken");
    name_owners_.set(name, bodies_read_);
    if (record_.code == kBlockName) {
      require(number < body_.block_limit(), "a block does not exist");
      return body_.block_names.set(BlockId(number), name);
    }
    const Value value = item(values_, number);
    require(record_.code == kValueName && value.is_local(), "a name belongs to no local value");
    body_.names.set(value.inst(), name);
  });
}

// Pairs of a kind and a node: the function's, or after an instruction's number that one's.
void Reader::read_attachments() {
  uint64_t next_instruction = 0;
  stream_.read_block(record_, [&] {
    if (record_.size() % 2 == 0) {
      module_[defined_functions_[bodies_read_ - 1]].attachments = take_attachments();
      return;
    }
    const uint64_t number = record_.take();
    require(number >= std::exchange(next_instruction, number + 1), "attachments are out of order");
    const InstId id = item(instructions_, number);
    body_.set_attachments(id, take_attachments());
  });
}

void Reader::finish_body(GlobalId function) {
  require(body_.entry() && !block_ && bundles_.empty(), "a function ends inside a block");
  require(slots_.size() == defined_slots_, "a metadata node is never defined");
  for (const InstId id : unfinished_) {
    for (Value& operand : body_.operands(id)) {
      if (is_later(operand)) operand = item(values_, number_of_later(operand));
    }
  }
  for (const InstId call : old_lifetime_markers_) upgrade_lifetime_marker(module_, body_, call);
  *module_[function].body = body_;  // The copy has no spare capacity.
  instructions_.clear();
  unfinished_.clear();
  old_lifetime_markers_.clear();
}

}  // namespace dropforge::format::bitcode
