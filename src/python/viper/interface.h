// The native half of dropforge.viper.
#pragma once

#include <nanobind/nanobind.h>

namespace dropforge::python {

void init_viper(nanobind::module_ module);

}  // namespace dropforge::python
