// Encodes instructions into `words_`. read_instructions.cpp says how operands are numbered.
#include "format/bitcode/writer.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;

// In bitcode, inline assembly carries the type that it is called with.
Value Writer::callee_of(const Inst& inst) {
  const Value callee = body_->operands(inst)[0];
  const Constant* record = pool_.constant_record(callee);
  if (record == nullptr || record->kind != ConstantKind::InlineAsm) return callee;
  Constant typed = *record;
  typed.element_type = module_[inst.call_site()].function_type;
  return pool_.constants.intern(typed);
}

uint64_t Writer::value_number(Value value) {
  if (value.is_local()) return local_numbers_[value.inst()];
  return value.is_metadata() ? metadata_number(value.metadata()) : constant_number(value);
}

void Writer::push_value(Value value) {
  words_.push_back(static_cast<uint32_t>(next_value_ - value_number(value)));
}

void Writer::push_operand(Value value) {
  if (value.is_metadata() || value.is_block())
    unsupported("metadata or a label among variadic arguments, in bitcode");
  push_value(value);
  if (value.is_local() && local_numbers_[value.inst()] >= next_value_) push_type(type_of(value));
}

BodyCode Writer::encode_instruction(const Inst& inst) {
  const std::span<const Value> operands = body_->operands(inst);
  const auto with_flags = [&](BodyCode code) {
    if (inst.flags != 0) words_.push_back(encode_flags(inst.opcode, inst.flags));
    return code;
  };
  const auto push_pair = [&](size_t first) {
    push_operand(operands[first]);
    push_value(operands[first + 1]);
  };
  const auto push_all = [&] {
    for (const Value operand : operands) push_operand(operand);
  };

  switch (const Shape shape = info(inst.opcode).shape) {
    case Shape::IntBinary:
    case Shape::FloatBinary:
      push_pair(0);
      words_.push_back(shape == Shape::IntBinary ? index_in(kIntegerOperations, inst.opcode)
                                                 : index_in(kFloatOperations, inst.opcode));
      return with_flags(BodyCode::Binary);
    case Shape::FloatUnary:
      push_all();
      words_.push_back(0);
      return with_flags(BodyCode::Unary);
    case Shape::Compare:
      push_pair(0);
      words_.push_back(inst.detail + (inst.opcode == Opcode::ICmp ? kIntegerPredicateShift : 0));
      return with_flags(BodyCode::Compare);
    case Shape::Cast:
      push_all();
      push_type(inst.type);
      words_.push_back(index_in(kCasts, inst.opcode));
      return with_flags(BodyCode::Cast);
    case Shape::GetElementPtr:
      words_.push_back(encode_flags(inst.opcode, inst.flags));
      push_type(inst.element_type());
      push_all();
      return BodyCode::ElementAddress;
    case Shape::Phi:
      push_type(inst.type);
      for (size_t index = 0; index < operands.size(); index += 2) {
        words_.push_back(encode_signed(next_value_ - value_number(operands[index])));
        push_block(operands[index + 1]);
      }
      return with_flags(BodyCode::Phi);
    case Shape::Select:
      push_pair(1);
      push_operand(operands[0]);
      return with_flags(BodyCode::Select);
    case Shape::Freeze: push_all(); return BodyCode::Freeze;
    case Shape::VAArg:
      push_type(type_of(operands[0]));
      push_value(operands[0]);
      push_type(inst.type);
      return BodyCode::VAArg;
    case Shape::ExtractValue:
    case Shape::InsertValue:
      push_all();
      for (const uint32_t index : module_.index_lists[inst.indices()]) words_.push_back(index);
      return shape == Shape::ExtractValue ? BodyCode::ExtractValue : BodyCode::InsertValue;
    case Shape::ExtractElement: push_all(); return BodyCode::ExtractElement;
    case Shape::InsertElement:
    case Shape::ShuffleVector:
      push_pair(0);
      push_operand(operands[2]);
      return shape == Shape::InsertElement ? BodyCode::InsertElement : BodyCode::ShuffleVector;
    case Shape::Alloca:
    case Shape::Load:
    case Shape::Store:
    case Shape::Fence:
    case Shape::CmpXchg:
    case Shape::AtomicRMW: return encode_memory_operation(inst, operands);
    case Shape::Call: return encode_call(inst, operands);
    case Shape::Resume: push_all(); return BodyCode::Resume;
    case Shape::LandingPad:
    case Shape::Funclet: return encode_exception_handling(inst, operands);
    default: return encode_terminator(inst, operands);
  }
}

BodyCode Writer::encode_terminator(const Inst& inst, std::span<const Value> operands) {
  switch (inst.opcode) {
    case Opcode::Unreachable: return BodyCode::Unreachable;
    case Opcode::Ret: push_operand(operands[0]); [[fallthrough]];
    case Opcode::RetVoid: return BodyCode::Return;
    case Opcode::Br: push_block(operands[0]); return BodyCode::Branch;
    case Opcode::CondBr:
      push_block(operands[1]);
      push_block(operands[2]);
      push_value(operands[0]);
      return BodyCode::Branch;
    case Opcode::Switch:
    case Opcode::IndirectBr:
      push_type(type_of(operands[0]));
      push_value(operands[0]);
      for (const Value operand : operands.subspan(1))
        operand.is_block() ? push_block(operand) : words_.push_back(value_number(operand));
      return inst.opcode == Opcode::Switch ? BodyCode::Switch : BodyCode::IndirectBr;
    default: unsupported(concat("an instruction that is ", name_of(inst.opcode), ", in bitcode"));
  }
}

