// Executables and shared libraries are linked by the system's `cc`, which knows where the C
// library and its start files are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "target/triple.h"

namespace dropforge::driver {

struct LinkRequest {
  std::string output;
  bool is_shared_library = false;
  std::vector<std::string> libraries;  ///< Each "z" as in `-l z`, a file name or a path.
  target::Arch arch = target::Triple::host().arch;
};

/// The name of `cc` or `as`; for another architecture than the host's, that of the cross tool.
std::string tool_for(target::Arch arch, std::string_view name);

/// Returns the linker's warnings. Throws InvalidInput ("LinkError") with its message if it fails.
std::string link_with_system(std::string_view elf, const LinkRequest& request);

}  // namespace dropforge::driver
