// What the back ends have in common in their legality, and in their own lowerings.
#pragma once

#include <optional>

#include "mir/builder.h"

namespace dropforge::codegen {

namespace classes {

inline constexpr mir::ClassSet kNothing = class_set(mir::TypeClass::None);
inline constexpr mir::ClassSet kFlag = class_set(mir::TypeClass::I1);
inline constexpr mir::ClassSet kAddress = class_set(mir::TypeClass::I64);
inline constexpr mir::ClassSet kWords = class_set(mir::TypeClass::I32, mir::TypeClass::I64);
inline constexpr mir::ClassSet kBytes = kWords | class_set(mir::TypeClass::I8, mir::TypeClass::I16);
inline constexpr mir::ClassSet kIntegers =
    kBytes | class_set(mir::TypeClass::I1, mir::TypeClass::Odd);
inline constexpr mir::ClassSet kFloats = class_set(mir::TypeClass::F32, mir::TypeClass::F64);
inline constexpr mir::ClassSet kInMemory = kBytes | kFloats | class_set(mir::TypeClass::F128);

}  // namespace classes

/// Makes legal what the expansions bottom out in, and so every target selects.
void allow_basics(mir::Machine& machine);

/// G_FCMP, which is legal unless its answer is constant; and G_SELECT of fp128.
std::optional<mir::Results> lower_float_logic(mir::Builder& builder,
                                              const mir::Operation& operation);

/// Where a dynamic allocation starts, if the stack's free part ends at `top`.
mir::Value place_below(mir::Builder& builder, mir::Value top, mir::Value size, int32_t alignment);

/// Follows the chain of frame pointers `depth` calls up from this function's.
mir::Value walk_frames(mir::Builder& builder, mir::Value frame, int32_t depth);

/// G_WRITE_REGISTER. The allocator owns every register but the stack pointer.
mir::Results write_register(mir::Builder& builder, const mir::Operation& operation,
                            mir::Physical stack_pointer);

/// VA_COPY, where a `va_list` takes `size` bytes.
mir::Results copy_variadic(mir::Builder& builder, const mir::Operation& operation, int32_t size);

inline bool is_thread_local(const mir::Function& function, mir::Value value) {
  return value.is_symbol() && function.symbol_info(value.symbol()).is_thread_local();
}

}  // namespace dropforge::codegen
