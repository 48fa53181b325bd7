// A function's code in a pickle: (objects, stems, handles, words). The words are bytes, and stand
// for numbers of 32 bits:
//
//     the counts of records and of blocks
//     for each record: its slot, opcode | detail << 8 | flags << 16, type, a list of operands
//     for each block: its slot, terminator, a list of members
//
// A slot is a position among the stems, a suffix, parent, setting, and form | the bits below. A
// list begins with its length. Stored pickles must keep opening, and restoring trusts nothing.
#include "python/ir/code.h"
#include "support/bits.h"

namespace dropforge::python::front {

using ir::BlockId;
using ir::InstId;
using ir::Value;

namespace {

constexpr uint32_t kIsCustom = 1 << 8;
constexpr uint32_t kHasHandle = 1 << 9;  ///< The next of the handles.

void check_state(bool is_sound) {
  if (!is_sound) fail(PyExc_ValueError, "this is not the pickled state of a function");
}

}  // namespace

class CodeSaver {
 public:
  explicit CodeSaver(Code& code) : code_(code) { stems_.append(nb::str("")); }

  Ref run() {
    const IdRange<InstId> records(code_.slots_.size());
    const IdRange<BlockId> blocks(code_.blocks_.size());
    add(code_.slots_.size(), code_.blocks_.size());
    for (const InstId id : records) {
      save_slot(id);
      const ir::Inst& inst = code_.body[id];
      add(static_cast<uint32_t>(inst.opcode) | inst.detail << 8 | uint32_t{inst.flags} << 16,
          Value(ir::ConstantId(inst.type.index)).bits(), code_.body.operands(id).size());
      for (const Value operand : code_.body.operands(id)) add(operand.bits());
    }
    for (const BlockId block : blocks) {
      save_slot(block);
      add(code_.terminator(block).bits(), code_.length(block));
      for (const InstId id : code_.body.insts(block)) add(id.index);
    }
    nb::list objects;
    for (const ir::ConstantId id : code_.outside_.ids())
      objects.append(nb::handle(code_.outside(id)));
    return nb::make_tuple(objects, stems_, handles_,
                          nb::bytes(words_.data(), words_.size() * sizeof(uint32_t)));
  }

 private:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    (words_.push_back(static_cast<uint32_t>(numbers)), ...);
  }

  void save_slot(Value local) {
    const Slot slot = code_.slot(local);
    const bool has_handle = slot.handle != nullptr;
    if (has_handle) handles_.append(code_.decode(local));
    if (slot.name.stem && stem_positions_.get(slot.name.stem) == 0) {
      stem_positions_.set(slot.name.stem, stems_.size());
      stems_.append(str_from(code_.names().stem(slot.name)));
    }
    add(stem_positions_.get(slot.name.stem), slot.name.suffix, slot.parent.bits(),
        Value(slot.setting).bits(),
        static_cast<uint32_t>(slot.form) | (slot.is_custom ? kIsCustom : 0) |
            (has_handle ? kHasHandle : 0));
  }

  Code& code_;
  nb::list stems_;
  nb::list handles_;
  SideTable<StringId, uint32_t> stem_positions_;
  std::vector<uint32_t> words_;
};

// Once it has begun on the records, it calls nothing that could run Python code.
class CodeRestorer {
 public:
  CodeRestorer(Code& code, nb::handle state)
      : code_(code), objects_(tuple_of(state[0])), handles_(tuple_of(state[2])), bytes_(state[3]) {
    check_state(PyBytes_Check(bytes_.ptr()));
    for (const nb::handle stem : tuple_of(state[1]))
      stems_.push_back(code.names().recall(view_of(stem)).stem);
    rest_ = bytes_from(bytes_);
  }

