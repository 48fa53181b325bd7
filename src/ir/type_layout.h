// The size, alignment and field offsets of every type in a module, worked out once.
#pragma once

#include <vector>

#include "ir/types.h"
#include "target/data_layout.h"

namespace dropforge::ir {

class TypeLayout {
 public:
  /// Covers the types that exist now; `update` adds later ones.
  TypeLayout(const TypeTable& types, target::DataLayout data_layout);
  void update();

  /// False for void, functions, opaque and self-containing structs, scalable vectors, and anything
  /// of 2^61 bytes or more. Their size reads as zero.
  bool is_sized(TypeId type) const { return entries_[type].is_sized; }
  /// The distance between array elements.
  uint64_t size(TypeId type) const { return entries_[type].size; }
  /// The bytes that a store may overwrite.
  uint64_t store_size(TypeId type) const { return entries_[type].store_size; }
  uint32_t alignment(TypeId type) const { return entries_[type].alignment.abi; }
  uint32_t preferred_alignment(TypeId type) const { return entries_[type].alignment.preferred; }

  /// How many scalars and vectors an aggregate holds (at most UINT32_MAX), and how deep they lie.
  uint32_t leaf_count(TypeId type) const { return entries_[type].leaf_count; }
  uint32_t nesting(TypeId type) const { return entries_[type].nesting; }

  /// Of a struct's field or an array's element.
  uint64_t offset(TypeId aggregate, uint64_t index) const {
    const Type& type = (*types_)[aggregate];
    if (type.kind != TypeKind::Struct) return index * size(type.element);
    return offsets_[entries_[aggregate].first_offset + index];
  }

  /// The width of an integer, float or pointer.
  uint32_t scalar_bits(TypeId type) const;
  const target::DataLayout& data_layout() const { return data_layout_; }

 private:
  struct Entry {
    uint64_t size = 0;
    uint64_t store_size = 0;
    target::Alignment alignment;
    uint32_t first_offset = 0;
    uint32_t leaf_count = 1;
    uint32_t nesting = 0;
    bool is_sized = false;
    bool is_visited = false;
  };

  void lay_out(TypeId id);
  void lay_out_struct(const Type& type, Entry& entry);

  const TypeTable* types_;
  target::DataLayout data_layout_;
  SideTable<TypeId, Entry> entries_;
  std::vector<uint64_t> offsets_;
};

}  // namespace dropforge::ir
