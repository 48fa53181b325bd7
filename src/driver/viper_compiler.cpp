#include "driver/viper_compiler.h"

#include <unistd.h>

#include <filesystem>

#include "driver/files.h"
#include "target/triple.h"
#include "viper/lower/lower.h"

namespace dropforge::driver {

namespace {

target::Triple triple_of(const Options& options) {
  return options.triple.empty() ? target::Triple::host() : target::Triple::parse(options.triple);
}

/// The dotted name by which others import the file. `root` becomes the folder of its top package.
std::string module_name(const std::string& file, std::string& root) {
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::absolute(file, ignored).lexically_normal();
  std::string name = path.stem();
  while (name != "main" && path.parent_path().has_stem() &&
         access((path.parent_path() / "__init__.vp").c_str(), F_OK) == 0) {
    path = path.parent_path();
    name =
        name == "__init__" ? path.filename().string() : concat(path.filename().string(), ".", name);
    root = path.parent_path();
  }
  return viper::library_source(name).empty() ? name : "__main__";
}

}  // namespace

ViperCompiler::ViperCompiler(std::vector<std::string> folders, const Options& options)
    : folders_(std::move(folders)),
      options_(options),
      store_(std::make_unique<viper::SyntaxStore>()) {
  const target::Triple triple = triple_of(options);
  if (triple.arch == target::Arch::Other || !triple.os.starts_with("linux")) {
    throw Unsupported({}, concat("Viper for ", triple.text,
                                 ": it knows the C ABIs of Linux on x86-64 and AArch64"));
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
  checker_ = std::make_unique<viper::Checker>(
      *store_, find, triple.arch == target::Arch::AArch64 ? "aarch64" : "x86_64");
}

ViperCompiler::~ViperCompiler() = default;

std::optional<Program> ViperCompiler::compile(std::string_view text, const std::string& file,
                                              ViperProduct product) {
  using viper::Input;
  const Input input = product == ViperProduct::PromptEntry ? Input::Prompt
                      : product == ViperProduct::Hosted    ? Input::Hosted
                                                           : Input::File;
  std::string root;
  const std::string name = input == Input::File ? module_name(file, root) : "__main__";
  if (!root.empty()) folders_.push_back(root);
  auto unit = timed(options_.timings, "parse and check",
                    [&] { return checker_->check(store_->sources.add(file, text), name, input); });
  if (!unit) return {};
  unit_ = std::make_unique<viper::Unit>(std::move(*unit));
  Program program;
  program.module.file = program.module.source_filename = file;
  program.module.triple = options_.triple;
  std::error_code ignored;
  const viper::LowerSettings settings{
      .product = input != Input::File               ? viper::Product::Entry
                 : product == ViperProduct::Program ? viper::Product::Program
                                                    : viper::Product::Object,
      .arch = triple_of(options_).arch,
      .has_lines = options_.writes_lines,
      .directory = options_.writes_lines ? std::filesystem::current_path(ignored) : ""};
  timed(options_.timings, "lower",
        [&] { viper::lower(*unit_, *store_, settings, program.module); });
  return program;
}

std::vector<std::string> ViperCompiler::initialisers() const {
  std::vector<std::string> symbols;
  for (const viper::Function* each : unit_->initialisers) symbols.push_back(each->symbol);
  return symbols;
}

std::string ViperCompiler::take_diagnostics(viper::DiagnosticStyle style) {
  return render(store_->sources, std::exchange(store_->diagnostics, {}), style);
}

void ViperCompiler::throw_diagnostics() {
  std::erase_if(store_->diagnostics,
                [](const auto& each) { return each.problem == viper::Problem::Warning; });
  const viper::Diagnostic first =
      std::ranges::min(store_->diagnostics, {}, [](const auto& each) { return each.span.begin; });
  const Place place = store_->sources.place(first.span.begin);
  const std::string lead = concat(": ", name_of(first.problem), ": ");
  std::string text = take_diagnostics(viper::DiagnosticStyle::Plain);
  text.pop_back();
  text.erase(0, text.find(lead, place.file.size()) + lead.size());  // The error writes its own.
  if (first.problem == viper::Problem::Unsupported) throw Unsupported(place, text);
  throw InvalidInput(place, std::string(name_of(first.problem)), text);
}

void ViperCompiler::release_trees() { checker_->release_trees(); }

std::string ViperCompiler::interface() { return checker_->interface_text(); }

}  // namespace dropforge::driver
