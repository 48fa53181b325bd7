#include "driver/system_assembler.h"

#include "codegen/context.h"
#include "driver/files.h"
#include "driver/system_linker.h"
#include "object/elf_reader.h"
#include "support/process.h"

namespace dropforge::driver {

bool needs_assembler(const Program& program) {
  const ir::Module& module = program.module;
  if (program.machine_text.find("INLINEASM") != std::string::npos) return true;
  for (const ir::ConstantId id : module.constants.ids()) {
    const ir::Constant& constant = module.constants[id];
    if (constant.kind == ir::ConstantKind::InlineAsm &&
        !codegen::Context::is_blank(constant.bytes()))
      return true;
  }
  return !codegen::Context::is_blank(module.assembly);
}

object::Object assemble(const std::string& text, const std::string& file, target::Arch arch) {
  const TemporaryFile output(".o", "");
  const ProcessOutcome outcome = run_process({tool_for(arch, "as"), "-o", output.path()}, text);
  if (!outcome.failure.empty()) throw InvalidInput({file}, "AssemblyError", outcome.report());
  return object::read_elf(InputFile(output.path()).text());
}

}  // namespace dropforge::driver
