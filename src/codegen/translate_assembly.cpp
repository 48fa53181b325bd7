// Inline assembly: reads the constraints, and leaves a statement that has text to the target.
#include <algorithm>

#include "codegen/translator.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

const mir::AssemblyOperand* input_sharing_place(const mir::Assembly& assembly, size_t index) {
  const std::string_view codes = assembly.operands[index].codes;
  const auto input = std::ranges::find_if(assembly.operands, [&](const auto& other) {
    return other.tied_to == static_cast<int>(index) ||
           (!other.is_output && other.codes.starts_with('{') && other.codes == codes);
  });
  return input != assembly.operands.end() ? &*input : nullptr;
}

bool names_stack_pointer(std::string_view codes) {
  return codes == "{rsp}" || codes == "{esp}" || codes == "{sp}";
}

// Without text, an output in a named register is how a program reads that register.
bool needs_real_registers(const mir::Assembly& assembly) {
  for (size_t index = 0; index < assembly.operands.size(); ++index) {
    const mir::AssemblyOperand& operand = assembly.operands[index];
    if (operand.is_output && operand.codes.starts_with('{') &&
        !names_stack_pointer(operand.codes) && input_sharing_place(assembly, index) == nullptr)
      return true;
  }
  return false;
}

// With no text, each output is the input that shares its place.
void pass_through(mir::Builder& builder, mir::Assembly& assembly) {
  builder.append({mir::MEMBARRIER});
  for (size_t index = 0; index < assembly.operands.size(); ++index) {
    mir::AssemblyOperand& output = assembly.operands[index];
    if (!output.is_output) continue;
    mir::Value source;
    if (names_stack_pointer(output.codes)) {
      source = builder.build({mir::G_STACKSAVE, mir::kPointer}).first;
    } else if (const auto* input = input_sharing_place(assembly, index);
               input != nullptr && !input->is_indirect) {
      source = input->value;
    } else {
      if (!output.is_indirect) output.value = builder.zero(output.type);
      continue;
    }
    if (!output.type) unsupported("an aggregate as a tied operand of inline assembly");
    const mir::Value content = mir::with_same_low_bits(builder, source, output.type);
    if (output.is_indirect) {
      builder.store(content, output.value);
    } else {
      output.value = content;
    }
  }
}

}  // namespace

mir::Assembly Translator::read_constraints(const ir::Inst& inst, const ir::Constant& source) {
  const ir::CallSite& site = module_[inst.call_site()];
  const std::span<const ir::Value> arguments =
      body_->operands(inst).subspan(1, site.argument_count);
  std::vector<mir::Type> result_types;
  if (inst.type != ir::kVoid)
    for_each_leaf(inst.type, 0, [&](ir::TypeId type, uint64_t) {
      result_types.push_back(context_.machine_type(type));
    });
  if ((source.flags & ir::kAsmUnwind) != 0) unsupported("inline assembly that unwinds");

  mir::Assembly assembly{.text = source.bytes(),
                         .is_intel_dialect = (source.flags & ir::kAsmIntelDialect) != 0};
  size_t next_argument = 0;
  size_t next_result = 0;
  int last_label = 0;
  for (std::string_view rest = module_.strings[source.text]; !rest.empty();) {
    std::string_view codes = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), codes.size() + 1));
    if (codes.starts_with('~')) {
      assembly.clobbers.push_back(codes.substr(1));
      continue;
    }
    if (codes.starts_with('!')) {
      assembly.operands.push_back({.label = ++last_label});
      continue;
    }
    const std::string_view marks = codes.substr(0, codes.find_first_not_of("=*&%"));
    codes = codes.substr(marks.size(), codes.find('|') - marks.size());
    mir::AssemblyOperand operand{.codes = codes,
                                 .is_output = marks.starts_with('='),
                                 .is_indirect = marks.find('*') != std::string_view::npos};
    if (std::from_chars(codes.data(), codes.data() + codes.size(), operand.tied_to).ec ==
        std::errc())
      operand.codes = {};

    const bool is_result = operand.is_output && !operand.is_indirect;
    const bool is_tied_wrongly =
        operand.tied_to >= 0 && (operand.tied_to >= std::ssize(assembly.operands) ||
                                 !assembly.operands[operand.tied_to].is_output);
    if (is_tied_wrongly ||
        (is_result ? next_result == result_types.size() : next_argument == arguments.size())) {
      unsupported("inline assembly whose constraints do not match its type");
    }
    if (is_result) {
      operand.type = result_types[next_result++];
    } else {
      const ir::AttributeSetId attributes =
          module_.attributes.at(site.attributes, ir::kFirstParameterSlot + next_argument);
      const ir::Attribute* pointee =
          module_.attributes.find(attributes, ir::AttributeKind::ElementType);
      const ir::TypeId type = !operand.is_indirect ? type_of(arguments[next_argument])
                              : pointee != nullptr ? pointee->type
                                                   : ir::TypeId();
      if (type && !module_.types[type].is_aggregate()) operand.type = context_.machine_type(type);
      if (!operand.type && !operand.is_indirect)
        unsupported("an aggregate as an operand of inline assembly");
      operand.value = value(arguments[next_argument++]);
    }
    assembly.operands.push_back(operand);
  }
  if (next_result != result_types.size())
    unsupported("inline assembly whose constraints do not match its type");
  return assembly;
}

mir::Value Translator::translate_inline_assembly(const ir::Inst& inst, const ir::Constant& source) {
  mir::Assembly assembly = read_constraints(inst, source);
  const std::span<const ir::Value> labels = body_->operands(inst).last(
      inst.opcode == ir::Opcode::CallBr ? module_[inst.call_site()].label_count : 0);
  for (size_t count = labels.size(); count > 0; --count)
    assembly.targets.push_back(builder_.create_block());

  if (!Context::is_blank(assembly.text) || needs_real_registers(assembly)) {
    builder_.machine().lower_assembly(builder_, assembly);
  } else {
    pass_through(builder_, assembly);
    if (!labels.empty()) builder_.jump(assembly.targets[0]);
    has_dropped_edges_ |= !labels.empty();
  }
  for (size_t index = 0; index < labels.size(); ++index) {
    builder_.start_block(assembly.targets[index]);
    builder_.jump(edge_to(labels[index].block()));
  }
  if (inst.type == ir::kVoid) return {};
  std::erase_if(assembly.operands, [](const mir::AssemblyOperand& operand) {
    return !operand.is_output || operand.is_indirect;
  });
  size_t index = 0;
  return make_leaves(inst.type,
                     [&](mir::Type, int32_t) { return assembly.operands[index++].value; });
}

}  // namespace dropforge::codegen
