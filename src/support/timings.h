// Time per stage, for --time-passes and the benchmarks.
#pragma once

#include <chrono>
#include <string_view>
#include <vector>

namespace dropforge {

class Timings {
 public:
  struct Stage {
    std::string_view name;  ///< A literal.
    std::chrono::nanoseconds time;
  };

  void add(std::string_view name, std::chrono::nanoseconds time) {
    for (Stage& stage : stages_) {
      if (stage.name != name) continue;
      stage.time += time;
      return;
    }
    stages_.push_back({name, time});
  }

  void add(const Timings& other) {
    for (const Stage& stage : other.stages_) add(stage.name, stage.time);
  }

  /// In the order in which they first ran. Time on several threads is summed.
  const std::vector<Stage>& stages() const { return stages_; }

 private:
  std::vector<Stage> stages_;
};

/// Runs `stage`, and adds its time to `timings` unless that is null.
template <typename Stage>
decltype(auto) timed(Timings* timings, std::string_view name, Stage stage) {
  using Clock = std::chrono::steady_clock;
  struct Stopwatch {
    ~Stopwatch() {
      if (timings != nullptr) timings->add(name, Clock::now() - start);
    }
    Timings* timings;
    std::string_view name;
    Clock::time_point start;
  };
  const Stopwatch stopwatch{timings, name, timings != nullptr ? Clock::now() : Clock::time_point()};
  return stage();
}

}  // namespace dropforge
