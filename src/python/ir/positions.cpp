// Where a builder inserts, and the `with` statements that move it. Each step is a call of the
// builder's public method, so that a subclass sees it.
#include "python/ir/builder.h"
#include "python/ir/globals.h"

namespace dropforge::python::front {
namespace {

Ref block_of(nb::handle builder) { return attribute(builder, "block"_str); }
Ref get_function(PyObject* builder) { return attribute(block_of(builder), "parent"_str); }
Ref get_module(PyObject* builder) {
  const Ref function = attribute(builder, "function"_str);
  const Global* const stock = stock_function(function);
  return stock != nullptr ? or_none(stock->parent) : attribute(function, "module"_str);
}

void move_to_end(nb::handle builder, nb::handle block) {
  call_method(builder, "position_at_end"_str, block);
}

Ref place(const Call& call, nb::handle block, Py_ssize_t anchor) {
  builder_of(call).anchor = anchor;
  assign(builder_of(call).block, block);
  return nb::none();
}

Ref position_at_end(const Call& call) {
  const Local& block = block_from(call[0]);
  return place(call, call[0], static_cast<Py_ssize_t>(block.code().length(block.id.block())));
}

template <int kOffset>
Ref position_by(const Call& call) {
  const Ref block = attribute(call[0], "parent"_str);
  Ref index = call_method(block, "_position_of"_str, call[0]);
  if (index.is_none()) {
    index = call_method(attribute(block, "instructions"_str), "index"_str, call[0]);
  }
  return place(call, block, index_from(index) + kOffset);
}

/// A context manager.
struct Region {
  enum class Role : uint8_t {
    Visit,  ///< Builds in `block`, before its terminator, and then returns to `join`.
    Arm,    ///< Builds in `block`, and unless that ends itself goes on to `join`.
    IfThen,
    IfElse,
  };

  Header header;
  PyObject* builder;
  PyObject* block;
  PyObject* join;
  PyObject* condition;
  PyObject* likely;
  Role role;

