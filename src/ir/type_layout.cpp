#include "ir/type_layout.h"

#include <algorithm>
#include <utility>

namespace dropforge::ir {
namespace {

constexpr uint64_t kSizeLimit = uint64_t{1} << 61;

uint32_t saturated(uint64_t count) { return std::min<uint64_t>(count, UINT32_MAX); }

}  // namespace

TypeLayout::TypeLayout(const TypeTable& types, target::DataLayout data_layout)
    : types_(&types), data_layout_(std::move(data_layout)) {
  update();
}

void TypeLayout::update() {
  const size_t known = entries_.size();
  entries_.resize(types_->size());

  // Members first. A struct gets its body late, so its members may have higher ids, at any depth.
  struct Visit {
    TypeId id;
    size_t next_member;
  };
  std::vector<Visit> stack;
  const auto enter = [&](TypeId id) {
    if (!std::exchange(entries_[id].is_visited, true)) stack.push_back({id, 0});
  };
  for (size_t index = known; index < entries_.size(); ++index) {
    enter(TypeId(index));
    while (!stack.empty()) {
      const auto [id, member] = stack.back();
      const Type& type = (*types_)[id];
      const size_t members = type.kind == TypeKind::Struct  ? type.members.size()
                             : type.kind == TypeKind::Array ? 1
                                                            : 0;
      if (member < members) {
        ++stack.back().next_member;
        enter(type.member(member));
      } else {
        lay_out(id);
        stack.pop_back();
      }
    }
  }
}

uint32_t TypeLayout::scalar_bits(TypeId type) const {
  const Type& scalar = (*types_)[type];
  return scalar.is_pointer() ? data_layout_.pointer_bits(scalar.address_space()) : scalar.bits;
}

void TypeLayout::lay_out(TypeId id) {
  const Type& type = (*types_)[id];
  Entry& entry = entries_[id];
  const auto set_bits = [&](uint64_t bits, target::Alignment alignment) {
    entry.is_sized = true;
    entry.store_size = divide_up(bits, 8);
    entry.alignment = alignment;
  };

  if (type.is_integer()) {
    set_bits(type.bits, data_layout_.integer_alignment(type.bits));
  } else if (type.is_float()) {
    set_bits(type.bits, data_layout_.float_alignment(type.bits));
  } else if (type.is_pointer()) {
    set_bits(scalar_bits(id), data_layout_.pointer_alignment(type.address_space()));
  } else if (type.kind == TypeKind::Vector && type.count <= UINT32_MAX) {
    const uint64_t bits = type.count * scalar_bits(type.element);
    set_bits(bits, data_layout_.vector_alignment(bits));
  } else if (type.kind == TypeKind::Array) {
    const Entry& element = entries_[type.element];
    entry.alignment = element.alignment;
    entry.is_sized =
        element.is_sized && (element.size == 0 || type.count < kSizeLimit / element.size);
    entry.store_size = element.size * type.count;
    entry.leaf_count = saturated(uint64_t{element.leaf_count} * saturated(type.count));
    entry.nesting = element.nesting + 1;
  } else if (type.kind == TypeKind::Struct) {
    lay_out_struct(type, entry);
  }
  if (!entry.is_sized) entry.store_size = 0;
  entry.size = align_up(entry.store_size, std::max(entry.alignment.abi, 1U));
}

void TypeLayout::lay_out_struct(const Type& type, Entry& entry) {
  bool is_sized = !type.is_opaque;
  uint64_t offset = 0;
  uint32_t alignment = 1;
  entry.leaf_count = 0;
  entry.first_offset = static_cast<uint32_t>(offsets_.size());
  for (const TypeId member : type.members) {
    const Entry& field = entries_[member];
    const uint32_t field_alignment = type.is_packed ? 1 : field.alignment.abi;
    offset = align_up(offset, field_alignment);
    offsets_.push_back(offset);
    offset += field.size;
    entry.leaf_count = saturated(uint64_t{entry.leaf_count} + field.leaf_count);
    entry.nesting = std::max(entry.nesting, field.nesting + 1);
    alignment = std::max(alignment, field_alignment);
    is_sized = is_sized && field.is_sized && offset < kSizeLimit;
  }
  const target::Alignment least = data_layout_.aggregate_alignment();
  entry.is_sized = is_sized;
  entry.store_size = align_up(offset, alignment);
  entry.alignment = {type.is_packed ? 1 : std::max(alignment, least.abi),
                     std::max(alignment, least.preferred)};
}

}  // namespace dropforge::ir
