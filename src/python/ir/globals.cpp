#include "python/ir/globals.h"

namespace dropforge::python::front {
namespace {

using ir::InstId;

// Modules.

nb::handle global_context() {
  static PyObject* found = nullptr;
  if (found == nullptr)
    assign(found, Ref(nb::module_::import_("dropforge.ir").attr("global_context")));
  return found;
}

Ref init_module(const Call& call) {
  auto& module = as<Module>(call.self);
  assign(module.name, call.or_else(0, ""_str));
  assign(module.context, call.given(1) != nullptr ? call[1] : global_context());
  assign(module.scope, make_scope());
  assign(module.globals, nb::dict());
  Py_CLEAR(module.metadata);
  Py_CLEAR(module.named_metadata);
  return nb::none();
}

Ref add_global(const Call& call) {
  const Global* const stock =
      stock_function(call[0]) ? &as<Global>(call[0]) : stock_variable(call[0]);
  const Ref name = stock != nullptr ? or_none(stock->name) : attribute(call[0], "name"_str);
  const Ref globals = or_none(as<Module>(call.self).globals);
  require(checked(PySequence_Contains(globals.ptr(), name.ptr())) == 0,
          "the module has a global of this name");
  checked(PyObject_SetItem(globals.ptr(), name.ptr(), call[0]));
  return nb::none();
}

constexpr Method kModuleMethods[] = {
    {"__init__", "name='', context=None", init_module},
    {"add_global", "globalvalue", add_global},
};

Ref new_list(PyObject* /*self*/) { return nb::list(); }
Ref new_dict(PyObject* /*self*/) { return nb::dict(); }

// Globals.

// What the constructors begin with. Their parameters begin with the module, a type and the name.
Global& begin_global(const Call& call, nb::handle address_type) {
  auto& global = as<Global>(call.self);
  require(call[0] != Py_None, "a named value needs a parent");
  assign(global.parent, call[0]);
  assign(global.type, address_type);
  assign(global.value_type, call[1]);
  const Module* const module = stock_module(call[0]);
  const Ref scope = module != nullptr ? or_none(module->scope) : attribute(call[0], "scope"_str);
  const bool is_stock = stock_function(call.self) || stock_variable(call.self);
  assign(global.name, is_stock && Py_IS_TYPE(scope.ptr(), Scope::python_class)
                          ? register_name(as<Scope>(scope), call[2], IfTaken::Fail)
                          : call_method(scope, "register"_str, call[2],
                                        attribute(call.self, "deduplicate_name"_str)));
  return global;
}

Ref init_variable(const Call& call) {
  require(try_as<Type>(call[1]) != nullptr, "a variable needs a type");
  const Ref space = nb::borrow(call.or_else(3, nb::int_(0)));
  assign(begin_global(call, call_method(call[1], "as_pointer"_str, space)).address_space, space);
  call_method(call[0], "add_global"_str, call.self);
  return nb::none();
}

PyObject* as_type(PyObject* type) {
  require(try_as<Type>(type) != nullptr, "an argument or a result needs a type");
  return type;
}

Ref init_function(const Call& call) {
  require(try_as<Type>(call[1]) != nullptr, "a function needs a type");
  const bool is_stock = stock_kind_of(call[1]) == Kind::Function;
  Global& function = begin_global(call, is_stock ? Ref() : pointer_to(call[1]));
  const Ref parameters = parameters_of(call[1]);
  const Ref result = result_of(call[1]);
  const size_t count = items(parameters).size();
  const Ref owner = make_code(make_scope(), count);
  Code& code = code_from(owner);
  const ir::Value parent = code.keep(call.self);
  for (const InstId id : IdRange<InstId>(count)) {
    code.define_argument(id, as_type(items(parameters)[id.index]), parent);
  }
  code.create({Form::ReturnValue, ir::Opcode::Erased, as_type(result.ptr())}, parent);
  assign(function.code, owner);
  assign(function.scope, code.scope());
  assign(function.blocks, nb::list());
  Py_CLEAR(function.arguments);
  Py_CLEAR(function.result);
  call_method(call[0], "add_global"_str, call.self);
  return nb::none();
}

Ref make_address_type(PyObject* function) {
  return pointer_to(or_none(as<Global>(function).value_type));
}
using AddressType = LazyField<Global, &Global::type, make_address_type>;

Ref get_signature(PyObject* function) { return or_none(as<Global>(function).value_type); }

// `type` stays as it was.
void set_signature(PyObject* function, PyObject* signature) {
  if (as<Global>(function).value_type != nullptr) AddressType::get(function);
  assign(as<Global>(function).value_type, signature);
}

Ref make_arguments(PyObject* function) {
  const Ref owner = or_none(as<Global>(function).code);
  Code& code = code_from(owner);
  const IdRange<InstId> ids(code.body.argument_count());
  // Handles first, as making one may run Python code, which must not see a tuple with gaps.
  for (const InstId id : ids) code.decode(id);
  Ref arguments = owned(PyTuple_New(code.body.argument_count()));
  for (const InstId id : ids) {
    PyTuple_SET_ITEM(arguments.ptr(), id.index, code.decode(id).release().ptr());
  }
  return arguments;
}

// Its record follows those of the arguments.
Ref make_result(PyObject* function) {
  const Ref owner = or_none(as<Global>(function).code);
  Code& code = code_from(owner);
  const InstId id(code.body.argument_count());
  if (!code.contains(id)) fail(PyExc_AttributeError, "return_value");
  return code.decode(id);
}

Ref new_block(PyObject* function, PyObject* name) {
  const Ref owner = or_none(as<Global>(function).code);
  Code& code = code_from(owner);
  return code.decode(code.create_block(name, code.keep(function)));
}

Ref append_block(const Call& call) {
  Ref block = new_block(call.self, call[0]);
  const Ref blocks = or_none(as<Global>(call.self).blocks);
  if (PyList_CheckExact(blocks.ptr())) {
    checked(PyList_Append(blocks.ptr(), block.ptr()));
  } else {
    call_method(blocks, "append"_str, block);
  }
  return block;
}

Ref insert_block(const Call& call) {
  Ref block = new_block(call.self, call[1]);
  call_method(or_none(as<Global>(call.self).blocks), "insert"_str, call[0], block);
  return block;
}

// Without the fields that have yet to be made, since the copy can make them too.
Ref function_state(const Call& call) {
  const auto& function = as<Global>(call.self);
  const Ref own = or_none(function.header.dict);
  const Ref state = own.is_none() ? nb::dict() : owned(PyDict_Copy(own.ptr()));
  const std::pair<PyObject*, PyObject * Global::*> fields[] = {
      {"parent"_str, &Global::parent},      {"_name"_str, &Global::name},
      {"ftype"_str, &Global::value_type},   {"type"_str, &Global::type},
      {"blocks"_str, &Global::blocks},      {"_code"_str, &Global::code},
      {"scope"_str, &Global::scope},        {"args"_str, &Global::arguments},
      {"return_value"_str, &Global::result}};
  for (const auto& [name, field] : fields) {
    if (function.*field != nullptr) checked(PyDict_SetItem(state.ptr(), name, function.*field));
  }
  return nb::make_tuple(nb::none(), state);
}

constexpr Method kVariableMethods[] = {
    {"__init__", "module, typ, name, addrspace=0", init_variable}};

constexpr Method kFunctionMethods[] = {
    {"__init__", "module, ftype, name", init_function},
    {"__getstate__", "", function_state},
    {"append_basic_block", "name=''", append_block},
    {"insert_basic_block", "before, name=''", insert_block},
};

}  // namespace

Global& global_from(nb::handle object) {
  Global* const global = try_as<Global>(object);
  if (global == nullptr) fail(PyExc_TypeError, "expected a global");
  return *global;
}

Ref function_type_of(nb::handle callee) {
  const Global* const function = stock_function(callee);
  return function ? or_none(function->value_type) : attribute(callee, "function_type"_str);
}

Definition definition_of(nb::handle variable) {
  Definition definition{attribute(variable, "linkage"_str), attribute(variable, "initializer"_str)};
  auto& [linkage, content] = definition;
  const Ref type = attribute(variable, "value_type"_str);
  if (content.is_none()) {
    if (!is_true(linkage)) linkage = nb::borrow("external"_str);
    if (are_equal(linkage, "external"_str) || are_equal(linkage, "extern_weak"_str)) {
      return definition;
    }
    content = type(object_of(public_class<"_Undefined">())());
  }
  if (const Ref given = type_of(content); !are_equal(given, type)) {
    fail(PyExc_TypeError, "got initializer of type %S for global value type %S", given.ptr(),
         type.ptr());
  }
  return definition;
}

void install_global_shortcuts() {
  public_class<"Module">(Module::python_class)->tp_vectorcall = kGuarded<construct<kModuleMethods>>;
  public_class<"Function">(Global::python_class)->tp_vectorcall =
      kGuarded<construct<kFunctionMethods>>;
  public_class<"GlobalVariable">(Global::python_class)->tp_vectorcall =
      kGuarded<construct<kVariableMethods>>;
}

// None of these has a `__new__` of its own, since old pickles make them with `object.__new__`.
void add_globals(const nb::module_& module) {
  static PyGetSetDef module_properties[] = {
      {"__dict__", PyObject_GenericGetDict},
      LazyField<Module, &Module::metadata, new_list>::named("metadata"),
      LazyField<Module, &Module::named_metadata, new_dict>::named("namedmetadata"),
      {}};
  add_class<Module>(module, "Module",
                    {slot(Py_tp_getset, module_properties),
                     slot(Py_tp_methods, MethodTable<kModuleMethods>::definitions())},
                    {{"name", T_OBJECT_EX, offsetof(Module, name)},
                     {"context", T_OBJECT_EX, offsetof(Module, context)},
                     {"scope", T_OBJECT_EX, offsetof(Module, scope)},
                     {"globals", T_OBJECT_EX, offsetof(Module, globals)}});

  add_class<Global>(module, "Global", {},
                    {{"parent", T_OBJECT_EX, offsetof(Global, parent)},
                     {"_name", T_OBJECT_EX, offsetof(Global, name)},
                     {"type", T_OBJECT_EX, offsetof(Global, type)}});
  add_subclass(module, "GlobalVariable", Global::python_class,
               {slot(Py_tp_methods, MethodTable<kVariableMethods>::definitions())},
               {{"value_type", T_OBJECT_EX, offsetof(Global, value_type)},
                {"addrspace", T_OBJECT_EX, offsetof(Global, address_space)}});

  static PyGetSetDef function_properties[] = {
      AddressType::named("type"),
      Property<get_signature, set_signature>::named("ftype"),
      LazyField<Global, &Global::arguments, make_arguments>::named("args"),
      LazyField<Global, &Global::result, make_result>::named("return_value"),
      {}};
  add_subclass(module, "Function", Global::python_class,
               {slot(Py_tp_getset, function_properties),
                slot(Py_tp_methods, MethodTable<kFunctionMethods>::definitions())},
               {{"_code", T_OBJECT_EX, offsetof(Global, code)},
                {"scope", T_OBJECT_EX, offsetof(Global, scope)},
                {"blocks", T_OBJECT_EX, offsetof(Global, blocks)}});
}

}  // namespace dropforge::python::front
