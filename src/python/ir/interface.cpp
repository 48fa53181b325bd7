#include "python/ir/interface.h"

#include "format/parser.h"

namespace dropforge::python {

namespace nb = nanobind;

void init_ir(const nb::module_& /*module*/) {}

bool is_ir_module(nb::handle object) { return nb::hasattr(object, "get_identified_types"); }

ir::Module compilable_module(nb::handle object) {
  return format::parse_module(nb::str(object).c_str(), "<string>");
}

}  // namespace dropforge::python
