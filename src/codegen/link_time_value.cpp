#include "codegen/link_time_value.h"

#include "ir/printer.h"
#include "support/error.h"

namespace dropforge::codegen {
namespace {

constexpr unsigned kDeepest = 1000;

class Evaluator {
 public:
  Evaluator(const Context& context, ir::Value root)
      : context_(context), module_(context.module), root_(root) {}

  LinkTimeValue evaluate(ir::Value value, unsigned depth) const {
    if (value.is_global())
      return {.added = object::SymbolId(context_.address_of(value.global()).index)};
    if (const auto number = module_.integer_value(value)) return {.number = *number};
    if (depth > kDeepest) refuse();
    const ir::Constant& constant = module_.constants[value.constant()];
    switch (constant.kind) {
      case ir::ConstantKind::Zero:
      case ir::ConstantKind::Undef:
      case ir::ConstantKind::Poison: return {};
      case ir::ConstantKind::BlockAddress:
        return {.added =
                    object::SymbolId(context_.symbol_of_block_address(value.constant()).index)};
      case ir::ConstantKind::DsoLocalEquivalent:
      case ir::ConstantKind::NoCfi: return evaluate(constant.operands()[0], depth + 1);
      case ir::ConstantKind::Expression: {
        const uint32_t bits = context_.layout.scalar_bits(constant.type);
        const ir::Type& type = module_.types[constant.type];
        if (bits == 0 || bits > 64 || type.is_float() || type.is_vector()) refuse();
        LinkTimeValue result = compute(constant, depth + 1);
        result.number = sign_extend(static_cast<uint64_t>(result.number), bits);
        return result;
      }
      default: refuse();
    }
  }

 private:
  [[noreturn]] void refuse() const {
    unsupported(concat("an initialiser that no linker can compute: ",
                       ir::print_operand(module_, {}, root_).substr(0, 200)));
  }

  uint64_t plain_number(const LinkTimeValue& value) const {
    if (value.added || value.subtracted) refuse();
    return static_cast<uint64_t>(value.number);
  }

  LinkTimeValue add(LinkTimeValue left, LinkTimeValue right) const {
    if (left.added == right.subtracted) left.added = right.subtracted = {};
    if (left.subtracted == right.added) left.subtracted = right.added = {};
    if ((left.added && right.added) || (left.subtracted && right.subtracted)) refuse();
    return {left.added ? left.added : right.added,
            left.subtracted ? left.subtracted : right.subtracted,
            static_cast<int64_t>(static_cast<uint64_t>(left.number) +
                                 static_cast<uint64_t>(right.number))};
  }

  LinkTimeValue compute(const ir::Constant& expression, unsigned depth) const {
    const std::span<const ir::Value> operands = expression.operands();
    const auto operand = [&](size_t index) { return evaluate(operands[index], depth); };
    const auto plain = [&](size_t index) { return plain_number(operand(index)); };
    const auto number = [](uint64_t bits) {
      return LinkTimeValue{.number = static_cast<int64_t>(bits)};
    };
    switch (expression.opcode) {
      case ir::Opcode::IntToPtr:
        if (const uint32_t bits = module_.types[module_.type_of(operands[0])].bits; bits < 64) {
          return number(plain(0) & low_mask(bits));
        }
        return operand(0);
      case ir::Opcode::PtrToInt:
      case ir::Opcode::PtrToAddr:
      case ir::Opcode::Trunc:
      case ir::Opcode::BitCast:
      case ir::Opcode::AddrSpaceCast: return operand(0);
      case ir::Opcode::Add: return add(operand(0), operand(1));
      case ir::Opcode::Sub: {
        const LinkTimeValue right = operand(1);
        return add(operand(0), {right.subtracted, right.added,
                                static_cast<int64_t>(-static_cast<uint64_t>(right.number))});
      }
      case ir::Opcode::Xor: return number(plain(0) ^ plain(1));
      case ir::Opcode::Mul: return number(plain(0) * plain(1));
      case ir::Opcode::GetElementPtr: {
        uint64_t offset = 0;
        ir::TypeId type = expression.element_type;
        for (size_t at = 1; at < operands.size(); ++at) {
          const uint64_t index = plain(at);
          offset +=
              at == 1 ? index * context_.layout.size(type) : context_.layout.offset(type, index);
          if (at > 1) type = module_.types[type].member(index);
        }
        return add(operand(0), number(offset));
      }
      default: refuse();
    }
  }

  const Context& context_;
  const ir::Module& module_;
  ir::Value root_;
};

}  // namespace

LinkTimeValue evaluate(const Context& context, ir::Value constant) {
  return Evaluator(context, constant).evaluate(constant, 0);
}

}  // namespace dropforge::codegen
