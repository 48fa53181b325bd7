#include "opt/facts.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/module_flags.h"
#include "opt/declared_effects.h"

namespace dropforge::opt {

using ir::AttributeKind;
using ir::GlobalId;
using ir::Opcode;

namespace {

constexpr std::string_view kOptimisedMark = "dropforge-optimised";

// The passes know nothing of funclets and callbr.
bool is_optimisable(const ir::Module& module, GlobalId function) {
  if (!module[function].has_code() ||
      has_function_attribute(module, function, AttributeKind::OptNone) ||
      has_function_attribute(module, function, AttributeKind::Naked) ||
      has_function_attribute(module, function, AttributeKind::StrictFP)) {
    return false;
  }
  // Its hooks are called from the back end, so each call of it must stay.
  for (const std::string_view key : {"instrument-function-entry", "instrument-function-exit"}) {
    if (find_function_attribute(module, function, key) != nullptr) return false;
  }
  const ir::Body& body = *module[function].body;
  // GCC promises that every local survives a jump back to __builtin_setjmp.
  const ir::GlobalId set_jump = module.find_global("llvm.eh.sjlj.setjmp");
  for (const ir::InstId id : IdRange<ir::InstId>(set_jump ? body.inst_limit() : 0)) {
    if (body[id].opcode == Opcode::Call && body.operands(id)[0] == ir::Value(set_jump))
      return false;
  }
  for (const ir::BlockId block : body.blocks()) {
    const Opcode last = body[body[block].last].opcode;
    if (last > Opcode::Resume && last != Opcode::Invoke) return false;
  }
  return true;
}

bool has_module_flag(const ir::Module& module, std::string_view name) {
  const ir::MetadataField* value = ir::find_module_flag(module, name);
  return value != nullptr && !module.is_zero(value->constant());
}

}  // namespace

Facts::Facts(ir::Module& module, const ir::TypeLayout& layout, const target::Features& features)
    : module(module), layout(layout), tbaa(module), library(module, features) {
  allows_interposition_ = has_module_flag(module, "SemanticInterposition");
  declare_helpers();
  globals_.resize(module.global_limit());
  DeclaredEffects declared(module, library);
  for (const GlobalId id : module.order) {
    if (module[id].is_function()) globals_[id].declared = declared.of_function(id);
    if (is_optimisable(module, id)) functions_.push_back(id);
    globals_[id].is_optimised_copy = module[id].linkage == ir::Linkage::LinkOnceOdr &&
                                     find_function_attribute(module, id, kOptimisedMark) != nullptr;
  }
  for (const ir::CallSiteId site : IdRange<ir::CallSiteId>(module.call_site_count())) {
    site_effects_.push_back(declared.of_attributes(module[site].attributes));
  }
  for (const ir::ConstantId id : module.constants.ids()) {
    const ir::Constant& constant = module.constants[id];
    if (constant.kind != ir::ConstantKind::BlockAddress) continue;
    globals_[constant.operands()[0].global()].has_block_addresses = true;
    block_addresses_.emplace_back(constant.operands()[0].global(), constant.operands()[1].block());
  }
  std::ranges::sort(block_addresses_);
}

Library::Callee Facts::declare(ir::Intrinsic intrinsic, std::span<const ir::TypeId> overloads,
                               ir::TypeId result, std::span<const ir::TypeId> parameters) {
  const ir::TypeId type = module.types.function(result, parameters);
  const GlobalId function = ir::declare_intrinsic(module, intrinsic, overloads, type);
  const ir::CallSiteId site = module.intern(
      {.function_type = type, .argument_count = static_cast<uint32_t>(parameters.size())});
  globals_.resize(module.global_limit());
  globals_[function].declared = DeclaredEffects(module, library).of_function(function);
  site_effects_.resize(module.call_site_count());
  return {function, site};
}

void Facts::declare_helpers() {
  uint64_t most_members = 0;
  for (const ir::TypeId id : module.types.ids()) {
    if (module.types[id].is_aggregate())
      most_members = std::max(most_members, module.types[id].member_count());
  }
  for (uint32_t index = 0; index < std::min<uint64_t>(most_members, kMostMembers); ++index) {
    single_indices_.push_back(module.index_lists.intern({&index, 1}));
  }

  bool has_by_value = false;
  for (const ir::AttributeSetId set : IdRange<ir::AttributeSetId>(module.attributes.set_count())) {
    has_by_value |= module.attributes.has(set, AttributeKind::ByVal);
  }
  if (has_by_value) declare_memcpy();
  pair_call_sites();
}

void Facts::declare_memcpy() {
  const ir::TypeId type =
      module.types.function(ir::kVoid, {{ir::kPtr, ir::kPtr, ir::kI64, ir::kI1}});
  const StringId name = module.strings.intern("llvm.memcpy.p0.p0.i64");
  memcpy_function = module.find_global(name);
  if (!memcpy_function)
    memcpy_function =
        module.add_global({.kind = ir::GlobalKind::Function, .name = name, .value_type = type});
  memcpy_site = module.intern({.function_type = type, .argument_count = 4});
}

void Facts::pair_call_sites() {
  const IdRange<ir::CallSiteId> sites(module.call_site_count());
  bool has_invokes = false;
  for (const ir::CallSiteId id : sites) has_invokes |= module[id].label_count == 2;
  if (!has_invokes) return;
  for (const ir::CallSiteId id : sites) {
    ir::CallSite site = module[id];
    site.label_count = 0;
    const ir::CallSiteId plain = module.intern(site);
    site.label_count = 2;
    const ir::CallSiteId unwinding = module.intern(site);
    plain_sites_.set(unwinding, plain);
    invoke_sites_.set(plain, unwinding);
  }
}

bool Facts::is_definitive(GlobalId id) const {
  const ir::Linkage linkage = module[id].linkage;
  // Another thread may be rewriting a ranked function, so its blocks must not be looked at.
  const bool is_ranked = globals_.contains(id) && globals_[id].rank != GlobalFacts::kNoRank;
  if (is_ranked ? !module[id].body : module[id].is_declaration()) return false;
  if (linkage == ir::Linkage::LinkOnceOdr || linkage == ir::Linkage::WeakOdr) return true;
  return !ir::is_replaceable(linkage) &&
         (!allows_interposition_ || module[id].is_dso_local || ir::is_local(linkage));
}

const Summary* Facts::summary(GlobalId callee, GlobalId user) const {
  const uint32_t rank = globals_[callee].rank;
  if (rank >= globals_[user].rank) return nullptr;
  is_published_[rank].wait(false, std::memory_order_acquire);
  return is_definitive(callee) ? &globals_[callee].summary : nullptr;
}

void Facts::publish(GlobalId function, const Summary& summary) {
  globals_[function].summary = summary;
  is_published_[globals_[function].rank].store(true, std::memory_order_release);
  is_published_[globals_[function].rank].notify_all();
}

void Facts::mark_as_optimised() {
  const ir::Attribute mark{.key = module.strings.intern(kOptimisedMark)};
  for (const GlobalId id : functions_) {
    ir::Global& function = module[id];
    if (!function.is_erased)
      function.attributes =
          module.attributes.with_attribute(function.attributes, ir::kFunctionSlot, mark);
  }
}

bool Facts::is_read_only(GlobalId id) const {
  const ir::Global& global = module[id];
  if (global.kind != ir::GlobalKind::Variable || global.is_externally_initialized ||
      !is_definitive(id))
    return false;
  return global.is_constant ||
         (ir::is_local(global.linkage) && !global.section && !globals_[id].may_be_written);
}

bool Facts::is_address_taken(GlobalId function, ir::BlockId block) const {
  return globals_[function].has_block_addresses &&
         std::ranges::binary_search(block_addresses_, std::pair(function, block));
}

}  // namespace dropforge::opt
