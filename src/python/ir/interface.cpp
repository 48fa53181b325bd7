#include "python/ir/interface.h"

#include "format/parser.h"
#include "ir/printer.h"
#include "python/ir/builder.h"
#include "python/ir/dissect.h"
#include "python/ir/globals.h"
#include "python/ir/lowering.h"
#include "python/ir/printer.h"

namespace dropforge::python {

namespace nb = nanobind;

namespace {

// For tests: what `lower` makes, or None.
nb::object lowered_text(nb::handle module) {
  const std::optional<ir::Module> lowered = front::lower(module);
  return lowered ? front::str_from(ir::print_module(*lowered)) : nb::none();
}

// Once the public classes exist.
void install_shortcuts() {
  front::install_type_shortcuts();
  front::install_constant_shortcuts();
  front::install_global_shortcuts();
  front::install_builder_shortcuts();
}

}  // namespace

void init_ir(const nb::module_& module) {
  front::add_types(module);
  front::add_constants(module);
  front::add_globals(module);
  front::add_scope(module);
  front::add_code(module);
  front::add_locals(module);
  front::add_views(module);
  front::add_value_printers(module);
  front::add_global_printers(module);
  front::add_builder(module);
  front::add_dissection(module);
  nb::module_(module).def("lowered_text", lowered_text).def("install_shortcuts", install_shortcuts);
}

bool is_ir_module(nb::handle object) { return front::try_as<front::Module>(object) != nullptr; }

ir::Module compilable_module(nb::handle object) {
  if (std::optional<ir::Module> lowered = front::lower(object)) return std::move(*lowered);
  return format::parse_module(front::view_of(nb::str(object)), "<string>");
}

}  // namespace dropforge::python
