#include "driver/target_choice.h"

#include "support/error.h"

namespace dropforge::driver {

TargetChoice choose_target(const ir::Module& module, const Options& options) {
  // llvmlite writes this triple into a module that was given none.
  const bool module_has_triple =
      !module.triple.empty() && module.triple != "unknown-unknown-unknown";
  const target::Triple host = target::Triple::host();
  const target::Triple triple = !options.triple.empty() ? target::Triple::parse(options.triple)
                                : module_has_triple     ? target::Triple::parse(module.triple)
                                                        : host;
  const bool is_system_v = triple.object_format == target::ObjectFormat::Elf &&
                           triple.os != "windows" && !triple.environment.ends_with("x32");
  if (triple.arch != target::Arch::X86_64 || !is_system_v) {
    throw Unsupported({module.file},
                      concat("the target ", triple.text, "; Dropforge generates x86-64 ELF"));
  }
  if (options.destination == Destination::Memory && triple.arch != host.arch) {
    throw Unsupported({module.file}, concat("running ", triple.text, " code on ", host.text));
  }

  TargetChoice choice{
      triple.arch,
      target::DataLayout::parse(module.data_layout.empty() ? target::DataLayout::text_for(triple)
                                                           : module.data_layout),
      target::Features::of_cpu(triple.arch, options.cpu)};
  choice.features.apply(options.features);
  if (choice.data_layout.is_big_endian() || choice.data_layout.pointer_bits() != 64 ||
      choice.data_layout.index_bits() != 64) {
    throw Unsupported({module.file},
                      concat("the data layout \"", module.data_layout, "\" on ", triple.text));
  }
  return choice;
}

}  // namespace dropforge::driver
