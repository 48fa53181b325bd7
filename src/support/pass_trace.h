// Functions as a pass leaves them, for --print-after.
#pragma once

#include <functional>
#include <string>

#include "support/text.h"
#include "support/timings.h"

namespace dropforge {

/// Whoever sets one compiles on one thread.
struct PassTrace {
  std::string pass;  ///< As it is called in Timings, or "all".
  std::function<void(std::string_view)> write;
};

/// Times a pass, and afterwards writes what `print()` gives if `trace` asks for it.
template <typename Pass, typename Print>
auto run_pass(Timings* timings, const PassTrace* trace, std::string_view name, Pass pass,
              Print print) {
  const auto report = [&] {
    if (trace != nullptr && (trace->pass == name || trace->pass == "all")) [[unlikely]] {
      trace->write(concat("; After ", name, "\n", print(), "\n"));
    }
  };
  if constexpr (std::is_void_v<decltype(pass())>) {
    timed(timings, name, pass);
    report();
  } else {
    auto result = timed(timings, name, pass);
    report();
    return result;
  }
}

}  // namespace dropforge
