#include "opt/dead_globals.h"

#include <vector>

#include "support/buckets.h"

namespace dropforge::opt {
namespace {

bool is_discardable(const ir::Global& global) {
  using enum ir::Linkage;
  if (global.is_declaration()) return true;
  return ir::is_local(global.linkage) || global.linkage == LinkOnce ||
         global.linkage == LinkOnceOdr || global.linkage == AvailableExternally;
}

}  // namespace

void remove_dead_globals(ir::Module& module, std::span<const ir::GlobalId> kept) {
  SideTable<ir::GlobalId, bool> is_live(module.global_limit());
  SideTable<ir::ConstantId, bool> is_seen(module.constants.size());
  std::vector<ir::Value> pending;
  const auto mark = [&](ir::Value value) {
    if (value.is_global() ? is_live[value.global()]
                          : !value.is_interned_constant() || is_seen[value.constant()])
      return;
    (value.is_global() ? is_live[value.global()] : is_seen[value.constant()]) = true;
    pending.push_back(value);
  };
  // A linker keeps or drops a comdat as a whole.
  Buckets<ir::GlobalId> members;
  members.build(module.comdats.size(), [&](auto add) {
    for (const ir::GlobalId id : module.order) {
      if (module[id].comdat) add(module[id].comdat.index, id);
    }
  });
  for (const ir::GlobalId id : module.order) {
    if (!module[id].is_erased && !is_discardable(module[id])) mark(id);
  }
  for (const ir::GlobalId id : kept) mark(id);
  for (const ir::MetadataId id : module.metadata.ids()) {
    for (const ir::MetadataField& field : module.metadata[id].fields) mark(field.constant());
  }

  while (!pending.empty()) {
    const ir::Value value = pending.back();
    pending.pop_back();
    if (const ir::Constant* constant = module.constant_record(value)) {
      for (const ir::Value operand :
           constant->has_operands() ? constant->operands() : std::span<const ir::Value>())
        mark(operand);
      continue;
    }
    const ir::Global& global = module[value.global()];
    for (const ir::Value operand :
         {global.initializer, global.personality, global.prefix, global.prologue})
      mark(operand);
    for (const ir::GlobalId member :
         global.comdat ? members[global.comdat.index] : std::span<ir::GlobalId>())
      mark(member);
    if (!global.body) continue;
    for (const ir::BlockId block : global.body->blocks()) {
      for (const ir::InstId id : global.body->insts(block)) {
        for (const ir::Value operand : std::as_const(*global.body).operands(id)) mark(operand);
      }
    }
  }
  for (const ir::GlobalId id : module.order) {
    if (!is_live[id] && !module[id].is_erased) module.erase_global(id);
  }
}

}  // namespace dropforge::opt
