#include "python/ir/code.h"

namespace dropforge::python::front {

using ir::BlockId;
using ir::ConstantId;
using ir::InstId;
using ir::Opcode;
using ir::Value;

namespace {

constexpr std::string_view kFormNames[] = {
#define FORM(name) #name,
#include "python/ir/forms.def"
#undef FORM
};

constexpr size_t kMostRecords = size_t{1} << (Value::kIndexBits - 1);

void check_room(size_t count) {
  if (count >= kMostRecords) fail(PyExc_OverflowError, "the function is too large");
}

// Most handles die at once, so the memory of a few is kept for the next ones.
std::array<PyObject*, 32> spare_handles;
size_t spare_count = 0;

Ref new_handle(PyTypeObject* handle_class) {
  if (spare_count == 0 || handle_class->tp_dealloc != delete_handle) {
    return owned(handle_class->tp_alloc(handle_class, 0));
  }
  PyObject* const handle = PyObject_Init(spare_handles[--spare_count], handle_class);
  PyObject_GC_Track(handle);
  return nb::steal(handle);
}

Name take_name(Names& names, PyObject* wanted) {
  if (wanted == nullptr) return names.take_unnamed();
  if (PyUnicode_Check(wanted)) return names.take(view_of(wanted));
  return names.take(view_of(owned(PyObject_Str(wanted))));
}

}  // namespace

PyTypeObject* class_of(Form form) {
  static std::array<PyTypeObject*, std::size(kFormNames)> classes;
  const auto index = static_cast<size_t>(form == Form::Proxy ? Form::Instruction : form);
  if (classes[index] == nullptr) {
    classes[index] = import_class(kFormNames[index].data(), Local::python_class);
  }
  return classes[index];
}

Form form_named(nb::handle name) {
  const auto form = static_cast<Form>(std::ranges::find(kFormNames, view_of(name)) - kFormNames);
  if (form >= Form::Proxy) fail(PyExc_ValueError, "unknown form %R", name.ptr());
  return form;
}

Code::Code(PyObject* owner, Ref scope, size_t argument_count)
    : owner_(owner), scope_(std::move(scope)) {
  check_room(argument_count);
  constexpr size_t kSmallFunction = 16;
  body.reserve(kSmallFunction);
  slots_.reserve(kSmallFunction);
  static constexpr std::array<ir::TypeId, kSmallFunction> kFewTypes{};
  if (argument_count <= kFewTypes.size()) {
    body.reset(std::span(kFewTypes).first(argument_count));
  } else {
    body.reset(std::vector<ir::TypeId>(argument_count));
  }
  for (const InstId id : IdRange<InstId>(argument_count)) set_type(id, nullptr);
  slots_.resize(argument_count, {.parent = ConstantId(0)});
  outside_.reserve(kSmallFunction);
  outside_.push_back(Py_NewRef(Py_None));
}

Code::~Code() {
  for (PyObject* object : outside_) Py_DECREF(object);
}

bool Code::contains(Value value) const {
  if (value.is_local()) return slots_.contains(value.inst());
  if (value.is_block()) return blocks_.contains(value.block());
  return value.is_interned_constant() && outside_.contains(value.constant());
}

[[gnu::noinline]] ConstantId Code::keep_anew(PyObject* object) {
  check_room(outside_.size());
  const ConstantId id = outside_.add(object);
  Py_INCREF(object);
  return id;
}

Ref Code::decode(Value value) {
  if (value.is_interned_constant()) return nb::borrow(outside(value.constant()));
  Ref found = handle(value);
  // Programs that walk the IR key tables by `id()`.
  pin(value);
  return found;
}

[[gnu::noinline]] void Code::set_pooled_operands(InstId id, std::span<PyObject* const> operands) {
  std::array<Value, 8> few;
  std::vector<Value> many(operands.size() > few.size() ? operands.size() : 0);
  const std::span<Value> values =
      many.empty() ? std::span<Value>(few).first(operands.size()) : many;
  std::ranges::transform(operands, values.begin(), [&](PyObject* each) { return encode(each); });
  body.set_pooled_operands(id, values);
}

void Code::set_operands(InstId id, std::span<PyObject* const> operands) {
  if (ir::info(body[id].opcode).operand_count == ir::kPooled)
    return set_pooled_operands(id, operands);
  Value* word = body[id].words.data();
  for (PyObject* operand : operands) *word++ = encode(operand);
}

InstId Code::create(const Recipe& recipe, Value parent) {
  const Name name = take_name(names(), recipe.name);
  check_room(slots_.size());
  const ConstantId setting = keep(recipe.setting);
  const InstId id = body.create_blank();
  Slot& added = slots_.emplace_back();
  added.name = name;
  added.parent = parent;
  added.setting = setting;
  added.form = recipe.form;
  body[id].opcode = recipe.opcode;
  body[id].detail = recipe.detail;
  body[id].flags = recipe.flags;
  set_type(id, recipe.type);
  set_operands(id, recipe.operands);
  return id;
}

[[gnu::flatten]] Ref Code::emit(const Recipe& recipe, BlockId block, Py_ssize_t index) {
  const InstId id = create(recipe, block);
  Ref made = handle(id);
  if (index == blocks_[block].length && !body[id].block) {
    body.append(block, id);
    ++blocks_[block].length;
  } else {
    insert(block, index, id);
  }
  return made;
}

void Code::define_argument(InstId id, PyObject* type, Value parent) {
  set_type(id, type);
  slots_[id].parent = parent;
  rename(id, nullptr);
}

BlockId Code::create_block(PyObject* name, Value parent) {
  const Name taken = take_name(names(), name);
  check_room(blocks_.size());
  blocks_.push_back({.slot = {.name = taken, .parent = parent, .form = Form::Block}});
  return body.create_block();
}

void Code::reshape(InstId id, Opcode opcode, std::span<PyObject* const> operands) {
  body[id].opcode = opcode;
  set_operands(id, operands);
}

void Code::rename(Value local, PyObject* wanted) {
  const Name name = take_name(names(), wanted);
  slot(local).name = name;
}

Ref Code::handle(Value local) {
  // Python may put off freeing an object whose count has reached zero.
  const auto living = [&] { return slot(local).handle && Py_REFCNT(slot(local).handle) > 0; };
  if (living()) return nb::borrow(slot(local).handle);
  Ref made = new_handle(class_of(slot(local).form));
  if (living()) return nb::borrow(slot(local).handle);
  slot(local).handle = nullptr;
  bind(made, local);
  return made;
}

void Code::bind(nb::handle handle, Value local) {
  auto& bound = as<Local>(handle);
  bound.owner = Py_NewRef(owner_);
  bound.id = local;
  if (slot(local).handle == nullptr) slot(local).handle = handle.ptr();
}

void Code::pin(Value local) {
  Slot& pinned = slot(local);
  if (pinned.is_pinned || pinned.handle == nullptr || Py_REFCNT(pinned.handle) == 0) return;
  pinned.is_pinned = true;
  if (local.is_local()) pinned_limit_ = std::max(pinned_limit_, local.inst().index + 1);
  Py_INCREF(pinned.handle);
}

Ref Code::detail(Value local, PyObject* name) {
  const Slot& found = slot(local);
  return found.is_pinned ? own_attribute(found.handle, name) : Ref();
}

InstId Code::at(BlockId block, size_t index) {
  BlockState& state = blocks_[block];
  if (index >= state.length) fail(PyExc_IndexError, "list index out of range");
  const auto distance = [&](size_t from) { return std::max(from, index) - std::min(from, index); };
  const size_t nearer_end = index < state.length / 2 ? 0 : state.length - 1;
  if (!state.cursor || distance(nearer_end) < distance(state.cursor_index)) {
    state.cursor = nearer_end == 0 ? body[block].first : body[block].last;
    state.cursor_index = nearer_end;
  }
  for (; state.cursor_index < index; ++state.cursor_index) state.cursor = body[state.cursor].next;
  for (; state.cursor_index > index; --state.cursor_index) {
    state.cursor = body[state.cursor].previous;
  }
  return state.cursor;
}

[[gnu::noinline]] void Code::insert(BlockId block, Py_ssize_t index, Value item) {
  InstId id = item.inst();
  if (!item.is_local() || body[id].block || slots_[id].form < Form::Instruction) {
    check_room(slots_.size());
    id = body.create({.opcode = Opcode::RawText, .type = ir::TypeId(0)}, {&item, 1});
    slots_.push_back({.parent = block, .form = Form::Proxy});
  }
  BlockState& state = blocks_[block];
  if (index < 0) index = std::max<Py_ssize_t>(0, index + state.length);
  if (index >= state.length) {
    body.append(block, id);
  } else {
    body.insert_before(at(block, index), id);
    state.cursor = id;
  }
  ++state.length;
}

void Code::remove(BlockId block, size_t index) {
  const InstId id = at(block, index);
  blocks_[block].cursor = body[id].next;
  --blocks_[block].length;
  body.detach(id);
}

Value Code::item(InstId id) {
  const std::span<const Value> operands = body.operands(id);
  return slots_[id].form == Form::Proxy && !operands.empty() ? operands[0] : id;
}

int Code::traverse(visitproc visit, void* arg) const {
  Py_VISIT(scope_.ptr());
  for (PyObject* object : outside_) Py_VISIT(object);
  for (const Slot& each : std::span(slots_).first(pinned_limit_)) {
    if (each.is_pinned) Py_VISIT(each.handle);
  }
  for (const BlockState& each : blocks_) {
    if (each.slot.is_pinned) Py_VISIT(each.slot.handle);
  }
  return 0;
}

void Code::clear() {
  const auto unpin = [&](Value local) {
    if (std::exchange(slot(local).is_pinned, false)) Py_DECREF(slot(local).handle);
  };
  for (const InstId id : IdRange<InstId>(pinned_limit_)) unpin(id);
  for (const BlockId id : blocks_.ids()) unpin(id);
  for (const ConstantId id : outside_.ids()) assign(outside_[id], Py_None);
}

void delete_handle(PyObject* self) {
  const auto& local = as<Local>(self);
  if (local.owner != nullptr) {
    PyObject*& known = local.code().slot(local.id).handle;
    if (known == self) known = nullptr;
  }
  PyTypeObject* const type = Py_TYPE(self);
  Collected<Local>::empty(self);
  if (type->tp_dealloc == delete_handle && spare_count < spare_handles.size()) {
    spare_handles[spare_count++] = self;
  } else {
    type->tp_free(self);
  }
  Py_DECREF(type);
}

void fail_not_local(nb::handle object) {
  fail(PyExc_TypeError, "this '%s' object is not part of a function",
       Py_TYPE(object.ptr())->tp_name);
}

Code& code_from(nb::handle object) {
  const CodeObject* const owner = try_as<CodeObject>(object);
  if (owner == nullptr) fail(PyExc_TypeError, "expected a function's code");
  return *owner->code;
}

}  // namespace dropforge::python::front
