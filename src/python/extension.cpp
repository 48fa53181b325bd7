// The one extension module, dropforge._native. Each part fills a submodule of its own.
#include <nanobind/nanobind.h>

#include "python/binding/interface.h"
#include "python/errors.h"
#include "python/ir/interface.h"
#include "python/viper/interface.h"

NB_MODULE(_native, module) {
  using namespace dropforge::python;
  // Types and modules that user code keeps in globals outlive the interpreter's last collection.
  nanobind::set_leak_warnings(false);
  module.attr("version") = DROPFORGE_VERSION;
  init_errors(module);
  init_ir(module.def_submodule("ir"));
  init_binding(module.def_submodule("binding"));
  init_viper(module.def_submodule("viper"));
}
