// The verifier. Later stages trust what it accepts, and every compile runs it, so it is one walk.
//
// Invalid IR throws InvalidInput of kind "VerifyError"; raw text throws Unsupported.
#pragma once

#include <string_view>
#include <vector>

#include "ir/cfg.h"
#include "ir/constant_checker.h"
#include "ir/module.h"
#include "support/dominators.h"

namespace dropforge::ir {

/// Everything outside function bodies.
void verify_globals(const Module& module);

/// The globals, then every function.
void verify(const Module& module);

/// Checks the bodies of a module that has passed `verify_globals`. It only reads the module, so
/// each thread may have its own; once warm it does not allocate. Of the bodies, it reads only the
/// one that it is given and those whose blocks that one takes the address of.
class FunctionVerifier {
 public:
  explicit FunctionVerifier(const Module& module);
  FunctionVerifier(const FunctionVerifier&) = delete;
  FunctionVerifier& operator=(const FunctionVerifier&) = delete;

  /// Does nothing for a declaration.
  void verify(GlobalId function);

  /// Of the function that passed last, with its predecessors.
  const Cfg& cfg() const { return cfg_; }

 private:
  struct Use {
    InstId user;
    InstId definition;
    BlockId block;  ///< Where the value is needed: for a phi, at the end of the incoming block.
  };

  /// An instruction that the walk has passed. Others, and invokes, have rank zero.
  struct Passed {
    uint32_t rank;  ///< Of its block.
    uint32_t type;
  };
  static constexpr uint32_t kEntryRank = UINT32_MAX;

  /// What a phi must say about one predecessor of its block.
  struct Edge {
    BlockId target{};
    uint32_t count = 0;
    InstId phi{};  ///< The last that named it; the fields below are about this phi.
    uint32_t entries = 0;
    Value value{};
  };

  // The walk, in verify_body.cpp.
  void check_block(BlockId block);
  template <Opcode Model>
  void check_like(InstId id, const Inst& inst);
  TypeId check_operand(InstId id, Value operand);
  TypeId check_label(InstId id, Value operand);
  TypeId check_callee(InstId id, Value operand);
  TypeId check_distant_local(InstId id, InstId definition);
  TypeId check_rare_operand(InstId id, Value operand);
  void check_position(InstId id, const Inst& inst);
  void check_cases(InstId id);
  void check_call(InstId id, const Inst& inst);
  void check_call_attributes(InstId id, const CallSite& site);
  void check_exception_handling(InstId id);

  // In verify_special_calls.cpp.
  void check_intrinsic_call(InstId id, const Global& callee);
  void check_intrinsic_arguments(InstId id, Intrinsic intrinsic, std::span<const Value> arguments);
  void check_must_tail(InstId id);

  // What needs the whole graph, in verify_flow.cpp.
  void check_flow();
  void check_phis(BlockId block);
  void check_pad_entries(InstId pad);
  void check_dominance();
  bool is_available(const Use& use);
  bool is_sole_way_in(BlockId from, BlockId to);

  /// The first instruction that is neither a phi nor inert, starting at `id`.
  InstId skip_phis(InstId id) const;
  bool is_printable(InstId id);
  [[noreturn, gnu::cold]] void fail(InstId id, std::string_view problem);
  [[noreturn, gnu::cold]] void fail_on(InstId id, Problem problem);
  [[noreturn, gnu::cold]] void fail(std::string_view problem) const;

  const Module& module_;
  TypeRules rules_;
  ConstantChecker constants_;
  SideTable<CallSiteId, uint8_t> checked_call_sites_;

  GlobalId function_;
  const Body* body_ = nullptr;
  TypeId result_type_;
  TypeId exception_type_;
  BlockId block_;
  /// Counts blocks from one, but is highest for the entry block, whose values all others may use.
  uint32_t rank_ = 0;
  /// With a last entry that is never passed, for operands that are not instructions.
  SideTable<InstId, Passed> passed_;
  std::vector<TypeId> operand_types_;
  std::vector<Use> distant_uses_;
  std::vector<BlockId> phi_blocks_;
  std::vector<InstId> pads_;
  std::vector<InstId> invokes_;
  std::vector<uint32_t> cases_;
  SideTable<BlockId, Edge> edges_;
  SideTable<BlockId, uint32_t> ways_in_;
  Cfg cfg_;
  DominatorTree<BlockId> dominators_;
};

}  // namespace dropforge::ir
