// GDB's interface for generated code, which LLDB reads too: a list of ELF files in memory.
#pragma once

#include <cstdint>
#include <string>

#include "object/object.h"

namespace dropforge::jit {

/// Only such an object is worth describing.
bool has_line_table(const object::Object& object);

/// While it exists, a debugger knows the file's symbols, lines and unwind tables.
class DebuggerEntry {
 public:
  /// The headers of the file's sections give their addresses.
  explicit DebuggerEntry(std::string file);
  DebuggerEntry(const DebuggerEntry&) = delete;
  DebuggerEntry& operator=(const DebuggerEntry&) = delete;
  ~DebuggerEntry();

  struct Link {
    Link* next;
    Link* previous;
    const char* file;
    uint64_t size;
  };

 private:
  std::string file_;
  Link link_;
};

}  // namespace dropforge::jit
