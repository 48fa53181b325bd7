// Debug information: enough for a line table, so that a debugger can stop and step in Viper.
#pragma once

#include <map>

#include "ir/module.h"
#include "viper/check/tree.h"

namespace dropforge::viper {

class Lines {
 public:
  Lines(const Sources& sources, std::string directory, ir::Module& module)
      : sources_(sources), directory_(std::move(directory)), module_(module) {}

  /// Gives the function's first place. A standard module has none, so a debugger steps over it.
  ir::MetadataId begin_function(const Function& function, ir::GlobalId id);
  /// `otherwise` if the span lies in another file than the current function.
  ir::MetadataId place(Span span, ir::MetadataId otherwise);

 private:
  using Field = ir::MetadataField;
  ir::MetadataId add(std::string_view kind, std::initializer_list<Field> fields, bool is_distinct);
  Field field(std::string_view name, Field::Kind kind, uint32_t payload);
  Field text(std::string_view name, std::string_view value, Field::Kind kind = Field::Kind::String);
  Field node(std::string_view name, ir::MetadataId id) {
    return field(name, Field::Kind::Node, id.index);
  }
  void add_unit(ir::MetadataId file);

  const Sources& sources_;
  std::string directory_;
  ir::Module& module_;
  std::map<const SourceFile*, ir::MetadataId> files_;
  ir::MetadataId unit_;
  ir::MetadataId type_;

  // Of the current function.
  const SourceFile* file_ = nullptr;
  ir::MetadataId subprogram_;
  std::map<uint32_t, ir::MetadataId> places_;
};

}  // namespace dropforge::viper
