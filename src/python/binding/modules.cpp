// Modules: reading, writing, linking, and finding what is in them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "format/bitcode.h"
#include "format/parser.h"
#include "ir/linker.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "python/binding/debug_information.h"
#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "python/ir/interface.h"
#include "support/text.h"
#include "target/data_layout.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;

constexpr const char* kTextName = "<string>";

/// LLVM's parser refuses arithmetic on the wrong types, where ours leaves that to the verifier.
void refuse_mistyped_arithmetic(const ir::Module& module) {
  ir::TypeRules rules(module);
  for (const ir::GlobalId function : module.order) {
    if (!module[function].has_code()) continue;
    const ir::Body& body = *module[function].body;
    for (const ir::InstId id : IdRange<ir::InstId>(body.inst_limit())) {
      const ir::Shape shape = info(body[id].opcode).shape;
      if (shape < ir::Shape::IntBinary || shape > ir::Shape::Cast) continue;
      const std::span<const ir::Value> operands = body.operands(id);
      const ir::TypeId types[] = {module.type_of(body, operands.front()),
                                  module.type_of(body, operands.back())};
      if (const ir::Problem problem = rules.check({body[id], operands, types, ir::kVoid})) {
        throw InvalidInput(module.place_of(function), "TypeError",
                           concat("invalid operand type for instruction: ", problem, "\n  ",
                                  print_instruction(module, function, id)));
      }
    }
  }
}

ModuleHandle parse_text(std::string_view text) {
  const WithoutGil released;
  ir::Module module = format::parse_module(text, kTextName);
  if (module.source_filename.empty()) module.source_filename = kTextName;
  order_debug_fields(module);
  ModuleHandle handle(std::move(module));
  try {
    handle.shared->ensure_verified();  // Whatever comes next needs this, and now the cache is warm.
  } catch (const Error&) {
    refuse_mistyped_arithmetic(handle.shared->ir);  // Other faults wait for `verify`.
  }
  return handle;
}

ModuleHandle parse_bitcode(const nb::bytes& bytes) {
  const std::string_view content(bytes.c_str(), bytes.size());
  const WithoutGil released;
  return ModuleHandle(format::read_bitcode(content, "<bitcode>"));
}

std::string print(const ModuleHandle& module) {
  const LongWork work(module.shared->mutex);
  return ir::print_module(module.shared->ir);
}

nb::bytes write_bitcode(const ModuleHandle& module) {
  std::string bytes;
  {
    const LongWork work(module.shared->mutex);
    module.shared->ensure_verified();
    bytes = format::write_bitcode(module.shared->ir);
  }
  return nb::bytes(bytes.data(), bytes.size());
}

void verify(const ModuleHandle& module) {
  const LongWork work(module.shared->mutex);
  module.shared->ensure_verified();
}

ModuleHandle clone(const ModuleHandle& module) {
  const LongWork work(module.shared->mutex);
  ModuleHandle copy(module.shared->ir);
  copy.shared->is_verified = module.shared->is_verified;
  return copy;
}

void link_in(const ModuleHandle& destination, const ModuleHandle& source) {
  if (destination.shared == source.shared) throw nb::value_error("cannot link a module to itself");
  const WithoutGil released;
  const std::scoped_lock lock(destination.shared->mutex, source.shared->mutex);
  destination.shared->ensure_verified();
  source.shared->ensure_verified();
  ir::link_modules(destination.shared->ir, source.shared->ir);
}

std::vector<ValueHandle> list_globals(const ModuleHandle& module, ir::GlobalKind kind) {
  const auto lock = lock_with_gil(module.shared->mutex);
  const ir::Module& ir = module.shared->ir;
  std::vector<ValueHandle> values;
  for (const ir::GlobalId id : ir.order) {
    if (ir[id].kind == kind && !ir[id].is_erased) values.emplace_back(module.shared, id);
  }
  return values;
}

template <ir::GlobalKind Kind>
std::optional<ValueHandle> find_global(const ModuleHandle& module, std::string_view name) {
  const auto lock = lock_with_gil(module.shared->mutex);
  const ir::GlobalId id = module.shared->ir.find_global(name);
  if (!id || module.shared->ir[id].kind != Kind) return std::nullopt;
  return ValueHandle(module.shared, id);
}

std::optional<TypeHandle> find_struct(const ModuleHandle& module, std::string_view name) {
  const auto lock = lock_with_gil(module.shared->mutex);
  const StringId interned = module.shared->ir.strings.find(name);
  const ir::TypeId id = interned ? module.shared->ir.types.find_struct(interned) : ir::TypeId();
  if (!id) return std::nullopt;
  return TypeHandle{module.shared, module.shared->generation, id};
}

