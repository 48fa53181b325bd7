// Times the C interface; see interfaces/jobs.h.
#include <array>
#include <memory>
#include <stdexcept>

#include "dropforge/dropforge.h"
#include "interfaces/jobs.h"

namespace {

using jobs::least_time;
using Module = std::unique_ptr<DropforgeModule, void (*)(DropforgeModule*)>;

void check(const Module& module) {
  if (const char* message = dropforge_error(module.get())) throw std::runtime_error(message);
}

Module build(int instructions) {
  Module owner(dropforge_create(), dropforge_free);
  DropforgeModule* const module = owner.get();
  const DropforgeType word = dropforge_type(module, "i64");
  const DropforgeType signature = dropforge_function_type(module, word, &word, 1, 0);
  const DropforgeValue function = dropforge_global(module, "main", signature, DROPFORGE_NONE);
  dropforge_position(module, function, dropforge_block(module, function));
  const auto binary = [&](const char* name, DropforgeValue left, DropforgeValue right) {
    return dropforge_build(module, name, DROPFORGE_NONE, std::array{left, right}.data(), 2);
  };
  const DropforgeValue argument = dropforge_argument(module, 0);
  DropforgeValue value = argument;
  for (int step = 0; step < instructions / 3; ++step) {
    const DropforgeValue product = binary("mul", value, dropforge_integer(module, word, step + 3));
    value = binary("xor", binary("add", product, argument), value);
  }
  dropforge_build(module, "ret", DROPFORGE_NONE, &value, 1);
  check(owner);
  return owner;
}

Module read(const std::string& bytes) {
  Module module(dropforge_create(), dropforge_free);
  dropforge_parse(module.get(), bytes.data(), bytes.size());
  check(module);
  return module;
}

/// Frees the module too.
void find_main(Module module) {
  dropforge_jit(module.get(), 0, "main");
  check(module);
}

jobs::Table list_jobs(const std::string& input, const std::string& /*host*/) {
  const std::string bytes = jobs::content_of(input);
  const auto on_input = [=](auto work) {
    return [=] { return least_time([&] { return read(bytes); }, work); };
  };
  const auto to_object = [&](unsigned level) {
    return on_input([=](Module& module) {
      size_t size = 0;
      dropforge_object(module.get(), level, &size);
      check(module);
    });
  };
  const auto print = [](Module& module) {
    dropforge_print(module.get());
    check(module);
  };
  return {
      {"read", [=] { return least_time([&] { read(bytes); }); }},
      {"print", on_input(print)},
      {"O0", to_object(0)},
      {"O2", to_object(2)},
      {"jit", on_input([](Module& module) { find_main(std::move(module)); })},
      {"build", [=] { return least_time([&] { build(std::stoi(input)); }); }},
      {"build-jit", [=] { return least_time([&] { find_main(build(std::stoi(input))); }); }},
  };
}

}  // namespace

int main(int argc, char** argv) { return jobs::run(argc, argv, list_jobs); }
