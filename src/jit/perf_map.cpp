#include "jit/perf_map.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::jit {

bool wants_perf_map() {
  const char* variable = std::getenv("DROPFORGE_PERF_MAP");
  return variable != nullptr && *variable != '\0' && std::string_view(variable) != "0";
}

void add_to_perf_map(const object::Object& object, const object::Addresses& addresses) {
  std::string lines;
  for (const object::Symbol& symbol : object.symbols) {
    const uint64_t section = addresses.get(symbol.section);
    if (symbol.kind != object::SymbolKind::Function || section == 0 || symbol.size == 0) continue;
    std::string name(object.names[symbol.name]);
    std::ranges::replace(name, '\n', ' ');
    append_hex(lines, section + symbol.offset, 16);
    lines += ' ';
    append_hex(lines, symbol.size, 8);
    append(lines, ' ', name, '\n');
  }
  // One appending write, so that the lines of two threads do not mingle.
  const int file = open(concat("/tmp/perf-", getpid(), ".map").c_str(),
                        O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  [[maybe_unused]] const ssize_t written = write(file, lines.data(), lines.size());
  close(file);
}

}  // namespace dropforge::jit
