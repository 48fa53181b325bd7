// `dropforge opcodes`: a line for each core and generic opcode, with its standing on each target.
#include "codegen/target.h"
#include "driver/backends.h"
#include "driver/compile.h"
#include "driver/target_choice.h"
#include "mir/standing.h"
#include "support/text.h"

namespace dropforge::driver {
namespace {

// The standing is that on the target's baseline CPU.
void add_standings(std::vector<std::string>& lines, std::string_view arch) {
  const ir::Module module{};
  Options options;
  options.triple = concat(arch, "-unknown-linux-gnu");
  const TargetChoice choice = choose_target(module, options);
  const ir::TypeLayout layout(module.types, choice.data_layout);
  object::Object object{.arch = choice.arch};
  const codegen::Context context(module, layout, {.features = choice.features}, object);
  const std::unique_ptr<codegen::Target> target = make_backend(context);
  mir::Function function;
  mir::Builder builder(function, *target);
  uint16_t opcode = mir::PHI;
  for (std::string& line : lines) {
    target->configure(choice.features);
    append(line, "  ", arch, ": ", mir::find_standing(builder, mir::Opcode{opcode++}));
  }
}

}  // namespace

std::string describe_opcodes() {
  constexpr size_t kSignatureColumn = 40, kStandingColumn = 50;
  std::vector<std::string> lines;
  for (uint16_t opcode = mir::PHI; opcode < mir::kFirstTargetOpcode; ++opcode) {
    const mir::Descriptor& descriptor = mir::describe(mir::Opcode{opcode});
    std::string& line = lines.emplace_back(descriptor.name.view());
    line.resize(kSignatureColumn, ' ');
    line += descriptor.signature.view();
    line.resize(kStandingColumn, ' ');
  }
  add_standings(lines, "x86_64");
  add_standings(lines, "aarch64");
  std::string text;
  for (const std::string& line : lines) append(text, line, '\n');
  return text;
}

}  // namespace dropforge::driver
