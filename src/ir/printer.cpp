// Prints a module's outline and its globals.
#include "ir/printer.h"

#include <algorithm>

#include "ir/print_state.h"

namespace dropforge::ir {

void Printer::number_module() {
  size_t numbered = 0;
  for (const GlobalKind kind :
       {GlobalKind::Variable, GlobalKind::Alias, GlobalKind::IFunc, GlobalKind::Function}) {
    for (const GlobalId id : module_.order) {
      const Global& global = module_[id];
      if (global.kind != kind || global.is_erased) continue;
      globals_.push_back(id);
      if (!global.name) global_numbers_.set(id, Number(numbered++));
      number_group(global.attributes);
      if (global.is_function()) continue;
      for (const Attachment& attachment : module_.metadata.attachments[global.attachments]) {
        number_metadata(attachment.node);
      }
    }
  }
  for (const NamedMetadata& named : module_.metadata.named) {
    for (const MetadataId node : named.nodes) number_metadata(node);
  }
}

void Printer::prepare_excerpt(GlobalId function) {
  number_module();
  enter_function(function);
}

void Printer::write_preamble() {
  const auto write_line = [&](std::string_view start, std::string_view text) {
    write(start);
    append_quoted(out_, text);
    write('\n');
  };
  if (!module_.source_filename.empty()) write_line("source_filename = ", module_.source_filename);
  if (!module_.data_layout.empty()) write_line("target datalayout = ", module_.data_layout);
  if (!module_.triple.empty()) write_line("target triple = ", module_.triple);

  std::string_view assembly = module_.assembly;
  if (!assembly.empty()) separate();
  while (!assembly.empty()) write_line("module asm ", take_until(assembly, '\n'));

  number_types();
  if (!structs_.empty()) separate();
  for (const TypeId id : structs_) {
    write(id, " = type ");
    write_struct_body(module_.types[id]);
    write('\n');
  }

  for (const Comdat& comdat : module_.comdats) {
    separate();
    write('$');
    append_name(out_, module_.strings[comdat.name]);
    write(" = comdat ", word_for(kComdatSelectionNames, comdat.selection), '\n');
  }
}

void Printer::write_linkage(const Global& global, Linkage linkage) {
  if (linkage != Linkage::External) write(' ', word_for(kLinkageNames, linkage));
  if (global.is_dso_local && !implies_dso_local(global)) write(" dso_local");
  write_optional_word(word_for(kVisibilityNames, global.visibility));
  write_optional_word(word_for(kDllStorageNames, global.dll_storage));
}

void Printer::write_string_property(std::string_view separator, std::string_view keyword,
                                    StringId text) {
  if (!text) return;
  write(separator, keyword, ' ');
  write_string(text);
}

void Printer::write_comdat(const Global& global, std::string_view separator) {
  if (!module_.comdats.contains(global.comdat)) return;
  write(separator, "comdat");
  const StringId name = module_.comdats[global.comdat].name;
  if (name == global.name) return;
  write("($");
  append_name(out_, module_.strings[name]);
  write(')');
}

void Printer::write_data_global(GlobalId id) {
  const Global& global = module_[id];
  const bool is_variable = global.kind == GlobalKind::Variable;
  write_value(id);
  write(" =");
  if (is_variable && !global.initializer && global.linkage == Linkage::External) write(" external");
  write_linkage(global, global.linkage);
  if (global.is_thread_local()) write(" thread_local");
  if (global.thread_local_mode > ThreadLocal::GeneralDynamic) {
    write('(', word_for(kThreadLocalNames, global.thread_local_mode), ')');
  }
  write_optional_word(word_for(kUnnamedAddressNames, global.unnamed_address));

  if (is_variable) {
    write_address_space(module_.types[global.type].address_space());
    if (global.is_externally_initialized) write(" externally_initialized");
    write(global.is_constant ? " constant " : " global ", global.value_type);
    if (global.initializer) {
      write(' ');
      write_value(global.initializer);
    }
  } else {
    write(global.kind == GlobalKind::Alias ? " alias " : " ifunc ", global.value_type, ", ",
          global.initializer);
  }

  write_string_property(", ", "section", global.section);
  write_string_property(", ", "partition", global.partition);
  write_string_property(", ", "code_model", global.code_model);
  for (const FlagName& sanitizer : kSanitizerNames) {
    if ((global.sanitizers & sanitizer.bits) != 0) write(", ", sanitizer.text);
  }
  write_comdat(global, ", ");
  if (global.align) write(", align ", global.align.bytes());
  write_attachments(global.attachments, ", ");
  write_group_reference(global.attributes);
  write('\n');
}

void Printer::write_function_header(GlobalId id, BodyForm form) {
  const Global& function = module_[id];
  const Type& signature = module_.types[function.value_type ? function.value_type : kVoid];
  const bool defines = form != BodyForm::Declaration;
  const bool hides_code = !defines && function.has_code();

  write(defines ? "define" : "declare");
  if (!defines && !hides_code) write_attachments(function.attachments, " ");
  write_linkage(function, hides_code ? Linkage::External : function.linkage);
  write_convention(function.convention);
  write_attributes(function.attributes, kResultSlot);
  write(' ', signature.element, ' ');
  write_value(id);
  write('(');
  size_t index = 0;
  write_list(signature.members, [&](TypeId type) {
    const InstId argument(index++);
    const TypeId spelled = body_ != nullptr ? body_->spellings.get(argument).type : TypeId();
    write(spelled ? spelled : type);
    write_attributes(function.attributes, kFirstParameterSlot + argument.index);
    if (!defines) return;
    write(' ');
    write_value(argument);
  });
  end_parameters(signature);

  write_optional_word(word_for(kUnnamedAddressNames, function.unnamed_address));
  write_code_space(function.type);
  write_group_reference(function.attributes);
  write_string_property(" ", "section", function.section);
  write_string_property(" ", "partition", function.partition);
  if (!hides_code) write_comdat(function, " ");
  if (function.align) write(" align ", function.align.bytes());
  write_string_property(" ", "gc", function.garbage_collector);
  if (hides_code) return;
  if (function.prefix) write(" prefix ", function.prefix);
  if (function.prologue) write(" prologue ", function.prologue);
  if (function.personality) write(" personality ", function.personality);
  if (defines) write_attachments(function.attachments, " ");
}

void Printer::write_function(GlobalId id, BodyForm form) {
  enter_function(id);
  // A block whose address is taken stays, or the constant would name nothing.
  const auto addressed = addressed_blocks_.find(id);
  const bool is_addressed = addressed != addressed_blocks_.end() && module_[id].has_code();
  if (is_addressed && form == BodyForm::Declaration) form = BodyForm::Unreachable;

  write_function_header(id, form);
  if (form == BodyForm::Declaration) return write('\n');
  write(" {\n");
  if (form == BodyForm::Full) {
    write_blocks();
  } else {
    for (const BlockId block : body_->blocks()) {
      if (block != body_->entry() && !(is_addressed && addressed->second.get(block))) continue;
      write_label(block);
      write("  unreachable\n");
    }
  }
  write("}\n");
}

void Printer::find_addressed_blocks() {
  for (const ConstantId id : module_.constants.ids()) {
    const Constant& constant = module_.constants[id];
    if (constant.kind != ConstantKind::BlockAddress) continue;
    const Value function = operand_at(constant.operands(), 0);
    const Value block = operand_at(constant.operands(), 1);
    if (function.is_global() && block.is_block()) {
      addressed_blocks_[function.global()].set(block.block(), block.block());
    }
  }
}

void Printer::write_module(const PrintOptions& options) {
  number_module();
  if (options.body_form) find_addressed_blocks();

  constexpr size_t kTypicalLineLength = 48;
  size_t lines = globals_.size() + module_.metadata.size();
  for (const GlobalId id : globals_) {
    if (module_[id].body && !options.body_form) lines += module_[id].body->inst_limit();
  }
  out_.reserve(lines * kTypicalLineLength);

  write_preamble();
  GlobalKind previous = GlobalKind::Function;
  for (const GlobalId id : globals_) {
    const Global& global = module_[id];
    if (std::exchange(previous, global.kind) != global.kind || global.is_function()) separate();
    if (!global.is_function()) {
      write_data_global(id);
    } else if (!global.has_code()) {
      write_function(id, BodyForm::Declaration);
    } else {
      write_function(id, options.body_form ? options.body_form(id) : BodyForm::Full);
    }
  }
  body_ = nullptr;
  write_groups();
  write_metadata_definitions();
}

std::string print_module(const Module& module) { return print_module(module, {}); }

std::string print_module(const Module& module, const PrintOptions& options) {
  Printer printer(module);
  printer.write_module(options);
  return printer.take_text();
}

std::string print_type(const Module& module, TypeId type) {
  Printer printer(module);
  printer.write_type(type);
  return printer.take_text();
}

std::string print_instruction(const Module& module, GlobalId function, InstId id) {
  Printer printer(module);
  printer.prepare_excerpt(function);
  printer.write_instruction(id);
  return printer.take_text();
}

std::string print_operand(const Module& module, GlobalId function, Value value) {
  Printer printer(module);
  printer.prepare_excerpt(function);
  printer.write_value(value);
  return printer.take_text();
}

}  // namespace dropforge::ir
