// Branches, loops and the jumps that pass through `finally`.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {
namespace {

using ir::Opcode;

bool is_empty(Tree node) { return node->is(Op::Sequence) && node->count == 0; }

}  // namespace

/// Of the first way out of the branch that was just made.
void Lowerer::mark_unlikely() {
  (*body_)[(*body_)[builder_.position.block].last].detail =
      static_cast<uint8_t>(Likelihood::Unlikely);
}

/// An open block falls into the new one.
void Lowerer::start(BlockId block) {
  go(block);
  body_->insert_block(block);
  builder_.position.block = block;
  is_open_ = true;
  ++stretch_;
}

void Lowerer::go(BlockId block) {
  if (std::exchange(is_open_, false)) emit_.jump(block);
}

void Lowerer::fork(Value condition, BlockId then, BlockId otherwise) {
  emit_.branch(condition, then, otherwise);
  is_open_ = false;
}

void Lowerer::terminate(Opcode opcode, std::span<const Value> operands) {
  builder_.terminate(opcode, operands);
  is_open_ = false;
}

Value Lowerer::merge(ir::TypeId type, std::span<const Value> edges) {
  const ir::InstId phi = builder_.phi(type);
  ir::extend(module_, rules_, builder_.position.function, phi, edges);
  return phi;
}

void Lowerer::branch(Tree condition, BlockId then, BlockId otherwise) {
  if (condition->is(Op::Integer)) return go(condition->payload != 0 ? then : otherwise);
  if (condition->is(Op::And) || condition->is(Op::Or)) {
    const BlockId second = new_block();
    condition->is(Op::And) ? branch(condition->child(0), second, otherwise)
                           : branch(condition->child(0), then, second);
    start(second);
    return branch(condition->last(), then, otherwise);
  }
  if (!condition->is(Op::Compare)) {
    return fork(emit_.compare(Predicate::Ne, value(condition), module_.zero(ir::kI8)), then,
                otherwise);
  }
  const bool is_negation = condition->token == Token::Equal && condition->last()->is(Op::Integer) &&
                           condition->last()->payload == 0 &&
                           condition->last()->type->is(Kind::Bool);
  is_negation ? branch(condition->child(0), otherwise, then)
              : fork(compare(condition), then, otherwise);
}

Lowerer::Target Lowerer::label(uint64_t id) {
  BlockId& block = frame_->labels[id];
  if (!block) block = new_block();
  return {block, frame_->depth + frame_->function->label_depths[id]};
}

/// Where the node jumps, if it does nothing else.
BlockId Lowerer::direct_target(Tree node) {
  if (node->is(Op::Sequence) && node->count == 1) node = node->last();
  // With a line table, even a lone `break` needs an instruction to stop at.
  if (!node->is(Op::Goto) || lines_) return {};
  const Target target = label(node->payload);
  return target.depth == cleanups_.size() ? target.block : BlockId();
}

void Lowerer::jump(Target target) {
  for (size_t depth = cleanups_.size(); depth > target.depth; --depth) {
    Cleanup& cleanup = cleanups_[depth - 1];
    if (!cleanup.block) continue;
    const size_t number =
        std::ranges::find(cleanup.exits, target.block, &Target::block) - cleanup.exits.begin();
    if (number == cleanup.exits.size()) cleanup.exits.push_back(target);
    emit_.store(module_.integer(ir::kI32, static_cast<int64_t>(number)), cleanup.selector);
    return go(cleanup.block);
  }
  go(target.block);
}

Lowerer::Target Lowerer::raise_target() {
  if (handler_.block) return handler_;
  if (!outermost_.exit) outermost_.exit = new_block();
  return {outermost_.exit};
}

