// Turns stack slots into SSA values.
//
// A slot qualifies if every use is a load, a store or a block operation at a known offset. It is
// cut wherever any access begins or ends, and each piece becomes a variable; an access that spans
// pieces is assembled from them, or taken apart, as an integer.
#pragma once

#include "opt/ssa.h"

namespace dropforge::opt {

class Promoter {
 public:
  Promoter(Function& function, SsaBuilder& ssa) : function_(function), ssa_(ssa) {}

  /// True if anything changed.
  bool run();

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Slot {
    InstId alloca;
    uint32_t size;
    bool qualifies = true;
    bool has_block_operations = false;
  };

  /// An address within a slot.
  struct Pointer {
    uint32_t slot = kNone;
    int64_t offset = 0;
  };

  struct Access {
    InstId inst;
    uint32_t begin;
    uint32_t end;
    TypeId type;  ///< None for a block operation.
  };

  struct Piece {
    uint32_t begin;
    uint32_t end;
    TypeId type;
  };

  struct Step {
    InstId inst;  ///< A load or a store of the whole piece.
    uint32_t piece;
  };

  // promote.cpp
  bool find_slots();
  void note_use(InstId user, size_t index, Pointer pointer);
  bool cut(const Slot& slot, std::span<const Access> accesses);
  void add_type_cuts(TypeId type, uint64_t offset, Piece range);
  std::span<const Piece> pieces_of(const Access& access) const;
  void promote(std::span<const Access> accesses);

  // promote_rewrite.cpp
  void expand_block_operation(const Access& access);
  void split_load(const Access& access);
  void split_store(const Access& access);
  Value convert(InstId before, Value value, TypeId type);
  TypeId integer_of_size(uint64_t bytes) const;
  bool converts_to_integer(TypeId type) const;

  Function& function_;
  SsaBuilder& ssa_;
  std::vector<Slot> slots_;
  size_t qualified_count_ = 0;
  SideTable<InstId, Pointer> pointers_;
  std::vector<std::pair<uint32_t, Access>> found_;
  Buckets<Access> accesses_;
  std::vector<uint32_t> cuts_;
  std::vector<Piece> pieces_;
  std::vector<Piece> typed_leaves_;
  std::vector<Step> steps_;
  Buckets<InstId> steps_by_piece_;
};

}  // namespace dropforge::opt
