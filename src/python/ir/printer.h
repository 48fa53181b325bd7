// llvmlite's text, to the byte: quoted names, typed pointers, and whatever was given for a setting.
#pragma once

#include "python/ir/code.h"

namespace dropforge::python::front {

inline constexpr uint16_t kInBoundsFlags = ir::kInBounds | ir::kNoUnsignedSignedWrap;

enum class Bodies : uint8_t {
  Printed,
  Stubbed,  ///< Each stock function with blocks gets a body of just `unreachable`.
};

std::string print_module(nb::handle module, Bodies bodies);

/// What `descr` appends for an instruction or a block, and `str` gives for an argument.
Ref describe_local(const Local& local);
/// A call without its metadata.
Ref describe_call(const Local& local);

void append_opname(std::string& out, Code& code, ir::InstId id);
std::string_view predicate_name(const ir::Inst& inst);

/// `callee.function_type`.
Ref function_type_of(nb::handle callee);
inline bool is_stock_function(nb::handle value) {
  return Py_IS_TYPE(value.ptr(), public_class<"Function">());
}
inline bool is_stock_global(nb::handle value) {
  return is_stock_function(value) || Py_IS_TYPE(value.ptr(), public_class<"GlobalVariable">());
}

void add_printer(const nb::module_& module);

}  // namespace dropforge::python::front
