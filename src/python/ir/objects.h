// A thin layer on Python's C API for the classes of dropforge.ir, whose builder calls are too hot
// for nanobind's dispatch. The classes here are bases: python/dropforge/ir derives the public ones.
//
// Any call into Python, even an allocation, may run user code that edits the IR. So no reference
// into a table is held across one.
#pragma once

#include <nanobind/nanobind.h>
#include <structmember.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/opcode.h"

namespace dropforge::python::front {

namespace nb = nanobind;
using Ref = nb::object;

[[noreturn]] void throw_pending_error();

/// Takes over the result of a call to the C API, which is null on an error.
inline Ref owned(PyObject* result) {
  if (result == nullptr) throw_pending_error();
  return nb::steal(result);
}
/// For results that are negative on an error.
inline int checked(int result) {
  if (result < 0) throw_pending_error();
  return result;
}
inline Ref or_none(PyObject* object) { return nb::borrow(object != nullptr ? object : Py_None); }

/// `format` is PyErr_Format's.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(PyObject* type, const char* format,
                                                 Arguments... arguments) {
  PyErr_Format(type, format, arguments...);
  throw_pending_error();
}
/// Where llvmlite has an `assert`.
inline void require(bool holds, const char* message) {
  if (!holds) fail(PyExc_AssertionError, "%s", message);
}

template <size_t kSize>
struct Literal {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Literal(const char (&given)[kSize]) { std::copy_n(given, kSize, text); }
  char text[kSize]{};
};

/// An interned `str`.
template <Literal kText>
PyObject* operator""_str() {
  static PyObject* const kInterned = PyUnicode_InternFromString(kText.text);
  return kInterned;
}

inline Ref attribute(nb::handle object, PyObject* name) {
  return owned(PyObject_GetAttr(object.ptr(), name));
}
template <typename... Arguments>
Ref call_method(nb::handle object, PyObject* name, const Arguments&... arguments) {
  PyObject* const all[] = {object.ptr(), nb::handle(arguments).ptr()...};
  return owned(PyObject_VectorcallMethod(name, all, std::size(all), nullptr));
}
inline void set_attribute(nb::handle object, PyObject* name, nb::handle value) {
  checked(PyObject_SetAttr(object.ptr(), name, value.ptr()));
}
/// An omitted argument, which is null, is false.
inline bool is_true(nb::handle object) {
  return object.is_valid() && !object.is_none() && checked(PyObject_IsTrue(object.ptr())) != 0;
}
/// Of an instance of a class made here. Null if it was never set: no default, and no lazy value.
Ref own_attribute(nb::handle object, PyObject* name);

