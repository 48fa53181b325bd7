// `c.Asm`: the f-string becomes a template in LLVM's notation, and its fields the operands.
#include "viper/check/checker.h"

namespace dropforge::viper {

struct Checker::AssemblyOperand {
  std::string_view source;  ///< A field that is written twice is one operand.
  std::string code;         ///< "r", "x", "i", "m", or a register in braces.
  Tree tree = nullptr;      ///< An input's value, or an output's place.
  bool is_output = false;
  bool is_read = false;
};

namespace {

/// Stands for an operand until all are known, since the outputs are numbered first.
constexpr char kOperandMark = '\0';

void append_escaped(std::string& out, std::string_view text) {
  for (const char letter : text) {
    if (letter == '$') out += '$';
    if (letter != kOperandMark) out += letter;
  }
}

/// GCC's letter for a register, as LLVM names it. Empty if the code is no constraint.
std::string normalised(std::string_view code) {
  constexpr std::string_view kLetters = "abcdSD";
  constexpr std::string_view kRegisters[] = {"{ax}", "{bx}", "{cx}", "{dx}", "{si}", "{di}"};
  if (code.size() > 2 && code.front() == '{' && code.back() == '}') {
    return code.find(',') == std::string_view::npos ? std::string(code) : "";
  }
  if (code.size() != 1) return "";
  if (const size_t index = kLetters.find(code); index != std::string_view::npos) {
    return std::string(kRegisters[index]);
  }
  return std::string_view("rqximg").find(code) != std::string_view::npos ? std::string(code) : "";
}

}  // namespace

/// A string, or several joined by `|`.
std::string Checker::constraint(Syntax syntax) {
  if (syntax->is(Form::Binary, Token::Bar)) {
    return constraint(syntax->child(0)) + constraint(syntax->last());
  }
  const Tree written = constant(syntax);
  if (!written->is(Op::String)) type_error(syntax->span, "a constraint comes from 't.ASM_DESCR'");
  return std::string(text(StringId(written->payload)));
}

std::string Checker::assembly_field(Syntax field, std::vector<AssemblyOperand>& operands) {
  const Scoped place(span_, field->span);
  const bool is_output = field->is(Form::Call) && names(field->child(0), Builtin::AssemblyOutput);
  const bool is_marked =
      is_output || (field->is(Form::Call) && names(field->child(0), Builtin::AssemblyInput));
  const SyntaxList parts = is_marked ? this->operands(field, 1, 2) : SyntaxList(&field, 1);
  const std::string_view source = store_.sources.text(field->span);
  const size_t index =
      std::ranges::find(operands, source, &AssemblyOperand::source) - operands.begin();
  if (index == operands.size()) {
    std::string code = parts.size() == 2 ? constraint(parts[1]) : "";
    const bool is_updated = code.find('+') != std::string::npos;
    std::erase_if(code,
                  [](char letter) { return letter == '=' || letter == '+' || letter == '&'; });
    Tree tree = expression(parts[0]);
    if (!is_marked && (tree->is(Op::Integer) || tree->is(Op::String))) {
      std::string pasted;
      append_escaped(
          pasted, tree->is(Op::String) ? text(StringId(tree->payload)) : concat(tree->integer()));
      return pasted;
    }
    code = code.empty() ? "r" : normalised(code);
    if (code.empty() || (is_output && code == "i"))
      type_error(parts[1]->span, "this is not a constraint for this operand");
    if (code == "m") {
      tree = address_of(parts[0]);
    } else if (!is_output) {
      tree =
          code == "i" ? index_value(constant(parts[0])) : object_pointer(decay(settle(load(tree))));
    }
    if (tree->type->bytes == 0)
      type_error(span_, concat(quoted(tree->type), " does not fit in a register"));
    if (code == "r" && tree->type->is(Kind::Float)) code = "x";
    // An output in any register starts with its old value, so that `add {out}, 1` means that.
    const bool is_read =
        is_updated || (code[0] != '{' && (tree->type->qualifiers & kVolatile) == 0);
    operands.push_back({source, code, tree, is_output && code != "m", is_read});
  }
  const std::string reference = concat(kOperandMark, index, kOperandMark);
  return operands[index].code == "m" ? concat("[", reference, "]") : reference;
}

Tree Checker::assembly(Syntax call) {
  if (architecture_ != "x86_64")
    fail(Problem::Unsupported, span_, "inline assembly on this target");
  const Arguments arguments = arguments_of(call);
  if (arguments.empty()) operands(call, 1, 2);
  const Syntax source = arguments[0].syntax;
  std::vector<AssemblyOperand> operands;
  std::string marked;
  for (const Syntax part :
       source->is(Form::FormatString) ? source->children() : SyntaxList(&source, 1)) {
    if (!part->is(Form::Field)) {
      append_escaped(marked, constraint(part));
    } else if (part->last() == nullptr && part->marks == 0) {
      marked += assembly_field(part->child(0), operands);
    } else {
      type_error(part->child(0)->span, "an operand of 'c.Asm' takes no format");
    }
  }

  Steps steps;
  Steps inputs;
  Steps results;
  Steps assignments;
  std::string output_codes;
  std::string input_codes;
  std::string clobbers = "~{dirflag},~{fpsr},~{flags}";
  std::vector<size_t> numbers;
  const size_t output_count = std::ranges::count(operands, true, &AssemblyOperand::is_output);
  for (const AssemblyOperand& operand : operands) {
    numbers.push_back(operand.is_output ? results.size() : output_count + inputs.size());
    if (!operand.is_output) {
      append(input_codes, operand.code == "m" ? "r" : operand.code, ",");
      if (operand.code == "m") clobbers += ",~{memory}";
      inputs.push_back(share(operand.tree, steps));
      continue;
    }
    const Tree target = operand.tree->is_place() ? share_place(operand.tree, steps) : operand.tree;
    append(output_codes, operand.code[0] == '{' ? "=" : "=&", operand.code, ",");
    if (operand.is_read) {
      append(input_codes, results.size(), ",");
      inputs.push_back(share(load(target), steps));
    }
    results.push_back(place_of(new_local(target->type->plain)));
    assignments.push_back(assign_place(target, load(results.back())));
  }
  for (const Argument& argument : std::span(arguments).subspan(1)) {
    const Syntax list = without_parentheses(argument.syntax);
    const bool is_list = list->is(Form::List) || list->is(Form::Tuple);
    for (const Syntax each : is_list ? list->children() : SyntaxList(&list, 1)) {
      const std::string name = constraint(each);
      if (name.empty() ||
          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos) {
        type_error(each->span, "this is not a register, 'memory' or 'cc'");
      }
      append(clobbers, ",~{", name, "}");
    }
  }

  std::string pattern;
  for (std::string_view rest = marked; !rest.empty();) {
    pattern += take_until(rest, kOperandMark);
    if (rest.empty()) break;
    append(pattern, "${", numbers[std::stoul(std::string(take_until(rest, kOperandMark)))], "}");
  }
  inputs.prepend(string(concat(output_codes, input_codes, clobbers)));
  inputs.insert(inputs.end(), results.begin(), results.end());
  steps.push_back(make(Op::Assembly, types_.none, inputs, intern(pattern).index));
  steps.insert(steps.end(), assignments.begin(), assignments.end());
  return sequence(steps);
}

}  // namespace dropforge::viper
