#include "ir/builder.h"

#include <algorithm>

#include "ir/keywords.h"
#include "ir/printer.h"
#include "ir/signature_rules.h"
#include "support/error.h"

namespace dropforge::ir {
namespace {

constexpr std::span<const Value> kNoOperands;

std::string list_types(const Module& module, std::span<const TypeId> types) {
  std::string text;
  for (const TypeId type : types) append(text, text.empty() ? "" : ", ", print_type(module, type));
  return concat("(", text, ")");
}

// The type that the operands were measured against, if it is not one of theirs.
std::string describe_context(const Module& module, const Operation& operation) {
  const Inst& inst = operation.inst;
  const auto with = [&](std::string_view words, TypeId type) {
    return concat(words, print_type(module, type));
  };
  switch (info(inst.opcode).shape) {
    case Shape::Return: return with(" in a function that returns ", operation.function_result);
    case Shape::Call: return with(" for ", module[inst.call_site()].function_type);
    case Shape::Cast: return with(" to ", inst.type);
    case Shape::Alloca:
    case Shape::GetElementPtr: return with(" for ", inst.element_type());
    case Shape::Load:
    case Shape::Phi:
    case Shape::VAArg:
    case Shape::LandingPad: return with(" for ", inst.type);
    default: return {};
  }
}

[[noreturn, gnu::cold]] void refuse(const Module& module, const Operation& operation,
                                    Problem problem) {
  std::span<const TypeId> types(operation.types, operation.operands.size());
  if (info(operation.inst.opcode).shape == Shape::Call && types[0] == kPtr) {
    types = types.subspan(1, module[operation.inst.call_site()].argument_count);
  }
  type_error(concat(name_of(operation.inst.opcode), ": ", problem, "; got ",
                    list_types(module, types), describe_context(module, operation)));
}

[[noreturn, gnu::cold]] void refuse_position(const Module& module, Builder::Position position,
                                             Opcode opcode) {
  throw InvalidInput({}, "UsageError",
                     concat(name_of(opcode), ": a terminator must be last in the block ",
                            print_operand(module, position.function, position.block)));
}

Inst with_extra(Inst inst, uint32_t extra) {
  inst.set_extra(extra);
  return inst;
}

Inst memory_inst(Opcode opcode, TypeId type, MemoryAccess access, unsigned variant = 0) {
  Inst inst{.opcode = opcode, .detail = access.align.code, .type = type};
  MemoryFlags memory;
  memory.is_volatile = access.is_volatile ? 1 : 0;
  memory.ordering = static_cast<uint16_t>(access.ordering);
  memory.variant = variant;
  inst.set_memory(memory);
  return inst;
}

// How an overloaded intrinsic's name spells a number, pointer or vector type.
std::string type_suffix(const TypeTable& types, TypeId id) {
  const Type& type = types[id];
  switch (type.kind) {
    case TypeKind::Integer: return concat("i", type.bits);
    case TypeKind::Pointer: return concat("p", type.address_space());
    case TypeKind::BFloat: return "bf16";
    case TypeKind::PpcFp128: return "ppcf128";
    case TypeKind::Vector: return concat("v", type.count, type_suffix(types, type.element));
    case TypeKind::ScalableVector:
      return concat("nxv", type.count, type_suffix(types, type.element));
    default: return concat("f", type.bits);
  }
}

}  // namespace

GlobalId declare_intrinsic(Module& module, Intrinsic intrinsic, std::span<const TypeId> overloads,
                           TypeId signature) {
  std::string name = concat("llvm.", info(intrinsic).name);
  for (const TypeId type : overloads) append(name, ".", type_suffix(module.types, type));
  if (const GlobalId existing = module.find_global(name)) return existing;
  return module.add_global(
      {.kind = GlobalKind::Function, .name = module.strings.intern(name), .value_type = signature});
}

void type_error(std::string message) { throw InvalidInput({}, "TypeError", std::move(message)); }

void require_well_typed(const Module& module, TypeRules& rules, const Operation& operation) {
  if (const Problem problem = rules.check(operation)) refuse(module, operation, problem);
}

void extend(Module& module, TypeRules& rules, GlobalId function, InstId id,
            std::span<const Value> operands) {
  Body& body = *module[function].body;
  const Opcode opcode = body[id].opcode;
  // The rule sees the instruction's fixed operands and the new ones.
  const size_t fixed = opcode == Opcode::Switch ? 2 : opcode == Opcode::IndirectBr ? 1 : 0;
  std::array<Value, 4> values;
  std::array<TypeId, 4> types;
  const size_t count = fixed + operands.size();
  expect(count <= values.size(), "an instruction grows by one entry at a time");
  for (size_t at = 0; at < count; ++at) {
    values[at] = at < fixed ? body.operands(id)[at] : operands[at - fixed];
    types[at] = module.type_of(body, values[at]);
  }
  require_well_typed(module, rules, {body[id], {values.data(), count}, types.data(), kVoid});
  for (const Value operand : operands) body.append_operand(id, operand);
}

TypeId gep_result(TypeTable& types, std::span<const TypeId> operand_types) {
  const TypeId base = operand_types[0];
  if (!types[base].is_pointer()) return base;
  for (const TypeId index : operand_types) {
    if (types[index].is_vector()) return types.shaped_like(index, base);
  }
  return base;
}

std::span<const TypeId> Builder::types_of(std::span<const Value> operands) {
  types_.clear();
  for (const Value operand : operands) types_.push_back(type_of(operand));
  return types_;
}

std::span<const Value> Builder::join(Value first, std::span<const Value> middle,
                                     std::span<const Value> last) {
  operands_.assign(1, first);
  operands_.insert(operands_.end(), middle.begin(), middle.end());
  operands_.insert(operands_.end(), last.begin(), last.end());
  return operands_;
}

InstId Builder::emit(const Inst& inst, std::span<const Value> operands) {
  check(inst, operands, types_of(operands).data());
  return insert(body().create(inst, operands));
}

template <std::same_as<Value>... Operands>
[[gnu::always_inline]] inline InstId Builder::emit(const Inst& inst, Operands... operands) {
  Body& current = body();
  const std::array<Value, sizeof...(operands)> values{operands...};
  const std::array<TypeId, sizeof...(operands)> types{module_.type_of(current, operands)...};
  check(inst, values, types.data());
  const InstId id = current.create(inst);
  std::ranges::copy(values, current[id].words.begin());
  return insert(id);
}

inline void Builder::check(const Inst& inst, std::span<const Value> operands, const TypeId* types) {
  const Global& function = module_[position.function];
  const Body& current = *function.body;
  require_well_typed(module_, rules_,
                     {inst, operands, types, module_.types[function.value_type].element});

  const InstId last = current[position.block].last;
  if (position.next ? is_terminator(inst.opcode) : last && is_terminator(current[last].opcode)) {
    refuse_position(module_, position, inst.opcode);
  }
}

inline InstId Builder::insert(InstId id) {
  Body& current = body();
  if (position.next) {
    current.insert_before(position.next, id);
  } else {
    current.append(position.block, id);
  }
  if (place && current[id].opcode != Opcode::Comment) current.places.set(id, place);
  return id;
}

InstId Builder::binary(Opcode opcode, Value left, Value right, uint16_t flags) {
  return emit({.opcode = opcode, .flags = flags, .type = type_of(left)}, left, right);
}

InstId Builder::unary(Opcode opcode, Value operand, uint16_t flags) {
  return emit({.opcode = opcode, .flags = flags, .type = type_of(operand)}, operand);
}

InstId Builder::compare(Predicate predicate, Value left, Value right, uint16_t flags) {
  return emit({.opcode = is_float_predicate(predicate) ? Opcode::FCmp : Opcode::ICmp,
               .detail = static_cast<uint8_t>(predicate),
               .flags = flags,
               .type = module_.types.shaped_like(type_of(left), kI1)},
              left, right);
}

InstId Builder::cast(Opcode opcode, Value operand, TypeId type) {
  return emit({.opcode = opcode, .type = type}, operand);
}

InstId Builder::select(Value condition, Value if_true, Value if_false, uint16_t flags) {
  return emit({.opcode = Opcode::Select, .flags = flags, .type = type_of(if_true)}, condition,
              if_true, if_false);
}

InstId Builder::phi(TypeId type, uint16_t flags) {
  return emit({.opcode = Opcode::Phi, .flags = flags, .type = type}, kNoOperands);
}

InstId Builder::allocate(TypeId type, Value count) {
  const TypeId pointer = module_.types.pointer(default_address_space(module_.data_layout, 'A'));
  return emit(with_extra({.opcode = Opcode::Alloca, .type = pointer}, type.index),
              count ? count : module_.integer(kI32, 1));
}

InstId Builder::load(TypeId type, Value address, MemoryAccess access) {
  return emit(memory_inst(Opcode::Load, type, access), address);
}

InstId Builder::store(Value value, Value address, MemoryAccess access) {
  return emit(memory_inst(Opcode::Store, kVoid, access), value, address);
}

InstId Builder::gep(TypeId element, Value base, std::span<const Value> indices, uint16_t flags) {
  const std::span<const Value> operands = join(base, indices);
  const TypeId type = gep_result(module_.types, types_of(operands));
  return emit(
      with_extra({.opcode = Opcode::GetElementPtr, .flags = flags, .type = type}, element.index),
      operands);
}

InstId Builder::atomic_rmw(RmwOperation operation, Value address, Value value, Ordering ordering) {
  return emit(memory_inst(Opcode::AtomicRMW, type_of(value), {.ordering = ordering},
                          static_cast<unsigned>(operation)),
              address, value);
}

InstId Builder::cmpxchg(Value address, Value expected, Value replacement, Ordering ordering,
                        Ordering on_failure) {
  // The rule refuses any other operand, and no invalid struct must be left behind.
  const TypeId type = type_of(expected);
  const TypeId pair[] = {module_.types[type].kind <= TypeKind::Pointer ? type : kI1, kI1};
  return emit(memory_inst(Opcode::CmpXchg, module_.types.literal_struct(pair),
                          {.ordering = ordering}, static_cast<unsigned>(on_failure)),
              address, expected, replacement);
}

InstId Builder::fence(Ordering ordering, std::string_view scope) {
  Inst inst = memory_inst(Opcode::Fence, kVoid, {.ordering = ordering});
  MemoryFlags memory = inst.memory();
  memory.scope = module_.sync_scope(module_.strings.intern(scope));
  inst.set_memory(memory);
  return emit(inst, kNoOperands);
}

InstId Builder::next_argument(Value list, TypeId type) {
  return emit({.opcode = Opcode::VAArg, .type = type}, list);
}

TypeId Builder::pointee(Value address) const {
  if (address.is_global()) return module_[address.global()].value_type;
  if (address.is_local() && body()[address.inst()].opcode == Opcode::Alloca) {
    return body()[address.inst()].element_type();
  }
  type_error(
      concat(print_operand(module_, position.function, address),
             " is neither an alloca nor a global, so the type that it points to must be given"));
}

InstId Builder::extract_value(Value aggregate, std::span<const uint32_t> indices) {
  const TypeId member = member_type(module_.types, type_of(aggregate), indices);
  return emit(with_extra({.opcode = Opcode::ExtractValue, .type = member ? member : kVoid},
                         module_.index_lists.intern(indices).index),
              aggregate);
}

InstId Builder::insert_value(Value aggregate, Value member, std::span<const uint32_t> indices) {
  return emit(with_extra({.opcode = Opcode::InsertValue, .type = type_of(aggregate)},
                         module_.index_lists.intern(indices).index),
              aggregate, member);
}

InstId Builder::extract_element(Value vector, Value index) {
  return emit({.opcode = Opcode::ExtractElement, .type = module_.types.scalar_of(type_of(vector))},
              vector, index);
}

InstId Builder::insert_element(Value vector, Value element, Value index) {
  return emit({.opcode = Opcode::InsertElement, .type = type_of(vector)}, vector, element, index);
}

InstId Builder::shuffle_vector(Value first, Value second, Value mask) {
  const Type& vector = module_.types[type_of(first)];
  const TypeId type =
      vector.is_vector() ? module_.types.shaped_like(type_of(mask), vector.element) : kVoid;
  return emit({.opcode = Opcode::ShuffleVector, .type = type}, first, second, mask);
}

InstId Builder::call(TypeId signature, Value callee, std::span<const Value> arguments,
                     std::span<const Value> labels) {
  if (module_.types[signature].kind != TypeKind::Function) {
    type_error(concat("call: a function type is needed; got ", print_type(module_, signature)));
  }
  CallSite site{.function_type = signature,
                .label_count = static_cast<uint16_t>(labels.size()),
                .argument_count = static_cast<uint32_t>(arguments.size())};
  if (callee.is_global() && module_[callee.global()].value_type == signature) {
    const Global& function = module_[callee.global()];
    site.convention = function.convention;
    if (function.attributes) {
      site.attributes = module_.attributes.with_set(function.attributes, kFunctionSlot, {});
    }
  }
  const Inst inst{.opcode = labels.empty() ? Opcode::Call : Opcode::Invoke,
                  .type = module_.types[signature].element};
  return emit(with_extra(inst, module_.intern(site).index), join(callee, arguments, labels));
}

InstId Builder::call_intrinsic(Intrinsic intrinsic, std::span<const TypeId> overloads,
                               TypeId result, std::span<const Value> arguments) {
  const std::span<const TypeId> parameters = types_of(arguments);
  if (!matches_intrinsic(module_.types, intrinsic, {.element = result, .members = parameters})) {
    type_error(
        concat("llvm.", info(intrinsic).name, " does not take ", list_types(module_, parameters)));
  }
  const TypeId signature = module_.types.function(result, parameters);
  return call(signature, declare_intrinsic(module_, intrinsic, overloads, signature), arguments);
}

InstId Builder::landing_pad(TypeId type, uint16_t flags) {
  return emit({.opcode = Opcode::LandingPad, .flags = flags, .type = type}, kNoOperands);
}

InstId Builder::terminate(Opcode opcode, std::span<const Value> operands) {
  return emit({.opcode = opcode}, operands);
}

InstId Builder::comment(std::string_view text) {
  if (text.find_first_of("\r\n") != std::string_view::npos) {
    throw InvalidInput({}, "UsageError", "a comment must be one line");
  }
  return emit(with_extra({.opcode = Opcode::Comment}, module_.strings.intern(text).index),
              kNoOperands);
}

}  // namespace dropforge::ir