inline Ref tuple_of(nb::handle iterable) { return owned(PySequence_Tuple(iterable.ptr())); }
inline std::span<PyObject* const> items(const Ref& tuple) {
  return {&PyTuple_GET_ITEM(tuple.ptr(), 0), static_cast<size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}
inline bool is_list_or_tuple(PyObject* object) {
  return PyList_Check(object) || PyTuple_Check(object);
}

/// The UTF-8 of a `str`, which lives as long as it does.
std::string_view view_of(nb::handle text);
/// The same, or the content of `bytes` or of a `bytearray`, which any call into Python may change.
std::string_view bytes_from(nb::handle text);
Ref str_from(std::string_view text);
Py_ssize_t index_from(nb::handle number);

/// A class of python/dropforge/ir, which must derive from `base` unless that is null.
PyTypeObject* import_class(const char* name, PyTypeObject* base);
template <Literal kName>
PyTypeObject* public_class(PyTypeObject* base = nullptr) {
  // No initialiser: its guard would be held while the import lets another thread take the GIL.
  static PyTypeObject* found = nullptr;
  if (found == nullptr) found = import_class(kName.text, base);
  return found;
}
inline nb::handle object_of(PyTypeObject* type) { return reinterpret_cast<PyObject*>(type); }

// Classes.

/// How every instance starts.
struct Header {
  PyObject base;
  PyObject* dict;
  PyObject* weak_references;
};

template <typename Instance>
Instance& as(nb::handle object) {
  return *reinterpret_cast<Instance*>(object.ptr());
}
/// Null unless `object` is an `Instance`.
template <typename Instance>
Instance* try_as(nb::handle object) {
  // The class that gives an object its layout is on this chain, which is shorter than the MRO.
  for (PyTypeObject* type = Py_TYPE(object.ptr()); type != nullptr; type = type->tp_base) {
    if (type == Instance::python_class) return &as<Instance>(object);
  }
  return nullptr;
}

inline void assign(PyObject*& field, nb::handle value) { Py_XSETREF(field, value.inc_ref().ptr()); }

/// The `tp_setattro` of a class whose instances are hidden from the collector while they can be in
/// no cycle. An attribute may close one.
int track_and_set(PyObject* self, PyObject* name, PyObject* value);

/// What `__reduce_ex__` gives by default, which honours a subclass's `__getstate__`.
Ref reduce_by_state(nb::handle self);
/// Whether the instance has been given any attribute that its class has no field for.
inline bool has_own_attributes(const Header& header) {
  return header.dict != nullptr && PyDict_GET_SIZE(header.dict) != 0;
}

/// Sets Python's error from the exception being handled.
void translate_exception() noexcept;

/// `kFunction` as a slot of the C API: Ref becomes a pointer, and void a status.
template <auto kFunction>
struct Guard;
template <typename Result, typename... Arguments, Result (*kFunction)(Arguments...)>
struct Guard<kFunction> {
  static auto run(Arguments... arguments) noexcept {
    constexpr bool kIsObject = std::is_same_v<Result, Ref>;
    using Returned = std::conditional_t<kIsObject, PyObject*, int>;
    try {
      if constexpr (kIsObject) {
        return kFunction(arguments...).release().ptr();
      } else {
        kFunction(arguments...);
        return 0;
      }
    } catch (...) {
      translate_exception();
      if constexpr (kIsObject) {
        return Returned{nullptr};
      } else {
        return Returned{-1};
      }
    }
  }
};
template <auto kFunction>
inline constexpr auto kGuarded = &Guard<kFunction>::run;

template <typename Pointer>
PyType_Slot slot(int id, Pointer* pointer) {
  return {id, reinterpret_cast<void*>(pointer)};
}

/// The collector's slots, for an instance whose `references()` lists all that it owns.
template <typename Instance>
struct Collected {
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    for (PyObject** field : as<Instance>(self).references()) Py_VISIT(*field);
    return 0;
  }
  static int clear(PyObject* self) {
    for (PyObject** field : as<Instance>(self).references()) Py_CLEAR(*field);
    return 0;
  }
  /// All of dying but to free the memory.
  static void empty(PyObject* self) {
    PyObject_GC_UnTrack(self);
    if (as<Header>(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
    clear(self);
  }
  /// The trashcan bounds the recursion in freeing a chain, such as a pointer to a pointer to...
  static void deallocate(PyObject* self) {
    PyObject_GC_UnTrack(self);
    Py_TRASHCAN_BEGIN(self, deallocate);
    deallocate_with(self);
    Py_TRASHCAN_END;
  }
  /// `parts` are the instance's C++ objects, which outlive any callback.
  template <typename... Parts>
  static void deallocate_with(PyObject* self, Parts&... parts) {
    PyTypeObject* const type = Py_TYPE(self);
    empty(self);
    (std::destroy_at(&parts), ...);
    type->tp_free(self);
    Py_DECREF(type);
  }
};

/// Adds a collected class whose instances start with a Header. Later slots replace earlier ones.
PyTypeObject* add_class(const nb::module_& module, const char* name, size_t size,
                        std::vector<PyType_Slot> slots, std::vector<PyMemberDef> members);

template <typename Instance>
void add_class(const nb::module_& module, const char* name, std::vector<PyType_Slot> slots,
               std::vector<PyMemberDef> members = {}) {
  slots.insert(slots.begin(), {slot(Py_tp_traverse, Collected<Instance>::traverse),
                               slot(Py_tp_clear, Collected<Instance>::clear),
                               slot(Py_tp_dealloc, Collected<Instance>::deallocate)});
  Instance::python_class =
      add_class(module, name, sizeof(Instance), std::move(slots), std::move(members));
}

/// Adds a class that has no fields beyond those of `base`.
PyTypeObject* add_subclass(const nb::module_& module, const char* name, PyTypeObject* base,
                           std::vector<PyType_Slot> slots, std::vector<PyMemberDef> members = {});

template <Ref (*kGet)(PyObject*), void (*kSet)(PyObject*, PyObject*) = nullptr>
struct Property {
  static Ref get(PyObject* self, void* /*closure*/) { return kGet(self); }
  static void set(PyObject* self, PyObject* value, void* /*closure*/) {
    if (value == nullptr) fail(PyExc_AttributeError, "this attribute cannot be deleted");
    if constexpr (kSet == nullptr) {
      fail(PyExc_AttributeError, "this attribute cannot be set");
    } else {
      kSet(self, value);
    }
  }
  static PyGetSetDef named(const char* name) { return {name, kGuarded<get>, kGuarded<set>}; }
};

/// An attribute in the field `kField`, which `kMake` fills when it is first read.
template <typename Instance, PyObject* Instance::* kField, Ref (*kMake)(PyObject*)>
struct LazyField {
  static Ref get(PyObject* self) {
    PyObject*& field = as<Instance>(self).*kField;
    if (field == nullptr) assign(field, kMake(self));
    return nb::borrow(field);
  }
  static void set(PyObject* self, PyObject* value) { assign(as<Instance>(self).*kField, value); }
  static PyGetSetDef named(const char* name) { return Property<get, set>::named(name); }
};

/// `!=`, as the opposite of whatever `==` a subclass defines.
inline Ref are_unequal(PyObject* left, PyObject* right) {
  return nb::bool_(!is_true(owned(PyObject_RichCompare(left, right, Py_EQ))));
}

// Methods.

/// The arguments in the order of the parameters. An omitted one is null.
struct Call {
  PyObject* self;
  std::array<PyObject*, 9> arguments;
  ir::Opcode opcode;

  PyObject* operator[](size_t index) const { return arguments[index]; }
  nb::handle or_else(size_t index, nb::handle otherwise) const {
    return arguments[index] != nullptr ? arguments[index] : otherwise;
  }
  /// Null for None too.
  PyObject* given(size_t index) const {
    return arguments[index] == Py_None ? nullptr : arguments[index];
  }
};

struct Method {
  const char* name;
  const char* parameters;  ///< As Python writes them. Defaults are for `inspect` alone.
  Ref (*run)(const Call&);
  ir::Opcode opcode = ir::Opcode::Erased;  ///< Tells apart the methods that share a `run`.
};

class Signature {
 public:
  void parse(const Method& method);
  const char* documentation() const { return documentation_.c_str(); }
  PyObject* invoke(PyObject* self, PyObject* const* arguments, size_t count,
                   PyObject* keywords) const noexcept;

 private:
  void bind_keywords(Call& call, PyObject* const* values, PyObject* keywords) const;

  Method method_{};
  std::vector<PyObject*> names_;
  size_t required_ = 0;
  std::string documentation_;
};

template <const auto& kMethods>
class MethodTable {
 public:
  static PyMethodDef* definitions() { return define(std::make_index_sequence<kCount>()); }
  static const Signature& first() { return signatures[0]; }

 private:
  static constexpr size_t kCount = std::size(kMethods);

  template <size_t kIndex>
  static PyObject* enter(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                         PyObject* keywords) {
    return signatures[kIndex].invoke(self, arguments, count, keywords);
  }

  template <size_t... kIndices>
  static PyMethodDef* define(std::index_sequence<kIndices...> /*indices*/) {
    (signatures[kIndices].parse(kMethods[kIndices]), ...);
    static PyMethodDef table[] = {
        {kMethods[kIndices].name,
         reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter<kIndices>)),
         METH_FASTCALL | METH_KEYWORDS, signatures[kIndices].documentation()}...,
        {}};
    return table;
  }

  static inline std::array<Signature, kCount> signatures;
};

/// Adds each method to the class itself.
void add_methods(PyTypeObject* type, PyMethodDef* methods);

// Calling a class. Python's own way packs the arguments into a tuple and looks `__init__` up, which
// takes longer than most constructors. So a public class gets a shortcut; subclasses inherit none.

/// Python's own way.
Ref construct_slowly(PyObject* type, PyObject* const* arguments, size_t count, PyObject* keywords);

/// The shortcut for a class whose `__new__` needs no arguments.
Ref construct_with(const Signature& initialiser, PyObject* type, PyObject* const* arguments,
                   size_t count, PyObject* keywords);

/// The first of `kMethods` is the `__init__` that `type` inherits.
template <const auto& kMethods>
Ref construct(PyObject* type, PyObject* const* arguments, size_t count, PyObject* keywords) {
  return construct_with(MethodTable<kMethods>::first(), type, arguments, count, keywords);
}

}  // namespace dropforge::python::front
