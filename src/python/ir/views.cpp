// Live lists of a block's instructions and of an instruction's operands. Reading is here, since
// programs walk whole modules; python/dropforge/ir/_views.py adds what edits.
#include "python/ir/code.h"

namespace dropforge::python::front {
namespace {

/// Python may store anything in the fields, or nothing.
struct View {
  Header header;
  PyObject* owner;
  PyObject* part;  ///< A slice with no step and no negative bound.

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict, &owner, &part}; }
};

/// As with a list's iterator, edits show.
struct Cursor {
  Header header;
  PyObject* owner;
  size_t next;
  size_t end;

  static inline PyTypeObject* python_class;
  auto references() { return std::array{&header.dict, &owner}; }
};

struct Bounds {
  size_t start;
  size_t end;
};

Bounds bounds_of(nb::handle part) {
  if (!PySlice_Check(part.ptr())) fail(PyExc_TypeError, "expected a slice");
  Py_ssize_t start = 0, end = 0, step = 0;
  checked(PySlice_Unpack(part.ptr(), &start, &end, &step));
  return {static_cast<size_t>(start), static_cast<size_t>(end)};
}

size_t length_of(const Local& owner) {
  const Code& code = owner.code();
  return owner.id.is_block() ? code.length(owner.id.block())
                             : code.body.operands(owner.id.inst()).size();
}

size_t count_within(const Local& owner, Bounds bounds) {
  const size_t end = std::min(bounds.end, length_of(owner));
  return end - std::min(bounds.start, end);
}

Ref item_of(const Local& owner, size_t index) {
  Code& code = owner.code();
  return code.decode(owner.id.is_block() ? code.item(code.at(owner.id.block(), index))
                                         : code.body.operands(owner.id.inst())[index]);
}

Ref make_cursor(nb::handle owner, Bounds bounds) {
  Ref made = owned(Cursor::python_class->tp_alloc(Cursor::python_class, 0));
  auto& cursor = as<Cursor>(made);
  assign(cursor.owner, owner);
  cursor.next = bounds.start;
  cursor.end = bounds.end;
  return made;
}

// Null at the end.
Ref advance(PyObject* self) {
  auto& cursor = as<Cursor>(self);
  const Ref held = or_none(cursor.owner);
  const Local& owner = local_from(held);
  return cursor.next < std::min(cursor.end, length_of(owner)) ? item_of(owner, cursor.next++)
                                                              : Ref();
}

Ref iterate(PyObject* self) {
  return make_cursor(or_none(as<View>(self).owner), bounds_of(or_none(as<View>(self).part)));
}

Ref fill_view(Ref view, nb::handle owner, nb::handle part) {
  assign(as<View>(view).owner, owner);
  assign(as<View>(view).part, part);
  return view;
}

template <Literal kClass>
Ref make_view(nb::handle owner, nb::handle part) {
  PyTypeObject* const view_class = public_class<kClass>(View::python_class);
  return fill_view(owned(view_class->tp_alloc(view_class, 0)), owner, part);
}

constexpr Method kMethods[] = {
    {"__init__", "owner, part",
     [](const Call& call) -> Ref {
       fill_view(nb::borrow(call.self), call[0], call[1]);
       return nb::none();
     }},
    {"__len__", "",
     [](const Call& call) -> Ref {
       const Bounds bounds = bounds_of(or_none(as<View>(call.self).part));
       return nb::int_(count_within(local_from(or_none(as<View>(call.self).owner)), bounds));
     }},
};

}  // namespace

Ref instructions_of(PyObject* block) {
  return make_view<"_Instructions">(block, attribute(block, "_shown"_str));
}

Ref shown_operands(PyObject* instruction) {
  const Ref part = attribute(instruction, "_shown"_str);
  const Local& owner = local_from(instruction);
  const bool is_binary = Py_IS_TYPE(instruction, class_of(Form::Instruction)) &&
                         owner.id.is_local() && length_of(owner) == 2;
  if (is_binary) {
    // The second is read first, as making a handle may run code that edits the instruction.
    const ir::Value second = owner.code().body.operands(owner.id.inst())[1];
    const Ref left = item_of(owner, 0);
    return owned(PyTuple_Pack(2, left.ptr(), owner.code().decode(second).ptr()));
  }
  if (is_true(attribute(instruction, "_is_fixed"_str)))
    return tuple_of(make_cursor(instruction, bounds_of(part)));
  return make_view<"_Operands">(instruction, part);
}

void add_views(const nb::module_& module) {
  add_class<Cursor>(module, "Cursor",
                    {slot(Py_tp_iter, PyObject_SelfIter), slot(Py_tp_iternext, kGuarded<advance>)});
  add_class<View>(
      module, "View",
      {slot(Py_tp_iter, kGuarded<iterate>),
       slot(Py_tp_methods, MethodTable<kMethods>::definitions())},
      {{"_owner", T_OBJECT, offsetof(View, owner)}, {"_part", T_OBJECT, offsetof(View, part)}});
}

}  // namespace dropforge::python::front