  void run() {
    const size_t record_count = take_count();
    const size_t block_count = take_count();
    check_state(code_.outside_.size() == 1 && code_.blocks_.empty() && !items(objects_).empty() &&
                code_.slots_.size() <= record_count);
    // First make room for everything, so that a failure leaves no id dangling.
    const Value none = ir::ConstantId(0);
    for (PyObject* object : items(objects_).subspan(1)) code_.outside_.push_back(Py_NewRef(object));
    code_.slots_.resize(record_count, {.parent = none});
    code_.body.reserve(record_count);
    while (code_.body.inst_limit() < record_count) code_.body.create({.type = ir::TypeId(0)});
    code_.blocks_.resize(block_count, {.slot = {.parent = none, .form = Form::Block}});
    while (code_.body.block_limit() < block_count) code_.body.create_block();

    for (const InstId id : IdRange<InstId>(record_count)) restore_record(id);
    for (const BlockId block : IdRange<BlockId>(block_count)) {
      restore_slot(block);
      code_.terminator(block) = take_value();
      for (size_t left = take_count(); left > 0; --left)
        code_.insert(block, PY_SSIZE_T_MAX, take_value());
    }
  }

 private:
  uint32_t take() {
    check_state(rest_.size() >= sizeof(uint32_t));
    const auto word = load_unaligned<uint32_t>(reinterpret_cast<const uint8_t*>(rest_.data()));
    rest_.remove_prefix(sizeof word);
    return word;
  }
  /// Of things that take at least a word each.
  size_t take_count() {
    const size_t count = take();
    check_state(count <= rest_.size() / sizeof(uint32_t));
    return count;
  }
  Value take_value() {
    const Value value = Value::from_bits(take());
    check_state(code_.contains(value));
    return value;
  }
  ir::ConstantId take_object() {
    const Value value = take_value();
    check_state(value.is_interned_constant());
    return value.constant();
  }

  void restore_slot(Value local) {
    const uint32_t stem = take();
    const uint32_t suffix = take();
    const Value parent = take_value();
    const ir::ConstantId setting = take_object();
    const uint32_t marks = take();
    const auto form = static_cast<Form>(static_cast<uint8_t>(marks));
    check_state(stem < stems_.size() && form <= Form::Proxy &&
                local.is_block() == (form == Form::Block));
    Slot& slot = code_.slot(local);
    slot.name = {stems_[stem], suffix};
    slot.parent = parent;
    slot.setting = setting;
    slot.form = form;
    slot.is_custom = (marks & kIsCustom) != 0;
    if ((marks & kHasHandle) == 0) return;

    check_state(next_handle_ < items(handles_).size());
    PyObject* const handle = items(handles_)[next_handle_++];
    const Local* const known = try_as<Local>(handle);
    // An argument's record exists from the start, so its handle may have bound itself.
    check_state(known && (!known->owner || (known->owner == code_.owner_ && known->id == local)));
    if (known->owner == nullptr) code_.bind(handle, local);
    code_.pin(local);
  }

  void restore_record(InstId id) {
    restore_slot(id);
    const uint32_t head = take();
    const auto opcode = static_cast<uint8_t>(head);
    const ir::ConstantId type = take_object();
    operands_.resize(take_count());
    for (Value& operand : operands_) operand = take_value();
    check_state(opcode < std::size(ir::kOpcodeInfo));
    const uint8_t count = ir::kOpcodeInfo[opcode].operand_count;
    check_state(count == ir::kPooled || count == operands_.size());

    ir::Inst& inst = code_.body[id];
    inst.opcode = static_cast<ir::Opcode>(opcode);
    inst.detail = static_cast<uint8_t>(head >> 8);
    inst.flags = static_cast<uint16_t>(head >> 16);
    inst.type = ir::TypeId(type.index);
    if (count == ir::kPooled) return code_.body.set_pooled_operands(id, operands_);
    std::ranges::copy(operands_, inst.words.begin());
  }

  Code& code_;
  const Ref objects_;
  const Ref handles_;
  const Ref bytes_;
  std::vector<StringId> stems_;
  std::string_view rest_;
  size_t next_handle_ = 0;
  std::vector<Value> operands_;
};

Ref save_code(Code& code) { return CodeSaver(code).run(); }

void restore_code(Code& code, nb::handle state) {
  constexpr size_t kPartsOfOlderState = 3;
  const Ref current =
      nb::len(state) == kPartsOfOlderState
          ? nb::module_::import_("dropforge.ir._older_pickles").attr("upgrade")(*state)
          : nb::borrow(state);
  CodeRestorer(code, current).run();
}

}  // namespace dropforge::python::front
