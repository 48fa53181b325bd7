// The values and types of a module, seen as LLVM's C interface shows them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "ir/excerpts.h"
#include "ir/names.h"
#include "ir/printer.h"
#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "support/error.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;
using ir::Opcode;
using Values = std::vector<ValueHandle>;

[[noreturn]] void throw_stale() {
  throw InvalidInput({}, "UsageError", "a pass or a link has replaced what this reference named");
}

/// A checked value whose module is locked.
class LockedValue {
 public:
  explicit LockedValue(const ValueHandle& handle)
      : handle_(handle),
        lock_(lock_with_gil(handle.shared->mutex)),
        module_(handle.shared->ir),
        value_(handle.value) {
    handle.check();
  }

  std::string text() const {
    if (is_argument() && !module_[handle_.function].has_code()) {
      return concat(ir::print_type(module_, type_id()), " %", value_.inst().index);
    }
    return ir::Excerpts(module_, handle_.function).value(value_);
  }

  /// The name of a member of ValueKind.
  std::string_view kind() const {
    if (value_.is_local()) return is_argument() ? "argument" : "instruction";
    if (value_.is_block()) return "basic_block";
    if (value_.is_metadata()) return "metadata_as_value";
    if (value_.is_small_int()) return "constant_int";
    if (!value_.is_global()) return constant_kind(module_.constants[value_.constant()]);
    constexpr std::string_view kKinds[] = {"global_variable", "function", "global_alias",
                                           "global_ifunc"};
    return kKinds[static_cast<size_t>(global().kind)];
  }

  bool is_constant() const { return value_.is_constant() && kind() != "inline_asm"; }
  bool is_declaration() const { return global().is_declaration(); }
  TypeHandle type() const { return {handle_.shared, handle_.generation, type_id()}; }
  TypeHandle value_type() const {
    return {handle_.shared, handle_.generation, global().value_type};
  }

  std::string name() const {
    if (value_.is_global()) return std::string(module_.name_of(value_.global()));
    if (!handle_.function || !module_[handle_.function].body) return {};
    return std::string(module_.strings[ir::local_name(body(), value_)]);
  }

  void rename(std::string_view name) const {
    if (value_.is_global()) {
      if (module_.name_of(value_.global()) == name) return;
      module_.rename(value_.global(), ir::unique_global_name(module_, name));
      handle_.shared->is_verified = false;
    } else if (handle_.function && module_[handle_.function].body && type_id() != ir::kVoid) {
      ir::LocalNames(body()).rename(module_.strings, body(), value_, name);
    }
  }

  std::string_view linkage() const {
    return ir::kLinkageNames[static_cast<size_t>(global().linkage)];
  }
  int visibility() const { return static_cast<int>(global().visibility); }
  int storage() const { return static_cast<int>(global().dll_storage); }

  void set_linkage(std::string_view name) const {
    const auto* found = std::ranges::find(ir::kLinkageNames, name);
    if (found == std::end(ir::kLinkageNames)) throw nb::value_error("no such linkage");
    ir::Global& changed = changed_global();
    changed.linkage = static_cast<ir::Linkage>(found - ir::kLinkageNames);
    if (!ir::is_local(changed.linkage)) return;
    changed.visibility = ir::Visibility::Default;
    changed.dll_storage = ir::DllStorage::Default;
  }
  void set_visibility(unsigned number) const {
    changed_global().visibility = at_most(ir::Visibility::Protected, number);
  }
  void set_storage(unsigned number) const {
    changed_global().dll_storage = at_most(ir::DllStorage::Export, number);
  }

  /// False if there is no such attribute, or it needs an argument.
  bool add_attribute(std::string_view name) const {
    const auto* found = std::ranges::find(ir::kAttributeInfo, name, &ir::AttributeInfo::name);
    if (found == std::end(ir::kAttributeInfo)) return false;
    const auto kind = static_cast<ir::AttributeKind>(found - ir::kAttributeInfo);
    if (found->argument != ir::AttributeArgument::None && name != "uwtable") return false;
    ir::Global& changed = changed_global();
    changed.attributes =
        module_.attributes.with_attribute(changed.attributes, ir::kFunctionSlot, {kind});
    return true;
  }

