// The only file that includes CLI11, which is slow to compile.
#include "cli/invocation.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>

namespace dropforge::cli {
namespace {

constexpr const char* kInputHelp =
    "Viper (.vp, or a project folder), LLVM IR (.ll, .bc) or machine IR (.mir); - is standard "
    "input";

void add_compile_options(CLI::App& command, Invocation& invocation, const std::string& usual_cpu) {
  command.add_option("-O", invocation.optimisation_level, "Optimisation level (default 2)")
      ->type_name("LEVEL")
      ->check(CLI::IsMember({0U, 2U, 3U}))
      ->take_last();
  command.add_option("--target", invocation.triple, "Target (default: the module's, or the host)")
      ->type_name("TRIPLE");
  command
      .add_option("--cpu", invocation.cpu, "A CPU's name, or native (default: " + usual_cpu + ")")
      ->type_name("NAME");
  command.add_option("--backend", invocation.backend, "Who optimises and generates the code")
      ->type_name("NAME")
      ->check(CLI::IsMember({"dropforge", "llvm"}));
  command.add_option("-j", invocation.threads, "Threads to compile on (default 1)")
      ->type_name("N")
      ->check(CLI::Range(1U, 1024U).description(""));
  command.add_option("-l", invocation.libraries, "Link a library, by name or path; repeatable")
      ->type_name("LIB")
      ->allow_extra_args(false);
  command.add_flag("-g", invocation.writes_lines, "Write a line table from the debug information");
  command.add_flag("--time-passes", invocation.times_passes,
                   "Print each stage's time to standard error");
  command
      .add_option("--print-after", invocation.print_after,
                  "Print each function to standard error whenever this pass has run on it")
      ->type_name("PASS")
      ->check(CLI::IsMember({"all", "canonicalise", "promote", "dead code", "inline", "simplify",
                             "flow", "loops", "vectorise", "late", "translate", "select",
                             "allocate", "lay out"}));
  command.add_flag("--check-allocation", invocation.checks_allocation,
                   "Prove each function's register allocation (slow)");
}

void add_product_options(CLI::App& build, Invocation& invocation) {
  const std::map<std::string, Product> text_forms = {
      {"ll", Product::Ir},          {"bc", Product::Bitcode},      {"vpi", Product::Interface},
      {"dot", Product::FlowGraphs}, {"gmir", Product::GenericMir}, {"mir", Product::Mir}};
  const auto add_flag = [&](const char* name, Product product, const char* help) {
    return build.add_flag_callback(
        name, [&invocation, product] { invocation.product = product; }, help);
  };
  build.add_option("-o", invocation.output, "Output; - is standard output")->type_name("OUT");
  CLI::Option* object = add_flag("-c", Product::Object, "Write an object file (FILE.o)");
  CLI::Option* assembly = add_flag("-S", Product::Assembly, "Write assembly text (FILE.s)");
  CLI::Option* shared =
      add_flag("--shared", Product::SharedLibrary, "Write a shared library (libFILE.so)");
  CLI::Option* emit = build.add_option_function<std::string>(
      "--emit",
      [&invocation, text_forms](const std::string& form) {
        invocation.product = text_forms.at(form);
      },
      "Write the IR as text or bitcode (FILE.bc), its control flow for Graphviz, "
      "the machine IR before or after selection, or "
      "a Viper interface (FILE.vpi)");
  emit->type_name("FORM")->check(CLI::IsMember(text_forms));
  object->excludes(assembly, shared, emit);
  assembly->excludes(shared, emit);
  shared->excludes(emit);
}

void check_product(const Invocation& invocation) {
  const bool is_linked =
      invocation.product == Product::Executable || invocation.product == Product::SharedLibrary;
  if (is_linked && invocation.output == "-") {
    throw CLI::ValidationError("-o", "the linker cannot write to standard output");
  }
}

}  // namespace

std::variant<Invocation, int> parse_command_line(std::vector<std::string> words) {
  Invocation invocation;
  CLI::App app("Compiles LLVM IR to machine code, quickly.", "dropforge");
  app.set_version_flag("--version", "dropforge " DROPFORGE_VERSION);
  app.require_subcommand(0, 1);
  const auto add_command = [&](const char* name, Action action, const char* help) {
    return app.add_subcommand(name, help)->callback([&invocation, action] {
      invocation.action = action;
    });
  };

  std::string input;
  CLI::App* run = add_command("run", Action::Run, "Compile a program in memory and run its main");
  run->add_option("FILE", input, kInputHelp)->required()->type_name("");
  run->footer("Words after -- are the program's arguments. The exit status is the program's.");
  add_compile_options(*run, invocation, "native");

  CLI::App* build =
      add_command("build", Action::Build, "Build an executable (a.out), library or object file");
  build->add_option("FILE", invocation.inputs, kInputHelp)->required()->type_name("");
  add_product_options(*build, invocation);
  add_compile_options(*build, invocation, "the target's baseline");

  CLI::App* check = add_command("check", Action::Check, "Report errors, and write nothing");
  check->add_option("FILE", input, kInputHelp)->required()->type_name("");
  CLI::App* prompt = add_command("repl", Action::Prompt, "Start the Viper prompt");
  add_compile_options(*prompt, invocation, "native");
  for (CLI::App* command : {run, build, check, prompt}) {
    command->add_option("--diagnostics", invocation.diagnostics, "How to print Viper's errors")
        ->type_name("FORM")
        ->check(CLI::IsMember({"text", "json"}));
  }
  build->add_option("--depfile", invocation.depfile, "List the Viper files read, for Make or Ninja")
      ->type_name("FILE");
  add_command("opcodes", Action::Opcodes, "List the machine opcodes");

  // The program's arguments reach it exactly as they were typed.
  if (const auto dashes = std::ranges::find(words, "--");
      dashes != words.end() && words.front() == "run") {
    invocation.program_arguments.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    app.parse(std::move(words));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A subcommand");
    check_product(invocation);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadCommandLine;
  }
  if (run->parsed() || check->parsed()) invocation.inputs = {input};
  return invocation;
}

}  // namespace dropforge::cli
