// What the programs that time a native interface share. Each is run as
//
//     PROGRAM JOB INPUT HOST
//
// and prints the least milliseconds of CPU time that the job took. INPUT is a module, as text or
// bitcode, and HOST the module to link it into. The jobs that build take a count of instructions as
// INPUT.
#pragma once

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <exception>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <string>

namespace jobs {

using Table = std::map<std::string, std::function<double()>>;

inline std::string content_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline double now() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

/// Each repeat gets a new result of `prepare`. Neither making nor freeing that is timed.
template <typename Prepare, typename Work>
double least_time(Prepare prepare, Work work) {
  constexpr double kTurn = 50;
  const double end = now() + kTurn;
  for (double least = 1e9;;) {
    auto subject = prepare();
    const double start = now();
    work(subject);
    least = std::min(least, now() - start);
    if (now() >= end) return least;
  }
}

template <typename Work>
double least_time(Work work) {
  return least_time([] { return 0; }, [&](int) { work(); });
}

inline int run(int argc, char** argv, Table (*list)(const std::string&, const std::string&)) {
  if (argc != 4) {
    std::fputs("usage: PROGRAM JOB INPUT HOST\n", stderr);
    return 2;
  }
  try {
    std::printf("%f\n", list(argv[2], argv[3]).at(argv[1])());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace jobs
