#include "driver/target_choice.h"

#include "support/error.h"

namespace dropforge::driver {
namespace {

// Nearly every module has the host's layout, and parsing it is a twentieth of a small compile.
target::DataLayout parse_layout(const std::string& text) {
  static const auto* const kHost = [] {
    std::string host = target::DataLayout::text_for(target::Triple::host());
    return new std::pair(host, target::DataLayout::parse(host));
  }();
  return text == kHost->first ? kHost->second : target::DataLayout::parse(text);
}

}  // namespace

target::Triple choose_triple(const ir::Module& module, const Options& options) {
  // Parsing a triple takes as long as compiling a small function.
  target::Triple host = target::Triple::host();
  const std::string& text = options.triple.empty() ? module.triple : options.triple;
  if (text == host.text) return host;
  if (!options.triple.empty()) return target::Triple::parse(text);
  // llvmlite writes this triple into a module that was given none.
  return text.empty() || text == "unknown-unknown-unknown" ? host : target::Triple::parse(text);
}

bool is_generated(const target::Triple& triple) {
  return triple.arch != target::Arch::Other && triple.object_format == target::ObjectFormat::Elf &&
         triple.os != "windows" && !triple.environment.ends_with("32");
}

TargetChoice choose_target(const ir::Module& module, const Options& options) {
  const target::Triple host = target::Triple::host();
  const target::Triple triple = choose_triple(module, options);
  if (!is_generated(triple)) {
    throw Unsupported({module.file}, concat("the target ", triple.text,
                                            "; Dropforge generates x86-64 and AArch64 ELF"));
  }
  if (options.destination == Destination::Memory && triple.arch != host.arch) {
    throw Unsupported({module.file}, concat("running ", triple.text, " code on ", host.text));
  }

  const std::string layout =
      module.data_layout.empty() ? target::DataLayout::text_for(triple) : module.data_layout;
  TargetChoice choice{triple.arch, parse_layout(layout),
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
