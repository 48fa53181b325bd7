#include "codegen/translator.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

constexpr uint32_t kDeepestConstant = 1000;

}  // namespace

mir::Value Translator::translate_constant(ir::Value constant) {
  if (constant.is_global()) {
    const mir::SymbolId symbol = context_.address_of(constant.global());
    if (!context_.symbols[symbol].is_thread_local()) return symbol;
    return builder_.convert(mir::G_GLOBAL_VALUE, mir::kPointer, symbol);
  }
  if (!constant.is_interned_constant()) unsupported("metadata and labels as values");

  const ir::Constant& record = module_.constants[constant.constant()];
  const mir::Type type = context_.machine_type(record.type);
  switch (record.kind) {
    case ir::ConstantKind::Integer:
    case ir::ConstantKind::Float: return builder_.from_words(type, record.words());
    case ir::ConstantKind::Zero:
    case ir::ConstantKind::Undef:
    case ir::ConstantKind::Poison:
      if (type == mir::kPointer) return builder_.integer(type, 0);
      return make_leaves(record.type, [&](mir::Type leaf, int32_t) { return builder_.zero(leaf); });
    case ir::ConstantKind::Bytes:
      return make_leaves(record.type, [&](mir::Type leaf, int32_t at) {
        return builder_.integer(leaf, record.bytes()[at]);
      });
    case ir::ConstantKind::BlockAddress:
      return context_.symbol_of_block_address(constant.constant());
    case ir::ConstantKind::DsoLocalEquivalent:
    case ir::ConstantKind::NoCfi: return value(record.operands()[0]);
    case ir::ConstantKind::Aggregate:
    case ir::ConstantKind::Expression: {
      if (++constant_depth_ > kDeepestConstant)
        unsupported(concat("constants nested more than ", kDeepestConstant, " deep"));
      const mir::Value result = translate_expression(record);
      --constant_depth_;
      return result;
    }
    default: unsupported("ptrauth constants, and inline assembly as a value");
  }
}

mir::Value Translator::translate_expression(const ir::Constant& constant) {
  const mir::Type type = context_.machine_type(constant.type);
  const std::span<const ir::Value> operands = constant.operands();
  if (constant.kind == ir::ConstantKind::Aggregate) {
    std::vector<mir::Value> leaves;
    for (const ir::Value member : operands) {
      const mir::Value translated = value(member);
      for (size_t index = 0; index < layout_.leaf_count(type_of(member)); ++index)
        leaves.push_back(leaf(translated, index));
    }
    return builder_.join(type, leaves);
  }
  if (constant.opcode == ir::Opcode::GetElementPtr)
    return translate_address(constant.type, constant.element_type, operands);
  const mir::Value first = value(operands[0]);
  return translate_arithmetic(constant.opcode, type, first,
                              operands.size() > 1 ? value(operands[1]) : mir::Value());
}

}  // namespace dropforge::codegen
