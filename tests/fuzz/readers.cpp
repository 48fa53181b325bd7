// libFuzzer's way into one of the readers, which DROPFORGE_READER names, and on through the
// verifier and the compiler. Refusing an input is fine; an InternalError or a sanitizer's report is
// a find.
#include <cstdlib>
#include <string_view>

#include "driver/compile.h"
#include "driver/system_assembler.h"
#include "driver/viper_compiler.h"
#include "jit/image.h"
#include "jit/linker.h"
#include "object/elf_reader.h"
#include "object/elf_writer.h"
#include "support/error.h"

namespace dropforge {
namespace {

// The size picks the level, the CPU and the product, so that every byte stays part of the file.
driver::Options options_for(size_t size) {
  constexpr unsigned kLevels[] = {0, 2, 3};
  const bool is_arm = size % 4 == 0;
  return {.optimisation_level = kLevels[size % 3],
          .triple = is_arm ? "aarch64-linux-gnu" : "x86_64-linux-gnu",
          .cpu = is_arm || size % 4 == 1 ? "" : "x86-64-v3",
          .writes_lines = size % 5 == 0,
          .backend = driver::Backend::Dropforge,
          .checks_allocation = true};
}

void generate_code(driver::Program program, const driver::Options& options, size_t size) {
  using enum driver::TextForm;
  constexpr driver::TextForm kForms[] = {Ir, Bitcode, Mir, Assembly};
  if (size % 7 == 0) {
    driver::emit_text(std::move(program), options, kForms[size / 7 % 4]);
  } else if (driver::needs_assembler(program)) {
    driver::emit_text(std::move(program), options, Assembly);
  } else {
    object::write_elf(driver::compile(std::move(program), options));
  }
}

void feed(std::string_view reader, std::string_view bytes) {
  const driver::Options options = options_for(bytes.size());
  if (reader == "elf") {
    const object::Object object = object::read_elf(bytes);
    object::write_elf(object);
    jit::Image image;
    jit::link_objects(image, {&object, 1});
  } else if (reader == "viper") {
    driver::ViperCompiler viper({}, options);
    std::optional<driver::Program> program =
        viper.compile(bytes, "input.vp", driver::ViperProduct::Program);
    if (!program) return;
    try {
      driver::check(*program, options);
    } catch (const InvalidInput& failure) {
      internal_error(failure.what());
    }
    generate_code(std::move(*program), options, bytes.size());
  } else {
    generate_code(driver::load(bytes, reader == "mir" ? "input.mir" : "input"), options,
                  bytes.size());
  }
}

}  // namespace
}  // namespace dropforge

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const reader = std::getenv("DROPFORGE_READER");
  try {
    dropforge::feed(reader != nullptr ? reader : "ir", {reinterpret_cast<const char*>(data), size});
  } catch (const dropforge::InvalidInput&) {
    return 0;
  } catch (const dropforge::Unsupported&) {
    return 0;
  }
  return 0;
}