BodyCode Writer::encode_exception_handling(const Inst& inst, std::span<const Value> operands) {
  if (inst.opcode == Opcode::LandingPad) {
    words_.assign({type_number(inst.type), inst.flags, operands.size()});
    for (const Value clause : operands) {
      words_.push_back(pool_.types[type_of(clause)].kind == TypeKind::Array ? 1 : 0);
      push_operand(clause);
    }
    return BodyCode::LandingPad;
  }
  push_value(operands[0]);
  const std::span<const Value> rest = operands.subspan(1);
  if (inst.type == kToken) words_.push_back(rest.size() - (inst.flags & kUnwindsToBlock));
  for (const Value operand : rest) operand.is_block() ? push_block(operand) : push_operand(operand);
  switch (inst.opcode) {
    case Opcode::CatchSwitch: return BodyCode::CatchSwitch;
    case Opcode::CatchPad: return BodyCode::CatchPad;
    case Opcode::CleanupPad: return BodyCode::CleanupPad;
    case Opcode::CatchRet: return BodyCode::CatchRet;
    default: return BodyCode::CleanupRet;
  }
}

BodyCode Writer::encode_memory_operation(const Inst& inst, std::span<const Value> operands) {
  const MemoryFlags memory = inst.memory();
  const auto push = [&](auto... numbers) { (words_.push_back(numbers), ...); };
  const auto push_atomicity = [&] { push(memory.ordering, kSystemScope + memory.scope); };
  switch (inst.opcode) {
    case Opcode::Alloca:
      push(type_number(inst.element_type()), type_number(type_of(operands[0])),
           value_number(operands[0]),
           (inst.detail & 31) | inst.detail >> 5 << 8 | kAllocaHasType |
               ((inst.flags & kInAlloca) != 0 ? kAllocaInAlloca : 0) |
               ((inst.flags & kSwiftError) != 0 ? kAllocaSwiftError : 0),
           pool_.types[inst.type].address_space());
      return BodyCode::Alloca;
    case Opcode::Load:
    case Opcode::Store: {
      const bool loads = inst.opcode == Opcode::Load;
      push_operand(operands.back());
      loads ? push_type(inst.type) : push_operand(operands[0]);
      push(inst.detail, memory.is_volatile);
      if (inst.ordering() == Ordering::NotAtomic) return loads ? BodyCode::Load : BodyCode::Store;
      push_atomicity();
      return loads ? BodyCode::AtomicLoad : BodyCode::AtomicStore;
    }
    case Opcode::Fence: push_atomicity(); return BodyCode::Fence;
    default: break;
  }
  push_operand(operands[0]);
  push_operand(operands[1]);
  if (inst.opcode == Opcode::CmpXchg) {
    push_value(operands[2]);
    push(memory.is_volatile);
    push_atomicity();
    push(memory.variant, memory.is_weak, inst.detail);
    return BodyCode::CmpXchg;
  }
  const size_t operation = index_in(kRmwOperations, inst.rmw_operation());
  if (operation == std::size(kRmwOperations))
    unsupported(concat("atomicrmw ", kRmwOperationNames[memory.variant], " in bitcode"));
  push(operation, memory.is_volatile);
  push_atomicity();
  push(inst.detail);
  return BodyCode::AtomicRMW;
}

// Each is a record of its own, before the call.
void Writer::write_bundles(const CallSite& site, std::span<const Value> operands) {
  const std::span<const uint32_t> bundles = module_.index_lists[site.bundles];
  for (size_t index = 0; index < bundles.size(); index += 2) {
    words_.push_back(bundle_tags_(Id<StringId>(bundles[index] + 1)));
    for (const Value operand : operands.first(bundles[index + 1])) {
      if (operand.is_metadata()) {
        words_.insert(words_.end(), {kMetadataOperand, value_number(operand)});
      } else {
        push_operand(operand);
      }
    }
    operands = operands.subspan(bundles[index + 1]);
    emit(BodyCode::Bundle);
  }
}

BodyCode Writer::encode_call(const Inst& inst, std::span<const Value> operands) {
  const CallSite& site = module_[inst.call_site()];
  write_bundles(site, operands.subspan(1 + site.argument_count));
  words_.push_back(attributes_number(site.attributes));
  const auto convention = static_cast<uint64_t>(site.convention);
  if (inst.opcode == Opcode::Invoke) {
    words_.push_back(convention | kInvokeHasType);
  } else {
    constexpr uint64_t kTailMarkers[] = {0, kTailCall, kTailCall | kMustTailCall, kNoTailCall};
    words_.push_back(convention << 1 | kCallHasType | kTailMarkers[inst.detail] |
                     (inst.flags != 0 ? kCallHasFlags : 0));
    if (inst.flags != 0) words_.push_back(encode_flags(inst.opcode, inst.flags));
  }
  const std::span<const Value> labels = operands.last(site.label_count);
  for (size_t index = 0; index < labels.size(); ++index) {
    push_block(labels[index]);
    if (index == 0 && inst.opcode == Opcode::CallBr) words_.push_back(labels.size() - 1);
  }

  push_type(site.function_type);
  push_operand(callee_of(inst));
  const size_t fixed_count = pool_.types[site.function_type].members.size();
  for (size_t index = 0; index < site.argument_count; ++index) {
    const Value argument = operands[1 + index];
    if (index >= fixed_count) {
      push_operand(argument);
    } else {
      argument.is_block() ? push_block(argument) : push_value(argument);
    }
  }
  if (inst.opcode == Opcode::Call) return BodyCode::Call;
  return inst.opcode == Opcode::Invoke ? BodyCode::Invoke : BodyCode::CallBr;
}

}  // namespace dropforge::format::bitcode
