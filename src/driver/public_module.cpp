// The public Module.
#include "driver/public_access.h"
#include "format/bitcode.h"
#include "format/parser.h"
#include "ir/builder.h"
#include "ir/linker.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/quoting.h"
#include "support/text.h"
#include "target/data_layout.h"

namespace dropforge {
namespace {

using detail::Access;
using detail::ir_of;
using detail::Scope;
using ir::GlobalKind;
using ir::MetadataField;
using ir::TypeKind;

detail::StatePointer make_state(ir::Module contents, Module* owner) {
  return std::make_shared<detail::ModuleState>(detail::ModuleState{
      std::make_unique<detail::ModuleState::Contents>(std::move(contents)), owner});
}

Type built_in(const Module& module, ir::TypeId id) {
  return Access::wrap(Access::scope(module), id);
}

Type derive(const Scope& scope, const ir::Type& type) {
  detail::require_valid(scope, type);
  return Access::wrap(scope, scope.module.types.intern(type));
}

Value expression(const Scope& scope, const ir::Inst& inst, std::span<const ir::Value> operands,
                 std::span<const ir::TypeId> types) {
  ir::require_well_typed(scope.module, scope.rules(), {inst, operands, types.data(), ir::kVoid});
  return Access::wrap(scope, scope.module.constants.intern({.kind = ir::ConstantKind::Expression,
                                                            .opcode = inst.opcode,
                                                            .type = inst.type,
                                                            .element_type = inst.element_type(),
                                                            .payload = bytes_of(operands)}));
}

template <typename Handle>
Handle add_named(const Scope& scope, std::string_view name, ir::Global global) {
  if (scope.module.find_global(name)) {
    throw InvalidInput({}, "NameError", concat("the module already has a global @", name));
  }
  global.name = scope.module.strings.intern(name);
  return Access::wrap<Handle>(scope, scope.module.add_global(std::move(global)));
}

template <typename Handle>
Handle find_named(const Scope& scope, std::string_view name, GlobalKind kind) {
  const ir::GlobalId id = scope.module.find_global(name);
  return id && scope.module[id].kind == kind ? Access::wrap<Handle>(scope, id) : Handle();
}

template <typename Handle>
std::vector<Handle> all_of_kind(const Scope& scope, GlobalKind kind) {
  std::vector<Handle> handles;
  for (const ir::GlobalId id : scope.module.order) {
    const ir::Global& global = scope.module[id];
    if (global.kind == kind && !global.is_erased)
      handles.push_back(Access::wrap<Handle>(scope, id));
  }
  return handles;
}

MetadataField to_field(const Scope& scope, const Value& handle) {
  if (!handle) return {};
  const ir::Value value = Access::id(scope, handle);
  if (!value.is_metadata()) return MetadataField::of(value);
  const ir::MetadataNode& node = scope.module.metadata[value.metadata()];
  if (node.kind == ir::MetadataNode::Kind::String) return MetadataField::of(node.name);
  return MetadataField::of(value.metadata());
}

MetadataField to_field(const Scope& scope, const DebugField& given) {
  StringTable& strings = scope.module.strings;
  MetadataField field = given.kind == DebugField::Kind::Value
                            ? to_field(scope, given.value)
                            : MetadataField::of(strings.intern(given.text));
  if (given.kind == DebugField::Kind::Keyword) {
    const char* const end = given.text.data() + given.text.size();
    uint32_t number = 0;
    const auto [stop, error] = std::from_chars(given.text.data(), end, number);
    const bool is_number = stop == end && error == std::errc();
    field.kind = is_number ? MetadataField::Kind::Integer : MetadataField::Kind::Word;
    if (is_number) field.payload = number;
  }
  field.name = strings.intern(given.name);
  return field;
}

template <typename Element>
Metadata add_node(const Scope& scope, ir::MetadataNode node, List<Element> elements,
                  Distinct distinct) {
  std::vector<MetadataField> fields;
  for (const Element& element : elements) fields.push_back(to_field(scope, element));
  node.fields = fields;
  node.is_distinct = distinct == Distinct::Yes;
  return Access::wrap<Metadata>(scope, scope.module.metadata.add(node));
}

}  // namespace

Module::Module(std::string_view name) : state_(make_state({}, this)) { ir_of(*this).file = name; }

Module::Module(const Module& other) : state_(make_state(ir_of(other), this)) {}

Module::Module(Module&& other) noexcept : state_(std::move(other.state_)) {
  if (state_ != nullptr) state_->owner = this;
}

Module& Module::operator=(Module other) noexcept {
  state_.swap(other.state_);
  if (state_ != nullptr) state_->owner = this;
  return *this;
}

Module::~Module() {
  if (state_ != nullptr) *state_ = {};
}

Module Module::parse(std::string_view text, const std::string& file) {
  Module module;
  ir_of(module) = format::parse_module(text, file);
  return module;
}

Module Module::parse_bitcode(std::string_view bytes, const std::string& file) {
  Module module;
  ir_of(module) = format::read_bitcode(bytes, file);
  return module;
}

std::string Module::as_bitcode() const {
  verify();
  return format::write_bitcode(ir_of(*this));
}

std::string Module::str() const { return ir::print_module(ir_of(*this)); }
void Module::verify() const { ir::verify(ir_of(*this)); }
void Module::link_in(const Module& other) { ir::link_modules(ir_of(*this), ir_of(other)); }

std::string Module::triple() const { return ir_of(*this).triple; }
void Module::set_triple(std::string_view triple) { ir_of(*this).triple = triple; }
std::string Module::data_layout() const { return ir_of(*this).data_layout; }

void Module::set_data_layout(std::string_view layout) {
  target::DataLayout::parse(layout);
  ir_of(*this).data_layout = layout;
}

Type Module::void_type() const { return built_in(*this, ir::kVoid); }
Type Module::half_type() const { return built_in(*this, ir::kHalf); }
Type Module::bfloat_type() const { return built_in(*this, ir::kBFloat); }
Type Module::float_type() const { return built_in(*this, ir::kFloat); }
Type Module::double_type() const { return built_in(*this, ir::kDouble); }
Type Module::x86_fp80_type() const { return built_in(*this, ir::kX86Fp80); }
Type Module::fp128_type() const { return built_in(*this, ir::kFp128); }
Type Module::metadata_type() const { return built_in(*this, ir::kMetadata); }

Type Module::int_type(unsigned bits) {
  return derive(Access::scope(*this), {.kind = TypeKind::Integer, .bits = bits});
}

Type Module::pointer_type(unsigned address_space) {
  return derive(Access::scope(*this), {.kind = TypeKind::Pointer, .bits = address_space});
}

Type Module::array_type(const Type& element, uint64_t count) {
  const Scope scope = Access::scope(*this);
  return derive(scope,
                {.kind = TypeKind::Array, .element = Access::id(scope, element), .count = count});
}

Type Module::vector_type(const Type& element, uint64_t count) {
  const Scope scope = Access::scope(*this);
  return derive(scope,
                {.kind = TypeKind::Vector, .element = Access::id(scope, element), .count = count});
}

Type Module::struct_type(List<Type> fields, Packed packed) {
  const Scope scope = Access::scope(*this);
  const std::vector<ir::TypeId> members = Access::ids(scope, fields);
  return derive(scope,
                {.kind = TypeKind::Struct, .is_packed = packed == Packed::Yes, .members = members});
}

Type Module::identified_type(std::string_view name) {
  const Scope scope = Access::scope(*this);
  const StringId id = scope.module.strings.intern(name);
  const ir::TypeId known = scope.module.types.find_struct(id);
  return Access::wrap(scope, known ? known : scope.module.types.identified_struct(id));
}

Type Module::function_type(const Type& result, List<Type> parameters, VarArg var_arg) {
  const Scope scope = Access::scope(*this);
  const std::vector<ir::TypeId> members = Access::ids(scope, parameters);
  return derive(scope, {.kind = TypeKind::Function,
                        .is_vararg = var_arg == VarArg::Yes,
                        .element = Access::id(scope, result),
                        .members = members});
}

Value Module::bytes(std::string_view content) {
  return Access::wrap(Access::scope(*this), ir_of(*this).bytes(content));
}

GlobalVariable Module::add_string(std::string_view text) {
  const Value content = bytes(concat(text, '\0'));
  GlobalVariable variable = add_global(unique_name(".str"), content.type());
  variable.set_initializer(content);
  variable.set_constant(true);
  variable.set_linkage("private");
  variable.set_unnamed_address("unnamed_addr");
  return variable;
}

Value Module::constant_gep(const Type& element, const Value& base, List<Value> indices) {
  const Scope scope = Access::scope(*this);
  std::vector<ir::Value> operands{detail::constant_id(scope, base)};
  std::vector<ir::TypeId> types{scope.module.type_of(operands[0])};
  for (const Value& index : indices) {
    types.push_back(scope.module.type_of(operands.emplace_back(detail::constant_id(scope, index))));
  }
  ir::Inst inst{.opcode = ir::Opcode::GetElementPtr,
                .type = ir::gep_result(scope.module.types, types)};
  inst.set_extra(Access::id(scope, element).index);
  return expression(scope, inst, operands, types);
}

Value Module::constant_cast(std::string_view opname, const Value& constant, const Type& type) {
  constexpr std::string_view kCasts[] = {"trunc", "ptrtoint", "inttoptr", "bitcast",
                                         "addrspacecast"};
  detail::find_keyword("constant cast", kCasts, opname);
  const auto opcode = ir::Opcode(detail::find_keyword("opcode", ir::kOpcodeNames, opname));
  const Scope scope = Access::scope(*this);
  const ir::Value operand = detail::constant_id(scope, constant);
  const ir::TypeId from = scope.module.type_of(operand);
  if (from == Access::id(scope, type)) return constant;
  return expression(scope, {.opcode = opcode, .type = Access::id(scope, type)}, {&operand, 1},
                    {&from, 1});
}

Function Module::add_function(std::string_view name, const Type& type) {
  const Scope scope = Access::scope(*this);
  if (!type.is_function()) ir::type_error(concat(type.str(), " is not a function type"));
  return add_named<Function>(scope, name,
                             {.kind = GlobalKind::Function, .value_type = Access::id(scope, type)});
}

GlobalVariable Module::add_global(std::string_view name, const Type& type, unsigned address_space) {
  const Scope scope = Access::scope(*this);
  const ir::TypeId held = Access::id(scope, type);
  if (!ir::is_value_type(scope.module.types[held])) {
    ir::type_error(concat("a variable cannot hold ", type.str()));
  }
  const ir::TypeId pointer = Access::id(scope, pointer_type(address_space));
  return add_named<GlobalVariable>(scope, name, {.type = pointer, .value_type = held});
}

GlobalValue Module::add_alias(std::string_view name, const Type& value_type, const Value& target) {
  const Scope scope = Access::scope(*this);
  const ir::Value address = detail::constant_id(scope, target);
  if (!target.type().is_pointer()) {
    ir::type_error(concat("an alias needs a pointer; got ", target.type().str()));
  }
  return add_named<GlobalValue>(scope, name,
                                {.kind = GlobalKind::Alias,
                                 .type = scope.module.type_of(address),
                                 .value_type = Access::id(scope, value_type),
                                 .initializer = address});
}

std::string Module::unique_name(std::string_view name) {
  ir::Module& module = ir_of(*this);
  return std::string(module.strings[ir::unique_global_name(module, name)]);
}

Function Module::get_function(std::string_view name) const {
  return find_named<Function>(Access::scope(*this), name, GlobalKind::Function);
}

GlobalVariable Module::get_global(std::string_view name) const {
  return find_named<GlobalVariable>(Access::scope(*this), name, GlobalKind::Variable);
}

GlobalValue Module::get_alias(std::string_view name) const {
  return find_named<GlobalValue>(Access::scope(*this), name, GlobalKind::Alias);
}

std::vector<Function> Module::functions() const {
  return all_of_kind<Function>(Access::scope(*this), GlobalKind::Function);
}

std::vector<GlobalVariable> Module::globals() const {
  return all_of_kind<GlobalVariable>(Access::scope(*this), GlobalKind::Variable);
}

Metadata Module::add_metadata(List<Value> elements, Distinct distinct) {
  return add_node(Access::scope(*this), {.kind = ir::MetadataNode::Kind::Tuple}, elements,
                  distinct);
}

Metadata Module::metadata_string(std::string_view text) {
  const ir::MetadataNode node{.kind = ir::MetadataNode::Kind::String,
                              .name = ir_of(*this).strings.intern(text)};
  return add_node<Value>(Access::scope(*this), node, {}, Distinct::No);
}

Metadata Module::add_debug_info(std::string_view kind, List<DebugField> fields, Distinct distinct) {
  if (kind.empty() || !std::ranges::all_of(kind, is_name_character)) {
    detail::usage_error(concat("'", kind, "' is not a kind of debug-info node"));
  }
  const ir::MetadataNode node{.kind = ir::MetadataNode::Kind::Specialised,
                              .name = ir_of(*this).strings.intern(kind)};
  return add_node(Access::scope(*this), node, fields, distinct);
}

void Module::add_named_metadata(std::string_view name, const Metadata& node) {
  const Scope scope = Access::scope(*this);
  if (name.empty()) detail::usage_error("named metadata needs a name");
  const ir::MetadataId added = detail::metadata_id(scope, node);
  scope.module.metadata.named_list(scope.module.strings.intern(name)).push_back(added);
}

}  // namespace dropforge
