// Reads instructions' records. Operands go into `operands_`, in the order of opcodes.def.
//
// An operand counts backwards from the instruction's own number. Where nothing else gives its
// type, one that is defined later is followed by that type.
#include "format/bitcode/reader.h"
#include "format/upgrade.h"
#include "ir/typing.h"
#include "support/error.h"

namespace dropforge::format::bitcode {

using namespace ir;

Value Reader::take_value() {
  return value_at(static_cast<uint32_t>(values_.size() - record_.take()));
}

Reader::Operand Reader::take_operand() {
  const Value value = take_value();
  return {value, is_later(value) ? take_type() : module_.type_of(body_, value)};
}

Value Reader::take_block() {
  return BlockId(record_.take_below(body_.block_limit(), "a block does not exist"));
}

TypeId Reader::push_operand() {
  const Operand operand = take_operand();
  operands_.push_back(operand.value);
  return operand.type;
}

// 'o' is an operand whose type may follow, 'v' one without, and 'b' a block. Returns the type of
// the first 'o'.
[[gnu::always_inline]] inline TypeId Reader::push_mixed_operands(std::string_view pattern) {
  TypeId first;
  for (const char letter : pattern) {
    if (letter != 'o') {
      operands_.push_back(letter == 'v' ? take_value() : take_block());
    } else if (const TypeId type = push_operand(); !first) {
      first = type;
    }
  }
  return first;
}

void Reader::read_instruction(Inst& inst) {
  TypeTable& types = module_.types;
  switch (static_cast<BodyCode>(record_.code)) {
    case BodyCode::Load:
    case BodyCode::AtomicLoad:
    case BodyCode::Store:
    case BodyCode::AtomicStore: return read_access(inst);
    case BodyCode::Alloca: return read_alloca(inst);
    case BodyCode::Call:
    case BodyCode::Invoke:
    case BodyCode::CallBr: return read_call(inst);
    case BodyCode::Return:
    case BodyCode::Branch:
    case BodyCode::Switch:
    case BodyCode::IndirectBr:
    case BodyCode::Unreachable: return read_terminator(inst);
    case BodyCode::ElementAddress:
      inst.opcode = Opcode::GetElementPtr;
      inst.flags = decode_flags(inst.opcode, record_.take());
      inst.set_extra(take_type().index);
      inst.type = push_operand();
      while (!record_.empty()) {
        const TypeId index = push_operand();
        if (index > kI64 && types[inst.type].is_pointer())
          inst.type = types.shaped_like(index, inst.type);
      }
      return;
    case BodyCode::Binary:
      inst.type = push_mixed_operands("ov");
      inst.opcode = types[types.scalar_of(inst.type)].is_float() ? take_from(kFloatOperations)
                                                                 : take_from(kIntegerOperations);
      require(inst.opcode != Opcode::Erased, "a code is out of range");
      break;
    case BodyCode::Cast:
      push_operand();
      inst.type = take_type();
      inst.opcode = take_from(kCasts);
      break;
    case BodyCode::Compare: {
      inst.type = types.shaped_like(push_mixed_operands("ov"), kI1);
      uint64_t predicate = record_.take();
      inst.opcode = predicate < kIntegerPredicateShift ? Opcode::FCmp : Opcode::ICmp;
      if (inst.opcode == Opcode::ICmp) predicate -= kIntegerPredicateShift;
      require(predicate < std::size(kPredicateNames), "a predicate is unknown");
      inst.detail = static_cast<uint8_t>(predicate);
      break;
    }
    case BodyCode::Phi:
      inst.opcode = Opcode::Phi;
      inst.type = take_type();
      while (record_.size() >= 2) {
        operands_.push_back(value_at(values_.size() - decode_signed(record_.take())));
        operands_.push_back(take_block());
      }
      break;
    case BodyCode::Select:
      inst.opcode = Opcode::Select;
      inst.type = push_mixed_operands("ovo");
      std::ranges::rotate(operands_, operands_.end() - 1);
      break;
    case BodyCode::Unary:
      inst.opcode = Opcode::FNeg;
      inst.type = push_operand();
      record_.take_below(1, "a code is out of range");
      break;
    default: return read_rarer_instruction(inst);
  }
  if (!record_.empty()) inst.flags = decode_flags(inst.opcode, record_.take());
}

void Reader::read_rarer_instruction(Inst& inst) {
  const auto element_of = [&](TypeId vector) {
    require(module_.types[vector].is_vector(), "expected a vector");
    return module_.types[vector].element;
  };
  switch (static_cast<BodyCode>(record_.code)) {
    case BodyCode::ExtractValue:
    case BodyCode::InsertValue: return read_member_access(inst);
    case BodyCode::Fence:
    case BodyCode::CmpXchg:
    case BodyCode::AtomicRMW: return read_atomic_operation(inst);
    case BodyCode::Freeze: inst = {.opcode = Opcode::Freeze, .type = push_operand()}; return;
    case BodyCode::ExtractElement:
      inst = {.opcode = Opcode::ExtractElement, .type = element_of(push_mixed_operands("oo"))};
      return;
    case BodyCode::InsertElement:
      inst = {.opcode = Opcode::InsertElement, .type = push_mixed_operands("ovo")};
      return;
    case BodyCode::ShuffleVector: {
      const TypeId element = element_of(push_mixed_operands("ov"));
      inst = {.opcode = Opcode::ShuffleVector,
              .type = module_.types.shaped_like(push_operand(), element)};
      return;
    }
    case BodyCode::VAArg:
      take_type();
      push_mixed_operands("v");
      inst = {.opcode = Opcode::VAArg, .type = take_type()};
      return;
    default: return read_exception_handling(inst);
  }
}

void Reader::read_terminator(Inst& inst) {
  switch (static_cast<BodyCode>(record_.code)) {
    case BodyCode::Return:
      inst.opcode = record_.empty() ? Opcode::RetVoid : Opcode::Ret;
      if (!record_.empty()) push_operand();
      return;
    case BodyCode::Branch:
      inst.opcode = record_.size() == 1 ? Opcode::Br : Opcode::CondBr;
      operands_.push_back(take_block());
      if (inst.opcode == Opcode::Br) return;
      push_mixed_operands("bv");
      std::ranges::rotate(operands_, operands_.end() - 1);
      return;
    case BodyCode::Switch:
      inst.opcode = Opcode::Switch;
      take_type();
      push_mixed_operands("vb");
      while (!record_.empty()) {
        operands_.push_back(item(values_, record_.take()));
        operands_.push_back(take_block());
      }
      return;
    case BodyCode::IndirectBr:
      inst.opcode = Opcode::IndirectBr;
      take_type();
      operands_.push_back(take_value());
      while (!record_.empty()) operands_.push_back(take_block());
      return;
    default: inst.opcode = Opcode::Unreachable;
  }
}

void Reader::read_exception_handling(Inst& inst) {
  switch (const auto code = static_cast<BodyCode>(record_.code)) {
    case BodyCode::Resume:
      inst.opcode = Opcode::Resume;
      push_operand();
      return;
    case BodyCode::LandingPad:
      inst = {.opcode = Opcode::LandingPad, .type = take_type()};
      if (record_.take() != 0) inst.flags = kCleanup;
      for (uint64_t count = record_.take(); count != 0; --count) {
        const bool is_filter = record_.take() != 0;
        require(is_filter == (module_.types[push_operand()].kind == TypeKind::Array),
                "a clause has the wrong type");
      }
      return;
    case BodyCode::CatchRet:
      inst.opcode = Opcode::CatchRet;
      push_mixed_operands("vb");
      return;
    case BodyCode::CleanupRet:
      inst.opcode = Opcode::CleanupRet;
      push_mixed_operands(record_.size() == 1 ? "v" : "vb");
      return;
    case BodyCode::CatchSwitch:
      inst = {.opcode = Opcode::CatchSwitch, .type = kToken};
      operands_.push_back(take_value());
      for (uint64_t count = record_.take(); count != 0; --count) operands_.push_back(take_block());
      if (record_.empty()) return;
      inst.flags = kUnwindsToBlock;
      return operands_.push_back(take_block());
    case BodyCode::CatchPad:
    case BodyCode::CleanupPad:
      inst = {.opcode = code == BodyCode::CatchPad ? Opcode::CatchPad : Opcode::CleanupPad,
              .type = kToken};
      operands_.push_back(take_value());
      for (uint64_t count = record_.take(); count != 0; --count) push_operand();
      return;
    default: refuse_record("instruction");
  }
}

void Reader::read_alloca(Inst& inst) {
  inst.opcode = Opcode::Alloca;
  inst.set_extra(take_type().index);
  take_type();
  operands_.push_back(value_at(record_.take()));
  const uint64_t packed = record_.take();
  inst.detail = to_align((packed & 31) | packed >> 8 << 5).code;
  if ((packed & kAllocaInAlloca) != 0) inst.flags |= kInAlloca;
  if ((packed & kAllocaSwiftError) != 0) inst.flags |= kSwiftError;
  inst.type = pointer_type(record_.take_or(alloca_space_));
}

void Reader::read_access(Inst& inst) {
  const auto code = static_cast<BodyCode>(record_.code);
  push_operand();
  if (code == BodyCode::Load || code == BodyCode::AtomicLoad) {
    inst.opcode = Opcode::Load;
    inst.type = take_type();
  } else {
    inst.opcode = Opcode::Store;
    push_operand();
    std::swap(operands_[0], operands_[1]);
  }
  inst.detail = to_align(record_.take()).code;
  MemoryFlags memory{.is_volatile = record_.take() != 0};
  if (code == BodyCode::AtomicLoad || code == BodyCode::AtomicStore) take_atomicity(memory);
  inst.set_memory(memory);
}

void Reader::take_atomicity(MemoryFlags& memory) {
  memory.ordering = record_.take_below(std::size(kOrderingNames), "an ordering is unknown");
  const uint64_t scope = record_.take();
  if (scope == kSystemScope) return;
  memory.scope = module_.sync_scope(scope == 0 ? module_.strings.intern("singlethread")
                                               : item(sync_scopes_, scope));
}

void Reader::read_atomic_operation(Inst& inst) {
  const auto code = static_cast<BodyCode>(record_.code);
  MemoryFlags memory;
  inst.opcode = Opcode::Fence;
  if (code != BodyCode::Fence) {
    push_operand();
    inst.type = push_operand();
    if (code == BodyCode::CmpXchg) {
      const TypeId fields[] = {inst.type, kI1};
      inst = {.opcode = Opcode::CmpXchg, .type = module_.types.literal_struct(fields)};
      operands_.push_back(take_value());
    } else {
      inst.opcode = Opcode::AtomicRMW;
      memory.variant = static_cast<uint16_t>(take_from(kRmwOperations));
    }
    memory.is_volatile = record_.take() != 0;
  }
  take_atomicity(memory);
  if (code == BodyCode::CmpXchg) {
    memory.variant = record_.take_below(std::size(kOrderingNames), "an ordering is unknown");
    memory.is_weak = record_.take() != 0;
  }
  if (code != BodyCode::Fence) inst.detail = to_align(record_.take()).code;
  inst.set_memory(memory);
}

void Reader::read_member_access(Inst& inst) {
  const bool inserts = static_cast<BodyCode>(record_.code) == BodyCode::InsertValue;
  inst.opcode = inserts ? Opcode::InsertValue : Opcode::ExtractValue;
  inst.type = push_mixed_operands(inserts ? "oo" : "o");
  indices_.clear();
  do {
    indices_.push_back(record_.take_below(UINT32_MAX, "a member does not exist"));
  } while (!record_.empty());
  const TypeId member = member_type(module_.types, inst.type, indices_);
  require(static_cast<bool>(member), "a member does not exist");
  if (!inserts) inst.type = member;
  inst.set_extra(module_.index_lists.intern(indices_).index);
}

void Reader::read_bundle() {
  bundles_.insert(bundles_.end(), {item(bundle_tags_, record_.take()).index, 0});
  for (; !record_.empty(); ++bundles_.back()) {
    if (Record(record_).take() == kMetadataOperand) {
      bundle_operands_.push_back(metadata_operand(record_.take(2)[1]));
    } else {
      bundle_operands_.push_back(take_operand().value);
    }
  }
}

void Reader::read_call(Inst& inst) {
  const auto code = static_cast<BodyCode>(record_.code);
  CallSite site{.attributes = optional_item(attribute_lists_, record_.take())};
  uint64_t markers = record_.take();
  std::vector<Value> labels;
  if (code == BodyCode::Invoke) {
    inst.opcode = Opcode::Invoke;
    labels = {take_block(), take_block()};
    markers <<= 1;
  } else if (code == BodyCode::CallBr) {
    inst.opcode = Opcode::CallBr;
    labels = {take_block()};
    for (uint64_t count = record_.take_below(UINT16_MAX, "too many labels"); count != 0; --count)
      labels.push_back(take_block());
  } else {
    inst.opcode = Opcode::Call;
    if ((markers & kCallHasFlags) != 0) inst.flags = decode_flags(inst.opcode, record_.take());
    inst.detail = static_cast<uint8_t>((markers & kNoTailCall) != 0     ? TailKind::NoTail
                                       : (markers & kMustTailCall) != 0 ? TailKind::MustTail
                                       : (markers & kTailCall) != 0     ? TailKind::Tail
                                                                        : TailKind::None);
  }
  site.convention = static_cast<CallingConvention>(markers >> 1 & kConventionMask);
  site.function_type = take_type();
  const Type signature = module_.types[site.function_type];
  require(signature.kind == TypeKind::Function, "a call lacks a function type");
  inst.type = signature.element;
  push_operand();
  read_arguments(signature);

  if (operands_[0].is_global() && (operands_.size() == 3 || operands_.size() == 5)) {
    const TypeId written = site.function_type;
    const Intrinsic intrinsic = module_[operands_[0].global()].intrinsic;
    upgrade_signature(intrinsic, site.function_type, site.attributes);
    const int alignment = old_alignment_position(intrinsic);
    if (site.function_type != written && alignment != 0) {
      operands_.erase(operands_.begin() + 1 + alignment);
    } else if (site.function_type != written) {
      // The marker may come to name another pointer, so as in LLVM its attributes go.
      site.attributes = {};
      operands_.erase(operands_.begin() + 1);
      old_lifetime_markers_.emplace_back(body_.inst_limit());
    }
  }
  site.argument_count = operands_.size() - 1;
  site.bundles = module_.index_lists.intern(bundles_);
  site.label_count = labels.size();
  operands_.insert(operands_.end(), bundle_operands_.begin(), bundle_operands_.end());
  operands_.insert(operands_.end(), labels.begin(), labels.end());
  bundles_.clear();
  bundle_operands_.clear();
  inst.set_extra(module_.intern(site).index);
}

void Reader::read_arguments(const Type& signature) {
  for (const TypeId parameter : signature.members) {
    if (parameter == kMetadata) {
      // A metadata id is made relative as if it were a value's number.
      operands_.push_back(metadata_operand(static_cast<uint32_t>(values_.size() - record_.take())));
    } else {
      operands_.push_back(parameter == kLabel ? take_block() : take_value());
    }
  }
  while (signature.is_vararg && !record_.empty()) push_operand();
}

}  // namespace dropforge::format::bitcode
