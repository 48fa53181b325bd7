// The checks that need a function's whole graph: phis against edges, unwind edges, and dominance.
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/text.h"

namespace dropforge::ir {

void FunctionVerifier::check_flow() {
  const Body& body = *body_;
  build_cfg(body, cfg_);
  cfg_.find_predecessors();
  if (const auto entering = cfg_.predecessors(body.entry()); !entering.empty()) {
    fail(body[entering[0]].last, "nothing may branch to the entry block");
  }

  if (!phi_blocks_.empty()) edges_.assign(body.block_limit(), {});
  for (const BlockId block : phi_blocks_) check_phis(block);

  for (const InstId invoke : invokes_) {
    const Opcode first = body[skip_phis(body[body.operands(invoke).back().block()].first)].opcode;
    if (first != Opcode::LandingPad && first != Opcode::CatchSwitch &&
        first != Opcode::CleanupPad) {
      fail(invoke, "an invoke must unwind to a landing pad");
    }
  }
  for (const InstId pad : pads_) check_pad_entries(pad);
  if (!distant_uses_.empty()) check_dominance();
}

void FunctionVerifier::check_phis(BlockId block) {
  const Body& body = *body_;
  const std::span<const BlockId> predecessors = cfg_.predecessors(block);
  for (const BlockId predecessor : predecessors) {
    Edge& edge = edges_[predecessor];
    if (edge.target != block) edge = {.target = block};
    ++edge.count;
  }

  for (const InstId phi : body.insts(block)) {
    if (has_trait(body[phi].opcode, kInert)) continue;
    if (body[phi].opcode != Opcode::Phi) break;
    const std::span<const Value> operands = body.operands(phi);
    for (size_t at = 0; at < operands.size(); at += 2) {
      const Value value = operands[at];
      const BlockId from = operands[at + 1].block();
      const auto fail_for_edge = [&](std::string_view problem) {
        fail(phi, concat(print_operand(module_, function_, from), problem));
      };
      Edge& edge = edges_[from];
      if (edge.target != block) fail_for_edge(" is not a predecessor of the phi's block");
      if (edge.phi != phi) edge = {block, edge.count, phi, 0, value};
      if (edge.value != value) fail_for_edge(" brings two different values");
      if (++edge.entries > edge.count) fail_for_edge(" has more entries than edges");
      if (!value.is_local()) continue;
      const uint32_t rank = passed_[value.inst()].rank;
      const bool is_settled = rank == kEntryRank || (rank != 0 && body[value.inst()].block == from);
      if (!is_settled) distant_uses_.push_back({phi, value.inst(), from});
    }
    if (operands.size() / 2 != predecessors.size()) {
      fail(phi, "a phi needs an entry for each edge into its block");
    }
  }
}

void FunctionVerifier::check_pad_entries(InstId pad) {
  const Body& body = *body_;
  const BlockId block = body[pad].block;
  if (block == body.entry()) fail(pad, "the entry block cannot be a landing pad");
  for (const BlockId predecessor : cfg_.predecessors(block)) {
    const InstId branch = body[predecessor].last;
    if (body[branch].opcode != Opcode::Invoke || cfg_.successors(predecessor)[0] == block) {
      fail(branch, "only an invoke's unwind edge may enter a landing pad");
    }
  }
}

void FunctionVerifier::check_dominance() {
  dominators_.build(cfg_);
  if (!invokes_.empty()) ways_in_.assign(body_->block_limit(), 0);
  for (const Use& use : distant_uses_) {
    if (cfg_.is_reachable(use.block) && !is_available(use)) {
      fail(use.user, concat("the definition of ", print_operand(module_, function_, use.definition),
                            " does not dominate this use"));
    }
  }
}

bool FunctionVerifier::is_available(const Use& use) {
  const Inst& definition = (*body_)[use.definition];
  const BlockId home = definition.block;
  if (!cfg_.is_reachable(home)) return false;
  if (definition.opcode != Opcode::Invoke) {
    // The walk has settled every use that follows its definition in one block.
    return home != use.block && dominators_.dominates(home, use.block);
  }
  // An invoke defines its result on the edge to its normal successor.
  const BlockId normal = cfg_.successors(home)[0];
  const Inst& user = (*body_)[use.user];
  if (user.opcode == Opcode::Phi && user.block == normal && use.block == home) return true;
  return dominators_.dominates(normal, use.block) && is_sole_way_in(home, normal);
}

// Whether every path to `to` first enters it by the edge from `from`.
bool FunctionVerifier::is_sole_way_in(BlockId from, BlockId to) {
  if (ways_in_[to] == 0) {
    for (const BlockId predecessor : cfg_.predecessors(to)) {
      if (cfg_.is_reachable(predecessor) && !dominators_.dominates(to, predecessor)) ++ways_in_[to];
    }
  }
  return ways_in_[to] == 1 && !dominators_.dominates(to, from);
}

}  // namespace dropforge::ir