  /// A list for each position. Like llvmlite's iterator, it ends at the first that has none.
  std::vector<std::vector<std::string>> attributes() const {
    std::vector<ir::AttributeSetId> sets;
    if (is_argument()) {
      sets.push_back(module_.attributes.at(module_[handle_.function].attributes,
                                           ir::kFirstParameterSlot + value_.inst().index));
    } else if (value_.is_global() || info(inst().opcode).shape == ir::Shape::Call) {
      const auto slots =
          module_.attributes[value_.is_global() ? global().attributes
                                                : module_[inst().call_site()].attributes];
      sets.assign(slots.begin(), slots.end());
    }
    sets.erase(std::ranges::find(sets, ir::AttributeSetId()), sets.end());
    std::vector<std::vector<std::string>> texts;
    if (sets.empty()) return texts;
    ir::Excerpts excerpts(module_, {});
    for (const ir::AttributeSetId set : sets) texts.push_back(excerpts.attributes(set));
    return texts;
  }

  Values arguments() const {
    const ir::GlobalId function = handle_.as_function();
    Values values;
    for (const auto id : IdRange<ir::InstId>(module_.types[global().value_type].members.size())) {
      values.emplace_back(handle_.shared, id, function);
    }
    return values;
  }

  Values blocks() const {
    const ir::GlobalId function = handle_.as_function();
    Values values;
    if (!global().has_code()) return values;
    for (const ir::BlockId id : global().body->blocks()) {
      values.emplace_back(handle_.shared, id, function);
    }
    return values;
  }

  Values instructions() const {
    if (!value_.is_block()) throw nb::value_error("expected a block");
    Values values;
    for (const ir::InstId id : body().insts(value_.block())) {
      if (!has_trait(body()[id].opcode, ir::kInert)) values.push_back(neighbour(id));
    }
    return values;
  }

  /// In LLVM's order, which is not ours for every opcode.
  Values operands() const {
    const Opcode opcode = inst().opcode;
    Values values;
    for (const ir::Value operand : body().operands(value_.inst())) {
      if (operand && (opcode != Opcode::Phi || !operand.is_block())) {
        values.push_back(neighbour(operand));
      }
    }
    if (opcode == Opcode::CondBr) std::swap(values[1], values[2]);
    if (opcode == Opcode::ShuffleVector) values.pop_back();
    if (info(opcode).shape == ir::Shape::Call) std::ranges::rotate(values, values.begin() + 1);
    // Since LLVM 22, the cases of a switch are not operands.
    if (opcode == Opcode::Switch) {
      values.erase(std::remove_if(values.begin() + 1, values.end(),
                                  [](const ValueHandle& each) { return !each.value.is_block(); }),
                   values.end());
    }
    return values;
  }

  Values incoming_blocks() const {
    Values values;
    for (const ir::Value operand : body().operands(inst())) {
      if (operand.is_block()) values.push_back(neighbour(operand));
    }
    return values;
  }

  std::string_view opcode() const { return name_of(inst().opcode); }

  /// Of an integer or a float, lowest first.
  std::vector<uint64_t> words() const {
    if (value_.is_small_int()) {
      return {value_.small_int_value() & low_mask(module_.types[type_id()].bits)};
    }
    const ir::Constant* constant = module_.constant_record(value_);
    if (constant == nullptr || constant->kind > ir::ConstantKind::Float) {
      throw nb::value_error("expected a number");
    }
    return {constant->words().begin(), constant->words().end()};
  }

  std::string flow_graph(bool shows_instructions) const {
    using Detail = ir::Excerpts::Detail;
    return ir::Excerpts(module_, {})
        .flow_graph(handle_.as_function(),
                    shows_instructions ? Detail::Instructions : Detail::Labels);
  }

 private:
  template <typename Enum>
  static Enum at_most(Enum last, unsigned number) {
    if (number > static_cast<unsigned>(last)) throw nb::value_error("no such setting");
    return static_cast<Enum>(number);
  }

