// One walk over the whole module, once slots are promoted: how each global is used, and the order
// in which functions are optimised. What it finds must stay true under every later pass.
#include <algorithm>

#include "opt/facts.h"

namespace dropforge::opt {

using ir::GlobalId;
using ir::Opcode;

// `user` reads the address of `used`, or one within it.
void Facts::note_use(const ir::Body& body, const ir::Inst& user, size_t index, GlobalId used) {
  const ir::Value callee =
      user.opcode == Opcode::Call ? body.resolve(body.operands(user)[0]) : ir::Value();
  const ir::Intrinsic intrinsic =
      callee.is_global() ? module[callee.global()].intrinsic : ir::Intrinsic::None;
  const bool is_copied_from = index == 2 && is_block_copy(intrinsic);
  const bool only_reads =
      user.opcode == Opcode::Load || user.opcode == Opcode::ICmp || is_copied_from;
  if (!only_reads && !(user.opcode == Opcode::GetElementPtr && index == 0))
    globals_[used].may_be_written = true;
}

void Facts::count_uses(GlobalId function, std::vector<GlobalId>& callees) {
  const ir::Body& body = *module[function].body;
  for (const ir::BlockId block : body.blocks()) {
    for (const ir::InstId id : body.insts(block)) {
      const ir::Inst& inst = body[id];
      const std::span<const ir::Value> operands = body.operands(inst);
      for (size_t index = 0; index < operands.size(); ++index) {
        ir::Value operand = body.resolve(operands[index]);
        if (operand.is_interned_constant()) is_constant_used_[operand.constant()] = true;
        if (operand.is_global()) {
          GlobalFacts& facts = globals_[operand.global()];
          const bool is_called = info(inst.opcode).shape == ir::Shape::Call && index == 0;
          facts.call_count += is_called ? 1 : 0;
          facts.has_other_uses |= !is_called && inst.opcode != Opcode::Load &&
                                  (inst.opcode != Opcode::Store || index != 1);
          if (is_called && module[operand.global()].has_code()) callees.push_back(operand.global());
        }
        // An address that is too far from its global to be followed counts as written through.
        constexpr int kLongestChain = 8;
        int length = 0;
        for (; length < kLongestChain && operand.is_local() &&
               body[operand.inst()].opcode == Opcode::GetElementPtr;
             ++length) {
          operand = body.resolve(body.operands(operand.inst())[0]);
        }
        if (!operand.is_global()) continue;
        note_use(body, inst, index, operand.global());
        if (length == kLongestChain) globals_[operand.global()].may_be_written = true;
      }
    }
  }
}

void Facts::count_constant_uses() {
  const auto note = [&](ir::Value value) {
    if (value.is_interned_constant()) is_constant_used_[value.constant()] = true;
    if (value.is_global())
      globals_[value.global()].has_other_uses = globals_[value.global()].may_be_written = true;
  };
  for (const GlobalId id : module.order) {
    for (const ir::Value value :
         {module[id].initializer, module[id].personality, module[id].prefix, module[id].prologue})
      note(value);
  }
  // A constant's operands come before it.
  for (size_t index = module.constants.size(); index-- > 0;) {
    const ir::Constant& constant = module.constants[ir::ConstantId(index)];
    if (constant.has_operands() && is_constant_used_[ir::ConstantId(index)])
      std::ranges::for_each(constant.operands(), note);
  }
}

// By height in the call graph, leaving out the calls that close a cycle. Functions of one height
// never wait for each other.
void Facts::rank_functions(const SideTable<GlobalId, std::vector<GlobalId>>& callees) {
  enum class State : uint8_t { New, Open, Closed };
  struct Node {
    State state = State::New;
    uint32_t height = 0;
    uint32_t next_callee = 0;
    uint32_t depth = 0;
    uint32_t reaches_depth = UINT32_MAX;  // The shallowest open function that it leads back to.
  };
  SideTable<GlobalId, Node> nodes(module.global_limit());
  std::vector<GlobalId> stack;
  const auto open = [&](GlobalId id) {
    nodes[id] = {.state = State::Open, .depth = static_cast<uint32_t>(stack.size())};
    stack.push_back(id);
  };
  for (const GlobalId root : module.order) {
    if (module[root].has_code() && nodes[root].state == State::New) open(root);
    while (!stack.empty()) {
      const GlobalId id = stack.back();
      Node& node = nodes[id];
      if (node.next_callee == callees[id].size()) {
        node.state = State::Closed;
        globals_[id].is_recursive = node.reaches_depth <= node.depth;
        if (node.reaches_depth >= node.depth) node.reaches_depth = UINT32_MAX;
        stack.pop_back();
        continue;
      }
      const GlobalId callee = callees[id][node.next_callee];
      if (nodes[callee].state == State::New) {
        open(callee);
        continue;
      }
      const bool is_closed = nodes[callee].state == State::Closed;
      if (is_closed) node.height = std::max(node.height, nodes[callee].height + 1);
      node.reaches_depth = std::min(node.reaches_depth,
                                    is_closed ? nodes[callee].reaches_depth : nodes[callee].depth);
      ++node.next_callee;
    }
  }
  // Large functions go first within a height, so that threads finish it together.
  std::ranges::stable_sort(functions_, {}, [&](GlobalId id) {
    return std::pair(nodes[id].height, ~module[id].body->inst_limit());
  });
  for (uint32_t rank = 0; rank < functions_.size(); ++rank) globals_[functions_[rank]].rank = rank;
}

void Facts::survey_uses() {
  SideTable<GlobalId, std::vector<GlobalId>> callees(module.global_limit());
  is_constant_used_.assign(module.constants.size(), false);
  for (const GlobalId id : module.order) {
    if (module[id].has_code()) count_uses(id, callees[id]);
  }
  count_constant_uses();
  rank_functions(callees);
  is_published_ = std::make_unique<std::atomic<bool>[]>(functions_.size());
}

}  // namespace dropforge::opt
