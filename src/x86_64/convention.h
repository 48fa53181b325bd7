// The System V calling convention, for the scalars and vectors that front ends lower C types to.
// Where the ABI is silent, as on aggregates and odd integers, it does what LLVM does.
#pragma once

#include <vector>

#include "codegen/pieces.h"
#include "target/cpu.h"
#include "x86_64/x87.h"

namespace dropforge::x86_64 {

class Convention {
 public:
  explicit Convention(X87& x87) : x87_(x87) {}

  target::Features features;

  void lower_arguments(mir::Builder& builder, std::span<mir::Argument> arguments, mir::Arity arity);
  bool lower_call(mir::Builder& builder, const mir::Call& call);
  void lower_return(mir::Builder& builder, std::span<const mir::Argument> results);
  bool returns_in_registers(std::span<const mir::Argument> results) const;

  void start_variadic(mir::Builder& builder, mir::Value list) const;
  static mir::Value next_variadic(mir::Builder& builder, mir::Value list, mir::Type type);

 private:
  using Piece = codegen::Piece;
  using Usage = codegen::Usage;

  struct Shape {
    mir::Type type;
    uint32_t count = 1;
    mir::Type widened{};
    bool is_by_lane = false;
  };

  Shape vector_shape(mir::Type type) const;
  Shape shape_of(const mir::Argument& argument) const;
  Usage place_arguments(std::span<const mir::Argument> arguments);
  bool place_results(std::span<const mir::Argument> results, std::vector<Piece>* pieces) const;
  void save_variadic_registers(mir::Builder& builder, size_t first_entry);

  X87& x87_;
  std::vector<Piece> pieces_;
  std::vector<mir::ListEntry> entries_;
  Usage named_;  ///< By the current function's own parameters.
  mir::Value register_save_area_;
  std::vector<Piece> unnamed_;  ///< What that area holds.
};

}  // namespace dropforge::x86_64
