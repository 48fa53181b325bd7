// A machine IR file is an IR module, which supplies the globals and each function's properties,
// followed by machine functions that replace the bodies of some or all of its functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/context.h"
#include "driver/compile.h"
#include "mir/parser.h"

namespace dropforge::driver {

/// Only a file whose name or first line says so is searched for machine functions.
Program parse_program(std::string_view text, const std::string& file);

/// All that precedes the machine functions.
std::string print_machine_header(const ir::Module& module);

/// The machine functions of a program, which outlives this. Threads may share it.
class MachineFile {
 public:
  MachineFile(const Program& program, const codegen::Context& context);

  bool empty() const { return texts_.empty(); }
  bool replaces(ir::GlobalId function) const {
    return static_cast<bool>(by_function_.get(function));
  }
  /// Builds and verifies a function that the file replaces.
  void parse(ir::GlobalId function, mir::Builder& builder) const;

 private:
  const codegen::Context& context_;
  std::vector<mir::FunctionText> texts_;
  SideTable<ir::GlobalId, Id<mir::FunctionText>> by_function_;
};

}  // namespace dropforge::driver
