#include "driver/viper_compiler.h"

#include <unistd.h>

#include "driver/files.h"
#include "target/triple.h"
#include "viper/lower/lower.h"

namespace dropforge::driver {

ViperCompiler::ViperCompiler(std::vector<std::string> folders, const Options& options)
    : folders_(std::move(folders)),
      timings_(options.timings),
      triple_(options.triple),
      store_(std::make_unique<viper::SyntaxStore>()) {
  const target::Triple triple =
      triple_.empty() ? target::Triple::host() : target::Triple::parse(triple_);
  if (triple.arch_name != "x86_64" || !triple.os.starts_with("linux")) {
    throw Unsupported(
        {}, concat("Viper for ", triple.text, ": it knows the C ABI of x86-64 Linux only"));
  }
  const auto find = [this](std::string name) -> std::optional<viper::ModuleSource> {
    std::ranges::replace(name, '.', '/');
    for (const std::string& folder : folders_) {
      for (const std::string_view ending : {"/__init__.vp", ".vp", "/__init__.vpi", ".vpi", "/"}) {
        const std::string path =
            concat(folder, folder.empty() || folder.ends_with('/') ? "" : "/", name, ending);
        if (access(path.c_str(), F_OK) != 0) continue;
        if (ending == "/") return viper::ModuleSource{.path = path, .is_package = true};
        dependencies_.push_back(path);
        return viper::ModuleSource{.path = path,
                                   .text = std::string(InputFile(path).text()),
                                   .is_interface = ending.ends_with('i'),
                                   .is_package = ending.starts_with('/')};
      }
    }
    return {};
  };
  checker_ = std::make_unique<viper::Checker>(*store_, find, triple.arch_name);
}

ViperCompiler::~ViperCompiler() = default;

std::optional<Program> ViperCompiler::compile(std::string_view text, const std::string& file,
                                              ViperProduct product) {
  const bool is_entry = product == ViperProduct::PromptEntry;
  std::string name = file.substr(file.rfind('/') + 1);
  name = name.substr(0, name.rfind('.'));
  if (!viper::library_source(name).empty()) name = "__main__";
  const auto unit = timed(timings_, "parse and check", [&] {
    return checker_->check(store_->sources.add(file, text), name,
                           is_entry ? viper::Input::Prompt : viper::Input::File);
  });
  if (!unit) return {};
  Program program;
  program.module.file = program.module.source_filename = file;
  program.module.triple = triple_;
  timed(timings_, "lower", [&] {
    viper::lower(*unit, store_->names, static_cast<viper::Product>(product), program.module);
  });
  initialisers_.clear();
  for (const viper::Function* each : unit->initialisers)
    initialisers_.push_back(each->symbol + (each->may_raise ? ".guarded" : ""));
  return program;
}

std::string ViperCompiler::take_diagnostics(viper::DiagnosticStyle style) {
  return render(store_->sources, std::exchange(store_->diagnostics, {}), style);
}

std::string ViperCompiler::interface() { return checker_->interface_text(); }

}  // namespace dropforge::driver
