#include "opt/inline_forced.h"

#include <algorithm>

#include "ir/verifier.h"
#include "opt/dead_globals.h"
#include "opt/inline.h"

namespace dropforge::opt {
namespace {

using ir::GlobalId;

// In records. Nested calls can double a function at each level.
constexpr size_t kLargestCaller = 1'000'000;

// Inlined, these tell of the caller, which is what a header means by them.
bool asks_for_frame(ir::Intrinsic intrinsic) {
  return intrinsic == ir::Intrinsic::Frameaddress || intrinsic == ir::Intrinsic::Returnaddress;
}

std::vector<GlobalId> find_forced(const ir::Module& module) {
  const bool sees_frames = std::ranges::any_of(
      module.order, [&](GlobalId id) { return asks_for_frame(module[id].intrinsic); });
  std::vector<GlobalId> forced;
  std::ranges::copy_if(module.order, std::back_inserter(forced), [&](GlobalId id) {
    const ir::Global& global = module[id];
    return (sees_frames || global.linkage == ir::Linkage::AvailableExternally) &&
           global.has_code() && !global.is_erased &&
           has_function_attribute(module, global.attributes, ir::AttributeKind::AlwaysInline);
  });
  return forced;
}

bool can_move(const Function& function) {
  const ir::Body& body = *function.body;
  if (function.facts[function.id].has_block_addresses || !function.facts.is_definitive(function.id))
    return false;
  for (const BlockId block : body.blocks()) {
    for (const InstId id : body.insts(block)) {
      const Inst& inst = body[id];
      const bool is_movable = inst.opcode == Opcode::Alloca
                                  ? block == body.entry() && function.number(inst.words[0])
                                  : function.can_duplicate(inst);
      if (!is_movable ||
          (is_tied_to_its_frame(function, inst) && !asks_for_frame(function.intrinsic(inst))))
        return false;
    }
  }
  return true;
}

class ForcedInliner {
 public:
  ForcedInliner(ir::Module& module, const target::DataLayout& data_layout,
                std::span<const GlobalId> forced)
      : module_(module), layout_(module.types, data_layout), facts_(module, layout_) {
    layout_.update();
    nodes_.resize(module.global_limit());
    for (const GlobalId id : forced) nodes_[id].is_forced = true;
  }

  // Callees first. A call that closes a cycle stays.
  void run() {
    for (const GlobalId root : module_.order) {
      if (module_[root].has_code()) open(root);
      while (!stack_.empty()) {
        Visit& visit = stack_.back();
        if (visit.next < visit.calls.size()) {
          open(callee_of(visit.function, visit.calls[visit.next++]));
        } else {
          close(visit);
          stack_.pop_back();
        }
      }
    }
    std::vector<GlobalId> others = module_.order;
    std::erase_if(others, [&](GlobalId id) { return nodes_[id].is_forced; });
    remove_dead_globals(module_, others);
  }

 private:
  struct Node {
    bool is_forced = false;
    bool is_seen = false;
    bool can_inline = false;  // Known once its own calls are done.
  };
  struct Visit {
    GlobalId function;
    std::vector<InstId> calls{};
    size_t next = 0;
  };

  GlobalId callee_of(GlobalId caller, InstId call) const {
    const Value callee = module_[caller].body->operands(call)[0];
    return callee.is_global() ? callee.global() : GlobalId();
  }

  void open(GlobalId id) {
    if (std::exchange(nodes_[id].is_seen, true)) return;
    Visit visit{id};
    const ir::Body& body = *module_[id].body;
    for (const BlockId block : body.blocks()) {
      for (const InstId inst : body.insts(block)) {
        const bool calls = body[inst].opcode == Opcode::Call || body[inst].opcode == Opcode::Invoke;
        if (calls && nodes_.get(callee_of(id, inst)).is_forced) visit.calls.push_back(inst);
      }
    }
    if (visit.calls.empty() && !nodes_[id].is_forced) return;
    verifier_.verify(id);
    stack_.push_back(std::move(visit));
  }

  void close(Visit& visit) {
    function_.open(visit.function);
    size_t size = function_.body->inst_limit();
    std::erase_if(visit.calls, [&](InstId call) {
      const GlobalId callee = function_.callee(function_[call]);
      if (!callee || !nodes_[callee].can_inline || size > kLargestCaller ||
          !is_compatible(function_, function_[call], callee))
        return true;
      size += module_[callee].body->inst_limit();
      adopt_personality(function_, callee);
      return false;
    });
    if (!visit.calls.empty()) {
      splicer_.replace(visit.calls);
      function_.body->resolve_all();
    }
    nodes_[visit.function].can_inline = nodes_[visit.function].is_forced && can_move(function_);
  }

  ir::Module& module_;
  ir::TypeLayout layout_;
  Facts facts_;
  ir::FunctionVerifier verifier_{module_};
  Function function_{facts_};
  Splicer splicer_{function_};
  SideTable<GlobalId, Node> nodes_;
  std::vector<Visit> stack_;
};

}  // namespace

void inline_forced_calls(ir::Module& module, const target::DataLayout& data_layout) {
  if (const std::vector<GlobalId> forced = find_forced(module); !forced.empty())
    ForcedInliner(module, data_layout, forced).run();
}

}  // namespace dropforge::opt
