#include "python/binding/debug_information.h"

#include <algorithm>

#include "support/text.h"

namespace dropforge::python {
namespace {

struct FieldOrder {
  std::string_view kind;
  std::string_view fields;  ///< Each between spaces. Those that are not listed come last.
};

constexpr FieldOrder kFieldOrders[] = {
    {"DIBasicType", " tag name size align encoding "},
    {"DICompileUnit", " language file producer isOptimized flags runtimeVersion emissionKind "},
    {"DICompositeType", " tag name scope file line baseType size align offset flags elements "},
    {"DIDerivedType", " tag name scope file line baseType size align offset "},
    {"DIFile", " filename directory "},
    {"DILocalVariable", " name arg scope file line type "},
    {"DILocation", " line column scope inlinedAt "},
    {"DISubprogram", " name linkageName scope file line type scopeLine "},
};

}  // namespace

bool has_debug_information(const ir::Module& module) {
  const StringId name = module.strings.find("llvm.dbg.cu");
  return name && std::ranges::count(module.metadata.named, name, &ir::NamedMetadata::name) != 0;
}

void order_debug_fields(ir::Module& module) {
  if (!has_debug_information(module)) return;
  for (const ir::MetadataId id : module.metadata.ids()) {
    ir::MetadataNode node = module.metadata[id];
    if (node.kind != ir::MetadataNode::Kind::Specialised) continue;
    const auto* order =
        std::ranges::find(kFieldOrders, module.strings[node.name], &FieldOrder::kind);
    if (order == std::end(kFieldOrders)) continue;
    std::vector<ir::MetadataField> fields(node.fields.begin(), node.fields.end());
    std::ranges::stable_sort(fields, {}, [&](const ir::MetadataField& field) {
      return order->fields.find(concat(' ', module.strings[field.name], ' '));
    });
    node.fields = fields;
    module.metadata.define(id, node);
  }
}

}  // namespace dropforge::python
