// Turns the typed tree into IR.
#pragma once

#include "ir/module.h"
#include "target/triple.h"
#include "viper/check/checker.h"

namespace dropforge::viper {

enum class Product : uint8_t {
  Program,  ///< Has a `main`; only exported names are visible, and unused code is left out.
  Object,   ///< Other objects may import its root module through an interface.
  Entry,    ///< One entry at the prompt, whose names later entries use.
};

struct LowerSettings {
  Product product = Product::Program;
  target::Arch arch = target::Arch::X86_64;
  bool has_lines = false;
  std::string directory;  ///< Where relative paths start, for a debugger.
};

void lower(const Unit& unit, const SyntaxStore& store, const LowerSettings& settings,
           ir::Module& module);

}  // namespace dropforge::viper
