// What is the same on every target in a function's text for the GNU assembler.
#pragma once

#include <string>

#include "codegen/context.h"
#include "codegen/function_data.h"

namespace dropforge::codegen {

class Listing {
 public:
  explicit Listing(const Context& context) : context_(context) {}

  /// Replaces the contents of `out`, which the other calls append to.
  void start(const mir::Function& function, std::string& out);
  void bind(mir::BlockId label);
  /// The text of an INLINEASM or INLINEASM_BR. Returns how many statements it seems to have.
  size_t put_assembly(const mir::Inst& inst);
  void finish(const FunctionData& data);

  /// Of a label or a symbol.
  std::string text_of(mir::Value place) const;

 private:
  mir::Value take_reference(std::string_view& text, const mir::Inst& inst) const;

  const Context& context_;
  const mir::Function* function_ = nullptr;
  std::string* out_ = nullptr;
};

}  // namespace dropforge::codegen