/// The types that globals, instructions and constants name directly.
std::vector<ir::TypeId> mentioned_types(const ir::Module& ir) {
  std::vector<ir::TypeId> types;
  for (const ir::GlobalId id : ir.order) {
    if (ir[id].is_erased) continue;
    types.push_back(ir[id].value_type);
    if (!ir[id].has_code()) continue;
    const ir::Body& body = *ir[id].body;
    for (const ir::BlockId block : body.blocks()) {
      for (const ir::InstId inst : body.insts(block)) {
        types.push_back(body[inst].type);
        const ir::Opcode opcode = body[inst].opcode;
        if (opcode == ir::Opcode::Alloca || opcode == ir::Opcode::GetElementPtr) {
          types.push_back(body[inst].element_type());
        }
      }
    }
  }
  for (const ir::ConstantId id : ir.constants.ids()) {
    types.insert(types.end(), {ir.constants[id].type, ir.constants[id].element_type});
  }
  for (const auto set : IdRange<ir::AttributeSetId>(ir.attributes.set_count())) {
    for (const ir::Attribute& attribute : ir.attributes[set]) types.push_back(attribute.type);
  }
  return types;
}

/// The named structs that something uses, in the order of their first use.
std::vector<TypeHandle> list_structs(const ModuleHandle& module) {
  const auto lock = lock_with_gil(module.shared->mutex);
  const ir::Module& ir = module.shared->ir;
  const std::vector<ir::TypeId> roots = mentioned_types(ir);
  std::vector<bool> is_seen(ir.types.size());
  std::vector<TypeHandle> structs;
  for (std::vector<ir::TypeId> stack(roots.rbegin(), roots.rend()); !stack.empty();) {
    const ir::TypeId id = stack.back();
    stack.pop_back();
    if (!id || is_seen[id.index]) continue;
    is_seen[id.index] = true;
    const ir::Type& type = ir.types[id];
    if (type.is_identified && type.name) {
      structs.push_back({module.shared, module.shared->generation, id});
    }
    stack.insert(stack.end(), type.members.rbegin(), type.members.rend());
    stack.push_back(type.element);
  }
  return structs;
}

template <std::string ir::Module::* Field>
std::string get_text(const ModuleHandle& module) {
  const auto lock = lock_with_gil(module.shared->mutex);
  return module.shared->ir.*Field;
}

template <std::string ir::Module::* Field>
void set_text(const ModuleHandle& module, std::string_view text) {
  const auto lock = lock_with_gil(module.shared->mutex);
  if (module.shared->ir.*Field == text) return;
  if constexpr (Field == &ir::Module::data_layout) {
    target::DataLayout::parse(text);
    module.shared->is_verified = false;
  }
  module.shared->ir.*Field = text;
}

template <std::string ir::Module::* Field>
void add_text_property(nb::class_<ModuleHandle>& type, const char* name) {
  type.def_prop_rw(name, get_text<Field>, set_text<Field>);
}

}  // namespace

void SharedModule::ensure_verified() {
  if (!is_verified) ir::verify(ir);
  is_verified = true;
}

driver::Program snapshot(const ModuleHandle& module) {
  const std::lock_guard lock(module.shared->mutex);
  return {module.shared->ir};
}

void init_modules(nb::module_& module) {
  using ir::GlobalKind;
  nb::class_<ModuleHandle> type(module, "Module");
  type.def("text", print)
      .def("bitcode", write_bitcode)
      .def("verify", verify)
      .def("clone", clone)
      .def("link_in", link_in)
      .def("functions",
           [](const ModuleHandle& self) { return list_globals(self, GlobalKind::Function); })
      .def("variables",
           [](const ModuleHandle& self) { return list_globals(self, GlobalKind::Variable); })
      .def("structs", list_structs)
      .def("find_function", find_global<GlobalKind::Function>)
      .def("find_variable", find_global<GlobalKind::Variable>)
      .def("find_struct", find_struct);
  add_text_property<&ir::Module::file>(type, "name");
  add_text_property<&ir::Module::source_filename>(type, "source_file");
  add_text_property<&ir::Module::triple>(type, "triple");
  add_text_property<&ir::Module::data_layout>(type, "data_layout");

  module.def("parse_text", parse_text);
  module.def("parse_bitcode", parse_bitcode);
  module.def("from_built", [](nb::handle built) -> std::optional<ModuleHandle> {
    if (!is_ir_module(built)) return std::nullopt;
    return ModuleHandle(compilable_module(built));
  });
}

}  // namespace dropforge::python
