// Dropforge from C: build or parse a module, then print, compile or run it.
//
// Types and values (blocks are values too) are numbers that belong to their module; arguments,
// blocks and instructions belong to the function being built. A call that fails gives
// DROPFORGE_NONE or null, and so does every later call until the error is cleared: a caller may
// build a whole function and check once.
#pragma once

// NOLINTBEGIN(modernize-*): this is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DROPFORGE_NONE UINT32_MAX

typedef struct DropforgeModule DropforgeModule;
typedef uint32_t DropforgeType;
typedef uint32_t DropforgeValue;

/// Null if there is no memory. Freeing a module frees its code too.
DropforgeModule* dropforge_create(void);
void dropforge_free(DropforgeModule* module);
/// The first error's message, or null.
const char* dropforge_error(const DropforgeModule* module);
void dropforge_clear_error(DropforgeModule* module);

/// Replaces the contents with IR text or bitcode. Earlier types and values lose their meaning.
void dropforge_parse(DropforgeModule* module, const char* bytes, size_t size);
/// The results of these two last until the next call of either. `level` is 0 or 2.
const char* dropforge_print(DropforgeModule* module);
const char* dropforge_object(DropforgeModule* module, unsigned level, size_t* size);
/// A symbol's address. The module is compiled if it has changed; earlier code stays valid.
void* dropforge_jit(DropforgeModule* module, unsigned level, const char* name);

/// A scalar type as the IR spells it: "i32", "double", "ptr", "void".
DropforgeType dropforge_type(DropforgeModule* module, const char* name);
DropforgeType dropforge_array_type(DropforgeModule* module, DropforgeType element, uint64_t count);
DropforgeType dropforge_struct_type(DropforgeModule* module, const DropforgeType* fields,
                                    size_t count);
DropforgeType dropforge_function_type(DropforgeModule* module, DropforgeType result,
                                      const DropforgeType* parameters, size_t count,
                                      int is_variadic);

DropforgeValue dropforge_integer(DropforgeModule* module, DropforgeType type, int64_t number);
DropforgeValue dropforge_real(DropforgeModule* module, DropforgeType type, double number);
DropforgeValue dropforge_zero(DropforgeModule* module, DropforgeType type);
/// A function if the type is a function's; else a variable, external if `initial` is
/// DROPFORGE_NONE.
DropforgeValue dropforge_global(DropforgeModule* module, const char* name, DropforgeType type,
                                DropforgeValue initial);
/// Adds a block to a function.
DropforgeValue dropforge_block(DropforgeModule* module, DropforgeValue function);
/// Instructions go to the end of this block from now on.
void dropforge_position(DropforgeModule* module, DropforgeValue function, DropforgeValue block);
DropforgeValue dropforge_argument(DropforgeModule* module, uint32_t index);

/// Adds an instruction, named as in the IR: "add", "icmp slt", "br", "call". The operands are in
/// the IR's order, with the callee first. `type` is that of a cast, load, phi, alloca, va_arg,
/// getelementptr or callee. A member's index is a last, constant operand. Atomic instructions
/// ("atomicrmw add") are sequentially consistent.
DropforgeValue dropforge_build(DropforgeModule* module, const char* name, DropforgeType type,
                               const DropforgeValue* operands, size_t count);
/// Adds an edge to a phi, or a case to a switch.
void dropforge_extend(DropforgeModule* module, DropforgeValue instruction, DropforgeValue value,
                      DropforgeValue block);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
