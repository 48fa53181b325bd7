#include "opt/simplify.h"

#include <algorithm>

#include "opt/fold.h"

namespace dropforge::opt {
namespace {

constexpr uint32_t kNone = UINT32_MAX;
constexpr int kDeepest = 12, kMostCopiesTried = 6;

bool keeps_extra(Opcode opcode) {
  return opcode == Opcode::ExtractValue || opcode == Opcode::InsertValue || opcode == Opcode::Call;
}

}  // namespace

// Finds an equal instruction that dominates this place. Failing that, `existing`, or if that is
// none a new instruction, becomes the one to find.
Value Simplifier::number(const Inst& inst, std::span<const Value> operands, InstId existing,
                         uint32_t state) {
  ir::Body& body = *function_.body;
  const uint64_t head =
      static_cast<uint64_t>(inst.opcode) << 40 | uint64_t{inst.detail} << 32 | inst.type.index;
  const auto is_equal = [&](NumberId id) {
    const Inst& other = body[newest_[id].inst];
    return other.opcode == inst.opcode && other.detail == inst.detail && other.type == inst.type &&
           (!keeps_extra(inst.opcode) || other.extra() == inst.extra()) &&
           std::ranges::equal(body.operands(other), operands);
  };
  const NumberId id = numbers_.intern(hash_bytes(bytes_of(operands), head), is_equal,
                                      [&] { return newest_.add({{}, kNone}); });
  const Numbered* candidate = &newest_[id];
  for (int tried = 0; candidate->inst && tried < kMostCopiesTried; ++tried) {
    if (Inst& found = body[candidate->inst];
        candidate->state == state && dominators_->dominates(found.block, block_)) {
      found.flags &= inst.flags;  // It may promise only what both did.
      if (function_.use_counts.contains(candidate->inst)) ++function_.use_counts[candidate->inst];
      return candidate->inst;
    }
    if (candidate->older == kNone) break;
    candidate = &older_[candidate->older];
  }
  if (!existing) {
    existing = body.create(inst, operands);
    body.insert_before(cursor_, existing);
    function_.copy_place(body, cursor_, existing);
  }
  uint32_t older = kNone;
  if (newest_[id].inst) {
    older = static_cast<uint32_t>(older_.size());
    older_.push_back(newest_[id]);
  }
  newest_[id] = {existing, older, state};
  return existing;
}

// May also reorder the expression's operands.
Value Simplifier::simplify(Expression& expression) {
  const Inst& inst = expression.inst;
  if (const Value folded = fold(function_, inst, {{expression.a, expression.b, expression.c}}))
    return folded;
  if (has_trait(inst.opcode, ir::kCommutes) &&
      (expression.b.is_local() && expression.b.bits() < expression.a.bits())) {
    std::swap(expression.a, expression.b);
  }
  if (depth_ > kDeepest) return {};
  switch (info(inst.opcode).shape) {
    case ir::Shape::IntBinary:
      return function_.width(inst.type) != 0 ? simplify_integer(expression) : Value();
    case ir::Shape::FloatUnary:
    case ir::Shape::FloatBinary: return simplify_float(expression);
    case ir::Shape::Compare: return inst.type == ir::kI1 ? simplify_compare(expression) : Value();
    case ir::Shape::Cast:
      return module_.types[inst.type].is_vector() ? Value() : simplify_cast(expression);
    case ir::Shape::GetElementPtr: return simplify_offset(expression);
    case ir::Shape::Select: return simplify_select(expression);
    case ir::Shape::ExtractValue: return simplify_member(expression);
    case ir::Shape::ExtractElement: return simplify_lane(expression);
    case ir::Shape::Freeze: return function_.number(expression.a) ? expression.a : Value();
    default: return {};
  }
}

Value Simplifier::make(Expression expression) {
  ++depth_;
  const Value simpler = simplify(expression);
  --depth_;
  if (simpler) return simpler;
  const std::array operands{expression.a, expression.b, expression.c};
  return number(expression.inst,
                std::span(operands).first(expression.c   ? 3
                                          : expression.b ? 2
                                                         : 1),
                {});
}

Value Simplifier::make_compare(Predicate predicate, Value a, Value b) {
  const Opcode opcode = is_float_predicate(predicate) ? Opcode::FCmp : Opcode::ICmp;
  return make(
      {{.opcode = opcode, .detail = static_cast<uint8_t>(predicate), .type = ir::kI1}, a, b});
}

Value Simplifier::make_resized(Value value, TypeId type, Opcode extension) {
  if (type_of(value) == type) return value;
  return make_cast(
      module_.types[type].bits < module_.types[type_of(value)].bits ? Opcode::Trunc : extension,
      value, type);
}

void Simplifier::visit_call(InstId id) {
  ir::Body& body = *function_.body;
  const ir::Intrinsic intrinsic = function_.intrinsic(body[id]);
  if (body[id].type == ir::kDouble || body[id].type == ir::kFloat) {
    if (const Value simpler = simplify_maths(id)) return body.replace(id, simpler);
  }
  uint32_t state = 0;
  if (intrinsic == ir::Intrinsic::None) {
    const Effects effects = function_.effects(body[id]);
    if (effects.reads() && loads_ == Loads::Keep) return;
    if (effects.reads()) state = memory_.current();
    if (!effects.is_removable() || body[id].tail_kind() == ir::TailKind::MustTail) return;
  } else if (info(intrinsic).effect != ir::IntrinsicEffect::Pure) {
    return lower_short_copy(id);
  }
  Value value = fold(function_, body[id], body.operands(id));
  if (!value) value = number(body[id], body.operands(id), id, state);
  if (value != id) body.replace(id, value);
}

void Simplifier::visit_branch(InstId id) {
  Inst& branch = function_[id];
  while (with_constant(branch.words[0], Opcode::Xor) == -1) {
    branch.words = {first(branch.words[0]), branch.words[2], branch.words[1]};
    branch.detail = static_cast<uint8_t>(opposite(static_cast<Likelihood>(branch.detail)));
  }
  const std::optional<bool> known =
      branch.words[1] == branch.words[2] ? true : known_flag(branch.words[0]);
  if (known) only_successor_[block_] = branch.words[*known ? 1 : 2].block();
}

void Simplifier::visit_switch(InstId id) {
  const std::span<const Value> operands = function_.body->operands(id);
  only_successor_[block_] = operands.size() == 2
                                ? operands[1].block()
                                : decided_target(function_, function_[id], operands[0]);
  if (!only_successor_[block_] && operands.size() == 4) {
    const std::array kept{operands[0], operands[1], operands[2], operands[3]};
    const Value matches = make_compare(Predicate::Eq, kept[0], kept[2]);
    function_[id].opcode = Opcode::CondBr;
    function_[id].detail = 0;
    function_[id].words = {matches, kept[3], kept[1]};
    visit_branch(id);
  }
}

void Simplifier::visit(InstId id) {
  ir::Body& body = *function_.body;
  cursor_ = id;
  const std::span<Value> operands = body.operands(id);
  for (Value& operand : operands) operand = body.resolve(operand);
  switch (body[id].opcode) {
    case Opcode::Load: return visit_load(id);
    case Opcode::Store: return visit_store(id);
    case Opcode::Call: return visit_call(id);
    case Opcode::CondBr: return visit_branch(id);
    case Opcode::Switch: return visit_switch(id);
    case Opcode::Alloca: return;
    case Opcode::GetElementPtr:
      if (!Function::is_offset(body[id])) return;
      break;
    default:
      if (has_trait(body[id].opcode, ir::kEffects | ir::kTerminator)) return;
  }
  const size_t count = operands.size();
  Expression expression{body[id], operands[0], count > 1 ? operands[1] : Value(),
                        count > 2 ? operands[2] : Value()};
  Value value = simplify(expression);
  if (!value) {
    body[id].detail = expression.inst.detail;
    // A peephole that gave up may still have added records, and moved the operands.
    const std::span<Value> ordered = body.operands(id);
    ordered[0] = expression.a;
    if (count > 1) ordered[1] = expression.b;
    value = number(body[id], ordered, id);
  }
  if (value == id) return;
  if (value.is_local() && function_.use_counts.get(id) > 1) {
    function_.use_counts.set(value.inst(),
                             function_.use_counts.get(value.inst()) + function_.use_counts[id]);
  }
  body.replace(id, value);
}

// A block that the walk has not reached yet may turn out to be live.
bool Simplifier::is_live_edge(BlockId from, BlockId to) const {
  if (cfg_->position(from) >= cfg_->position(to)) return true;
  return is_live_[from] != 0 && (!only_successor_[from] || only_successor_[from] == to);
}

// An input of a loop's phi, given the branches that lead from `from` into the loop's header.
Value Simplifier::carried_value(Value input, BlockId from) const {
  if (!input.is_local()) return input;
  const InstId last = function_.terminator(from);
  const Inst& branch = function_[last];
  const Value flag = is(input, Opcode::Select) ? first(input) : Value();
  const std::optional<Comparison> asked = as_comparison(function_, flag, true);
  std::optional<bool> holds;
  Value equal;
  const auto note = [&](Predicate predicate, Value right) {
    if (predicate == Predicate::Eq && function_.number(right)) equal = right;
  };
  if (branch.opcode != Opcode::CondBr) {
    conditions_.for_each_fact(input, from, kMostCopiesTried, note);
    if (asked) holds = conditions_.decide(asked->predicate, asked->left, asked->right, from);
    if (is(input, Opcode::ZExt) && type_of(first(input)) == ir::kI1) {
      if (const auto is_set = conditions_.decide(Predicate::Ne, first(input), truth(false), from))
        equal = constant(type_of(input), *is_set ? 1 : 0);
    }
  } else if (branch.words[1] != branch.words[2]) {
    const bool is_taken = branch.words[1] == Value(block_);
    const std::optional<Comparison> known = as_comparison(function_, first(last), is_taken);
    if (known && known->left == input) note(known->predicate, known->right);
    if (known && asked) holds = implies(function_, *known, *asked);
    if (flag == first(last)) holds = is_taken;
  }
  return equal ? equal : holds ? function_.operand(input, *holds ? 1 : 2) : input;
}

// A phi just before this one that has the same two entries, or none.
Value Simplifier::find_twin(InstId phi) const {
  const ir::Body& body = *function_.body;
  const std::span<const Value> entries = body.operands(phi);
  if (entries.size() != 4) return {};
  InstId other = body[phi].previous;
  const auto agrees = [&](size_t at) {
    return function_.incoming(other, entries[at + 1].block()) == body.resolve(entries[at]);
  };
  for (int tried = 0; other && tried < kMostCopiesTried; ++tried, other = body[other].previous) {
    if (body[other].type == body[phi].type && body[other].flags == body[phi].flags && agrees(0) &&
        agrees(2))
      return other;
  }
  return {};
}

// The one value that all its live inputs have, or none.
Value Simplifier::simplify_phi(InstId phi) {
  const std::span<Value> entries = function_.body->operands(phi);
  const auto comes_back = [&](size_t at) {
    return cfg_->position(entries[at].block()) >= cfg_->position(block_);
  };
  if (function_.facts.is_eager && entries.size() == 4 && (comes_back(1) || comes_back(3))) {
    for (const size_t at : {0, 2})
      entries[at] = carried_value(function_.body->resolve(entries[at]), entries[at + 1].block());
  }
  Value common;
  bool has_undefined = false;
  for (size_t at = 0; at < entries.size(); at += 2) {
    const Value input = entries[at] = function_.body->resolve(entries[at]);
    if (input == phi || input == common || !is_live_edge(entries[at + 1].block(), block_)) continue;
    if (module_.is_undef_or_poison(input)) {
      has_undefined = true;
    } else if (std::exchange(common, input)) {
      return find_twin(phi);
    }
  }
  if (!common) return module_.undef(function_[phi].type);
  const BlockId home = function_.block_of(common);
  if (!home) return common;
  // An invoke's result does not exist on its way to the landing pad.
  if (has_undefined && is(common, Opcode::Invoke)) return {};
  // Without an undefined input, only edges that are about to go keep it from dominating.
  const bool dominates = home != block_ && dominators_->dominates(home, block_);
  return dominates || (!has_undefined && cfg_->position(home) < cfg_->position(block_)) ? common
                                                                                        : Value();
}

void Simplifier::enter(BlockId block) {
  block_ = block;
  if (loads_ == Loads::Forward) memory_.enter(block);
  conditions_.enter(block);
}

void Simplifier::run(Loads loads) {
  ir::Body& body = *function_.body;
  cfg_ = &function_.cfg();
  dominators_ = &function_.dominators();
  loads_ = loads;
  if (loads == Loads::Forward) {
    aliases_.find_private_objects();
    memory_.start();
  }
  conditions_.start();
  newest_.clear();
  older_.clear();
  remaining_loads_.clear();
  numbers_.clear();
  is_live_.assign(body.block_limit(), 0);
  only_successor_.assign(body.block_limit(), {});

  for (const BlockId block : cfg_->order()) {
    // An edge from a block that this one dominates cannot be the first way in.
    const auto enters = [&](BlockId from) {
      return is_live_edge(from, block) && !dominators_->dominates(block, from);
    };
    if (block != body.entry() && std::ranges::none_of(cfg_->predecessors(block), enters)) continue;
    is_live_[block] = 1;
    enter(block);
    for (const InstId id : body.insts(block)) {
      if (body[id].opcode != Opcode::Phi) {
        visit(id);
        if (loads == Loads::Forward) memory_.pass(id);
      } else if (const Value same = simplify_phi(id)) {
        body.replace(id, same);
      }
    }
  }

  for (const auto& [load, state] : remaining_loads_)
    load_merger_.merge(load, aliases_.accessed_by(body[load]), state);

  bool has_changed_flow = false;
  for (const BlockId block : only_successor_.ids()) {
    if (!only_successor_[block]) continue;
    function_.set_jump(block, only_successor_[block]);
    has_changed_flow = true;
  }
  if (has_changed_flow) function_.tidy_flow();
}

}  // namespace dropforge::opt
