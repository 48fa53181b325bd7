// Writes a function's block. Its values are numbered on from the module's: arguments, then
// constants, then results.
#include "format/bitcode/writer.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;

namespace {

/// The commonest records get an abbreviation that stands for their code and length.
struct ShortForm {
  BodyCode code;
  size_t length;
};
constexpr ShortForm kShortForms[] = {
    {BodyCode::Load, 4},           {BodyCode::Store, 4},   {BodyCode::ElementAddress, 4},
    {BodyCode::ElementAddress, 5}, {BodyCode::Binary, 3},  {BodyCode::Binary, 4},
    {BodyCode::Cast, 3},           {BodyCode::Compare, 3}, {BodyCode::Branch, 1},
    {BodyCode::Branch, 3},         {BodyCode::Place, 7},   {BodyCode::SamePlace, 0}};
static_assert(kFirstAbbreviation + std::size(kShortForms) <= 1 << StreamWriter::kIdWidth);

/// By code and length: an index into kShortForms, plus one.
constexpr auto kShortFormNumbers = [] {
  std::array<std::array<uint8_t, 8>, static_cast<size_t>(BodyCode::DebugDeclareValue) + 1> table{};
  for (uint8_t index = 0; const ShortForm& form : kShortForms)
    table[static_cast<size_t>(form.code)][form.length] = ++index;
  return table;
}();

// Positions among a debug record's operands.
constexpr size_t kVariable = 0, kExpression = 1, kPlace = 2, kAssignId = 3, kAddress = 4,
                 kAddressExpression = 5;

bool is_assignment(const Inst& record) {
  return static_cast<DebugRecordKind>(record.detail) == DebugRecordKind::Assign;
}

std::span<const Value> described_values(const Body& body, const Inst& record) {
  return body.operands(record).subspan(is_assignment(record) ? kAddressExpression + 1 : kPlace + 1);
}

template <typename Visit>
void for_each_instruction(const Body& body, Visit visit) {
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) visit(id, body[id]);
  }
}

}  // namespace

void Writer::define_short_forms(StreamWriter& out) {
  const auto describe = [&](BlockCode block) {
    out.record(kDescribeBlock, {static_cast<uint64_t>(block)});
  };
  out.enter_block(BlockCode::BlockInfo);
  describe(BlockCode::Function);
  for (const ShortForm& form : kShortForms) out.define(abbreviate(form.code, form.length));
  describe(BlockCode::Constants);
  out.define(abbreviate(ConstantCode::String, 0, kByteArray));
  describe(BlockCode::Names);
  out.define(abbreviate(kValueName, 1, kByteArray));
  out.define(abbreviate(kBlockName, 1, kByteArray));
  out.end_block();
}

void Writer::emit(BodyCode code) {
  const auto& by_length = kShortFormNumbers[static_cast<size_t>(code)];
  const unsigned form = words_.size() < by_length.size() ? by_length[words_.size()] : 0;
  form != 0 ? out_.begin_abbreviated(form - 1, words_) : out_.record(code, words_);
  words_.clear();
}

void Writer::write_body(GlobalId function) {
  body_ = module_[function].body.get();
  const Body& body = *body_;
  block_numbers_.resize(body.block_limit());
  uint32_t block_count = 0;
  for (const BlockId block : body.blocks()) block_numbers_[block] = block_count++;
  number_constants();
  number_results();

  out_.enter_block(BlockCode::Function);
  out_.record(BodyCode::BlockCount, {block_count});
  if (!constants_.values.empty()) write_constants();
  if (!wrapping_records_.empty()) write_described_values();

  words_.clear();
  MetadataId last_place;
  std::vector<InstId> debug_records;  // They follow the instruction that they stand before.
  for_each_instruction(body, [&](InstId id, const Inst& inst) {
    if (inst.opcode == Opcode::DebugRecord) debug_records.push_back(id);
    if (has_trait(inst.opcode, kInert)) return;
    emit(encode_instruction(inst));
    if (inst.type != kVoid) ++next_value_;
    if (const MetadataId place = body.places.get(id))
      std::exchange(last_place, place) == place ? emit(BodyCode::SamePlace) : write_place(place);
    for (const InstId record : debug_records) write_debug_record(body[record]);
    debug_records.clear();
  });
  if (!body.names.empty() || !body.block_names.empty()) write_names();
  if (module_.metadata.attachments.size() != 0) write_attachments(module_[function].attachments);
  out_.end_block();
}

void Writer::number_constants() {
  constants_.first_number = module_value_count_ + body_->argument_count();
  constants_.values.clear();
  constants_.index.clear();
  for_each_instruction(*body_, [&](InstId, const Inst& inst) {
    std::span<const Value> operands = body_->operands(inst);
    if (info(inst.opcode).shape == Shape::Call && operands[0].is_interned_constant()) {
      constant_number(callee_of(inst));
      operands = operands.subspan(1);
    }
    for (const Value operand : operands) {
      if (operand.is_small_int() || operand.is_interned_constant()) constant_number(operand);
    }
  });
}

