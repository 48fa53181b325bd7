// The one pipeline that every interface calls.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "codegen/destination.h"
#include "ir/module.h"
#include "object/object.h"
#include "support/pass_trace.h"

namespace dropforge::driver {

using codegen::Destination;

/// Who generates the code; see llvm_backend.h.
enum class Backend : uint8_t { FromEnvironment, Dropforge, Llvm };

struct Options {
  unsigned optimisation_level = 2;
  std::string triple;    ///< Empty for the module's, or failing that the host's.
  std::string cpu;       ///< Empty for the target's baseline; "native" for the host.
  std::string features;  ///< "+avx2,-fma", on top of the CPU's.
  unsigned threads = 1;
  Destination destination = Destination::Object;
  bool writes_lines = false;  ///< A DWARF line table, from the `!dbg` places.
  bool optimises_ir = true;   ///< If not, the level applies to the back end alone.
  Backend backend = Backend::FromEnvironment;
  Timings* timings = nullptr;      ///< If set, each stage adds its time here.
  bool checks_allocation = false;  ///< Proves each function's register allocation. Slow.
  const PassTrace* trace = nullptr;
};

/// An input: IR, and for a `.mir` file the text of the machine functions that go with it.
struct Program {
  ir::Module module;
  std::string machine_text;
  uint32_t machine_text_line = 0;
};

/// Reads IR, bitcode or machine IR; the bytes say which. `file` names it in errors.
Program load(std::string_view text, const std::string& file, Timings* timings = nullptr);

/// Verifies `other`, and links it into `program`, which must be valid, by the IR's linkage rules.
void link(Program& program, Program other);

// Each of these verifies first.

void check(const Program& program, const Options& options);
object::Object compile(Program program, const Options& options);

enum class TextForm : uint8_t { Ir, GenericMir, Mir, Assembly, Bitcode, FlowGraphs };
std::string emit_text(Program program, const Options& options, TextForm form);

/// A line per machine opcode, name first.
std::string describe_opcodes();

}  // namespace dropforge::driver
