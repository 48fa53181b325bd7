// Times the C++ interface; see interfaces/jobs.h.
#include "dropforge/builder.h"
#include "dropforge/compile.h"
#include "interfaces/jobs.h"

namespace {

using dropforge::Module;
using jobs::least_time;

Module build(int instructions) {
  Module module;
  const dropforge::Type word = module.int_type(64);
  const auto function = module.add_function("main", module.function_type(word, {word}));
  dropforge::IRBuilder builder(function.append_basic_block());
  const dropforge::Value argument = function.arg(0);
  dropforge::Value value = argument;
  for (int step = 0; step < instructions / 3; ++step) {
    value = builder.xor_(builder.add(builder.mul(value, word.constant(step + 3)), argument), value);
  }
  builder.ret(value);
  return module;
}

Module read(const std::string& bytes) {
  return bytes.starts_with("BC") ? Module::parse_bitcode(bytes) : Module::parse(bytes);
}

void find_main(Module module) {
  dropforge::jit(std::move(module), {.compile = {.optimisation_level = 0}}).address_of("main");
}

jobs::Table list_jobs(const std::string& input, const std::string& host) {
  const std::string bytes = jobs::content_of(input);
  const auto on_input = [=](auto work) {
    return [=] { return least_time([&] { return read(bytes); }, work); };
  };
  const auto to_object = [&](unsigned level) {
    return on_input([=](Module& module) { compile_object(std::move(module), {level}); });
  };
  const auto link = [=] {
    return least_time([&] { return std::pair(read(jobs::content_of(host)), read(bytes)); },
                      [](auto& modules) { modules.first.link_in(modules.second); });
  };
  return {
      {"read", [=] { return least_time([&] { read(bytes); }); }},
      {"verify", on_input([](Module& module) { module.verify(); })},
      {"print", on_input([](Module& module) { module.str(); })},
      {"bitcode", on_input([](Module& module) { module.as_bitcode(); })},
      {"copy", on_input([](Module& module) { Module(module).triple(); })},
      {"link", link},
      {"O0", to_object(0)},
      {"O2", to_object(2)},
      {"lines", on_input([](Module& module) {
         compile_object(std::move(module), {.optimisation_level = 0, .writes_lines = true});
       })},
      {"assembly", on_input([](Module& module) { compile_assembly(std::move(module), {0}); })},
      {"jit", on_input([](Module& module) { find_main(std::move(module)); })},
      {"build", [=] { return least_time([&] { build(std::stoi(input)); }); }},
      {"build-jit", [=] { return least_time([&] { find_main(build(std::stoi(input))); }); }},
  };
}

}  // namespace

int main(int argc, char** argv) { return jobs::run(argc, argv, list_jobs); }