  std::span<const ir::TypeId> parameters() const {
    return module_.types[module_[handle_.function].value_type].members;
  }
  bool is_argument() const {
    return value_.is_local() && value_.inst().index < parameters().size();
  }
  ir::Body& body() const {
    if (!handle_.function || !module_[handle_.function].body) {
      throw nb::value_error("expected a value in a function's body");
    }
    return *module_[handle_.function].body;
  }
  const ir::Inst& inst() const {
    if (!value_.is_local() || is_argument()) throw nb::value_error("expected an instruction");
    return body()[value_.inst()];
  }
  ir::Global& global() const {
    if (!value_.is_global()) throw nb::value_error("expected a global or a function");
    return module_[value_.global()];
  }
  ir::Global& changed_global() const {
    handle_.shared->is_verified = false;
    return global();
  }
  ValueHandle neighbour(ir::Value value) const {
    const bool is_in_body = value.is_local() || value.is_block();
    return {handle_.shared, value, is_in_body ? handle_.function : ir::GlobalId()};
  }
  ir::TypeId type_id() const {
    if (is_argument()) return parameters()[value_.inst().index];
    return value_.is_local() ? inst().type : module_.type_of(value_);
  }

  std::string_view constant_kind(const ir::Constant& constant) const {
    using Kind = ir::ConstantKind;
    const ir::Type& type = module_.types[constant.type];
    switch (constant.kind) {
      case Kind::Integer: return "constant_int";
      case Kind::Float: return "constant_fp";
      case Kind::Undef: return "undef_value";
      case Kind::Poison: return "poison_value";
      case Kind::Bytes: return "constant_data_array";
      case Kind::BlockAddress: return "block_address";
      case Kind::InlineAsm: return "inline_asm";
      case Kind::Zero:
        if (type.is_pointer()) return "constant_pointer_null";
        return constant.type == ir::kToken ? "constant_token_none" : "constant_aggregate_zero";
      case Kind::Aggregate: {
        if (type.kind == ir::TypeKind::Struct) return "constant_struct";
        const bool is_data = std::ranges::all_of(constant.operands(), [&](ir::Value member) {
          const ir::Constant* record = module_.constant_record(member);
          return member.is_small_int() || (record != nullptr && record->kind <= Kind::Float);
        });
        if (type.is_vector()) return is_data ? "constant_data_vector" : "constant_vector";
        return is_data ? "constant_data_array" : "constant_array";
      }
      default: return "constant_expr";
    }
  }

  const ValueHandle& handle_;
  std::unique_lock<std::mutex> lock_;
  ir::Module& module_;
  ir::Value value_;
};

/// A checked type whose module is locked.
class LockedType {
 public:
  explicit LockedType(const TypeHandle& handle)
      : handle_(handle), lock_(lock_with_gil(handle.shared->mutex)), module_(handle.shared->ir) {
    handle.check();
  }

  std::string text() const {
    if (!type().is_identified) return ir::print_type(module_, type().canonical);
    return ir::Excerpts(module_, {}).type(handle_.id);
  }

  /// The name of a member of TypeKind.
  std::string_view kind() const {
    constexpr std::string_view kKinds[] = {"integer", "half",     "bfloat",   "float",
                                           "double",  "x86_fp80", "fp128",    "ppc_fp128",
                                           "pointer", "void",     "label",    "metadata",
                                           "token",   "x86_amx",  "vector",   "scalable_vector",
                                           "array",   "struct",   "function", "target_extension"};
    return kKinds[std::min(static_cast<size_t>(type().kind), std::size(kKinds) - 1)];
  }

  std::string name() const { return std::string(module_.strings[type().name]); }
  uint64_t count() const { return type().count; }
  bool is_vararg() const { return type().is_vararg; }
  bool is_packed() const { return type().is_packed; }
  bool is_identified() const { return type().is_identified; }
  bool is_opaque() const { return type().is_opaque; }

  /// Zero for anything but numbers and vectors of them.
  uint64_t width() const {
    const ir::Type& scalar = module_.types[module_.types.scalar_of(handle_.id)];
    if (!scalar.is_integer() && !scalar.is_float()) return 0;
    return scalar.bits * (type().is_vector() ? type().count : 1);
  }

  /// A function's result comes before its parameters.
  std::vector<TypeHandle> parts() const {
    std::vector<TypeHandle> parts;
    const auto add = [&](ir::TypeId id) {
      parts.push_back({handle_.shared, handle_.generation, id});
    };
    if (type().element && !type().is_pointer()) add(type().element);
    for (const ir::TypeId member : type().members) add(member);
    return parts;
  }

 private:
  const ir::Type& type() const { return module_.types[handle_.id]; }

  const TypeHandle& handle_;
  std::unique_lock<std::mutex> lock_;
  const ir::Module& module_;
};

