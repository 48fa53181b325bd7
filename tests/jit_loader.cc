// Links an object with the JIT and runs its `main`. It needs no compiler, so it is quick to build
// for another machine.
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>

#include "jit/engine.h"
#include "object/elf_reader.h"

// Whether a call from there to here is beyond the reach of any branch.
static int is_far_from_host(intptr_t caller) {
  return std::abs(caller - reinterpret_cast<intptr_t>(is_far_from_host)) >> 28 != 0;
}

int main(int count, char** arguments) {
  std::ifstream file(arguments[1]);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  dropforge::jit::Engine engine;
  engine.load_library("libatomic.so.1");
  engine.define("is_far_from_host", reinterpret_cast<void*>(is_far_from_host));
  engine.add(dropforge::object::read_elf(bytes));
  engine.run_constructors();
  return reinterpret_cast<int (*)(int, char**)>(engine.address_of("main"))(count - 1,
                                                                           arguments + 1);
}
