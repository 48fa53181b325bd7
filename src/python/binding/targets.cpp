// Triples, data layouts, target machines, and the object files that they make.
#include <elf.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "driver/llvm_backend.h"
#include "driver/system_linker.h"
#include "driver/target_choice.h"
#include "ir/printer.h"
#include "ir/type_layout.h"
#include "ir/verifier.h"
#include "jit/unresolved.h"
#include "object/elf_reader.h"
#include "object/elf_writer.h"
#include "python/binding/debug_information.h"
#include "python/binding/handles.h"
#include "python/binding/interface.h"
#include "support/quoting.h"
#include "support/text.h"
#include "target/cpu.h"

namespace dropforge::python {
namespace {

namespace nb = nanobind;
using llvm_tools::Product;
using namespace nb::literals;

nb::bytes as_bytes(std::string_view content) { return nb::bytes(content.data(), content.size()); }

auto triple_parts(std::string_view text) {
  const target::Triple triple = target::Triple::parse(text);
  return std::tuple(triple.arch_name, triple.sub_arch, triple.vendor, triple.os, triple.environment,
                    name_of(triple.object_format));
}

/// Calls `measure` with the layout of the type's module, once the type is known to have a size.
template <typename Measure>
uint64_t measured(const target::DataLayout& rules, const TypeHandle& type, Measure measure) {
  const auto lock = lock_with_gil(type.shared->mutex);
  type.check();
  const ir::Module& module = type.shared->ir;
  const ir::TypeLayout layout(module.types, rules);
  if (!layout.is_sized(type.id)) {
    throw nb::value_error(concat("type ", print_type(module, type.id), " has no size").c_str());
  }
  return measure(layout, module.types[type.id]);
}

void init_data_layout(nb::module_& module) {
  using target::DataLayout;
  nb::class_<DataLayout>(module, "Layout")
      .def_static("parse", DataLayout::parse)
      .def_static("text_for",
                  [](std::string_view triple) {
                    return DataLayout::text_for(target::Triple::parse(triple));
                  })
      .def("size",
           [](const DataLayout& rules, const TypeHandle& type) {
             return measured(rules, type,
                             [&](auto& layout, auto&) { return layout.size(type.id); });
           })
      .def("alignment",
           [](const DataLayout& rules, const TypeHandle& type) {
             return measured(rules, type,
                             [&](auto& layout, auto&) { return layout.alignment(type.id); });
           })
      .def("offset", [](const DataLayout& rules, const TypeHandle& type, int64_t field) {
        return measured(rules, type, [&](auto& layout, const ir::Type& record) {
          if (record.kind != ir::TypeKind::Struct ||
              static_cast<uint64_t>(field) >= record.members.size()) {
            throw nb::value_error(concat("the type is not a struct with a field ", field).c_str());
          }
          return layout.offset(type.id, field);
        });
      });
}

driver::Backend backend_named(std::string_view name) {
  if (name.empty()) return driver::Backend::FromEnvironment;
  if (name == "dropforge") return driver::Backend::Dropforge;
  if (name == "llvm") return driver::Backend::Llvm;
  throw nb::value_error("backend must be 'dropforge' or 'llvm'");
}

void make_machine(Machine* machine, std::string triple, std::string cpu, std::string features,
                  unsigned level, bool optimises_ir, std::string_view backend, std::string abi,
                  std::string relocation_model, std::string code_model) {
  driver::Options options{.optimisation_level = level,
                          .triple = std::move(triple),
                          .cpu = std::move(cpu),
                          .features = std::move(features),
                          .backend = backend_named(backend)};
  options.optimises_ir = optimises_ir;
  // LLVM carries on with the baseline when it does not know the processor.
  if (!options.cpu.empty() && options.cpu != "native" && options.triple.starts_with("x86_64") &&
      !target::Features::is_known_cpu(target::Arch::X86_64, options.cpu)) {
    options.cpu.clear();
  }
  new (machine) Machine{std::move(options), std::move(abi), std::move(relocation_model),
                        std::move(code_model)};
}

std::string generate_with_llvm(const Machine& machine, const ir::Module& module, Product product,
                               bool has_comments) {
  ir::verify(module);
  llvm_tools::Machine description = describe_for_llvm(machine);
  description.comments_assembly = has_comments;
  return llvm_tools::generate(print_module(module), module.file, description, product);
}

driver::Options options_for(const Machine& machine, const driver::Program& program) {
  driver::Options options = machine.options;
  options.writes_lines = has_debug_information(program.module);
  return options;
}

nb::bytes emit_object(const Machine& machine, const ModuleHandle& module) {
  std::string bytes;
  {
    const WithoutGil released;
    driver::Program program = snapshot(module);
    const driver::Options options = options_for(machine, program);
    bytes = driver::uses_llvm(program.module, machine.options)
                ? generate_with_llvm(machine, program.module, Product::Object, false)
                : driver::emit_object(std::move(program), options);
  }
  return as_bytes(bytes);
}

/// A comment for each function, with the type that the code no longer shows.
std::string describe_functions(const ir::Module& module) {
  std::string comments;
  for (const ir::GlobalId id : module.order) {
    if (!module[id].has_code()) continue;
    comments += "# ";
    append_quoted(comments, module.name_of(id));
    append(comments, ": ", print_type(module, module[id].value_type), '\n');
  }
  return comments;
}

std::string emit_assembly(const Machine& machine, const ModuleHandle& module, bool has_comments) {
  const WithoutGil released;
  driver::Program program = snapshot(module);
  if (driver::uses_llvm(program.module, machine.options)) {
    return generate_with_llvm(machine, program.module, Product::Assembly, has_comments);
  }
  const std::string comments = has_comments ? describe_functions(program.module) : "";
  const driver::Options options = options_for(machine, program);
  return comments + emit_text(std::move(program), options, driver::TextForm::Assembly);
}

ObjectHandle compile_for_memory(const Machine& machine, const ModuleHandle& module) {
  const WithoutGil released;
  driver::Program program = snapshot(module);
  driver::Options options = options_for(machine, program);
  options.destination = driver::Destination::Memory;
  return {driver::compile(std::move(program), options)};
}

std::string link_with_system(const Machine& machine, const ModuleHandle& module, std::string output,
                             bool is_shared, std::vector<std::string> libraries) {
  const WithoutGil released;
  driver::Program program = snapshot(module);
  driver::Options options = options_for(machine, program);
  options.destination =
      is_shared ? driver::Destination::SharedLibrary : driver::Destination::Executable;
  const target::Arch arch = driver::choose_triple(program.module, options).arch;
  return driver::link_with_system(driver::emit_object(std::move(program), options),
                                  {std::move(output), is_shared, std::move(libraries), arch});
}

nb::list list_sections(const ObjectHandle& handle) {
  nb::list sections;
  for (const object::Section& section : handle.object.sections) {
    const bool is_code = (section.flags & SHF_EXECINSTR) != 0;
    sections.append(nb::make_tuple(as_bytes(section.name), is_code, section.size(),
                                   nb::bytes(section.bytes.data(), section.bytes.size())));
  }
  return sections;
}

std::vector<std::string> list_imports(const ObjectHandle& handle) {
  std::vector<std::string> names;
  for (const object::SymbolId id : jit::imported_symbols(handle.object)) {
    const object::Symbol& symbol = handle.object.symbols[id];
    if (symbol.binding != object::Binding::Weak)
      names.emplace_back(handle.object.names[symbol.name]);
  }
  return names;
}

std::vector<std::string> list_exports(const ObjectHandle& handle) {
  std::vector<std::string> names;
  for (const object::Symbol& symbol : handle.object.symbols) {
    if (symbol.is_defined() && !symbol.is_local())
      names.emplace_back(handle.object.names[symbol.name]);
  }
  return names;
}

}  // namespace

llvm_tools::Machine describe_for_llvm(const Machine& machine) {
  return {.triple = machine.options.triple,
          .cpu = machine.options.cpu,
          .features = machine.options.features,
          .abi = machine.abi,
          .relocation_model = machine.relocation_model,
          .code_model = machine.code_model,
          .optimisation_level = machine.options.optimisation_level};
}

void init_targets(nb::module_& module) {
  module.def("host_triple", [] { return target::Triple::host().text; });
  module.def("host_cpu_name", target::host_cpu_name);
  module.def("host_cpu_features", target::host_cpu_features);
  module.def("triple_parts", triple_parts);
  init_data_layout(module);

  nb::class_<ObjectHandle>(module, "Object")
      .def_static("read",
                  [](const nb::bytes& file) {
                    return ObjectHandle{object::read_elf({file.c_str(), file.size()})};
                  })
      .def("write", [](const ObjectHandle& self) { return as_bytes(write_elf(self.object)); })
      .def("sections", list_sections)
      .def("imports", list_imports)
      .def("exports", list_exports);

  nb::class_<Machine>(module, "Machine")
      .def("__init__", make_machine, "triple"_a, "cpu"_a, "features"_a, "level"_a, "optimises_ir"_a,
           "backend"_a, "abi"_a = "", "relocation_model"_a = "", "code_model"_a = "")
      .def("emit_object", emit_object)
      .def("emit_assembly", emit_assembly)
      .def("compile", compile_for_memory)
      .def("link", link_with_system);
}

}  // namespace dropforge::python
