#include "ir/excerpts.h"

#include "ir/print_state.h"

namespace dropforge::ir {
namespace {

/// In a Graphviz record, braces, bars and angle brackets have a meaning, and `\l` ends a line.
void append_record_text(std::string& out, std::string_view text) {
  for (const char letter : text) {
    if (letter == '\n') {
      out += "\\l";
      continue;
    }
    if (std::string_view("\\\"{}<>|").find(letter) != std::string_view::npos) out += '\\';
    out += letter;
  }
}

}  // namespace

Excerpts::Excerpts(const Module& module, GlobalId function)
    : module_(module), function_(function), printer_(std::make_unique<Printer>(module)) {}

Excerpts::~Excerpts() = default;

std::string Excerpts::take() { return std::exchange(printer_->out_, {}); }

// It takes time in proportion to the module, and types and attributes do without it.
void Excerpts::number_values() {
  if (printer_->globals_.empty()) printer_->number_module();
  printer_->enter_function(function_);
}

void Excerpts::write_instructions(BlockId block) {
  for (const InstId id : module_[function_].body->insts(block)) {
    printer_->write("  ");
    printer_->write_instruction(id);
    printer_->write('\n');
  }
}

std::string Excerpts::value(Value value) {
  number_values();
  if (value.is_global() && module_[value.global()].is_function()) {
    const bool has_code = module_[value.global()].has_code();
    printer_->write_function(value.global(), has_code ? BodyForm::Full : BodyForm::Declaration);
  } else if (value.is_global()) {
    printer_->write_data_global(value.global());
    printer_->out_.pop_back();
  } else if (value.is_block()) {
    printer_->write_label(value.block());
    write_instructions(value.block());
  } else if (value.is_local()) {
    if (value.inst().index >= module_[function_].body->argument_count()) printer_->write("  ");
    printer_->write_instruction(value.inst());
  } else {
    printer_->write(value);
  }
  return take();
}

std::string Excerpts::type(TypeId id) {
  printer_->write_type(id);
  if (module_.types[id].is_identified) {
    printer_->write(" = type ");
    printer_->write_struct_body(module_.types[id]);
  }
  return take();
}

std::vector<std::string> Excerpts::attributes(AttributeSetId set) {
  std::vector<std::string> texts;
  for (const Attribute& attribute : module_.attributes[set]) {
    printer_->write_attribute(attribute, kOnParameter);
    texts.push_back(take().substr(1));
  }
  return texts;
}

std::string Excerpts::flow_graph(GlobalId function, Detail detail) {
  function_ = function;
  std::string title = "\"CFG for '";
  append_record_text(title, module_.name_of(function_));
  title += "' function\"";
  std::string graph = concat("digraph ", title, " {\n\tlabel=", title, ";\n\n");
  if (!module_[function_].has_code()) return graph + "}\n";

  number_values();
  // Programs look for the names of LLVM's nodes, which hold an address.
  const Body& body = *module_[function_].body;
  for (const BlockId block : body.blocks()) {
    printer_->write_name(body.block_names.get(block), printer_->locals_.blocks[block]);
    if (detail == Detail::Instructions) {
      printer_->write(":\n");
      write_instructions(block);
    }
    append(graph, "\tNode0x", block.index, " [shape=record,label=\"{");
    append_record_text(graph, take());
    const InstId last = body[block].last;
    const bool has_ports = last && body[last].opcode == Opcode::CondBr;
    append(graph, has_ports ? "|{<s0>T|<s1>F}" : "", "}\"];\n");
    if (!last) continue;
    unsigned port = 0;
    body.for_each_successor(block, [&](BlockId successor) {
      append(graph, "\tNode0x", block.index, has_ports ? concat(":s", port++) : "", " -> Node0x",
             successor.index, ";\n");
    });
  }
  return graph + "}\n";
}

}  // namespace dropforge::ir
