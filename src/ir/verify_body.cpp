// The walk over one function. A use whose definition came earlier in its block, or in the entry
// block, is settled on the spot; the others wait for the dominator tree in verify_flow.cpp.
#include <algorithm>

#include "ir/printer.h"
#include "ir/signature_rules.h"
#include "ir/verifier.h"
#include "support/error.h"

namespace dropforge::ir {
namespace {

bool is_number(const Module& module, Value value) {
  const Constant* record = module.constant_record(value);
  return record != nullptr ? record->kind <= ConstantKind::Float : value.is_small_int();
}

const Constant* as_inline_assembly(const Module& module, Value value) {
  const Constant* record = module.constant_record(value);
  return record != nullptr && record->kind == ConstantKind::InlineAsm ? record : nullptr;
}

// tailcc and swifttailcc, whose callees pop their own arguments.
bool always_tail_calls(CallingConvention convention) {
  return convention == CallingConvention{18} || convention == CallingConvention{20};
}

}  // namespace

FunctionVerifier::FunctionVerifier(const Module& module)
    : module_(module), rules_(module), constants_(module, rules_), operand_types_(16) {}

void FunctionVerifier::verify(GlobalId function) {
  const Global& global = module_[function];
  if (!global.has_code()) return;
  function_ = function;
  body_ = global.body.get();
  const Type& signature = module_.types[global.value_type];
  result_type_ = signature.element;
  exception_type_ = {};
  distant_uses_.clear();
  phi_blocks_.clear();
  pads_.clear();
  invokes_.clear();
  passed_.assign(body_->inst_limit(), BlockId());

  const IdRange<InstId> arguments(body_->argument_count());
  bool arguments_match = body_->argument_count() == signature.members.size();
  for (const InstId argument : arguments) {
    arguments_match =
        arguments_match && (*body_)[argument].type == signature.members[argument.index];
    passed_[argument] = body_->entry();
  }
  if (!arguments_match) fail("the arguments do not match the function's type");

  for (const BlockId block : body_->blocks()) check_block(block);
  check_flow();
}

[[gnu::always_inline]] inline TypeId FunctionVerifier::check_operand(InstId id, Value operand) {
  const Body& body = *body_;
  // Every other kind of value reads as an index beyond the table.
  if (const InstId definition = operand.inst(); passed_.contains(definition)) {
    const BlockId home = passed_[definition];
    if (home == block_ || home == body.entry()) return body[definition].type;
    return check_distant_local(id, definition);
  }
  if (operand.is_small_int()) {
    if (operand.small_int_type().index < Value::kSmallIntTypes) return operand.small_int_type();
  } else if (operand.is_block()) {
    if (operand.block().index < body.block_limit() && body.is_attached(operand.block())) {
      return kLabel;
    }
  }
  return {};
}

[[gnu::always_inline]] inline void FunctionVerifier::check_instruction(InstId id,
                                                                       const Inst& inst) {
  const std::span<const Value> operands = body_->operands(inst);
  if (operands.size() > operand_types_.size()) [[unlikely]] {
    operand_types_.resize(operands.size());
  }
  TypeId* types = operand_types_.data();
  const Shape shape = info(inst.opcode).shape;
  for (size_t at = 0; at < operands.size(); ++at) {
    types[at] = check_operand(id, operands[at]);
    if (!types[at])
      types[at] = check_rare_operand(id, operands[at], at == 0 && shape == Shape::Call);
  }
  if (inst.type > kVoid && inst.type.index >= module_.types.size()) fail(id, kMalformed);
  if (const Problem problem = rules_.check({inst, operands, types, result_type_})) {
    fail(id, problem);
  }

  constexpr auto kBit = [](Shape special) { return uint64_t{1} << static_cast<int>(special); };
  constexpr uint64_t kSpecialShapes = kBit(Shape::Call) | kBit(Shape::Switch) | kBit(Shape::Phi) |
                                      kBit(Shape::LandingPad) | kBit(Shape::Funclet) |
                                      kBit(Shape::Resume) | kBit(Shape::Text);
  passed_[id] = block_;
  if ((kBit(shape) & kSpecialShapes) != 0) check_position(id, inst);
}

void FunctionVerifier::check_block(BlockId block) {
  const Body& body = *body_;
  block_ = block;
  const InstId last = body[block].last;
  if (!last) fail(concat("the block ", print_operand(module_, function_, block), " is empty"));
  for (InstId id = body[block].first;;) {
    const Inst& inst = body[id];
    check_instruction(id, inst);
    if (is_terminator(inst.opcode) != (id == last)) {
      fail(id, id == last ? "the block does not end in a terminator"
                          : "a terminator must be the last instruction of its block");
    }
    if (id == last) break;
    id = inst.next;
  }
}

TypeId FunctionVerifier::check_distant_local(InstId id, InstId definition) {
  const Body& body = *body_;
  const Inst& record = body[definition];
  if (!passed_[definition]) {
    if (record.opcode == Opcode::Erased) fail(id, "an operand has been erased");
    if (record.opcode == Opcode::Forward) fail(id, "an operand has been replaced");
    if (!record.block || !body.is_attached(record.block)) fail(id, "an operand is in no block");
    if (record.type.index >= module_.types.size()) fail(definition, kMalformed);
  }
  // A phi's uses are recorded with its edges, and a debug record may look ahead.
  const Opcode user = body[id].opcode;
  if (user != Opcode::Phi && user != Opcode::DebugRecord) {
    distant_uses_.push_back({id, definition, block_});
  }
  return record.type;
}

TypeId FunctionVerifier::check_rare_operand(InstId id, Value operand, bool is_callee) {
  if (!exists(module_, operand)) [[unlikely]] {
    if (!operand && (*body_)[id].opcode == Opcode::DebugRecord) return kVoid;
    fail(id, !operand             ? "an operand is missing"
             : operand.is_block() ? "an operand is a block that the function does not have"
                                  : "an operand does not exist");
  }
  if (operand.is_metadata()) return kMetadata;
  if (is_callee) {
    if (operand.is_global() && !module_[operand.global()].is_erased) {
      return module_[operand.global()].type;
    }
    if (as_inline_assembly(module_, operand) != nullptr) return kPtr;
  }
  if (const Problem problem = constants_.check(operand)) fail_on(id, problem);
  return module_.type_of(operand);
}

void FunctionVerifier::check_position(InstId id, const Inst& inst) {
  switch (info(inst.opcode).shape) {
    case Shape::Call: check_call(id, inst); break;
    case Shape::Switch: check_cases(id); break;
    case Shape::Text:
      if (inst.opcode == Opcode::RawText) fail_on(id, kRawText);
      break;
    case Shape::Phi: {
      InstId previous = inst.previous;
      while (previous && has_trait((*body_)[previous].opcode, kInert)) {
        previous = (*body_)[previous].previous;
      }
      if (!previous) {
        phi_blocks_.push_back(block_);
      } else if ((*body_)[previous].opcode != Opcode::Phi) {
        fail(id, "phis must come first in their block");
      }
      break;
    }
    default: check_exception_handling(id);
  }
}

void FunctionVerifier::check_cases(InstId id) {
  const std::span<const Value> operands = body_->operands(id);
  cases_.clear();
  for (size_t at = 2; at < operands.size(); at += 2) cases_.push_back(operands[at].bits());
  if (!std::ranges::is_sorted(cases_)) std::ranges::sort(cases_);
  if (std::ranges::adjacent_find(cases_) != cases_.end()) fail(id, "two cases have the same value");
}

void FunctionVerifier::check_call(InstId id, const Inst& inst) {
  const CallSite& site = module_[inst.call_site()];
  if (checked_call_sites_.get(inst.call_site()) == 0) check_call_attributes(id, site);

  const Value callee = body_->operands(inst)[0];
  if (callee.is_global()) {
    const Global& global = module_[callee.global()];
    if (global.intrinsic != Intrinsic::None && global.is_function()) {
      check_intrinsic_call(id, global);
    }
  }
  if (const Constant* assembly = as_inline_assembly(module_, callee)) {
    const size_t labels = inst.opcode == Opcode::CallBr ? site.label_count - 1 : 0;
    const Problem problem = constraint_problem(module_.types, module_.strings[assembly->text],
                                               module_.types[site.function_type], labels);
    if (problem != nullptr) fail(id, problem);
  } else if (inst.opcode == Opcode::CallBr) {
    fail(id, "callbr must call inline assembly");
  }
  if (inst.opcode == Opcode::Invoke) {
    passed_[id] = {};
    invokes_.push_back(id);
  } else if (inst.tail_kind() == TailKind::MustTail) {
    check_must_tail(id);
  }
}

void FunctionVerifier::check_call_attributes(InstId id, const CallSite& site) {
  const Type& signature = module_.types[site.function_type];
  std::string problem =
      attribute_problem(module_, rules_, site.attributes, signature, site.argument_count);
  // Calls that share a record may differ in the types of their variable arguments.
  const std::span<const AttributeSetId> slots = module_.attributes[site.attributes];
  const size_t fixed_slots = kFirstParameterSlot + signature.members.size();
  for (size_t slot = fixed_slots; problem.empty() && slot < slots.size(); ++slot) {
    const TypeId type = operand_types_[1 + slot - kFirstParameterSlot];
    problem = attribute_problem(module_, rules_, slots[slot], slot, type);
  }
  if (!problem.empty()) fail(id, problem);
  if (slots.size() <= fixed_slots) checked_call_sites_.set((*body_)[id].call_site(), 1);
}

void FunctionVerifier::check_intrinsic_call(InstId id, const Global& callee) {
  const Inst& inst = (*body_)[id];
  const CallSite& site = module_[inst.call_site()];
  if (site.function_type != callee.value_type) {
    fail(id, "an intrinsic must be called with the type that it is declared with");
  }
  const std::span<const Value> arguments = body_->operands(inst).subspan(1, site.argument_count);
  const auto require_number = [&](size_t index) {
    if (!is_number(module_, arguments[index])) {
      fail(id, concat("argument ", index + 1, " of the intrinsic must be a constant number"));
    }
  };
  if (callee.intrinsic == Intrinsic::Unknown) {
    for (size_t index = 0; index < arguments.size(); ++index) {
      const AttributeSetId set =
          module_.attributes.at(callee.attributes, kFirstParameterSlot + index);
      if (module_.attributes.has(set, AttributeKind::ImmArg) && !arguments[index].is_constant()) {
        require_number(index);
      }
    }
    return;
  }
  for (uint32_t mask = immediate_arguments(callee.intrinsic); mask != 0; mask &= mask - 1) {
    require_number(std::countr_zero(mask));
  }
  if (inst.opcode != Opcode::Call && callee.intrinsic != Intrinsic::Donothing) {
    fail(id, "this intrinsic cannot be invoked");
  }

  const auto at_most = [&](size_t index, uint64_t limit) {
    return static_cast<uint64_t>(*module_.integer_value(arguments[index])) <= limit;
  };
  switch (callee.intrinsic) {
    case Intrinsic::VaStart:
      if (module_.types[module_[function_].value_type].is_vararg) break;
      fail(id, "va_start needs a function with variable arguments");
    case Intrinsic::ThreadlocalAddress:
      if (arguments[0].is_global() && module_[arguments[0].global()].is_thread_local()) break;
      fail(id, "the argument must be a thread-local global");
    case Intrinsic::Prefetch:
      if (at_most(1, 1) && at_most(2, 3) && at_most(3, 1)) break;
      fail(id, "an argument of prefetch is out of range");
    default: break;
  }
}

void FunctionVerifier::check_must_tail(InstId id) {
  const Body& body = *body_;
  const Global& caller = module_[function_];
  const CallSite& site = module_[body[id].call_site()];
  const Type& own = module_.types[caller.value_type];
  const Type& other = module_.types[site.function_type];
  const bool parameters_suit =
      always_tail_calls(site.convention) || std::ranges::equal(own.members, other.members);
  if (site.convention != caller.convention || own.element != other.element ||
      own.is_vararg != other.is_vararg || !parameters_suit) {
    fail(id, "a musttail call must have its caller's type and calling convention");
  }

  Value result = id;
  InstId next = skip_phis(body[id].next);
  if (next && body[next].opcode == Opcode::BitCast && body[next].words[0] == result) {
    result = next;
    next = skip_phis(body[next].next);
  }
  const bool returns =
      next && (body[next].opcode == Opcode::RetVoid ||
               (body[next].opcode == Opcode::Ret && body[next].words[0] == result));
  if (!returns) fail(id, "a musttail call must be followed by a return of its result");
}

void FunctionVerifier::check_exception_handling(InstId id) {
  const Inst& inst = (*body_)[id];
  if (!module_[function_].personality) fail(id, "handling exceptions needs a personality");
  if (inst.opcode == Opcode::LandingPad || inst.opcode == Opcode::Resume) {
    const TypeId type = inst.opcode == Opcode::Resume ? operand_types_[0] : inst.type;
    if (exception_type_ && exception_type_ != type) {
      fail(id, "a function's landing pads and resumes must agree on the exception's type");
    }
    exception_type_ = type;
  }
  if (inst.opcode == Opcode::Resume || inst.opcode == Opcode::CatchRet ||
      inst.opcode == Opcode::CleanupRet) {
    return;
  }
  if (skip_phis((*body_)[block_].first) != id) fail(id, "a pad must come first in its block");
  if (inst.opcode != Opcode::LandingPad) return;
  if (body_->operands(inst).empty() && (inst.flags & kCleanup) == 0) {
    fail(id, "a landing pad needs a clause or 'cleanup'");
  }
  pads_.push_back(id);
}

InstId FunctionVerifier::skip_phis(InstId id) const {
  const Body& body = *body_;
  while (id && (body[id].opcode == Opcode::Phi || has_trait(body[id].opcode, kInert))) {
    id = body[id].next;
  }
  return id;
}

bool FunctionVerifier::is_printable(InstId id) {
  const Inst& inst = (*body_)[id];
  const std::span<const Value> operands = body_->operands(inst);
  std::vector<TypeId> types;
  for (const Value operand : operands) {
    const bool is_known = operand.is_local()   ? operand.inst().index < body_->inst_limit()
                          : operand.is_block() ? operand.block().index < body_->block_limit()
                                               : exists(module_, operand);
    if (!is_known) return false;
    const Problem problem = operand.is_interned_constant() ? constants_.check(operand) : nullptr;
    if (problem == kMalformedConstant) return false;
    types.push_back(module_.type_of(*body_, operand));
    if (types.back().index >= module_.types.size()) return false;
  }
  return inst.type.index < module_.types.size() &&
         rules_.check({inst, operands, types.data(), result_type_}) != kMalformed;
}

void FunctionVerifier::fail_on(InstId id, Problem problem) {
  if (problem != kRawText) fail(id, problem);
  throw Unsupported(module_.place_of(function_),
                    concat(kRawText, ", in function ", print_operand(module_, {}, function_)));
}

void FunctionVerifier::fail(InstId id, std::string_view problem) {
  std::string text = is_printable(id) ? print_instruction(module_, function_, id)
                                      : concat(name_of((*body_)[id].opcode), " ...");
  text.erase(0, text.find_first_not_of(' '));
  constexpr size_t kLongest = 1000;
  if (text.size() > kLongest) text.replace(kLongest, std::string::npos, " ...");
  fail(concat(problem, "\n  ", text));
}

void FunctionVerifier::fail(std::string_view problem) const {
  throw InvalidInput(module_.place_of(function_), "VerifyError",
                     concat("in function ", print_operand(module_, {}, function_), ": ", problem));
}

}  // namespace dropforge::ir
