#include "python/ir/builder.h"

#include "python/ir/globals.h"
#include "python/ir/printer.h"

namespace dropforge::python::front {
namespace {

using ir::Opcode;

// Typing rules, which the instructions' constructors share.

Ref pointer_type_of(nb::handle pointer, const char* action) {
  Ref type = type_of(pointer);
  if (!is_pointer(kind_of(type))) {
    fail(PyExc_TypeError, "cannot %s value of type %S (%R): not a pointer", action, type.ptr(),
         owned(PyObject_Str(pointer.ptr())).ptr());
  }
  return type;
}

// Null for an opaque pointer.
Ref pointee_of(nb::handle type) {
  if (stock_kind_of(type) == Kind::TypedPointer) return or_none(as<Type>(type).element);
  return is_true(attribute(type, "is_opaque"_str)) ? Ref() : attribute(type, "pointee"_str);
}

Ref loaded_type(nb::handle pointer, nb::handle pointer_type, const char* operation) {
  if (const Local* local = try_as<Local>(pointer); local != nullptr && local->owner != nullptr) {
    const Slot& slot = local->code().slot(local->id);
    if (slot.form == Form::AllocaInstr) return nb::borrow(local->code().outside(slot.setting));
  }
  Ref pointee = pointee_of(pointer_type);
  if (!pointee.is_valid()) fail(PyExc_ValueError, "%s lacks type.", operation);
  return pointee;
}

void check_store(nb::handle value, nb::handle pointer) {
  const Ref pointer_type = pointer_type_of(pointer, "store to");
  const Ref pointee = pointee_of(pointer_type);
  if (!pointee.is_valid()) return;
  const Ref type = type_of(value);
  if (are_equal(pointee, type)) return;
  fail(PyExc_TypeError, "cannot store %S to %S: mismatching types", type.ptr(), pointer_type.ptr());
}

struct Address {
  Ref type;
  Ref source_element;
};

Address element_address(nb::handle pointer, std::span<PyObject* const> indices, PyObject* source) {
  Ref type = type_of(pointer);
  if (source != nullptr) return {type, nb::borrow(source)};
  Ref pointee = pointee_of(type);
  if (!pointee.is_valid()) fail(PyExc_ValueError, "GEP lacks type.");
  Ref outer = nb::none();
  Ref space = nb::int_(0);
  for (PyObject* index : indices) {
    outer = std::exchange(type, indexed_type(type, index));
    if (is_pointer(kind_of(outer))) space = or_none(as<Type>(outer).count);
  }
  if (is_pointer(kind_of(outer)) && !is_pointer(kind_of(type))) return {outer, pointee};
  return {is_true(space) ? call_method(type, "as_pointer"_str, space) : pointer_to(type), pointee};
}

// Unless `inserted` is null, it must have the member's type.
Ref member_type(nb::handle aggregate_type, std::span<PyObject* const> indices, PyObject* inserted) {
  const auto listed = [&] {
    nb::list list;
    for (PyObject* index : indices) list.append(nb::handle(index));
    return list;
  };
  Ref type = nb::borrow(aggregate_type);
  try {
    for (PyObject* index : indices) {
      const Ref members = is_struct(stock_kind_of(type)) ? or_none(as<Type>(type).members)
                                                         : attribute(type, "elements"_str);
      type = owned(PyObject_GetItem(members.ptr(), index));
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_AttributeError) && !error.matches(PyExc_IndexError)) throw;
    fail(PyExc_TypeError, "Can't index at %R in %S", listed().ptr(), aggregate_type.ptr());
  }
  if (inserted == nullptr) return type;
  if (const Ref given = type_of(inserted); !are_equal(given, type)) {
    fail(PyExc_TypeError, "Can only insert %S at %R in %S: got %S", type.ptr(), listed().ptr(),
         aggregate_type.ptr(), given.ptr());
  }
  return type;
}

Ref prepended(PyObject* first, nb::handle rest) {
  const Ref sequence = owned(PySequence_Fast(rest.ptr(), "expected a sequence of values"));
  const Py_ssize_t count = PySequence_Fast_GET_SIZE(sequence.ptr());
  Ref all = owned(PyTuple_New(count + 1));
  if (count != PySequence_Fast_GET_SIZE(sequence.ptr())) {
    fail(PyExc_RuntimeError, "the list of values changed size");
  }
  PyTuple_SET_ITEM(all.ptr(), 0, Py_NewRef(first));
  for (Py_ssize_t index = 0; index < count; ++index) {
    PyObject* const item = PySequence_Fast_GET_ITEM(sequence.ptr(), index);
    PyTuple_SET_ITEM(all.ptr(), index + 1, Py_NewRef(item));
  }
  return all;
}

// A tuple of the callee and its arguments, which are wrapped where it takes metadata.
Ref call_operands(PyObject* callee, nb::handle function_type, nb::handle arguments) {
  Ref operands = prepended(callee, arguments);
  const Ref parameters = parameters_of(function_type);
  Py_ssize_t position = 0;
  for (PyObject* expected : items(parameters)) {
    if (++position >= PyTuple_GET_SIZE(operands.ptr())) {
      fail(PyExc_IndexError, "too few arguments: the callee has type %S", function_type.ptr());
    }
    PyObject*& argument = PyTuple_GET_ITEM(operands.ptr(), position);
    const Ref type = type_of(argument);
    if (are_equal(type, expected)) continue;
    if (kind_of(expected) != Kind::Metadata) {
      fail(PyExc_TypeError, "Type of #%zd arg mismatch: %S != %S", position, expected, type.ptr());
    }
    assign(argument, object_of(public_class<"MetaDataArgument">())(nb::handle(argument)));
  }
  return operands;
}

Ref comparison_type(nb::handle left) {
  const Ref type = type_of(left);
  if (kind_of(type) != Kind::Vector) return integer_type(1);
  return object_of(public_class<"VectorType">(Type::python_class))(integer_type(1),
                                                                   attribute(type, "count"_str));
}

// Placing instructions.

Ref insert(const Call& call) {
  Builder& builder = builder_of(call);
  if (const Ref place = or_none(builder.debug_metadata); !place.is_none()) {
    call_method(attribute(call[0], "metadata"_str), "setdefault"_str, "dbg"_str, place);
  }
  const Ref block = current_block(builder);
  Code& code = as<Local>(block).code();
  code.insert(as<Local>(block).id.block(), builder.anchor++, code.encode(call[0]));
  return nb::none();
}

Ref emit(const Call& call, const Recipe& recipe) {
  Builder& builder = builder_of(call);
  const Ref held = current_block(builder);
  Code& code = as<Local>(held).code();
  const ir::BlockId block = as<Local>(held).id.block();
  require(try_as<Type>(recipe.type) != nullptr, "a value needs a type");
  const bool terminates = ir::is_terminator(recipe.opcode);
  if (terminates && code.is_terminated(block)) {
    code.create(recipe, block);  // As in llvmlite, it has taken a name by now.
    require(false, "the block is already terminated");
  }
  const bool is_plain = !builder.overrides_insert &&
                        (builder.debug_metadata == nullptr || builder.debug_metadata == Py_None);
  Ref made =
      is_plain ? code.emit(recipe, block, builder.anchor) : code.handle(code.create(recipe, block));
  if (is_plain) {
    ++builder.anchor;
  } else {
    call_method(call.self, "_insert"_str, made);
  }
  if (terminates) code.terminator(block) = as<Local>(made).id;
  return made;
}

// Later edits of the caller's list must not show. Null for no flags.
Ref copied_flags(PyObject* flags) {
  if (flags == nullptr) return {};
  require(is_list_or_tuple(flags), "flags are a tuple or a list");
  return Py_SIZE(flags) == 0 ? Ref() : tuple_of(flags);
}

std::span<PyObject* const> first(const Call& call, size_t count) {
  return std::span(call.arguments).first(count);
}

// The methods.

Ref binary(const Call& call) {
  const Ref type = type_of(call[0]);
  if (const Ref other = type_of(call[1]); !are_equal(type, other)) {
    fail(PyExc_ValueError, "Operands must be the same type, got (%S, %S)", type.ptr(), other.ptr());
  }
  return emit(call, {Form::Instruction, call.opcode, type.ptr(), first(call, 2), call[2],
                     copied_flags(call[3]).ptr()});
}

Ref unary(const Call& call) {
  return emit(call, {Form::Instruction, call.opcode, type_of(call[0]).ptr(), first(call, 1),
                     call[1], copied_flags(call[2]).ptr()});
}

Ref complement(const Call& call) {
  const Ref ones = make_constant(type_of(call[0]), nb::int_(-1));
  return call_method(call.self, "xor"_str, call[0], ones, call.or_else(1, ""_str));
}

Ref negate(const Call& call) {
  const Ref zero = make_constant(type_of(call[0]), nb::int_(0));
  return call_method(call.self, "sub"_str, zero, call[0], call.or_else(1, ""_str));
}

Ref cast(const Call& call) {
  if (are_equal(type_of(call[0]), call[1])) return nb::borrow(call[0]);
  return emit(call, {Form::CastInstr, call.opcode, call[1], first(call, 1), call[2]});
}

using Predicates = std::array<Predicate, 6>;
constexpr std::array<std::string_view, 6> kComparisons = {"==", "!=", "<", "<=", ">", ">="};
constexpr Predicates kSigned = {Predicate::Eq,  Predicate::Ne,  Predicate::Slt,
                                Predicate::Sle, Predicate::Sgt, Predicate::Sge};
constexpr Predicates kUnsigned = {Predicate::Eq,  Predicate::Ne,  Predicate::Ult,
                                  Predicate::Ule, Predicate::Ugt, Predicate::Uge};
constexpr Predicates kOrdered = {Predicate::Oeq, Predicate::One, Predicate::Olt,
                                 Predicate::Ole, Predicate::Ogt, Predicate::Oge};
constexpr Predicates kUnordered = {Predicate::Ueq,  Predicate::Une,  Predicate::FUlt,
                                   Predicate::FUle, Predicate::FUgt, Predicate::FUge};

template <const Predicates& kPredicates>
Ref compare(const Call& call) {
  const std::string_view symbol = PyUnicode_Check(call[0]) ? view_of(call[0]) : "";
  const size_t index = std::ranges::find(kComparisons, symbol) - kComparisons.begin();
  const bool is_known = index < kComparisons.size();
  const bool is_float = call.opcode == Opcode::FCmp;
  if (is_known && !is_true(call[4])) {
    return emit(call, {is_float ? Form::FCMPInstr : Form::ICMPInstr, call.opcode,
                       comparison_type(call[1]).ptr(), first(call, 3).subspan(1), call[3], nullptr,
                       static_cast<uint8_t>(kPredicates[index])});
  }
  if (!is_float) fail(PyExc_ValueError, "invalid comparison %R for icmp", call[0]);
  const Ref predicate = is_known ? str_from(kPredicateNames[static_cast<int>(kPredicates[index])])
                                 : nb::borrow(call[0]);
  Ref made = object_of(class_of(Form::FCMPInstr))(
      current_block(builder_of(call)), predicate, nb::handle(call[1]), nb::handle(call[2]),
      call.or_else(3, ""_str), call.or_else(4, nb::tuple()));
  call_method(call.self, "_insert"_str, made);
  return made;
}

Ref select(const Call& call) {
  const Ref type = type_of(call[1]);
  require(are_equal(type, type_of(call[2])), "the choices of a select must have one type");
  return emit(call, {Form::SelectInstr, call.opcode, type.ptr(), first(call, 3), call[3],
                     copied_flags(call[4]).ptr()});
}

Ref stack_slot(const Call& call) {
  Ref count = or_none(call[1]);
  if (PyObject_TypeCheck(count.ptr(), public_class<"Value">())) {
    require(kind_of(type_of(count)) == Kind::Integer, "the size of an alloca is an integer");
  } else if (!count.is_none()) {
    count = make_constant(integer_type(32), count);
  }
  PyObject* const operands[] = {count.ptr()};
  return emit(call, {Form::AllocaInstr, call.opcode, pointer_to(call[0]).ptr(), operands, call[2],
                     call[0]});
}

Ref load(const Call& call) {
  const Ref pointer_type = pointer_type_of(call[0], "load from");
  const Ref type = call.given(3) ? nb::borrow(call[3]) : loaded_type(call[0], pointer_type, "Load");
  return emit(call, {Form::LoadInstr, call.opcode, type.ptr(), first(call, 1), call[1], call[2]});
}

Ref store(const Call& call) {
  check_store(call[0], call[1]);
  return emit(call,
              {Form::StoreInstr, call.opcode, void_type().ptr(), first(call, 2), nullptr, call[2]});
}

Ref gep(const Call& call) {
  const Ref operands = prepended(call[0], call[1]);
  const Address address = element_address(call[0], items(operands).subspan(1), call.given(4));
  return emit(call,
              {Form::GEPInstr, call.opcode, address.type.ptr(), items(operands), call[3],
               address.source_element.ptr(), 0, is_true(call[2]) ? kInBoundsFlags : uint16_t{0}});
}

Ref access_member(const Call& call) {
  const bool inserts = call.opcode == Opcode::InsertValue;
  const size_t count = inserts ? 2 : 1;
  // One plain index is kept as it is, and any other as a tuple.
  Ref path = nb::borrow(call[count]);
  const bool is_plain = PyLong_CheckExact(path.ptr());
  if (!is_plain) path = is_list_or_tuple(path.ptr()) ? tuple_of(path) : nb::make_tuple(path);
  const Ref whole = type_of(call[0]);
  const Ref member = member_type(whole, is_plain ? first(call, count + 1).last(1) : items(path),
                                 inserts ? call[1] : nullptr);
  return emit(call,
              {inserts ? Form::InsertValue : Form::ExtractValue, call.opcode,
               (inserts ? whole : member).ptr(), first(call, count), call[count + 1], path.ptr()});
}

Ref phi(const Call& call) {
  return emit(call,
              {Form::PhiInstr, call.opcode, call[0], {}, call[1], copied_flags(call[2]).ptr()});
}

Ref call_function(const Call& call) {
  // The constructor checks the tail marker and the attributes.
  if (std::ranges::any_of(std::span(call.arguments).subspan(4), is_true)) {
    const nb::tuple empty;
    Ref made = object_of(class_of(Form::CallInstr))(
        current_block(builder_of(call)), nb::handle(call[0]), nb::handle(call[1]),
        call.or_else(2, ""_str), or_none(call[3]), or_none(call[4]), call.or_else(5, empty),
        call.or_else(6, empty), or_none(call[7]));
    call_method(call.self, "_insert"_str, made);
    return made;
  }
  Ref convention = or_none(call[3]);
  if (convention.is_none() &&
      PyObject_TypeCheck(call[0], public_class<"Function">(Global::python_class))) {
    convention = attribute(call[0], "calling_convention"_str);
  }
  const Ref function_type = function_type_of(call[0]);
  const Ref operands = call_operands(call[0], function_type, call[1]);
  return emit(call, {Form::CallInstr, call.opcode, result_of(function_type).ptr(), items(operands),
                     call[2], convention.ptr()});
}

Ref invoke(const Call& call) {
  const nb::tuple empty;
  const Ref made = object_of(public_class<"InvokeInstr">())(
      current_block(builder_of(call)), nb::handle(call[0]), nb::handle(call[1]),
      nb::handle(call[2]), nb::handle(call[3]), call.or_else(4, ""_str), or_none(call[5]),
      call.or_else(6, empty), call.or_else(7, empty), or_none(call[8]));
  return call_method(call.self, "_set_terminator"_str, made);
}

template <Form kForm, size_t kOperands>
Ref terminate(const Call& call) {
  return emit(call, {kForm, call.opcode, void_type().ptr(), first(call, kOperands)});
}

constexpr const char* kBinary = "lhs, rhs, name='', flags=()";
constexpr const char* kCast = "val, typ, name=''";
constexpr const char* kIntegerComparison = "cmpop, lhs, rhs, name=''";
constexpr const char* kFloatComparison = "cmpop, lhs, rhs, name='', flags=()";

constexpr Method kMethods[] = {
    {"_insert", "instr", insert},
    {"add", kBinary, binary, Opcode::Add},
    {"sub", kBinary, binary, Opcode::Sub},
    {"mul", kBinary, binary, Opcode::Mul},
    {"udiv", kBinary, binary, Opcode::UDiv},
    {"sdiv", kBinary, binary, Opcode::SDiv},
    {"urem", kBinary, binary, Opcode::URem},
    {"srem", kBinary, binary, Opcode::SRem},
    {"shl", kBinary, binary, Opcode::Shl},
    {"lshr", kBinary, binary, Opcode::LShr},
    {"ashr", kBinary, binary, Opcode::AShr},
    {"and_", kBinary, binary, Opcode::And},
    {"or_", kBinary, binary, Opcode::Or},
    {"xor", kBinary, binary, Opcode::Xor},
    {"fadd", kBinary, binary, Opcode::FAdd},
    {"fsub", kBinary, binary, Opcode::FSub},
    {"fmul", kBinary, binary, Opcode::FMul},
    {"fdiv", kBinary, binary, Opcode::FDiv},
    {"frem", kBinary, binary, Opcode::FRem},
    {"not_", "value, name=''", complement},
    {"neg", "value, name=''", negate},
    {"fneg", "arg, name='', flags=()", unary, Opcode::FNeg},
    {"freeze", "value, name=''", unary, Opcode::Freeze},
    {"trunc", kCast, cast, Opcode::Trunc},
    {"zext", kCast, cast, Opcode::ZExt},
    {"sext", kCast, cast, Opcode::SExt},
    {"fptrunc", kCast, cast, Opcode::FPTrunc},
    {"fpext", kCast, cast, Opcode::FPExt},
    {"fptoui", kCast, cast, Opcode::FPToUI},
    {"fptosi", kCast, cast, Opcode::FPToSI},
    {"uitofp", kCast, cast, Opcode::UIToFP},
    {"sitofp", kCast, cast, Opcode::SIToFP},
    {"ptrtoint", kCast, cast, Opcode::PtrToInt},
    {"inttoptr", kCast, cast, Opcode::IntToPtr},
    {"bitcast", kCast, cast, Opcode::BitCast},
    {"addrspacecast", kCast, cast, Opcode::AddrSpaceCast},
    {"icmp_signed", kIntegerComparison, compare<kSigned>, Opcode::ICmp},
    {"icmp_unsigned", kIntegerComparison, compare<kUnsigned>, Opcode::ICmp},
    {"fcmp_ordered", kFloatComparison, compare<kOrdered>, Opcode::FCmp},
    {"fcmp_unordered", kFloatComparison, compare<kUnordered>, Opcode::FCmp},
    {"select", "cond, lhs, rhs, name='', flags=()", select, Opcode::Select},
    {"alloca", "typ, size=None, name=''", stack_slot, Opcode::Alloca},
    {"load", "ptr, name='', align=None, typ=None", load, Opcode::Load},
    {"store", "value, ptr, align=None", store, Opcode::Store},
    {"gep", "ptr, indices, inbounds=False, name='', source_etype=None", gep, Opcode::GetElementPtr},
    {"extract_value", "agg, idx, name=''", access_member, Opcode::ExtractValue},
    {"insert_value", "agg, value, idx, name=''", access_member, Opcode::InsertValue},
    {"phi", "typ, name='', flags=()", phi, Opcode::Phi},
    {"call", "fn, args, name='', cconv=None, tail=False, fastmath=(), attrs=(), arg_attrs=None",
     call_function, Opcode::Call},
    {"invoke",
     "fn, args, normal_to, unwind_to, name='', cconv=None, fastmath=(), attrs=(), arg_attrs=None",
     invoke},
    {"branch", "target", terminate<Form::Branch, 1>, Opcode::Br},
    {"cbranch", "cond, truebr, falsebr", terminate<Form::ConditionalBranch, 3>, Opcode::CondBr},
    {"switch", "value, default", terminate<Form::SwitchInstr, 2>, Opcode::Switch},
    {"ret", "value", terminate<Form::Ret, 1>, Opcode::Ret},
    {"ret_void", "", terminate<Form::Ret, 0>, Opcode::RetVoid},
    {"resume", "landingpad", terminate<Form::Branch, 1>, Opcode::Resume},
    {"unreachable", "", terminate<Form::Unreachable, 0>, Opcode::Unreachable},
};

constexpr Method kFunctions[] = {
    {"check_load", "pointer",
     [](const Call& call) { return pointer_type_of(call[0], "load from"); }},
    {"check_store", "value, pointer",
     [](const Call& call) -> Ref {
       check_store(call[0], call[1]);
       return nb::none();
     }},
    {"loaded_type", "pointer, operation",
     [](const Call& call) {
       return loaded_type(call[0], type_of(call[0]), view_of(call[1]).data());
     }},
    {"element_address", "pointer, indices, source",
     [](const Call& call) -> Ref {
       const Address address = element_address(call[0], items(tuple_of(call[1])), call.given(2));
       return nb::make_tuple(address.type, address.source_element);
     }},
    {"member_type", "aggregate, indices, inserted=None",
     [](const Call& call) {
       return member_type(type_of(call[0]), items(tuple_of(call[1])), call.given(2));
     }},
    {"call_operands", "callee, arguments",
     [](const Call& call) { return call_operands(call[0], function_type_of(call[0]), call[1]); }},
    {"comparison_type", "left", [](const Call& call) { return comparison_type(call[0]); }},
};

}  // namespace

PyMethodDef* instruction_methods() {
  static PyMethodDef* const kDefinitions = MethodTable<kMethods>::definitions();
  return kDefinitions;
}

void add_typing_rules(const nb::module_& module) {
  checked(PyModule_AddFunctions(module.ptr(), MethodTable<kFunctions>::definitions()));
}

}  // namespace dropforge::python::front
