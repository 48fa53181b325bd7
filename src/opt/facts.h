// What the optimiser knows about the module as a whole.
//
// Functions are optimised callees first, several at once. One may rely on another's result only if
// that has a lower rank, and waits for it; so the outcome is the same on any number of threads.
// While they run, the only table of the module that grows is that of constants.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "ir/module.h"
#include "ir/type_layout.h"
#include "opt/effects.h"
#include "opt/library.h"
#include "opt/tbaa.h"

namespace dropforge::opt {

/// What optimising a function found out about it.
struct Summary {
  Effects effects;
  uint32_t size = 0;
  uint32_t stack_bytes = 0;
  uint32_t inlined_depth = 0;  ///< The most times that any of its code has been inlined.
  bool can_inline = false;
  bool never_returns = false;
  bool may_unwind = true;
  bool has_indirect_calls = false;
  bool passes_vectors = false;  ///< In registers that depend on the features of its CPU.
};

struct GlobalFacts {
  static constexpr uint32_t kNoRank = UINT32_MAX;

  uint32_t rank = kNoRank;      ///< Of a function that is optimised.
  uint32_t call_count = 0;      ///< Before any inlining.
  bool has_other_uses = false;  ///< Than being called, loaded from or stored to directly.
  bool may_be_written = false;  ///< It is stored to, or its address goes where that cannot be seen.
  bool has_block_addresses = false;
  bool is_recursive = false;
  bool is_optimised_copy = false;  ///< See Settings::marks_functions.
  Effects declared;
  Summary summary;
};

class Facts {
 public:
  /// The module is verified.
  Facts(ir::Module& module, const ir::TypeLayout& layout, const target::Features& features = {});

  /// Once slots are promoted: finds how each global is used, and ranks the functions.
  void survey_uses();

  const GlobalFacts& operator[](ir::GlobalId id) const { return globals_[id]; }
  /// Those that are optimised; once they are ranked, in that order.
  std::span<const ir::GlobalId> functions() const { return functions_; }

  /// Null unless `user` may rely on it: the definition is the one that runs, and of lower rank.
  const Summary* summary(ir::GlobalId callee, ir::GlobalId user) const;
  void publish(ir::GlobalId function, const Summary& summary);

  void mark_as_optimised();

  /// Only while no other thread runs.
  Library::Callee declare(ir::Intrinsic intrinsic, std::span<const ir::TypeId> overloads,
                          ir::TypeId result, std::span<const ir::TypeId> parameters);

  Effects effects_of_site(ir::CallSiteId site) const { return site_effects_[site]; }
  /// No definition at link time can differ from this one in what it does.
  bool is_definitive(ir::GlobalId id) const;
  /// Its initialiser is what every load finds.
  bool is_read_only(ir::GlobalId id) const;
  /// Only loads and stores name it. No pass may give it another kind of use.
  bool has_no_pointers(ir::GlobalId id) const {
    return !globals_[id].has_other_uses && module[id].kind == ir::GlobalKind::Variable &&
           ir::is_local(module[id].linkage) && !module[id].section;
  }
  bool is_called_just_once(ir::GlobalId id) const {
    return globals_[id].call_count == 1 && !globals_[id].has_other_uses &&
           ir::is_local(module[id].linkage);
  }
  bool is_address_taken(ir::GlobalId function, ir::BlockId block) const;

  /// The list of one index, for members up to kMostMembers.
  static constexpr uint32_t kMostMembers = 64;
  ir::IndexListId single_index(uint32_t index) const { return single_indices_[index]; }
  /// An invoke's site, as a call's.
  ir::CallSiteId plain_site(ir::CallSiteId site) const { return plain_sites_[site]; }
  /// A call's site, as an invoke's. Only in a module that has an invoke.
  ir::CallSiteId invoke_site(ir::CallSiteId site) const { return invoke_sites_[site]; }
  /// For copying `byval` arguments; none in a module that has no such attribute.
  ir::GlobalId memcpy_function;
  ir::CallSiteId memcpy_site;

  ir::Module& module;
  const ir::TypeLayout& layout;
  const Tbaa tbaa;
  Library library;
  bool keeps_places = false;
  bool is_for_reading = false;
  bool is_eager = false;  ///< Larger code and a longer compile are worth it.

 private:
  // facts.cpp
  void declare_helpers();
  void declare_memcpy();
  void pair_call_sites();

  // facts_survey.cpp
  void note_use(const ir::Body& body, const ir::Inst& user, size_t index, ir::GlobalId used);
  void count_uses(ir::GlobalId function, std::vector<ir::GlobalId>& callees);
  void count_constant_uses();
  void rank_functions(const SideTable<ir::GlobalId, std::vector<ir::GlobalId>>& callees);

  bool allows_interposition_ = false;
  SideTable<ir::GlobalId, GlobalFacts> globals_;
  SideTable<ir::CallSiteId, Effects> site_effects_;
  SideTable<ir::CallSiteId, ir::CallSiteId> plain_sites_;
  SideTable<ir::CallSiteId, ir::CallSiteId> invoke_sites_;
  std::vector<ir::GlobalId> functions_;
  std::unique_ptr<std::atomic<bool>[]> is_published_;
  std::vector<std::pair<ir::GlobalId, ir::BlockId>> block_addresses_;
  std::vector<ir::IndexListId> single_indices_;
  SideTable<ir::ConstantId, bool> is_constant_used_;
};

}  // namespace dropforge::opt
