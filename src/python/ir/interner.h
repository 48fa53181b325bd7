// Interns the objects that stand outside the bodies into the module that is being lowered.
#pragma once

#include "ir/module.h"
#include "python/ir/objects.h"

namespace dropforge::python::front {

/// Thrown where only the module's whole text can say what it means, or what is wrong with it.
struct NeedsText {};

inline void expect(bool is_plain) {
  if (!is_plain) throw NeedsText();
}

long long number_from(PyObject* number, long long least, long long most);
/// The position of `word` among `names`, or 0 if it is false or null.
size_t word_index(std::span<const std::string_view> names, nb::handle word);
/// These take null and None too.
ir::Align alignment_from(nb::handle bytes);
ir::CallingConvention convention_from(nb::handle word);
/// A string that is printed between quotes as it is, so that the parser would read escapes in it.
std::string_view unescaped_view(nb::handle text);

class Interner {
 public:
  /// `nodes` is a tuple of the module's metadata nodes, each of which has its position as its id.
  Interner(ir::Module& module, Ref nodes) : module_(module), nodes_(std::move(nodes)) {}

  ir::Module& module() { return module_; }

  ir::TypeId type(nb::handle object, unsigned depth = 0);
  /// A type that values can have.
  ir::TypeId member(nb::handle object, unsigned depth = 0);
  std::vector<ir::TypeId> members(nb::handle objects, unsigned depth = 0);

  /// A constant, or a global that has been declared.
  ir::Value value(nb::handle object, unsigned depth = 0);

  /// `set` is an AttributeSet, null or None, on something of the type `type`.
  ir::AttributeSetId attributes(nb::handle set, nb::handle type, uint8_t position);

  ir::MetadataId node(nb::handle object);
  ir::MetadataField field(nb::handle element);
  StringId metadata_name(nb::handle name);
  /// From a `metadata` dictionary, or null.
  ir::AttachmentsId attachments(nb::handle attached);

 private:
  ir::Value content(ir::TypeId type, nb::handle held, unsigned depth);
  ir::Value integer(ir::TypeId type, nb::handle number);
  ir::Value real(ir::TypeId type, nb::handle number);
  ir::Value aggregate(ir::TypeId type, nb::handle held, unsigned depth);

  ir::Module& module_;
  Ref nodes_;
};

/// Of a stock function with blocks.
ir::Body lower_body(Interner& interner, nb::handle function, ir::TypeId signature);

}  // namespace dropforge::python::front
