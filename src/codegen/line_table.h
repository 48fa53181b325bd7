// DWARF that maps code to source lines, which is what a debugger needs for breakpoints, stepping
// and backtraces. It says nothing of variables or types.
#pragma once

#include <map>

#include "codegen/target.h"

namespace dropforge::codegen {

/// The files and lines of a module's `!dbg` places. Threads only read it.
class SourceMap {
 public:
  struct Line {
    uint32_t file = 0;  ///< Counted from 1, as in DWARF; 0 if the place is unknown.
    uint32_t line = 0;
    uint32_t column = 0;
  };

  explicit SourceMap(const ir::Module& module);

  /// Of a DILocation or a DISubprogram.
  Line line_of(ir::MetadataId place) const;
  const std::vector<std::string>& files() const { return files_; }

 private:
  const ir::MetadataField* field(ir::MetadataId node, std::string_view name) const;

  const ir::Module& module_;
  SideTable<ir::MetadataId, uint32_t> file_numbers_;
  std::vector<std::string> files_;
};

class LineTable {
 public:
  LineTable(const ir::Module& module, object::Object& object)
      : map_(module), module_(module), object_(object) {}

  /// The function is in the object already.
  void add_function(ir::GlobalId function, const CompiledFunction& compiled);
  void finish(const DataRelocations& relocations);

  /// Turns the listing's marks of places into `.loc` directives, for the assembler to do the rest.
  std::string annotate(ir::GlobalId function, std::string_view listing);

 private:
  using Bytes = std::vector<uint8_t>;

  /// One compile unit for each section of code.
  struct Unit {
    Bytes program;
    std::vector<std::pair<size_t, object::SymbolId>> sequence_starts;
    std::vector<object::SymbolId> functions;
  };

  SourceMap::Line opening_line(ir::GlobalId function) const;

  SourceMap map_;
  const ir::Module& module_;
  object::Object& object_;
  std::map<object::SectionId, Unit> units_;
  bool has_listed_files_ = false;
};

}  // namespace dropforge::codegen
