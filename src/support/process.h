// Runs another program to its end, with no shell in between.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dropforge {

struct ProcessOutcome {
  std::string output;
  std::string messages;  ///< Its standard error, without the last newline.
  /// Empty after an exit with 0. Otherwise "cc failed", "cannot run 'cc': ...", and so on.
  std::string failure;

  /// The failure, followed by the program's own words.
  std::string report() const { return messages.empty() ? failure : failure + ":\n" + messages; }
};

/// The first word of `command` is a path, or a name to find on PATH.
ProcessOutcome run_process(std::vector<std::string> command, std::string_view input = {});

}  // namespace dropforge
