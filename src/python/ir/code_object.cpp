// The Python object that owns a function's Code, and its pickled form. Restoring trusts nothing.
#include "python/ir/code.h"

namespace dropforge::python::front {

using ir::BlockId;
using ir::InstId;
using ir::Value;

namespace {

void check_state(bool is_sound) {
  if (!is_sound) fail(PyExc_ValueError, "this is not the pickled state of a function");
}

Ref new_code(PyTypeObject* /*code_class*/, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* scope = nullptr;
  unsigned argument_count = 0;
  if (PyArg_ParseTuple(arguments, "O!I", Scope::python_class, &scope, &argument_count) == 0) {
    throw_pending_error();
  }
  return make_code(nb::borrow(scope), argument_count);
}

constexpr Method kMethods[] = {
    {"__reduce__", "",
     [](const Call& call) -> Ref {
       Code& code = code_from(call.self);
       const Ref arguments = nb::make_tuple(code.scope(), code.body.argument_count());
       return nb::make_tuple(object_of(CodeObject::python_class), arguments, code.save());
     }},
    {"__setstate__", "state",
     [](const Call& call) -> Ref {
       code_from(call.self).restore(call[0]);
       return nb::none();
     }},
};

int traverse_code(PyObject* self, visitproc visit, void* arg) {
  const int status = Collected<CodeObject>::traverse(self, visit, arg);
  const Code* const code = as<CodeObject>(self).code;
  return status != 0 || code == nullptr ? status : code->traverse(visit, arg);
}

int clear_code(PyObject* self) {
  if (Code* code = as<CodeObject>(self).code) code->clear();
  return Collected<CodeObject>::clear(self);
}

// A pinned handle owns its code, so none is left by now.
void delete_code(PyObject* self) {
  const Code* const code = as<CodeObject>(self).code;
  Collected<CodeObject>::deallocate(self);
  delete code;
}

}  // namespace

Ref make_code(Ref scope, size_t argument_count) {
  PyTypeObject* const code_class = CodeObject::python_class;
  Ref made = owned(code_class->tp_alloc(code_class, 0));
  as<CodeObject>(made).code = new Code(made.ptr(), std::move(scope), argument_count);
  return made;
}

Ref Code::save_slot(Value local) {
  // The function, which may be pickled later, will ask for its arguments and its return value.
  const bool is_wanted = slot(local).handle != nullptr || slot(local).form < Form::Block;
  const Ref living = is_wanted ? decode(local) : nb::none();
  const Slot saved = slot(local);
  return nb::make_tuple(living, str_from(names().spell(saved.name)), saved.parent.bits(),
                        Value(saved.setting).bits(), static_cast<int>(saved.form), saved.is_custom);
}

Ref Code::save() {
  nb::list records;
  for (const InstId id : slots_.ids()) {
    const ir::Inst inst = body[id];
    nb::list operands;
    for (size_t index = 0; index < body.operands(id).size(); ++index) {
      operands.append(body.operands(id)[index].bits());
    }
    records.append(nb::make_tuple(save_slot(id), static_cast<int>(inst.opcode), inst.detail,
                                  inst.flags, Value(ir::ConstantId(inst.type.index)).bits(),
                                  operands));
  }
  nb::list blocks;
  for (const BlockId block : blocks_.ids()) {
    nb::list members;
    for (const InstId id : body.insts(block)) members.append(id.index);
    const uint32_t last = terminator(block).bits();
    blocks.append(nb::make_tuple(save_slot(block), last, members));
  }
  nb::list objects;
  for (const ir::ConstantId id : outside_.ids()) objects.append(nb::handle(outside(id)));
  return nb::make_tuple(objects, records, blocks);
}

Value Code::restored_value(nb::handle bits) const {
  const Value value = Value::from_bits(nb::cast<uint32_t>(bits));
  check_state(contains(value));
  return value;
}

void Code::restore_slot(Value local, nb::handle row) {
  const Ref living = row[0];
  const Name name = names().recall(view_of(Ref(row[1])));
  const Value parent = restored_value(row[2]);
  const Value setting = restored_value(row[3]);
  const auto form = static_cast<Form>(nb::cast<uint8_t>(row[4]));
  const bool is_custom = is_true(row[5]);
  check_state(setting.is_interned_constant() && form <= Form::Proxy &&
              local.is_block() == (form == Form::Block));
  Slot& restored = slot(local);
  restored.name = name;
  restored.parent = parent;
  restored.setting = setting.constant();
  restored.form = form;
  restored.is_custom = is_custom;
  if (living.is_none()) return;
  const Local* const known = try_as<Local>(living);
  // An argument's record exists from the start, so its handle may have bound itself.
  check_state(known && (!known->owner || (known->owner == owner_ && known->id == local)));
  if (known->owner == nullptr) bind(living, local);
  pin(local);
}

void Code::restore_record(InstId id, nb::handle row) {
  restore_slot(id, row[0]);
  const auto opcode = nb::cast<uint8_t>(row[1]);
  const auto detail = nb::cast<uint8_t>(row[2]);
  const auto flags = nb::cast<uint16_t>(row[3]);
  const Value type = restored_value(row[4]);
  std::vector<Value> operands;
  for (const nb::handle bits : Ref(row[5])) operands.push_back(restored_value(bits));
  check_state(opcode < std::size(ir::kOpcodeInfo) && type.is_interned_constant());
  const uint8_t count = ir::kOpcodeInfo[opcode].operand_count;
  check_state(count == ir::kPooled || count == operands.size());

  ir::Inst& inst = body[id];
  inst.opcode = static_cast<ir::Opcode>(opcode);
  inst.detail = detail;
  inst.flags = flags;
  inst.type = ir::TypeId(type.constant().index);
  if (count == ir::kPooled) return body.set_pooled_operands(id, operands);
  std::ranges::copy(operands, inst.words.begin());
}

void Code::restore(nb::handle state) {
  const Ref objects = tuple_of(state[0]);
  const Ref records = tuple_of(state[1]);
  const Ref blocks = tuple_of(state[2]);
  check_state(outside_.size() == 1 && blocks_.empty() && !items(objects).empty() &&
              slots_.size() <= items(records).size());
  // First make room for everything, so that a failure leaves no id dangling.
  const Value none = ir::ConstantId(0);
  for (PyObject* object : items(objects).subspan(1)) outside_.push_back(Py_NewRef(object));
  slots_.resize(items(records).size(), {.parent = none});
  while (body.inst_limit() < slots_.size()) body.create({.type = ir::TypeId(0)});
  blocks_.resize(items(blocks).size(), {.slot = {.parent = none, .form = Form::Block}});
  while (body.block_limit() < blocks_.size()) body.create_block();

  for (const InstId id : IdRange<InstId>(items(records).size())) {
    restore_record(id, items(records)[id.index]);
  }
  for (const BlockId block : IdRange<BlockId>(items(blocks).size())) {
    const nb::handle row = items(blocks)[block.index];
    restore_slot(block, row[0]);
    const Value last = restored_value(row[1]);
    terminator(block) = last;
    for (const nb::handle bits : Ref(row[2])) insert(block, PY_SSIZE_T_MAX, restored_value(bits));
  }
}

void add_code(const nb::module_& module) {
  add_class<CodeObject>(module, "Code",
                        {slot(Py_tp_new, kGuarded<new_code>), slot(Py_tp_traverse, traverse_code),
                         slot(Py_tp_clear, clear_code), slot(Py_tp_dealloc, delete_code),
                         slot(Py_tp_methods, MethodTable<kMethods>::definitions())});
}

}  // namespace dropforge::python::front
