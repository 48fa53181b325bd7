#include "mir/function.h"

#include <algorithm>

#include "support/error.h"

namespace dropforge::mir {

void Function::reset(const SymbolTable& module_symbols, SymbolId own_symbol) {
  symbols = &module_symbols;
  symbol = own_symbol;
  code.clear();
  lists.clear();
  registers.clear();
  constants.clear();
  blocks.clear();
  layout.clear();
  slots.assign(kFirstLocalSlot, {});
  labels.clear();
  routines.clear();
  frame = {};
  if (handlers.personality || !handlers.types.empty()) handlers = {};
  assembly_texts.clear();
}

SlotId Function::add_slot(uint64_t size, uint64_t alignment) {
  if (size > INT32_MAX || alignment > (1U << 30)) unsupported("a stack frame of 2 GiB or more");
  return slots.add({static_cast<uint32_t>(size), static_cast<uint32_t>(alignment)});
}

SymbolId Function::routine(std::string_view name) {
  // A definition may be private, and then only shares the name. The object's builder can tell.
  if (const SymbolId declared = symbols->find(name);
      declared && (*symbols)[declared].access != Access::Direct)
    return declared;
  const auto position = static_cast<size_t>(std::ranges::find(routines, name) - routines.begin());
  if (position == routines.size()) routines.emplace_back(name);
  return SymbolId(symbols->size() + position);
}

Symbol Function::symbol_info(SymbolId id) const {
  if (id.index < symbols->size()) return (*symbols)[id];
  return {routines[id.index - symbols->size()], Access::Indirect};
}

void Function::set_list(Inst& inst, std::span<const ListEntry> entries) {
  inst.offset = static_cast<int32_t>(lists.size());
  inst.immediate = static_cast<int32_t>(entries.size());
  for (const ListEntry& entry : entries) lists.push_back(entry);
}

void Function::remove_unreachable(const Constraints* constraints, FlowGraph<BlockId>& graph) {
  build_graph(constraints, graph);
  for (const BlockId block : layout) {
    if (!graph.is_reachable(block)) blocks[block] = {};
    for (Inst& phi : insts(block)) {
      if (phi.opcode != G_PHI) break;
      const auto is_gone = [&](const ListEntry& input) { return !graph.is_reachable(input.block); };
      phi.immediate -= static_cast<int32_t>(std::ranges::remove_if(list(phi), is_gone).size());
    }
  }
  std::erase_if(layout, [&](BlockId block) { return !graph.is_reachable(block); });
  for (Label& label : labels) {
    if (!graph.is_reachable(label.block)) label.block = layout.front();
  }
}

void Function::adopt_prepended(Buffer<Inst>& new_code) {
  code.swap(new_code);
  for (const BlockId block : layout) {
    blocks[block].begin = code.size() - blocks[block].begin;
    blocks[block].end = code.size() - blocks[block].end;
  }
}

}  // namespace dropforge::mir