  static inline PyTypeObject* python_class;
  auto references() {
    return std::array{&header.dict, &builder, &block, &join, &condition, &likely};
  }
};
using Role = Region::Role;

Ref make_region(Role role, nb::handle builder, nb::handle block = {}, nb::handle join = {}) {
  Ref made = owned(Region::python_class->tp_alloc(Region::python_class, 0));
  auto& region = as<Region>(made);
  region.role = role;
  assign(region.builder, builder);
  assign(region.block, block);
  assign(region.join, join);
  return made;
}

template <Role kRole>
Ref conditional(const Call& call) {
  Ref made = make_region(kRole, call.self);
  assign(as<Region>(made).condition, call[0]);
  assign(as<Region>(made).likely, call.given(1));
  return made;
}

// Names the blocks after the current one, and branches to them. Gives the `else` side, if any.
Ref branch_out(Region& region) {
  constexpr Py_ssize_t kLongestStem = 50;
  const Ref builder = or_none(region.builder);
  Ref stem = attribute(block_of(builder), "name"_str);
  if (PyObject_Length(stem.ptr()) > kLongestStem) {
    stem = owned(PySequence_GetSlice(stem.ptr(), 0, kLongestStem / 2)) + nb::handle(".."_str);
  }
  const auto add_block = [&](nb::handle suffix) {
    return call_method(builder, "append_basic_block"_str, stem + suffix);
  };
  const Ref then = add_block(".if"_str);
  Ref otherwise = region.role == Role::IfElse ? add_block(".else"_str) : Ref();
  const Ref join = add_block(".endif"_str);
  assign(region.block, then);
  assign(region.join, join);
  const Ref branch = call_method(builder, "cbranch"_str, or_none(region.condition), then,
                                 otherwise.is_valid() ? otherwise : join);
  if (const Ref likely = or_none(region.likely); !likely.is_none()) {
    call_method(branch, "set_weights"_str,
                is_true(likely) ? nb::make_tuple(99, 1) : nb::make_tuple(1, 99));
  }
  return otherwise;
}

Ref enter(const Call& call) {
  auto& region = as<Region>(call.self);
  const Ref builder = or_none(region.builder);
  if (region.role == Role::Visit) {
    assign(region.join, block_of(builder));
    const Ref last = attribute(or_none(region.block), "terminator"_str);
    if (!last.is_none()) call_method(builder, "position_before"_str, last);
    if (last.is_none()) move_to_end(builder, or_none(region.block));
    return nb::none();
  }
  const Ref otherwise = region.role == Role::Arm ? Ref() : branch_out(region);
  if (region.role == Role::IfElse) {
    return nb::make_tuple(
        make_region(Role::Arm, builder, or_none(region.block), or_none(region.join)),
        make_region(Role::Arm, builder, otherwise, or_none(region.join)));
  }
  move_to_end(builder, or_none(region.block));
  return or_none(region.join);
}

Ref leave(const Call& call) {
  const auto& region = as<Region>(call.self);
  const Ref builder = or_none(region.builder);
  const Ref join = or_none(region.join);
  if (call.given(0) != nullptr && region.role != Role::Visit) return nb::none();
  const bool ends_arm = region.role == Role::Arm || region.role == Role::IfThen;
  if (ends_arm && attribute(block_of(builder), "terminator"_str).is_none()) {
    call_method(builder, "branch"_str, join);
  }
  if (region.role != Role::Arm) move_to_end(builder, join);
  return nb::none();
}

constexpr Method kRegionMethods[] = {
    {"__enter__", "", enter},
    {"__exit__", "kind, error, traceback", leave},
};

Ref init_builder(const Call& call) {
  if (call.given(0) == nullptr) return nb::none();
  if (Py_IS_TYPE(call.self, public_class<"IRBuilder">(Builder::python_class)))
    return position_at_end(call);
  move_to_end(call.self, call[0]);
  return nb::none();
}

constexpr Method kInitialiser[] = {{"__init__", "block=None", init_builder}};

constexpr Method kMethods[] = {
    {"position_at_end", "block", position_at_end},
    {"position_at_start", "block", [](const Call& call) { return place(call, call[0], 0); }},
    {"position_before", "instr", position_by<0>},
    {"position_after", "instr", position_by<1>},
    {"append_basic_block", "name=''",
     [](const Call& call) {
       return call_method(attribute(call.self, "function"_str), "append_basic_block"_str,
                          call.or_else(0, ""_str));
     }},
    {"goto_block", "block",
     [](const Call& call) { return make_region(Role::Visit, call.self, call[0]); }},
    {"goto_entry_block", "",
     [](const Call& call) {
       const Ref blocks = attribute(attribute(call.self, "function"_str), "blocks"_str);
       return call_method(call.self, "goto_block"_str, owned(PySequence_GetItem(blocks.ptr(), 0)));
     }},
    {"if_then", "pred, likely=None", conditional<Role::IfThen>},
    {"if_else", "pred, likely=None", conditional<Role::IfElse>},
};

Ref new_builder(PyTypeObject* builder_class, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  const Ref used = attribute(object_of(builder_class), "_insert"_str);
  Ref made = owned(builder_class->tp_alloc(builder_class, 0));
  as<Builder>(made).overrides_insert = !Py_IS_TYPE(used.ptr(), &PyMethodDescr_Type);
  // The interpreter caches where a method is only if the object has its `__dict__` already.
  assign(as<Header>(made).dict, nb::dict());
  return made;
}

}  // namespace

void install_builder_shortcuts() {
  PyTypeObject* const builder_class = public_class<"IRBuilder">(Builder::python_class);
  builder_class->tp_vectorcall = kGuarded<construct<kInitialiser>>;
  // The interpreter has a shorter path for a method that the object's own class defines.
  add_methods(builder_class, instruction_methods());
}

void add_builder(const nb::module_& module) {
  add_class<Region>(module, "Region",
                    {slot(Py_tp_methods, MethodTable<kRegionMethods>::definitions())});
  static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict},
                                     Property<get_function>::named("function"),
                                     Property<get_module>::named("module"),
                                     {}};
  add_class<Builder>(module, "Builder",
                     {slot(Py_tp_new, kGuarded<new_builder>), slot(Py_tp_getset, properties),
                      slot(Py_tp_methods, instruction_methods())},
                     {{"_block", T_OBJECT, offsetof(Builder, block)},
                      {"block", T_OBJECT, offsetof(Builder, block)},
                      {"basic_block", T_OBJECT, offsetof(Builder, block)},
                      {"_anchor", T_PYSSIZET, offsetof(Builder, anchor)},
                      {"debug_metadata", T_OBJECT, offsetof(Builder, debug_metadata)}});
  add_methods(Builder::python_class, MethodTable<kInitialiser>::definitions());
  add_methods(Builder::python_class, MethodTable<kMethods>::definitions());
  add_typing_rules(module);
}

}  // namespace dropforge::python::front
