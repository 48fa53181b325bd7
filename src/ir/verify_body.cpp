// The walk over one function. A use whose definition came earlier in its block, or in the entry
// block, is settled on the spot; the others wait for the dominator tree in verify_flow.cpp.
#include <algorithm>

#include "ir/printer.h"
#include "ir/signature_rules.h"
#include "ir/verifier.h"
#include "support/error.h"

namespace dropforge::ir {
namespace {

const Constant* as_inline_assembly(const Module& module, Value value) {
  const Constant* record = module.constant_record(value);
  return record != nullptr && record->kind == ConstantKind::InlineAsm ? record : nullptr;
}

bool is_block_of(const Body& body, Value value) {
  return value.is_block() && value.block().index < body.block_limit() &&
         body.is_attached(value.block());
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
  passed_.clear();
  passed_.resize(body_->inst_limit() + 1);

  const IdRange<InstId> arguments(body_->argument_count());
  bool arguments_match = body_->argument_count() == signature.members.size();
  for (const InstId argument : arguments) {
    arguments_match =
        arguments_match && (*body_)[argument].type == signature.members[argument.index];
    passed_[argument] = {kEntryRank, (*body_)[argument].type.index};
  }
  if (!arguments_match) fail("the arguments do not match the function's type");

  rank_ = kEntryRank;
  for (const BlockId block : body_->blocks()) {
    check_block(block);
    rank_ = rank_ == kEntryRank ? 1 : rank_ + 1;
  }
  check_flow();
}

// Locals and small integers alternate unpredictably, so arithmetic tells them apart, not a branch.
[[gnu::always_inline]] inline TypeId FunctionVerifier::check_operand(InstId id, Value operand) {
  const size_t limit = passed_.size() - 1;
  const Passed local = passed_[InstId(std::min<size_t>(operand.bits(), limit))];
  const uint32_t small_type =
      (operand.bits() - Value::small_int(kI1, 0).bits()) >> Value::kSmallIntBits;
  const uint32_t if_small = small_type < Value::kSmallIntTypes ? UINT32_MAX : 0;
  if ((local.rank | if_small) >= rank_) [[likely]] {
    return TypeId(local.type | (small_type & if_small));
  }
  return operand.bits() < limit ? check_distant_local(id, operand.inst())
                                : check_rare_operand(id, operand);
}

[[gnu::always_inline]] inline TypeId FunctionVerifier::check_label(InstId id, Value operand) {
  return is_block_of(*body_, operand) ? kLabel : check_operand(id, operand);
}

// Only a callee may be an intrinsic or inline assembly.
[[gnu::always_inline]] inline TypeId FunctionVerifier::check_callee(InstId id, Value operand) {
  if (operand.is_global() && operand.global().index < module_.global_limit()) {
    if (const Global& global = module_[operand.global()]; !global.is_erased) return global.type;
  } else if (exists(module_, operand) && as_inline_assembly(module_, operand) != nullptr) {
    return kPtr;
  }
  return check_operand(id, operand);
}

// Compiled once for each common kind of instruction, whose row in the opcode table is then known.
// `Model` is an opcode with the same shape and operand count, or Erased to look them up.
template <Opcode Model>
[[gnu::always_inline]] inline void FunctionVerifier::check_like(InstId id, const Inst& inst) {
  const Opcode opcode = Model == Opcode::Erased ? inst.opcode : Model;
  const Shape shape = info(opcode).shape;
  constexpr bool kIsFixed = Model != Opcode::Erased && info(Model).operand_count != kPooled;
  const std::span<const Value> operands =
      kIsFixed ? std::span(inst.words.data(), info(Model).operand_count) : body_->operands(inst);
  if (!kIsFixed && operands.size() > operand_types_.size()) [[unlikely]] {
    operand_types_.resize(operands.size());
  }
  TypeId few_types[3];
  TypeId* types = kIsFixed ? few_types : operand_types_.data();
  if constexpr (kIsFixed) {
    static_assert(info(Model).operand_count <= 2 || Model == Opcode::CondBr);
    types[0] = Model == Opcode::Br ? check_label(id, operands[0]) : check_operand(id, operands[0]);
    if (operands.size() == 2) types[1] = check_operand(id, operands[1]);
    if (Model == Opcode::CondBr) {
      types[1] = check_label(id, operands[1]);
      types[2] = check_label(id, operands[2]);
    }
  } else {
    size_t at = 0;
    if (shape == Shape::Call && !operands.empty()) types[at++] = check_callee(id, operands[0]);
    for (; at < operands.size(); ++at) types[at] = check_operand(id, operands[at]);
  }
  if (inst.type > kVoid && inst.type.index >= module_.types.size()) fail(id, kMalformed);
  if (const Problem problem = rules_.check(shape, {inst, operands, types, result_type_})) {
    fail(id, problem);
  }
  if (is_terminator(opcode) == static_cast<bool>(inst.next)) {
    fail(id, inst.next ? "a terminator must be the last instruction of its block"
                       : "the block does not end in a terminator");
  }
  passed_[id] = {rank_, inst.type.index};
  if (Model == Opcode::Call) check_call(id, inst);
  if (Model == Opcode::Erased) check_position(id, inst);
}

void FunctionVerifier::check_block(BlockId block) {
  const Body& body = *body_;
  block_ = block;
  InstId id = body[block].first;
  if (!id) fail(concat("the block ", print_operand(module_, function_, block), " is empty"));
  for (; id; id = body[id].next) {
    const Inst& inst = body[id];
    switch (inst.opcode) {
      using enum Opcode;
      case Load: check_like<Load>(id, inst); break;
      case Store: check_like<Store>(id, inst); break;
      case Alloca: check_like<Alloca>(id, inst); break;
      case GetElementPtr: check_like<GetElementPtr>(id, inst); break;
      case Call: check_like<Call>(id, inst); break;
      case Br: check_like<Br>(id, inst); break;
      case CondBr: check_like<CondBr>(id, inst); break;
      case ICmp: check_like<ICmp>(id, inst); break;
      case Add:
      case Sub:
      case Mul:
      case Shl:
      case LShr:
      case AShr:
      case And:
      case Or:
      case Xor: check_like<Add>(id, inst); break;
      case Trunc:
      case ZExt:
      case SExt: check_like<Trunc>(id, inst); break;
      default: check_like<Erased>(id, inst);
    }
  }
}

TypeId FunctionVerifier::check_distant_local(InstId id, InstId definition) {
  const Body& body = *body_;
  const Inst& record = body[definition];
  if (passed_[definition].rank == 0) {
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

TypeId FunctionVerifier::check_rare_operand(InstId id, Value operand) {
  if (is_block_of(*body_, operand)) return kLabel;
  if (!exists(module_, operand)) [[unlikely]] {
    if (!operand && (*body_)[id].opcode == Opcode::DebugRecord) return kVoid;
    fail(id, !operand             ? "an operand is missing"
             : operand.is_block() ? "an operand is a block that the function does not have"
                                  : "an operand does not exist");
  }
  if (operand.is_metadata()) return kMetadata;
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
    case Shape::LandingPad:
    case Shape::Funclet:
    case Shape::Resume: check_exception_handling(id); break;
    default: break;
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