Value Lowerer::choose(Tree node) {
  const BlockId done = new_block();
  if (node->type->is(Kind::Void)) {
    const auto entry = [&](Tree arm) { return is_empty(arm) ? done : direct_target(arm); };
    BlockId entries[] = {entry(node->child(1)), entry(node->last())};
    const bool has_code[] = {!entries[0], !entries[1]};
    for (BlockId& each : entries) each = each ? each : new_block();
    branch(node->child(0), entries[0], entries[1]);
    for (const size_t arm : {0, 1}) {
      if (!has_code[arm]) continue;
      start(entries[arm]);
      value(node->child(arm + 1));
      go(done);
    }
    start(done);
    return {};
  }
  const bool is_logical = !node->is(Op::If);
  const BlockId entries[] = {new_block(), new_block()};
  branch(is_logical ? node : node->child(0), entries[0], entries[1]);
  Value edges[4];
  for (const size_t arm : {0, 1}) {
    start(entries[arm]);
    edges[2 * arm] =
        is_logical ? module_.integer(ir::kI8, arm == 0 ? 1 : 0) : value(node->child(arm + 1));
    edges[2 * arm + 1] = builder_.position.block;
    go(done);
  }
  start(done);
  return merge(scalar(node->type), edges);
}

void Lowerer::leave(Tree node) {
  const Value result = node->count != 0 ? value(node->last()) : Value();
  if (cleanups_.empty() && frame_->caller == nullptr) return return_value(result);
  const TypeRef type = frame_->function->result();
  if (result && !frame_->result) frame_->result = allocate(type);
  if (result) store(result, frame_->result, type);
  if (!frame_->exit) frame_->exit = new_block();
  jump({frame_->exit, frame_->depth});
}

void Lowerer::control(Tree node) {
  switch (node->op) {
    case Op::Loop: {
      const BlockId head = new_block();
      start(head);
      value(node->last());
      return go(head);
    }
    case Op::Label:
      if (const BlockId block = frame_->labels[node->payload]) start(block);
      return;
    case Op::Goto: return jump(label(node->payload));
    case Op::Switch: {
      std::vector<Value> operands{value(node->child(0)), label(node->payload).block};
      for (const Tree each : node->children(1))
        operands.push_back(each->is(Op::Goto) ? label(each->payload).block : constant(each));
      terminate(Opcode::Switch, operands);
      return;
    }
    case Op::Return: return leave(node);
    case Op::Raise: return jump(raise_target());
    case Op::Try: {
      const BlockId caught = new_block();
      const BlockId done = new_block();
      {
        const Scoped handler(handler_, {caught, cleanups_.size()});
        value(node->child(0));
      }
      go(done);
      start(caught);
      value(node->last());
      return start(done);
    }
    case Op::Finally: return guard(node);
    default: internal_error("a place is used as a value");
  }
}

void Lowerer::guard(Tree node) {
  cleanups_.push_back(is_empty(node->last()) ? Cleanup()
                                             : Cleanup{new_block(), allocate(ir::kI32, 4)});
  value(node->child(0));
  const BlockId done = is_open_ ? new_block() : BlockId();
  if (done) jump({done, cleanups_.size() - 1});
  const Cleanup cleanup = std::move(cleanups_.back());
  cleanups_.pop_back();
  if (cleanup.block) {
    start(cleanup.block);
    // The cleanup's own calls must not see the exception that is passing through.
    const Value pending = unit_.pending != nullptr ? Value(variable(*unit_.pending)) : Value();
    const Value passing = pending ? emit_.load(ir::kPtr, pending) : Value();
    if (pending) emit_.store(module_.zero(ir::kPtr), pending);
    value(node->last());
    if (!is_open_) start(new_block());
    if (pending) emit_.store(passing, pending);
    resume(cleanup);
  }
  if (done) start(done);
}

/// Takes up again the jump that led into a cleanup.
void Lowerer::resume(const Cleanup& cleanup) {
  if (cleanup.exits.empty()) return terminate(Opcode::Unreachable);
  if (cleanup.exits.size() == 1) return jump(cleanup.exits[0]);
  // The first is the default.
  Values operands{emit_.load(ir::kI32, cleanup.selector), new_block()};
  for (int64_t number = 1; number < std::ssize(cleanup.exits); ++number)
    operands.insert(operands.end(), {module_.integer(ir::kI32, number), new_block()});
  terminate(Opcode::Switch, operands);
  for (size_t number = 0; number < cleanup.exits.size(); ++number) {
    start(operands[2 * number + 1].block());
    jump(cleanup.exits[number]);
  }
}

}  // namespace dropforge::viper