void Writer::number_results() {
  local_numbers_.assign(body_->inst_limit(), kUnnumbered);
  for (const InstId argument : IdRange<InstId>(body_->argument_count()))
    local_numbers_[argument] = module_value_count_ + argument.index;
  next_value_ = constants_.first_number + constants_.values.size();
  uint32_t number = next_value_;
  wrapping_records_.clear();
  next_wrapping_record_ = 0;
  for_each_instruction(*body_, [&](InstId id, const Inst& inst) {
    if (inst.type != kVoid) local_numbers_[id] = number++;
    if (inst.opcode != Opcode::DebugRecord) return;
    // A record for one value that is already defined can name it directly.
    const std::span<const Value> values = described_values(*body_, inst);
    const bool is_plain = static_cast<DebugRecordKind>(inst.detail) == DebugRecordKind::Value &&
                          inst.flags == 0 &&
                          (values[0].is_local() ? local_numbers_[values[0].inst()] != kUnnumbered
                                                : values[0].is_constant());
    if (!is_plain) wrapping_records_.push_back(id);
  });
}

// Wraps values as metadata. `write_debug_record` counts the ids in this same order.
void Writer::write_described_values() {
  out_.enter_block(BlockCode::Metadata);
  uint64_t next = next_local_metadata_ = module_metadata_count_;
  const auto wrap = [&](Value value) {
    if (value.is_metadata()) return metadata_number(value.metadata());
    out_.record(MetadataCode::Value, {type_number(type_of(value)), value_number(value)});
    return next++;
  };
  for (const InstId id : wrapping_records_) {
    const Inst& record = (*body_)[id];
    words_.clear();
    for (const Value value : described_values(*body_, record)) words_.push_back(wrap(value));
    if (record.flags == kArgumentList) {
      out_.record(MetadataCode::ArgumentList, words_);
      ++next;
    }
    if (is_assignment(record)) wrap(body_->operands(record)[kAddress]);
  }
  out_.end_block();
}

void Writer::write_debug_record(const Inst& inst) {
  const std::span<const Value> operands = body_->operands(inst);
  const auto number = [&](Value value) {
    return value.is_metadata() ? metadata_number(value.metadata()) : next_local_metadata_++;
  };
  words_.assign({number(operands[kPlace]), number(operands[kVariable])});
  if (operands[kExpression]) words_.push_back(number(operands[kExpression]));

  const std::span<const Value> values = described_values(*body_, inst);
  if (next_wrapping_record_ == wrapping_records_.size() ||
      &(*body_)[wrapping_records_[next_wrapping_record_]] != &inst) {
    push_value(values[0]);
    return emit(BodyCode::DebugPlainValue);
  }
  ++next_wrapping_record_;
  if (inst.flags == kArgumentList) {
    std::ranges::for_each(values, number);
    words_.push_back(next_local_metadata_++);
  } else if (!values.empty()) {
    words_.push_back(number(values[0]));
  }
  if (is_assignment(inst)) {
    for (const size_t position : {kAssignId, kAddressExpression, kAddress})
      words_.push_back(number(operands[position]));
  }
  emit(kDebugRecordCodes[inst.detail]);
}

void Writer::write_names() {
  const auto write = [&](uint64_t code, uint64_t number, StringId name) {
    if (!name || number == kUnnumbered) return;
    out_.begin_abbreviated(code - kValueName, {&number, 1});
    out_.byte_array(module_.strings[name]);
  };
  out_.enter_block(BlockCode::Names);
  for (const InstId id : IdRange<InstId>(body_->inst_limit()))
    write(kValueName, local_numbers_[id], body_->names.get(id));
  for (const BlockId block : body_->blocks())
    write(kBlockName, block_numbers_[block], body_->block_names.get(block));
  out_.end_block();
}

void Writer::write_attachments(AttachmentsId of_function) {
  const auto write = [&](AttachmentsId list) {
    append_attachments(list);
    out_.record(MetadataCode::Attachment, words_);
    words_.clear();
  };
  out_.enter_block(BlockCode::Attachments);
  if (of_function) write(of_function);
  uint64_t count = 0;
  for_each_instruction(*body_, [&](InstId id, const Inst& inst) {
    if (has_trait(inst.opcode, kInert)) return;
    if (const AttachmentsId list = body_->attachments(id)) {
      words_.push_back(count);
      write(list);
    }
    ++count;
  });
  out_.end_block();
}

}  // namespace dropforge::format::bitcode
