// What Python's Argument, Block and Instruction classes can ask of their record.
#include "python/ir/code.h"
#include "python/ir/printer.h"

namespace dropforge::python::front {
namespace {

using ir::InstId;
using ir::Opcode;
using ir::Value;

struct Record {
  Code& code;
  InstId id;
};

Record record_from(nb::handle object) {
  const Local& local = local_from(object);
  if (!local.id.is_local()) fail(PyExc_TypeError, "expected an instruction");
  return {local.code(), local.id.inst()};
}

// RawText if the IR has no such operation.
Opcode opcode_named(std::string_view name, size_t operand_count) {
  if (name == "ret void") return operand_count == 0 ? Opcode::RetVoid : Opcode::RawText;
  for (auto index = static_cast<size_t>(Opcode::Ret); index < std::size(ir::kOpcodeInfo); ++index) {
    const uint8_t count = ir::kOpcodeInfo[index].operand_count;
    if (ir::kOpcodeNames[index] == name && (count == ir::kPooled || count == operand_count)) {
      return static_cast<Opcode>(index);
    }
  }
  return Opcode::RawText;
}

void reshape(PyObject* self, PyObject* opname, nb::handle given) {
  const auto [code, id] = record_from(self);
  const Ref operands = tuple_of(given);
  const Opcode opcode = opcode_named(view_of(opname), items(operands).size());
  if (opcode == Opcode::RawText) set_attribute(self, "_opname"_str, opname);
  code.reshape(id, opcode, items(operands));
}

// The `__init__` of a handle.
Ref create(const Call& call) {
  PyObject* const parent = call[0];
  const Form form = form_named(attribute(call.self, "_form"_str));
  const bool is_instruction = form >= Form::Instruction;
  require(!is_instruction || (try_as<Local>(parent) && local_from(parent).id.is_block()),
          "an instruction's parent is a block");
  require(try_as<Type>(call[1]) != nullptr, "a value needs a type");
  const Ref owner =
      is_instruction ? nb::borrow(as<Local>(parent).owner) : attribute(parent, "_code"_str);
  Code& code = code_from(owner);
  const Value id = form == Form::Block ? Value(code.create_block(call[2], code.encode(parent)))
                                       : code.create({form, Opcode::Erased, call[1], {}, call[2]},
                                                     code.encode(parent));
  const bool is_custom = !Py_IS_TYPE(call.self, class_of(form));
  if (as<Local>(call.self).owner != nullptr) fail(PyExc_TypeError, "a value is initialised once");
  code.slot(id).is_custom = is_custom;
  code.bind(call.self, id);
  code.pin(id);
  return nb::none();
}

Ref all_operands(PyObject* self) {
  const auto [code, id] = record_from(self);
  const std::vector<Value> values(code.body.operands(id).begin(), code.body.operands(id).end());
  nb::list decoded;
  for (const Value value : values) decoded.append(code.decode(value));
  return decoded;
}

void append_pair(nb::handle self, PyObject* value, PyObject* block) {
  const auto [code, id] = record_from(self);
  require(try_as<Local>(block) != nullptr && local_from(block).id.is_block(), "expected a block");
  if (ir::info(code.body[id].opcode).operand_count != ir::kPooled) {
    fail(PyExc_TypeError, "this instruction takes no more operands");
  }
  code.body.append_operand(id, code.encode(value));
  code.body.append_operand(id, code.encode(block));
}

Ref add_case(const Call& call) {
  Ref value = nb::borrow(call[0]);
  if (!PyObject_TypeCheck(call[0], public_class<"Value">())) {
    const auto [code, id] = record_from(call.self);
    require(!code.body.operands(id).empty(), "the switch has no value");
    value = make_constant(type_of(code.decode(code.body.operands(id)[0])), value);
  }
  append_pair(call.self, value.ptr(), call[1]);
  return nb::none();
}

// Every use in the block's function, of which `Block.replace` would otherwise make a handle.
Ref replace_uses(const Call& call) {
  Code& code = local_from(call.self).code();
  const Value old = code.encode(call[0]);
  const Value replacement = code.encode(call[1]);
  nb::list custom;
  for (const InstId id : IdRange<InstId>(code.body.inst_limit())) {
    if (!code.body[id].block) continue;
    if (code.slot(id).is_custom || code.slot(id).form == Form::Proxy) {
      custom.append(code.decode(code.item(id)));
      continue;
    }
    for (Value& operand : code.body.operands(id)) {
      const bool is_outside = operand.is_interned_constant();
      if (is_outside ? code.outside(operand.constant()) == call[0] : operand == old) {
        operand = replacement;
      }
    }
  }
  return custom;
}

template <Ref (*kRun)(Code&, ir::BlockId, const Call&)>
Ref on_block(const Call& call) {
  const Local& block = block_from(call.self);
  return kRun(block.code(), block.id.block(), call);
}

Ref item_at(Code& code, ir::BlockId block, const Call& call) {
  return code.decode(code.item(code.at(block, index_from(call[0]))));
}
Ref insert_item(Code& code, ir::BlockId block, const Call& call) {
  code.insert(block, index_from(call[0]), code.encode(call[1]));
  return nb::none();
}
Ref remove_item(Code& code, ir::BlockId block, const Call& call) {
  code.remove(block, index_from(call[0]));
  return nb::none();
}

// None unless the instruction itself is linked into this block.
Ref position_of(Code& code, ir::BlockId block, const Call& call) {
  const Local* const local = try_as<Local>(call[0]);
  if (local == nullptr || local->owner != as<Local>(call.self).owner || !local->id.is_local() ||
      code.body[local->id.inst()].block != block) {
    return nb::none();
  }
  InstId earlier = local->id.inst();
  InstId later = earlier;
  for (size_t steps = 0;; ++steps) {
    earlier = code.body[earlier].previous;
    later = code.body[later].next;
    if (!earlier) return nb::int_(steps);
    if (!later) return nb::int_(code.length(block) - 1 - steps);
  }
}

Ref state_of(const Local& local) {
  return nb::make_tuple(nb::handle(local.owner), local.id.bits(), or_none(local.header.dict));
}

Ref reduce(const Call& call) {
  const Local& local = local_from(call.self);
  if (local.code().slot(local.id).is_custom) return reduce_by_state(call.self);
  static PyObject* make_blank = nullptr;
  if (make_blank == nullptr)
    assign(make_blank, Ref(nb::module_::import_("copyreg").attr("__newobj__")));
  return nb::make_tuple(nb::handle(make_blank), nb::make_tuple(object_of(Py_TYPE(call.self))),
                        state_of(local));
}

// Restoring the code binds the handles that it knew. This is for copies, and for later ones.
Ref restore(const Call& call) {
  const nb::handle state = call[0];
  const Ref owner = state[0];
  const Value id = Value::from_bits(nb::cast<uint32_t>(state[1]));
  if (const Ref attributes = state[2]; is_true(attributes)) {
    checked(
        PyDict_Update(owned(PyObject_GenericGetDict(call.self, nullptr)).ptr(), attributes.ptr()));
  }
  Code& code = code_from(owner);
  if (as<Local>(call.self).owner == nullptr && !id.is_interned_constant() && code.contains(id)) {
    code.bind(call.self, id);
    code.pin(id);
  }
  return nb::none();
}

constexpr Method kMethods[] = {
    {"_create", "parent, typ, name", create},
    {"_reshape", "opname, operands",
     [](const Call& call) -> Ref {
       reshape(call.self, call[0], call[1]);
       return nb::none();
     }},
    {"_operands", "", [](const Call& call) { return all_operands(call.self); }},
    {"_append_pair", "value, block",
     [](const Call& call) -> Ref {
       append_pair(call.self, call[0], call[1]);
       return nb::none();
     }},
    {"_add_case", "val, block", add_case},
    {"_replace_uses", "old, new", replace_uses},
    {"_describe", "", [](const Call& call) { return describe_local(local_from(call.self)); }},
    {"_describe_call", "", [](const Call& call) { return describe_call(local_from(call.self)); }},
    {"_item_at", "index", on_block<item_at>},
    {"_insert_item", "index, item", on_block<insert_item>},
    {"_remove_item", "index", on_block<remove_item>},
    {"_position_of", "item", on_block<position_of>},
    {"__reduce_ex__", "protocol", reduce},
    {"__getstate__", "", [](const Call& call) { return state_of(local_from(call.self)); }},
    {"__setstate__", "state", restore},
};

// Properties.

Slot& slot_of(PyObject* self) { return local_from(self).code().slot(as<Local>(self).id); }
Code& code_of(PyObject* self) { return local_from(self).code(); }
ir::Inst& inst_of(PyObject* self) {
  const auto [code, id] = record_from(self);
  return code.body[id];
}

void pin(PyObject* self) {
  const auto& local = as<Local>(self);
  if (local.owner != nullptr) local.code().pin(local.id);
}

Ref get_dict(PyObject* self) {
  pin(self);
  return owned(PyObject_GenericGetDict(self, nullptr));
}
int set_pinned_attribute(PyObject* self, PyObject* name, PyObject* value) {
  pin(self);
  return PyObject_GenericSetAttr(self, name, value);
}

Ref get_name(PyObject* self) { return str_from(code_of(self).names().spell(slot_of(self).name)); }
void set_name(PyObject* self, PyObject* name) { code_of(self).rename(as<Local>(self).id, name); }

Ref get_type(PyObject* self) {
  const auto [code, id] = record_from(self);
  return nb::borrow(code.type_of(id));
}
void set_type(PyObject* self, PyObject* type) {
  const auto [code, id] = record_from(self);
  code.set_type(id, type);
}

Ref get_parent(PyObject* self) { return code_of(self).decode(slot_of(self).parent); }
void set_parent(PyObject* self, PyObject* parent) {
  slot_of(self).parent = code_of(self).encode(parent);
}

Ref get_setting(PyObject* self) { return code_of(self).decode(slot_of(self).setting); }
void set_setting(PyObject* self, PyObject* setting) {
  slot_of(self).setting = code_of(self).keep(setting);
}

Ref get_opname(PyObject* self) {
  const auto [code, id] = record_from(self);
  static std::array<PyObject*, std::size(ir::kOpcodeInfo)> known;
  const Opcode opcode = code.body[id].opcode;
  PyObject*& cached = known[static_cast<size_t>(opcode)];
  if (cached != nullptr) return nb::borrow(cached);
  std::string name;
  append_opname(name, code, id);
  Ref made = str_from(name);
  if (opcode != Opcode::RawText) assign(cached, made);
  return made;
}
void set_opname(PyObject* self, PyObject* name) { reshape(self, name, all_operands(self)); }

void set_operands(PyObject* self, PyObject* operands) {
  call_method(call_method(self, "_view"_str, attribute(self, "_shown"_str)), "_write"_str,
              operands);
}
void set_instructions(PyObject* self, PyObject* instructions) {
  call_method(instructions_of(self), "_write"_str, tuple_of(instructions));
}

Ref get_predicate(PyObject* self) { return str_from(predicate_name(inst_of(self))); }
void set_predicate(PyObject* self, PyObject* name) {
  const bool is_integer = slot_of(self).form == Form::ICMPInstr;
  const auto* const first = kPredicateNames + (is_integer ? static_cast<int>(Predicate::Eq) : 0);
  const auto* const found = std::find(first, std::end(kPredicateNames), view_of(name));
  if (found == std::end(kPredicateNames)) fail(PyExc_ValueError, "invalid comparison %R", name);
  inst_of(self).detail = found - kPredicateNames;
}

Ref get_inbounds(PyObject* self) { return nb::bool_(inst_of(self).flags != 0); }
void set_inbounds(PyObject* self, PyObject* flag) {
  const bool is_inbounds = is_true(flag);
  inst_of(self).flags = is_inbounds ? kInBoundsFlags : 0;
}

Ref get_terminator(PyObject* self) {
  const Local& block = block_from(self);
  return block.code().decode(block.code().terminator(block.id.block()));
}
Ref get_is_terminated(PyObject* self) {
  const Local& block = block_from(self);
  return nb::bool_(block.code().is_terminated(block.id.block()));
}
void set_terminator(PyObject* self, PyObject* terminator) {
  const Local& block = block_from(self);
  block.code().terminator(block.id.block()) = block.code().encode(terminator);
}

// The owner stays, for `delete_handle`. Clearing the code breaks any cycle through it.
int clear_local(PyObject* self) {
  Py_CLEAR(as<Header>(self).dict);
  return 0;
}

}  // namespace

void add_locals(const nb::module_& module) {
  static PyGetSetDef properties[] = {
      Property<get_dict>::named("__dict__"),
      Property<get_name, set_name>::named("name"),
      Property<get_type, set_type>::named("type"),
      Property<get_parent, set_parent>::named("parent"),
      Property<get_setting, set_setting>::named("_setting"),
      Property<get_opname, set_opname>::named("_spelled_opname"),
      Property<shown_operands, set_operands>::named("_shown_operands"),
      Property<instructions_of, set_instructions>::named("_instructions"),
      Property<get_predicate, set_predicate>::named("_predicate"),
      Property<get_inbounds, set_inbounds>::named("_inbounds"),
      Property<get_terminator, set_terminator>::named("_terminator"),
      Property<get_is_terminated>::named("_is_terminated"),
      {}};
  add_class<Local>(
      module, "Local",
      {slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_dealloc, delete_handle),
       slot(Py_tp_clear, clear_local), slot(Py_tp_setattro, set_pinned_attribute),
       slot(Py_tp_getset, properties), slot(Py_tp_methods, MethodTable<kMethods>::definitions())});
}

}  // namespace dropforge::python::front
