#include "ir/typing.h"

#include <algorithm>
#include <vector>

namespace dropforge::ir {
namespace {

bool are_blocks(std::span<const Value> operands) {
  return std::ranges::all_of(operands, &Value::is_block);
}

// Of a number or a vector of numbers; zero for anything else.
uint64_t primitive_bits(const TypeTable& types, const Type& type) {
  if (type.is_vector()) return type.count * primitive_bits(types, types[type.element]);
  if (type.kind == TypeKind::X86Amx) return 8192;
  return type.is_integer() || type.is_float() ? type.bits : 0;
}

// A struct index is a constant i32, or a vector of equal ones.
std::optional<int64_t> field_number(const Module& module, Value index, TypeId type) {
  if (type == kI32) return module.integer_value(index);
  const Constant* record = module.constant_record(index);
  if (record == nullptr || module.types.scalar_of(type) != kI32) return std::nullopt;
  if (record->kind == ConstantKind::Zero) return 0;
  if (record->kind != ConstantKind::Aggregate) return std::nullopt;
  const std::span<const Value> lanes = record->operands();
  if (std::ranges::count(lanes, lanes[0]) != std::ssize(lanes)) return std::nullopt;
  return module.integer_value(lanes[0]);
}

}  // namespace

Problem type_problem(const TypeTable& types, const Type& type) {
  const auto all_members = [&](auto test) {
    return std::ranges::all_of(type.members, [&](TypeId member) { return test(types[member]); });
  };
  switch (type.kind) {
    case TypeKind::Integer:
      return unless(type.bits >= 1 && type.bits <= kMaxIntegerBits,
                    "an integer has 1 to 8388608 bits");
    case TypeKind::Pointer:
      return unless(type.address_space() < 1U << 24, "an address space has at most 24 bits");
    case TypeKind::Vector:
    case TypeKind::ScalableVector: {
      const TypeKind element = types[type.element].kind;
      if (element > TypeKind::Pointer && element != TypeKind::TargetExtension) {
        return "a vector holds integers, floats or pointers";
      }
      return unless(type.count >= 1 && type.count <= UINT32_MAX,
                    "a vector has 1 to 4294967295 elements");
    }
    case TypeKind::Array:
      return unless(is_member_type(types[type.element]) && type.element != kX86Amx,
                    "an array cannot hold this element type");
    case TypeKind::Struct:
      return unless(all_members(is_member_type), "a struct cannot hold this field type");
    case TypeKind::Function:
      if (type.element != kVoid && !is_value_type(types[type.element])) {
        return "a function cannot return this type";
      }
      return unless(all_members([](const Type& parameter) {
                      return is_value_type(parameter) || parameter.kind == TypeKind::Metadata;
                    }),
                    "a function cannot take this parameter type");
    default: return nullptr;
  }
}

TypeId member_type(const TypeTable& types, TypeId aggregate, std::span<const uint32_t> indices) {
  if (indices.empty()) return {};
  for (const uint32_t index : indices) {
    const Type& type = types[aggregate];
    if (!type.is_aggregate() || index >= type.member_count()) return {};
    aggregate = type.member(index);
  }
  return aggregate;
}

bool have_same_shape(const Type& left, const Type& right) {
  if (!left.is_vector()) return !right.is_vector();
  return left.kind == right.kind && left.count == right.count;
}

TypeRules::SizeClass TypeRules::find_size_class(TypeId root) {
  struct Visit {
    TypeId id;
    size_t next_member = 0;
    SizeClass so_far = SizeClass::Fixed;
  };
  size_classes_.resize(types_.size());
  size_classes_[root] = SizeClass::Pending;
  std::vector<Visit> stack{{root}};
  while (!stack.empty()) {
    Visit& visit = stack.back();
    const Type& type = types_[visit.id];
    if (!is_member_type(type) || type.is_opaque) break;
    if (type.kind == TypeKind::ScalableVector) visit.so_far = SizeClass::Scalable;
    const size_t members = type.kind == TypeKind::Array ? 1 : type.members.size();
    if (!type.is_aggregate() || visit.next_member == members) {
      size_classes_[visit.id] = visit.so_far;
      stack.pop_back();
      continue;
    }
    const TypeId member = type.member(visit.next_member);
    if (size_classes_[member] == SizeClass::Pending) break;
    if (size_classes_[member] == SizeClass::Unknown) {
      size_classes_[member] = SizeClass::Pending;
      stack.push_back({member});
    } else {
      visit.so_far = std::max(visit.so_far, size_classes_[member]);
      ++visit.next_member;
    }
  }
  // An opaque struct may yet get a body, so "unsized" is not remembered.
  for (const Visit& visit : stack) size_classes_[visit.id] = SizeClass::Unknown;
  return stack.empty() ? size_classes_[root] : SizeClass::Unsized;
}

bool TypeRules::takes_fast_math(TypeId type) const {
  const Type& outer = types_[type];
  if (outer.kind == TypeKind::Struct && !outer.members.empty()) {
    type = outer.members[0];
    if (std::ranges::count(outer.members, type) != std::ssize(outer.members)) return false;
  }
  while (types_[type].kind == TypeKind::Array) type = types_[type].element;
  return is_float_like(type);
}

Problem TypeRules::check_fast_math(const Inst& inst) const {
  return unless(inst.flags == 0 || takes_fast_math(inst.type),
                "fast-math flags need a floating-point result");
}

Problem TypeRules::check(const Operation& operation) {
  return check(info(operation.inst.opcode).shape, operation);
}

Problem TypeRules::check_funclet(const Operation& operation) {
  const auto& [inst, operands, types, function_result] = operation;
  const size_t count = operands.size();
  const size_t least = inst.opcode != Opcode::CatchSwitch ? 1 : 2 + (inst.flags & kUnwindsToBlock);
  if (count < least || (inst.opcode == Opcode::CleanupRet && count > 2)) return kMalformed;
  if (types[0] != kToken) return "a funclet's parent or pad must be a token";
  if (is_terminator(inst.opcode) && !are_blocks(operands.subspan(1))) return kNeedsBlock;
  const bool returns = inst.opcode == Opcode::CatchRet || inst.opcode == Opcode::CleanupRet;
  return expect_result(inst, returns ? kVoid : kToken);
}

Problem TypeRules::check_debug_record(const Operation& operation) {
  const auto kind = static_cast<DebugRecordKind>(operation.inst.detail);
  const std::span<const Value> operands = operation.operands;
  const size_t fixed = kind == DebugRecordKind::Assign ? 6 : 3;
  const bool has_one_value =
      kind != DebugRecordKind::Label && (operation.inst.flags & kArgumentList) == 0;
  if (kind > DebugRecordKind::Label || operands.size() < fixed + (has_one_value ? 1 : 0)) {
    return kMalformed;
  }
  const bool has_expression = kind == DebugRecordKind::Label || operands[1].is_metadata();
  return unless(operands[0].is_metadata() && has_expression && operands[2].is_metadata(),
                kMalformed);
}

Problem TypeRules::check_control(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  switch (inst.opcode) {
    case Opcode::RetVoid:
      if (function_result != kVoid) return "the function must return a value";
      break;
    case Opcode::Ret:
      if (types[0] != function_result || function_result == kVoid) {
        return "the value must have the function's result type";
      }
      break;
    case Opcode::IndirectBr:
      if (operands.empty()) return kMalformed;
      if (!types_[types[0]].is_pointer()) return kNeedsAddress;
      if (!are_blocks(operands.subspan(1))) return kNeedsBlock;
      break;
    case Opcode::Resume:
      if (!is_value_type(types_[types[0]])) return kNeedsValue;
      break;
    default: break;
  }
  return expect_result(inst, kVoid);
}

Problem TypeRules::check_switch(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (operands.empty() || operands.size() % 2 != 0) return kMalformed;
  if (!types_[types[0]].is_integer()) return "a switch needs an integer";
  if (!operands[1].is_block()) return kNeedsBlock;
  for (size_t at = 2; at < operands.size(); at += 2) {
    if (types[at] != types[0]) return "a case must have the type of the switch's value";
    const Constant* record = module_.constant_record(operands[at]);
    const bool is_number =
        record != nullptr ? record->kind == ConstantKind::Integer : operands[at].is_small_int();
    if (!is_number) return "a case must be a constant integer";
    if (!operands[at + 1].is_block()) return kNeedsBlock;
  }
  return expect_result(inst, kVoid);
}

Problem TypeRules::check_call(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (inst.call_site().index >= module_.call_site_count()) return kMalformed;
  const CallSite& site = module_[inst.call_site()];
  size_t value_count = 1 + size_t{site.argument_count};
  if (site.bundles) {
    if (site.bundles.index >= module_.index_lists.size()) return kMalformed;
    const std::span<const uint32_t> bundles = module_.index_lists[site.bundles];
    if (bundles.size() % 2 != 0) return kMalformed;
    for (size_t at = 1; at < bundles.size(); at += 2) value_count += bundles[at];
  }
  const bool has_its_labels = inst.opcode == Opcode::Call     ? site.label_count == 0
                              : inst.opcode == Opcode::Invoke ? site.label_count == 2
                                                              : site.label_count >= 1;
  if (!has_its_labels || operands.size() != value_count + site.label_count ||
      inst.tail_kind() > TailKind::NoTail || site.function_type.index >= types_.size() ||
      types_[site.function_type].kind != TypeKind::Function ||
      (site.attributes && site.attributes.index >= module_.attributes.list_count())) {
    return kMalformed;
  }

  const Type& signature = types_[site.function_type];
  const size_t fixed = signature.members.size();
  if (types[0] != kPtr && !types_[types[0]].is_pointer()) return "the callee must be a pointer";
  if (site.argument_count < fixed) return "the call has too few arguments";
  if (site.argument_count > fixed && !signature.is_vararg) return "the call has too many arguments";
  for (size_t at = 0; at < fixed; ++at) {
    if (types[at + 1] != signature.members[at]) return "an argument must have its parameter's type";
  }
  for (size_t at = fixed + 1; at < value_count; ++at) {
    const bool is_bundled_metadata = at > site.argument_count && types[at] == kMetadata;
    if (!is_value_type(types_[types[at]]) && !is_bundled_metadata) return kNeedsValue;
  }
  if (site.label_count != 0 && !are_blocks(operands.subspan(value_count))) return kNeedsBlock;
  return inst.type == signature.element ? check_fast_math(inst) : kWrongResult;
}

Problem TypeRules::check_landing_pad(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (!is_value_type(types_[inst.type])) return kNeedsValue;
  for (size_t at = 0; at < operands.size(); ++at) {
    const Type& clause = types_[types[at]];
    if (!operands[at].is_constant() || !(clause.is_pointer() || clause.kind == TypeKind::Array)) {
      return "a clause must be a constant pointer, or a constant array for a filter";
    }
  }
  return nullptr;
}

Problem TypeRules::check_compare(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  const bool is_float = inst.opcode == Opcode::FCmp;
  if (inst.predicate() > Predicate::Sle) return kMalformed;
  if (is_float_predicate(inst.predicate()) != is_float) return "the predicate is of the wrong kind";
  if (types[0] != types[1]) return kMismatch;
  if (is_float) {
    if (!is_float_like(types[0])) return kNeedsFloats;
  } else if (!is_integer_like(types[0]) && !is_pointer_like(types[0])) {
    return "the operands must be integers, pointers or vectors of them";
  }
  if (inst.type == kI1 && types[0] <= kPtr) return nullptr;
  return unless(
      types_.scalar_of(inst.type) == kI1 && have_same_shape(types_[inst.type], types_[types[0]]),
      kWrongResult);
}

Problem TypeRules::check_cast(const Operation& operation) const {
  const TypeId source = operation.types[0];
  const TypeId result = operation.inst.type;
  if (operation.inst.opcode == Opcode::BitCast) return check_bitcast(source, result);
  if (!have_same_shape(types_[source], types_[result])) {
    return "a cast must keep the number of elements";
  }
  const Type& from = scalar(source);
  const Type& to = scalar(result);
  switch (operation.inst.opcode) {
    case Opcode::Trunc:
      return unless(from.is_integer() && to.is_integer() && from.bits > to.bits,
                    "the cast takes an integer to a narrower integer");
    case Opcode::ZExt:
    case Opcode::SExt:
      return unless(from.is_integer() && to.is_integer() && from.bits < to.bits,
                    "the cast takes an integer to a wider integer");
    case Opcode::FPTrunc:
      return unless(from.is_float() && to.is_float() && from.bits > to.bits,
                    "the cast takes a float to a narrower float");
    case Opcode::FPExt:
      return unless(from.is_float() && to.is_float() && from.bits < to.bits,
                    "the cast takes a float to a wider float");
    case Opcode::FPToUI:
    case Opcode::FPToSI:
      return unless(from.is_float() && to.is_integer(), "the cast takes a float to an integer");
    case Opcode::UIToFP:
    case Opcode::SIToFP:
      return unless(from.is_integer() && to.is_float(), "the cast takes an integer to a float");
    case Opcode::PtrToInt:
    case Opcode::PtrToAddr:
      return unless(from.is_pointer() && to.is_integer(), "the cast takes a pointer to an integer");
    case Opcode::IntToPtr:
      return unless(from.is_integer() && to.is_pointer(), "the cast takes an integer to a pointer");
    default:
      return unless(
          from.is_pointer() && to.is_pointer() && from.address_space() != to.address_space(),
          "the cast takes a pointer to another address space");
  }
}

Problem TypeRules::check_bitcast(TypeId from, TypeId to) const {
  const Type& source = types_[from];
  const Type& result = types_[to];
  const bool scale_alike =
      (source.kind == TypeKind::ScalableVector) == (result.kind == TypeKind::ScalableVector);
  if (is_pointer_like(from) || is_pointer_like(to)) {
    const auto lanes = [](const Type& type) { return type.is_vector() ? type.count : 1; };
    return unless(scale_alike && types_.scalar_of(from) == types_.scalar_of(to) &&
                      lanes(source) == lanes(result),
                  "a pointer can be bitcast only to a pointer in its address space");
  }
  const uint64_t bits = primitive_bits(types_, source);
  return unless(scale_alike && bits != 0 && bits == primitive_bits(types_, result),
                "bitcast needs numbers or vectors of the same size");
}

Problem TypeRules::check_alloca(const Operation& operation) {
  const Inst& inst = operation.inst;
  if (inst.element_type().index >= types_.size() || inst.align() > kLargestAlign) return kMalformed;
  if (!is_sized(inst.element_type())) return "alloca needs a sized type";
  if (!types_[operation.types[0]].is_integer()) return "alloca's count must be an integer";
  return unless(types_[inst.type].is_pointer(), kWrongResult);
}

bool TypeRules::has_valid_memory_codes(const Inst& inst) const {
  return inst.align() <= kLargestAlign && inst.ordering() <= Ordering::SeqCst &&
         inst.memory().scope <= module_.sync_scopes.size() &&
         (inst.opcode == Opcode::CmpXchg ? inst.failure_ordering() <= Ordering::SeqCst
                                         : inst.rmw_operation() <= RmwOperation::USubSat);
}

Problem TypeRules::check_access(const Operation& operation) {
  const auto& [inst, operands, types, function_result] = operation;
  if (!has_valid_memory_codes(inst)) return kMalformed;
  const bool is_load = inst.opcode == Opcode::Load;
  const TypeId accessed = is_load ? inst.type : types[0];
  if (!types_[types[is_load ? 0 : 1]].is_pointer()) return kNeedsAddress;
  if (!is_sized(accessed)) return "only a sized type can be loaded or stored";
  if (!is_load && inst.type != kVoid) return kWrongResult;
  if (inst.ordering() == Ordering::NotAtomic) return nullptr;
  if (inst.ordering() == Ordering::AcqRel ||
      inst.ordering() == (is_load ? Ordering::Release : Ordering::Acquire)) {
    return "a load cannot release, and a store cannot acquire";
  }
  return check_atomic_type(accessed);
}

Problem TypeRules::check_atomic_type(TypeId type) const {
  if (is_pointer_like(type)) return nullptr;
  const uint64_t bits = primitive_bits(types_, types_[type]);
  return unless(bits >= 8 && std::has_single_bit(bits),
                "an atomic value must be a pointer, or a number of 1, 2, 4, 8 ... bytes");
}

Problem TypeRules::check_atomic(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (!has_valid_memory_codes(inst)) return kMalformed;
  if (inst.opcode == Opcode::Fence) {
    if (inst.ordering() < Ordering::Acquire) return "a fence must acquire or release";
    return expect_result(inst, kVoid);
  }
  if (!types_[types[0]].is_pointer()) return kNeedsAddress;
  if (inst.ordering() < Ordering::Monotonic) return "the ordering must be at least monotonic";
  const Type& value = types_[types[1]];
  if (inst.opcode == Opcode::AtomicRMW) {
    const bool suits = inst.rmw_operation() == RmwOperation::Xchg ? value.kind <= TypeKind::Pointer
                       : is_float_operation(inst.rmw_operation()) ? is_float_like(types[1])
                                                                  : value.is_integer();
    if (!suits) return "the atomic operation does not apply to this type";
    return inst.type == types[1] ? check_atomic_type(types[1]) : kWrongResult;
  }
  const Ordering failure = inst.failure_ordering();
  if (failure < Ordering::Monotonic || failure == Ordering::Release ||
      failure == Ordering::AcqRel) {
    return "the ordering on failure must be monotonic, acquire or seq_cst";
  }
  if (types[1] != types[2]) return kMismatch;
  if (!value.is_integer() && !value.is_pointer()) return "cmpxchg needs integers or pointers";
  const Type& result = types_[inst.type];
  const TypeId pair[] = {types[1], kI1};
  if (result.kind != TypeKind::Struct || !std::ranges::equal(result.members, pair)) {
    return kWrongResult;
  }
  return check_atomic_type(types[1]);
}

Problem TypeRules::check_gep(const Operation& operation) {
  const auto& [inst, operands, types, function_result] = operation;
  TypeId current = inst.element_type();
  if (operands.empty() || current.index >= types_.size()) return kMalformed;
  if (!is_pointer_like(types[0])) return kNeedsAddress;
  if (!is_sized(current)) return "getelementptr needs a sized type";

  TypeId shape = types[0];
  for (size_t at = 1; at < operands.size(); ++at) {
    if (!is_integer_like(types[at])) return "an index must be an integer or a vector of integers";
    if (types[at] > kPtr && types_[types[at]].is_vector()) {
      if (types_[shape].is_vector() && !have_same_shape(types_[shape], types_[types[at]])) {
        return "vector operands must have the same length";
      }
      shape = types[at];
    }
    if (at == 1) continue;
    const Type& outer = types_[current];
    if (outer.kind == TypeKind::Struct) {
      const std::optional<int64_t> field = field_number(module_, operands[at], types[at]);
      if (!field) return "a struct index must be a constant i32";
      if (static_cast<uint64_t>(*field) >= outer.members.size()) {
        return "the struct has no such field";
      }
      current = outer.members[*field];
    } else if (outer.kind == TypeKind::Array || outer.is_vector()) {
      current = outer.element;
    } else {
      return "there are more indices than the type has levels";
    }
  }
  if (inst.type == kPtr && shape == kPtr) return nullptr;
  return unless(types_.scalar_of(inst.type) == types_.scalar_of(types[0]) &&
                    have_same_shape(types_[inst.type], types_[shape]),
                kWrongResult);
}

Problem TypeRules::check_phi(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (operands.size() % 2 != 0) return kMalformed;
  if (!is_member_type(types_[inst.type])) return kNeedsValue;
  for (size_t at = 0; at < operands.size(); at += 2) {
    if (types[at] != inst.type) return "an incoming value must have the phi's type";
    if (!operands[at + 1].is_block()) return "an incoming edge must name a block";
  }
  return check_fast_math(inst);
}

Problem TypeRules::check_select(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (types[1] != types[2]) return kMismatch;
  if (!is_member_type(types_[types[1]])) return kNeedsValue;
  if (types[0] != kI1 &&
      (types_.scalar_of(types[0]) != kI1 || !have_same_shape(types_[types[0]], types_[types[1]]))) {
    return "the condition must be i1, or a vector of i1 as long as the values";
  }
  return inst.type == types[1] ? check_fast_math(inst) : kWrongResult;
}

Problem TypeRules::check_member(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  if (inst.indices() && inst.indices().index >= module_.index_lists.size()) return kMalformed;
  const TypeId member = member_type(types_, types[0], module_.index_lists[inst.indices()]);
  if (!member) return "the indices select no member of a struct or array";
  if (inst.opcode == Opcode::ExtractValue) return expect_result(inst, member);
  if (types[1] != member) return "the value must have the member's type";
  return expect_result(inst, types[0]);
}

Problem TypeRules::check_element(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  const Type& vector = types_[types[0]];
  if (!vector.is_vector()) return "the first operand must be a vector";
  if (!types_[types[operands.size() - 1]].is_integer()) return "the index must be an integer";
  if (inst.opcode == Opcode::ExtractElement) return expect_result(inst, vector.element);
  if (types[1] != vector.element) return "the value must have the vector's element type";
  return expect_result(inst, types[0]);
}

Problem TypeRules::check_shuffle(const Operation& operation) const {
  const auto& [inst, operands, types, function_result] = operation;
  const Type& vector = types_[types[0]];
  const Type& mask_type = types_[types[2]];
  if (!vector.is_vector()) return "the first operand must be a vector";
  if (types[0] != types[1]) return kMismatch;
  const Constant* mask = module_.constant_record(operands[2]);
  if (mask == nullptr || mask->kind > ConstantKind::Aggregate || mask_type.kind != vector.kind ||
      mask_type.element != kI32) {
    return "the mask must be a constant vector of i32";
  }
  for (const Value lane : mask->operands()) {
    const auto chosen = static_cast<uint64_t>(module_.integer_value(lane).value_or(-1));
    if (chosen >= vector.count * 2 && !module_.is_undef_or_poison(lane)) {
      return "the mask selects an element that neither vector has";
    }
  }
  const Type& result = types_[inst.type];
  return unless(have_same_shape(result, mask_type) && result.element == vector.element,
                kWrongResult);
}

}  // namespace dropforge::ir
