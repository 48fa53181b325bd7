// Reads machine functions from text. Generic instructions go through the Builder, so they may have
// any type and come out legal; the others are taken as they stand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dropforge/error.h"
#include "mir/builder.h"

namespace dropforge::mir {

struct FunctionText {
  std::string name;
  Place place;            ///< Of its name.
  std::string_view body;  ///< The lines after its header, up to and with the closing brace.
};

/// Finds the functions without reading their bodies. `line` is the number of the text's first.
std::vector<FunctionText> split_functions(std::string_view text, const std::string& file,
                                          uint32_t line);

/// Fills the builder's function, which has just been reset, and verifies it. `labels` are the
/// symbols that it must attach to blocks. Throws InvalidInput or Unsupported, with a place.
void parse_function(const FunctionText& text, std::span<const SymbolId> labels, Builder& builder);

}  // namespace dropforge::mir
