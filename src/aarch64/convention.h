// AAPCS64, for the scalars, vectors and arrays that front ends lower C types to. Where it is
// silent, as on structures and odd integers, this does what LLVM does.
#pragma once

#include <vector>

#include "codegen/pieces.h"

namespace dropforge::aarch64 {

class Convention {
 public:
  static constexpr int32_t kVaListSize = 32;

  void lower_arguments(mir::Builder& builder, std::span<mir::Argument> arguments, mir::Arity arity);
  bool lower_call(mir::Builder& builder, const mir::Call& call);
  void lower_return(mir::Builder& builder, std::span<const mir::Argument> results);
  static bool returns_in_registers(std::span<const mir::Argument> results);

  void start_variadic(mir::Builder& builder, mir::Value list) const;
  static mir::Value next_variadic(mir::Builder& builder, mir::Value list, mir::Type type);

 private:
  void list_registers();

  std::vector<codegen::Piece> pieces_;
  std::vector<mir::ListEntry> entries_;
  codegen::Usage named_;  ///< By the current function's own parameters.
  mir::Value register_save_area_;
  std::vector<codegen::Piece> unnamed_;  ///< What that area holds.
};

}  // namespace dropforge::aarch64
