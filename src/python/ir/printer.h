// llvmlite's text, to the byte: quoted names, typed pointers, and whatever was given for a setting.
#pragma once

#include "python/ir/code.h"
#include "python/ir/text.h"

namespace dropforge::python::front {

inline constexpr uint16_t kInBoundsFlags = ir::kInBounds | ir::kNoUnsignedSignedWrap;

// print_values.cpp

/// A type for which `is_composite` holds.
void write_composite(Text& out, nb::handle type);
/// A struct's fields in their braces.
void write_fields(Text& out, nb::handle type);
/// `values` in the brackets of `type`.
void write_members(Text& out, nb::handle type, nb::handle values);
void write_quoted(Text& out, nb::handle name);
/// `value.get_reference()`.
void write_reference(Text& out, nb::handle value);
/// The same after the value's type.
void write_typed(Text& out, nb::handle value);
/// What a Constant holds.
void write_content(Text& out, nb::handle constant);
/// A `metadata` dictionary, or null, with `separator` before each item.
void write_attachments(Text& out, nb::handle attached, std::string_view separator);

// printer.cpp

void write_argument(Text& out, nb::handle argument, Form form);
void write_blocks(Text& out, nb::handle blocks);

/// What `descr` appends for an instruction or a block, and `str` gives for an argument.
Ref describe_local(const Local& local);
/// A call without its metadata.
Ref describe_call(const Local& local);

void append_opname(std::string& out, Code& code, ir::InstId id);
std::string_view predicate_name(const ir::Inst& inst);

void add_value_printers(const nb::module_& module);
void add_global_printers(const nb::module_& module);

}  // namespace dropforge::python::front
