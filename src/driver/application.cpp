#include "driver/application.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "driver/files.h"
#include "object/elf_reader.h"
#include "support/bits.h"
#include "support/error.h"

namespace dropforge::driver {

void compile_into(jit::Engine& engine, Program program, Options options) {
  const std::string file = program.module.file;
  options.destination = Destination::Memory;
  if (options.cpu.empty()) options.cpu = "native";
  engine.add(compile(std::move(program), options));
  try {
    timed(options.timings, "link", [&] { engine.link(); });
  } catch (const InvalidInput& error) {
    throw InvalidInput({file}, error.kind(), error.message());
  } catch (const Unsupported& error) {
    throw Unsupported({file}, error.message());
  }
}

Application::Application(Program program, const Options& options,
                         std::span<const std::string> libraries,
                         std::span<const std::string> objects) {
  ir::Module& module = program.module;
  const ir::GlobalId id = module.find_global("main");
  if (!id || !module[id].is_function() ||
      (module[id].is_declaration() && program.machine_text.empty())) {
    check(program, options);  // A fault in what the program does have is the better message.
    throw InvalidInput({module.file}, "LinkError", "the program defines no function 'main'");
  }
  if (ir::is_local(module[id].linkage)) module[id].linkage = ir::Linkage::External;

  const ir::TypeId result = module.types[module[id].value_type].element;
  if (module.types[result].is_integer()) {
    status_mask_ = static_cast<int>(low_mask(std::min(module.types[result].bits, 32U)));
  } else if (result != ir::kVoid) {
    throw InvalidInput(module.place_of(id), "TypeError", "'main' must return an integer or void");
  }

  for (const std::string& library : libraries) engine_.load_library(library);
  for (const std::string& path : objects) engine_.add(object::read_elf(InputFile(path).text()));
  compile_into(engine_, std::move(program), options);
  main_ = reinterpret_cast<decltype(main_)>(engine_.address_of("main"));
}

int Application::run(std::vector<std::string> arguments) {
  // The program may keep pointers to its arguments until its last exit handler.
  arguments_ = std::move(arguments);
  argument_pointers_.clear();
  for (std::string& argument : arguments_) argument_pointers_.push_back(argument.data());
  argument_pointers_.push_back(nullptr);

  engine_.run_constructors();
  errno = 0;
  return main_(static_cast<int>(arguments_.size()), argument_pointers_.data(), environ) &
         status_mask_;
}

}  // namespace dropforge::driver
