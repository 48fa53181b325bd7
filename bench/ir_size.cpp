// Prints the bytes that a parsed .ll file occupies, then its number of instructions.
#include <cstdio>
#include <exception>

#include "driver/files.h"
#include "format/parser.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: ir_size FILE.ll\n", stderr);
    return 2;
  }
  try {
    const dropforge::driver::InputFile file(argv[1]);
    const dropforge::ir::Module module = dropforge::format::parse_module(file.text(), argv[1]);
    std::printf("%zu %zu\n", module.bytes_used(), module.instruction_count());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
