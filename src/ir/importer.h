// Copies things from one module's tables to another's, on demand and once each. It keeps its own
// stacks, so a chain of types, constants or metadata may be as long as it likes.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "ir/module.h"

namespace dropforge::ir {

/// Each `import` takes an id of the source, or none, and gives the destination's.
class Importer {
 public:
  /// `import_global` is asked at every mention. It may import types and strings, but no values.
  Importer(Module& destination, const Module& source,
           std::function<GlobalId(GlobalId)> import_global = {});

  /// Declares two types to be the same, before either is imported.
  void equate(TypeId in_source, TypeId in_destination) { types_[in_source] = in_destination; }

  StringId import(StringId id);
  /// A struct takes the place of one with its name if they have the same fields or either is
  /// opaque; otherwise it is renamed.
  TypeId import(TypeId id);
  Value import(Value value);
  AttributeListId import(AttributeListId id);
  /// The node is defined by the next `finish_metadata`.
  MetadataId import(MetadataId id);
  MetadataField import(MetadataField field);
  AttachmentsId import(AttachmentsId id);
  /// Takes a copy of a source's body. Blocks and instructions keep their ids.
  void import_in_place(Body& body);

  void finish_metadata();

 private:
  TypeId import_struct(const Type& type, std::span<const TypeId> fields);
  TypeId new_struct(const Type& type);
  void finish_type(TypeId id);
  Value import_constant(ConstantId root);
  AttributeSetId import(AttributeSetId id);
  CallSiteId import(CallSiteId id);
  void import_details(Inst& inst);

  template <typename Item>
  std::vector<Item> import_all(std::span<const Item> items) {
    std::vector<Item> imported(items.begin(), items.end());
    for (Item& item : imported) item = import(item);
    return imported;
  }

  Module& destination_;
  const Module& source_;
  std::function<GlobalId(GlobalId)> import_global_;
  SideTable<StringId, StringId> strings_;
  SideTable<TypeId, TypeId> types_;
  SideTable<TypeId, uint8_t> open_structs_;
  SideTable<ConstantId, Value> constants_;
  SideTable<AttributeSetId, AttributeSetId> attribute_sets_;
  SideTable<CallSiteId, CallSiteId> call_sites_;
  SideTable<MetadataId, MetadataId> nodes_;
  SideTable<AttachmentsId, AttachmentsId> attachments_;
  std::vector<MetadataId> undefined_nodes_;
};

}  // namespace dropforge::ir
