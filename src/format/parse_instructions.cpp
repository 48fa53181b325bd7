// Reads instructions other than calls. Operands go into the record, or if pooled into `operands_`.
#include "format/parse_state.h"

namespace dropforge::format {
namespace {

constexpr auto kFirstIntegerPredicate = static_cast<size_t>(Predicate::Eq);
constexpr KeywordTable<kFirstIntegerPredicate> kFloatPredicates([](size_t index) {
  return kPredicateNames[index];
});
constexpr KeywordTable<std::size(kPredicateNames) - kFirstIntegerPredicate> kIntegerPredicates(
    [](size_t index) { return kPredicateNames[kFirstIntegerPredicate + index]; });

}  // namespace

// Most of any program is these few, which skip the table of opcodes.
void Parser::parse_operation(Inst& inst) {
  if (accept_phrase("load ")) {
    parse_load_or_store<Opcode::Load>(inst);
  } else if (accept_phrase("br ")) {
    parse_branch(inst);
  } else if (accept_phrase("store ")) {
    parse_load_or_store<Opcode::Store>(inst);
  } else if (accept_phrase("call ")) {
    inst.opcode = Opcode::Call;
    parse_call(inst);
  } else if (accept_phrase("getelementptr inbounds ")) {
    inst.opcode = Opcode::GetElementPtr;
    inst.flags = kInBounds | kNoUnsignedSignedWrap;
    if (accept_phrase("nuw ")) inst.flags |= kNoUnsignedWrap;
    if (peek() != '%') inst.flags |= parse_flags(flag_names(FlagSet::Gep));
    parse_element_address(inst);
  } else if (accept_phrase("alloca ")) {
    inst.opcode = Opcode::Alloca;
    parse_alloca(inst);
  } else {
    parse_rarer_operation(inst);
  }
}

[[gnu::noinline]] void Parser::parse_rarer_operation(Inst& inst) {
  const std::string_view keyword = word();
  const char* const start = here();
  const unsigned index = kOpcodeKeywords.find(keyword);
  if (index == kNoKeyword) [[unlikely]] {
    if (peek() == '#') return parse_debug_record(inst);
    inst.detail = static_cast<uint8_t>(require_enum<TailKind>(kTailKindNames, "an instruction"));
    require("call");
    inst.opcode = Opcode::Call;
    return parse_call(inst);
  }
  inst.opcode = static_cast<Opcode>(index);
  const OpcodeInfo& about = info(inst.opcode);
  if (about.shape == Shape::Placeholder) fail_expecting("an instruction");
  skip(keyword);
  if (about.shape == Shape::Call) return parse_call(inst);
  if (about.flag_set != FlagSet::None) inst.flags = parse_flags(flag_names(about.flag_set));

  switch (about.shape) {
    case Shape::Return:
      if (const TypeId type = parse_type(); type != kVoid) {
        inst.opcode = Opcode::Ret;
        inst.words[0] = parse_value(type);
      }
      return;
    case Shape::Branch: return parse_branch(inst);
    case Shape::Switch:
    case Shape::IndirectBr: return parse_multiway_branch(inst);
    case Shape::Unreachable: return;
    case Shape::Resume: inst.words[0] = parse_operand().value; return;
    case Shape::LandingPad: return parse_landing_pad(inst);
    case Shape::Funclet: return parse_funclet(inst);
    case Shape::IntBinary:
    case Shape::FloatBinary: return parse_binary(inst);
    case Shape::Compare: return parse_comparison(inst);
    case Shape::Cast:
      inst.words[0] = parse_operand().value;
      require("to");
      inst.type = parse_parameter_type();
      return;
    case Shape::VAArg:
      inst.words[0] = parse_operand().value;
      require(',');
      inst.type = parse_parameter_type();
      return;
    case Shape::Alloca: return parse_alloca(inst);
    case Shape::Load: return parse_load_or_store<Opcode::Load>(inst);
    case Shape::Store: return parse_load_or_store<Opcode::Store>(inst);
    case Shape::Fence:
    case Shape::CmpXchg:
    case Shape::AtomicRMW: return parse_atomic_operation(inst, start);
    case Shape::GetElementPtr: return parse_element_address(inst);
    case Shape::Phi: return parse_phi(inst);
    default: return parse_fixed_operands(inst, start);
  }
}

[[gnu::always_inline]] inline Value Parser::parse_label_inline() {
  if (!accept_phrase("label ")) require("label");
  if (peek() != '%') fail_expecting("a block");
  return parse_value(kLabel);
}

Value Parser::parse_label() { return parse_label_inline(); }

[[gnu::noinline]] void Parser::parse_branch(Inst& inst) {
  if (starts_with("label ") || is_at("label")) {
    inst.opcode = Opcode::Br;
    inst.words[0] = parse_label_inline();
    return;
  }
  inst.opcode = Opcode::CondBr;
  inst.words[0] = parse_operand().value;
  require(',');
  inst.words[1] = parse_label();
  require(',');
  inst.words[2] = parse_label();
}

void Parser::parse_multiway_branch(Inst& inst) {
  operands_.push_back(parse_operand().value);
  require(',');
  if (inst.opcode == Opcode::IndirectBr) return parse_label_list();
  operands_.push_back(parse_label());
  require('[');
  while (!accept(']')) {
    operands_.push_back(parse_operand().value);
    require(',');
    operands_.push_back(parse_label());
  }
}

void Parser::parse_label_list() {
  require('[');
  parse_list(']', [&] { operands_.push_back(parse_label()); });
}

void Parser::parse_binary(Inst& inst) {
  inst.type = parse_type();
  inst.words[0] = parse_value(inst.type);
  require(',');
  inst.words[1] = parse_value(inst.type);
}

void Parser::parse_comparison(Inst& inst) {
  const std::string_view keyword = word();
  const bool is_integer = inst.opcode == Opcode::ICmp;
  const unsigned index =
      is_integer ? kIntegerPredicates.find(keyword) : kFloatPredicates.find(keyword);
  if (index == kNoKeyword) {
    fail_expecting(is_integer ? "an integer predicate, such as 'eq'"
                              : "a floating-point predicate, such as 'oeq'");
  }
  skip(keyword);
  inst.detail = static_cast<uint8_t>(is_integer ? kFirstIntegerPredicate + index : index);
  parse_binary(inst);
  inst.type = inst.type <= kPtr ? kI1 : module_.types.shaped_like(inst.type, kI1);
}

[[gnu::noinline]] void Parser::parse_alloca(Inst& inst) {
  if (starts_with("in") || starts_with("sw")) inst.flags = parse_flags(kAllocaFlagNames);
  inst.set_extra(parse_member_type().index);
  inst.words[0] = Value::small_int(kI32, 1);
  inst.type = kPtr;
  bool is_first = !accept_short_alignment(inst);
  for (; accept_operand_comma(); is_first = false) {
    if (accept("align")) {
      inst.detail = parse_alignment().code;
    } else if (is_at("addrspace")) {
      inst.type = module_.types.pointer(parse_address_space(0));
    } else {
      if (!is_first) fail_expecting("'align' or 'addrspace'");
      inst.words[0] = parse_operand().value;
    }
  }
}

template <Opcode kOpcode>
[[gnu::noinline]] void Parser::parse_load_or_store(Inst& inst) {
  inst.opcode = kOpcode;
  const bool is_atomic = accept("atomic");
  if (accept("volatile")) inst.set_memory({.is_volatile = 1});
  const char* const start = here();
  const TypeId type = parse_type();
  if constexpr (kOpcode == Opcode::Load) {
    if (type > kPtr) check_value_type(start, type);
    inst.type = type;
  } else {
    inst.words[0] = parse_value(type);
  }
  require(',');
  inst.words[kOpcode == Opcode::Load ? 0 : 1] = parse_operand_inline().value;
  if (is_atomic) parse_atomicity(inst);
  parse_access_alignment(inst);
}

// `, align 8`, as LLVM prints it for nearly every access.
[[gnu::always_inline]] inline bool Parser::accept_short_alignment(Inst& inst) {
  constexpr size_t kDigit = sizeof ", align " - 1;
  constexpr uint8_t kCodes[] = {0, 1, 2, 0, 3, 0, 0, 0, 4};
  const auto bytes = static_cast<uint8_t>(peek(kDigit) - '0');
  if (!starts_with(", align ") || bytes > 8 || kCodes[bytes] == 0 || is_digit(peek(kDigit + 1))) {
    return false;
  }
  inst.detail = kCodes[bytes];
  skip(kDigit + 1);
  return true;
}

[[gnu::always_inline]] inline void Parser::parse_access_alignment(Inst& inst) {
  if (accept_short_alignment(inst) || !accept_operand_comma()) return;
  require("align");
  inst.detail = parse_alignment().code;
}

void Parser::parse_atomic_operation(Inst& inst, const char* start) {
  MemoryFlags memory;
  if (inst.opcode != Opcode::Fence) {
    memory.is_weak = inst.opcode == Opcode::CmpXchg && accept("weak");
    memory.is_volatile = accept("volatile");
    if (inst.opcode == Opcode::AtomicRMW) {
      memory.variant = require_enum<uint16_t>(kRmwOperationNames, "an operation, such as 'add'");
    }
    parse_fixed_operands(inst, start);
  }
  inst.set_memory(memory);
  parse_atomicity(inst);
  if (inst.opcode != Opcode::Fence) parse_access_alignment(inst);
}

void Parser::parse_atomicity(Inst& inst) {
  MemoryFlags memory = inst.memory();
  if (accept("syncscope")) {
    require('(');
    const char* const start = here();
    const StringId name = parse_interned_string();
    try {
      memory.scope = module_.sync_scope(name);
    } catch (const Unsupported& refusal) {
      refuse(start, refusal.message());
    }
    require(')');
  }
  memory.ordering = parse_ordering();
  if (inst.opcode == Opcode::CmpXchg) memory.variant = parse_ordering();
  inst.set_memory(memory);
}

uint16_t Parser::parse_ordering() {
  const auto written = std::span(kOrderingNames).subspan(1);  // All but NotAtomic.
  return require_enum<uint16_t>(written, "an ordering, such as 'seq_cst'") + 1;
}

[[gnu::noinline]] void Parser::parse_element_address(Inst& inst) {
  inst.set_extra(parse_member_type().index);
  require(',');
  const Operand base = parse_operand();
  operands_.push_back(base.value);
  inst.type = base.type;
  while (accept_operand_comma()) {
    const Operand index = parse_operand_inline();
    operands_.push_back(index.value);
    if (index.type > kI64) inst.type = address_type(inst.type, index.type);
  }
}

void Parser::parse_phi(Inst& inst) {
  inst.type = parse_parameter_type();
  if (peek() != '[') return;
  do {
    require('[');
    operands_.push_back(parse_value(inst.type));
    require(',');
    if (peek() != '%') fail_expecting("a block");
    operands_.push_back(parse_value(kLabel));
    require(']');
  } while (accept_operand_comma());
}

// For opcodes whose operands are all written with their types.
void Parser::parse_fixed_operands(Inst& inst, const char* start) {
  const Operand first = parse_operand();
  Operand last = first;
  inst.words[0] = first.value;
  for (size_t index = 1; index < info(inst.opcode).operand_count; ++index) {
    require(',');
    last = parse_operand();
    inst.words[index] = last.value;
  }
  inst.type = result_type(start, inst.opcode, first.type, last.type);
  if (inst.opcode == Opcode::ExtractValue || inst.opcode == Opcode::InsertValue) {
    parse_member_indices(inst);
  }
}

void Parser::parse_member_indices(Inst& inst) {
  TypeId member = inst.type;
  numbers_.clear();
  require(',');
  do {
    const char* const start = here();
    const uint32_t index = parse_uint32();
    const Type& type = module_.types[member];
    if (!type.is_aggregate() || index >= type.member_count()) {
      fail_type(start, concat(describe(member), " has no member ", index));
    }
    member = type.member(index);
    numbers_.push_back(index);
  } while (accept_operand_comma());
  inst.set_extra(module_.index_lists.intern(numbers_).index);
  if (inst.opcode == Opcode::ExtractValue) inst.type = member;
}

void Parser::parse_landing_pad(Inst& inst) {
  inst.type = parse_parameter_type();
  if (accept("cleanup")) inst.flags = kCleanup;
  for (;;) {
    const bool is_filter = accept("filter");
    if (!is_filter && !accept("catch")) return;
    const char* const start = here();
    const Operand clause = parse_operand();
    if (is_filter != (module_.types[clause.type].kind == TypeKind::Array)) {
      fail_type(start, is_filter ? "a filter must be an array" : "only a filter may be an array");
    }
    operands_.push_back(clause.value);
  }
}

void Parser::parse_funclet(Inst& inst) {
  const bool returns = inst.opcode == Opcode::CatchRet || inst.opcode == Opcode::CleanupRet;
  returns ? require("from") : require("within");
  const Value pad = parse_value(kToken);
  if (inst.opcode == Opcode::CatchRet) {
    require("to");
    inst.words = {pad, parse_label()};
    return;
  }
  operands_.push_back(pad);
  if (!returns) inst.type = kToken;
  if (inst.opcode == Opcode::CatchPad || inst.opcode == Opcode::CleanupPad) {
    require('[');
    return parse_list(']', [&] { operands_.push_back(parse_argument_value(parse_type())); });
  }
  if (!returns) parse_label_list();
  require("unwind");
  if (accept("to")) return require("caller");
  operands_.push_back(parse_label());
  if (!returns) inst.flags = kUnwindsToBlock;
}

}  // namespace dropforge::format
