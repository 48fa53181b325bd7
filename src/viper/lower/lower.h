// Turns the typed tree into IR.
#pragma once

#include "ir/module.h"
#include "viper/check/checker.h"

namespace dropforge::viper {

enum class Product : uint8_t {
  Program,  ///< Has a `main`; only exported names are visible, and unused code is left out.
  Object,   ///< Other objects may import its root module through an interface.
  Entry,    ///< One entry at the prompt, whose names later entries use.
};

void lower(const Unit& unit, const StringTable& names, Product product, ir::Module& module);

}  // namespace dropforge::viper