/// Turns a method of a locked view into a function of its handle. The lock is gone by the time
/// that nanobind converts the result.
template <auto Method>
struct Locking;

template <typename View, typename Result, typename... Parameters,
          Result (View::*Method)(Parameters...) const>
struct Locking<Method> {
  using Handle = std::conditional_t<std::is_same_v<View, LockedValue>, ValueHandle, TypeHandle>;
  static Result call(const Handle& handle, Parameters... parameters) {
    return (View(handle).*Method)(parameters...);
  }
};

template <auto Method>
constexpr auto kLocking = &Locking<Method>::call;

}  // namespace

void TypeHandle::check() const {
  if (generation != shared->generation || id.index >= shared->ir.types.size()) throw_stale();
}

ValueHandle::ValueHandle(std::shared_ptr<SharedModule> module, ir::Value value,
                         ir::GlobalId function)
    : shared(std::move(module)), generation(shared->generation), value(value), function(function) {
  if (function) body_generation = shared->ir[function].body_generation;
}

void ValueHandle::check() const {
  const ir::GlobalId owner = value.is_global() ? value.global() : function;
  if (generation != shared->generation || (owner && shared->ir[owner].is_erased)) throw_stale();
  if (!function) return;
  const ir::Global& global = shared->ir[function];
  // An argument outlives its function's body, if the signature does.
  const size_t argument_count = shared->ir.types[global.value_type].members.size();
  if (value.is_local() && value.inst().index < argument_count) return;
  if (body_generation != global.body_generation || !global.has_code()) throw_stale();
}

ir::GlobalId ValueHandle::as_function() const {
  check();
  if (!value.is_global() || !shared->ir[value.global()].is_function()) {
    throw nb::value_error("expected a function");
  }
  return value.global();
}

void init_values(nb::module_& module) {
  nb::class_<TypeHandle>(module, "Type")
      .def("text", kLocking<&LockedType::text>)
      .def("kind", kLocking<&LockedType::kind>)
      .def("name", kLocking<&LockedType::name>)
      .def("count", kLocking<&LockedType::count>)
      .def("width", kLocking<&LockedType::width>)
      .def("parts", kLocking<&LockedType::parts>)
      .def("is_vararg", kLocking<&LockedType::is_vararg>)
      .def("is_packed", kLocking<&LockedType::is_packed>)
      .def("is_identified", kLocking<&LockedType::is_identified>)
      .def("is_opaque", kLocking<&LockedType::is_opaque>);

  nb::class_<ValueHandle>(module, "Value")
      .def("identity",
           [](const ValueHandle& self) {
             return std::tuple(reinterpret_cast<uintptr_t>(self.shared.get()), self.generation,
                               self.function.index, self.value.bits());
           })
      .def("text", kLocking<&LockedValue::text>)
      .def("kind", kLocking<&LockedValue::kind>)
      .def("is_constant", kLocking<&LockedValue::is_constant>)
      .def("is_declaration", kLocking<&LockedValue::is_declaration>)
      .def("type", kLocking<&LockedValue::type>)
      .def("value_type", kLocking<&LockedValue::value_type>)
      .def("name", kLocking<&LockedValue::name>)
      .def("rename", kLocking<&LockedValue::rename>)
      .def("linkage", kLocking<&LockedValue::linkage>)
      .def("set_linkage", kLocking<&LockedValue::set_linkage>)
      .def("visibility", kLocking<&LockedValue::visibility>)
      .def("set_visibility", kLocking<&LockedValue::set_visibility>)
      .def("storage", kLocking<&LockedValue::storage>)
      .def("set_storage", kLocking<&LockedValue::set_storage>)
      .def("add_attribute", kLocking<&LockedValue::add_attribute>)
      .def("attributes", kLocking<&LockedValue::attributes>)
      .def("arguments", kLocking<&LockedValue::arguments>)
      .def("blocks", kLocking<&LockedValue::blocks>)
      .def("instructions", kLocking<&LockedValue::instructions>)
      .def("operands", kLocking<&LockedValue::operands>)
      .def("incoming_blocks", kLocking<&LockedValue::incoming_blocks>)
      .def("opcode", kLocking<&LockedValue::opcode>)
      .def("words", kLocking<&LockedValue::words>)
      .def("flow_graph", kLocking<&LockedValue::flow_graph>);
}

}  // namespace dropforge::python
