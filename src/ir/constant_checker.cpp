#include "ir/constant_checker.h"

#include <algorithm>
#include <utility>

namespace dropforge::ir {
namespace {

// The second operand of a blockaddress is no constant.
std::span<const Value> constant_operands(const Constant& constant) {
  if (!constant.has_operands()) return {};
  const std::span<const Value> operands = constant.operands();
  return constant.kind == ConstantKind::BlockAddress && operands.size() == 2 ? operands.first(1)
                                                                             : operands;
}

}  // namespace

bool exists(const Module& module, Value value) {
  switch (value.kind()) {
    case Value::Kind::SmallInt: return value.small_int_type().index < Value::kSmallIntTypes;
    case Value::Kind::Global: return value.global().index < module.global_limit();
    case Value::Kind::Constant: return value.constant().index < module.constants.size();
    case Value::Kind::Metadata: return value.metadata().index < module.metadata.size();
    default: return false;
  }
}

Problem ConstantChecker::check_leaf(Value value) const {
  if (!value.is_constant() || !exists(module_, value)) return "a constant is needed here";
  if (!value.is_global()) return nullptr;
  const Global& global = module_[value.global()];
  if (global.is_erased) return "an erased global is still in use";
  return unless(global.intrinsic == Intrinsic::None || !global.is_function(),
                "an intrinsic has no address");
}

Problem ConstantChecker::check_new(Value root) {
  if (const Problem problem = check_leaf(root)) return problem;
  if (!root.is_interned_constant()) return nullptr;

  valid_.resize(module_.constants.size());
  reached_.assign(1, root.constant());
  valid_[root.constant()] = 1;
  Problem problem = nullptr;
  for (size_t at = 0; problem == nullptr && at < reached_.size(); ++at) {
    for (const Value operand : constant_operands(module_.constants[reached_[at]])) {
      problem = check_leaf(operand);
      if (problem != nullptr) break;
      if (operand.is_interned_constant() && std::exchange(valid_[operand.constant()], 1) == 0) {
        reached_.push_back(operand.constant());
      }
    }
  }
  // Operands have lower ids than their users, whose rules rely on them.
  std::ranges::sort(reached_);
  for (size_t at = 0; problem == nullptr && at < reached_.size(); ++at) {
    problem = check_record(module_.constants[reached_[at]]);
  }
  if (problem != nullptr) {
    for (const ConstantId id : reached_) valid_[id] = 0;
  }
  return problem;
}

Problem ConstantChecker::check_record(const Constant& constant) {
  if (constant.kind == ConstantKind::RawText) return kRawText;
  if (constant.type.index >= module_.types.size()) return kMalformedConstant;
  const Type& type = module_.types[constant.type];
  if (!is_value_type(type) || type.is_opaque) return "this type has no constants";
  const auto well_formed = [](bool holds) { return unless(holds, kMalformedConstant); };
  switch (constant.kind) {
    case ConstantKind::Integer:
    case ConstantKind::Float:
      return well_formed(
          (constant.kind == ConstantKind::Integer ? type.is_integer() : type.is_float()) &&
          constant.words().size() == divide_up(type.bits, 64));
    case ConstantKind::Zero: return well_formed(!type.is_integer() && !type.is_float());
    case ConstantKind::Aggregate: return check_aggregate(constant);
    case ConstantKind::Bytes:
      return well_formed(type.kind == TypeKind::Array && type.element == kI8 &&
                         type.count == constant.bytes().size());
    case ConstantKind::Splat:
      return well_formed(type.is_vector() && constant.operands().size() == 1 &&
                         module_.type_of(constant.operands()[0]) == type.element);
    case ConstantKind::Expression: return check_expression(constant);
    case ConstantKind::BlockAddress: return check_block_address(constant);
    case ConstantKind::DsoLocalEquivalent:
    case ConstantKind::NoCfi:
      return well_formed(type.is_pointer() && constant.operands().size() == 1 &&
                         constant.operands()[0].is_global());
    case ConstantKind::PtrAuth:
      return well_formed(type.is_pointer() && constant.operands().size() >= 2);
    case ConstantKind::InlineAsm: return "inline assembly can only be called";
    default: return well_formed(constant.payload.empty());
  }
}

Problem ConstantChecker::check_aggregate(const Constant& constant) const {
  const Type& type = module_.types[constant.type];
  const std::span<const Value> members = constant.operands();
  if ((!type.is_aggregate() && type.kind != TypeKind::Vector) ||
      type.member_count() != members.size()) {
    return "a constant has the wrong number of members for its type";
  }
  for (size_t index = 0; index < members.size(); ++index) {
    if (module_.type_of(members[index]) != type.member(index)) {
      return "a constant's member has the wrong type";
    }
  }
  return nullptr;
}

Problem ConstantChecker::check_expression(const Constant& constant) {
  const std::span<const Value> operands = constant.operands();
  const OpcodeInfo& row = info(constant.opcode);
  const bool computes = row.shape == Shape::IntBinary || row.shape == Shape::Cast ||
                        row.shape == Shape::GetElementPtr ||
                        (row.shape >= Shape::ExtractElement && row.shape <= Shape::ShuffleVector);
  if (!computes || (row.operand_count != kPooled && row.operand_count != operands.size())) {
    return kMalformedConstant;
  }
  operand_types_.clear();
  for (const Value operand : operands) operand_types_.push_back(module_.type_of(operand));
  Inst inst{.opcode = constant.opcode, .flags = constant.flags, .type = constant.type};
  inst.set_extra(constant.element_type.index);
  const Problem problem = rules_.check({inst, operands, operand_types_.data(), kVoid});
  return problem == kMalformed ? kMalformedConstant : problem;
}

Problem ConstantChecker::check_block_address(const Constant& constant) const {
  const std::span<const Value> operands = constant.operands();
  if (operands.size() != 2 || !operands[0].is_global() || !operands[1].is_block() ||
      !module_.types[constant.type].is_pointer()) {
    return kMalformedConstant;
  }
  const Global& function = module_[operands[0].global()];
  const BlockId block = operands[1].block();
  if (!function.has_code() || block.index >= function.body->block_limit() ||
      !function.body->is_attached(block)) {
    return "blockaddress names a block that its function does not have";
  }
  return unless(block != function.body->entry(), "the entry block has no address");
}

}  // namespace dropforge::ir
