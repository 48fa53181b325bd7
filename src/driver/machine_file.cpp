#include "driver/machine_file.h"

#include <algorithm>

#include "format/bitcode.h"
#include "format/parser.h"
#include "ir/printer.h"
#include "support/error.h"

namespace dropforge::driver {
namespace {

constexpr std::string_view kFirstLine = "; Dropforge machine IR";

bool opens_machine_function(std::string_view line) {
  constexpr std::string_view kKeyword = "machine";
  const auto skip_blanks = [&] {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  };
  skip_blanks();
  if (!line.starts_with(kKeyword)) return false;
  line.remove_prefix(kKeyword.size());
  skip_blanks();
  return line.starts_with('@');
}

// A carriage return on its own ends a line too. Every offset stays as it was.
std::string with_line_feeds(std::string_view text) {
  std::string lines(text);
  for (size_t at = lines.find('\r'); at != std::string::npos; at = lines.find('\r', at + 1)) {
    if (lines[at + 1] != '\n') lines[at] = '\n';
  }
  return lines;
}

// The IR's strings may span lines and hold any text.
size_t size_of_ir(std::string_view text) {
  bool is_in_string = false;
  for (std::string_view rest = text; !rest.empty();) {
    if (!is_in_string && opens_machine_function(rest)) return text.size() - rest.size();
    for (const char letter : take_until(rest, '\n')) {
      if (letter == ';' && !is_in_string) break;
      if (letter == '"') is_in_string = !is_in_string;
    }
  }
  return text.size();
}

}  // namespace

Program parse_program(std::string_view text, const std::string& file) {
  if (format::is_bitcode(text)) return {format::read_bitcode(text, file)};
  constexpr size_t kRoomForByteOrderMark = 3;
  const std::string_view start = text.substr(0, kRoomForByteOrderMark + kFirstLine.size());
  if (start.find(kFirstLine) == std::string_view::npos && !file.ends_with(".mir") &&
      !file.ends_with(".gmir")) {
    return {format::parse_module(text, file)};
  }
  std::string lines = with_line_feeds(text);
  const size_t ir_size = size_of_ir(lines);
  const auto first_line = static_cast<uint32_t>(
      std::ranges::count(std::string_view(lines).substr(0, ir_size), '\n') + 1);
  lines.erase(0, ir_size);
  return {format::parse_module(text.substr(0, ir_size), file), std::move(lines), first_line};
}

std::string print_machine_header(const ir::Module& module) {
  // A blockaddress names a block of the IR, which must then be there.
  bool has_block_addresses = false;
  for (const ir::ConstantId id : module.constants.ids()) {
    has_block_addresses |= module.constants[id].kind == ir::ConstantKind::BlockAddress;
  }
  const auto body_form = [&](ir::GlobalId function) {
    const bool is_needed = has_block_addresses || !codegen::Context::is_emitted(module[function]);
    return is_needed ? ir::BodyForm::Full : ir::BodyForm::Unreachable;
  };
  return concat(kFirstLine, '\n', ir::print_module(module, {body_form}));
}

MachineFile::MachineFile(const Program& program, const codegen::Context& context)
    : context_(context),
      texts_(mir::split_functions(program.machine_text, program.module.file,
                                  program.machine_text_line)) {
  const ir::Module& module = program.module;
  for (size_t index = 0; index < texts_.size(); ++index) {
    const mir::FunctionText& text = texts_[index];
    const ir::GlobalId function(context.symbols.find(text.name).index);
    if (function.index >= module.global_limit() || !module[function].has_code() ||
        !codegen::Context::is_emitted(module[function])) {
      throw InvalidInput(text.place, "NameError",
                         concat("the module defines no function @", text.name));
    }
    if (replaces(function)) {
      throw InvalidInput(text.place, "NameError", concat('@', text.name, " is defined twice"));
    }
    by_function_.set(function, Id<mir::FunctionText>(index));
  }
}

void MachineFile::parse(ir::GlobalId function, mir::Builder& builder) const {
  std::vector<mir::SymbolId> labels;
  for (const codegen::BlockAddress& address : context_.block_addresses(function)) {
    labels.push_back(address.symbol);
  }
  builder.function().reset(context_.symbols, mir::SymbolId(function.index));
  builder.reset();
  mir::parse_function(texts_[by_function_[function].index], labels, builder);
}

}  // namespace dropforge::driver
