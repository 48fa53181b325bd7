// The text of modules, variables and prototypes.
#include "python/ir/globals.h"
#include "python/ir/printer.h"

namespace dropforge::python::front {
namespace {

void write_word(Text& out, nb::handle word) {
  if (is_true(word)) out.write(word, " ");
}

// What follows `@name = `.
void write_variable(Text& out, nb::handle variable) {
  global_from(variable);
  const auto setting = [&](PyObject* name) { return attribute(variable, name); };
  const auto [linkage, content] = definition_of(variable);
  write_word(out, linkage);
  write_word(out, setting("storage_class"_str));
  if (is_true(setting("unnamed_addr"_str))) out.write("unnamed_addr ");
  if (const Ref space = setting("addrspace"_str); is_true(space))
    out.write("addrspace(", space, ") ");
  write_word(out, setting("_qualifiers"_str));
  is_true(setting("global_constant"_str)) ? out.write("constant ") : out.write("global ");
  out.write(setting("value_type"_str));
  if (!content.is_none()) {
    out.write(" ");
    write_reference(out, content);
  }
  if (const Ref section = setting("section"_str); is_true(section)) {
    out.write(", section \"", section, "\"");
  }
  out.write(setting("_properties"_str));
  if (const Ref bytes = setting("align"_str); !bytes.is_none()) out.write(", align ", bytes);
  write_attachments(out, own_attribute(variable, "metadata"_str), ", ");
}

// What follows the parameters.
void write_trailer(Text& out, nb::handle function, nb::handle type) {
  const auto write_after_space = [&](nb::handle word) {
    if (is_true(word)) out.write(" ", word);
  };
  write_after_space(attribute(function, "_qualifiers"_str));
  if (const Ref set = own_attribute(function, "attributes"_str)) {
    for (const nb::handle word :
         call_method(set, "_to_list"_str, attribute(type, "return_type"_str))) {
      write_after_space(word);
    }
  }
  if (const Ref section = attribute(function, "section"_str); is_true(section)) {
    out.write(" section \"", section, "\"");
  }
  write_after_space(attribute(function, "_properties"_str));
  write_attachments(out, own_attribute(function, "metadata"_str), " ");
}

void write_prototype(Text& out, nb::handle function) {
  const bool has_settings =
      global_from(function).header.dict != nullptr || !stock_function(function);
  is_true(attribute(function, "blocks"_str)) ? out.write("define ") : out.write("declare ");
  write_word(out, attribute(function, "linkage"_str));
  write_word(out, attribute(function, "calling_convention"_str));
  write_argument(out, attribute(function, "return_value"_str), Form::ReturnValue);
  out.write(" ");
  write_reference(out, function);
  out.write("(");
  std::string_view separator;
  const Ref arguments = tuple_of(attribute(function, "args"_str));
  for (PyObject* argument : items(arguments)) {
    out.write(std::exchange(separator, ", "));
    write_argument(out, argument, Form::Argument);
  }
  const Ref type = attribute(function, "ftype"_str);
  if (is_true(attribute(type, "var_arg"_str))) out.write(separator, "...");
  out.write(")");
  if (has_settings) write_trailer(out, function, type);
  out.write("\n");
}

void write_global(Text& out, nb::handle global) {
  if (stock_variable(global) != nullptr) {
    write_reference(out, global);
    out.write(" = ");
    return write_variable(out, global);
  }
  if (stock_function(global) == nullptr) return out.write(global);
  write_prototype(out, global);
  const Ref blocks = attribute(global, "blocks"_str);
  if (!is_true(blocks)) return;
  out.write("{\n");
  write_blocks(out, blocks);
  out.write("}\n");
}

void write_module(Text& out, nb::handle module) {
  out.write("; ModuleID = \"", attribute(module, "name"_str), "\"\ntarget triple = \"",
            attribute(module, "triple"_str), "\"\ntarget datalayout = \"",
            attribute(module, "data_layout"_str), "\"\n");
  for (const nb::handle line : call_method(module, "_get_type_lines"_str)) out.write("\n", line);
  for (const nb::handle global : call_method(attribute(module, "globals"_str), "values"_str)) {
    out.write("\n");
    write_global(out, global);
  }
  const Module* const stock = stock_module(module);
  if (stock != nullptr && stock->metadata == nullptr && stock->named_metadata == nullptr) return;
  for (const nb::handle line : call_method(module, "_get_metadata_lines"_str)) {
    out.write("\n", line);
  }
}

constexpr Method kFunctions[] = {
    {"module_text", "module", printed<write_module>},
    {"variable_text", "variable", printed<write_variable>},
    {"prototype_text", "function", printed<write_prototype>},
    {"blocks_text", "blocks", printed<write_blocks>},
};

}  // namespace

void add_global_printers(const nb::module_& module) {
  checked(PyModule_AddFunctions(module.ptr(), MethodTable<kFunctions>::definitions()));
}

}  // namespace dropforge::python::front
