// Exceptions, threads and the standard containers.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

struct Noisy {
  explicit Noisy(int id) : id(id) {}
  ~Noisy() { std::printf("drop %d\n", id); }
  int id;
};

struct Failure : std::runtime_error {
  explicit Failure(int code) : std::runtime_error("failure " + std::to_string(code)), code(code) {}
  int code;
};

__attribute__((noinline)) double fail_at(int depth, int kind) {
  const Noisy noisy(depth);
  if (depth > 0) return fail_at(depth - 1, kind) + 1;
  if (kind == 0) throw Failure(7);
  if (kind == 1) throw 42;
  if (kind == 2) return std::vector<int>(3).at(5);
  if (kind == 3) throw 2.5;
  return 0.5;
}

// Values in registers must survive the way to the handler.
long count_failures(long seed) {
  long a = seed, b = seed * 3, c = seed ^ 5, d = seed + 9, e = seed - 2, f = seed * seed, g = 1;
  double sum = 0.25;
  for (int kind = 0; kind < 5; ++kind) {
    try {
      try {
        a += b, b ^= c, c += d;
        sum += fail_at(1, kind);
        d *= 3, e += f, g += a;
      } catch (const Failure& failure) {
        std::printf("%s\n", failure.what());
        f += failure.code;
        throw;
      }
    } catch (const std::exception&) {
      e += a;
    } catch (int number) {
      g += number + b;
    } catch (...) {
      sum *= 2;
    }
  }
  return a + b + c + d + e + f + g + static_cast<long>(sum * 100);
}

int main(int argc, char**) {
  std::printf("%ld\n", count_failures(argc + 10));

  std::map<std::string, int> totals;
  std::mutex mutex;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([&, id] {
      std::unordered_map<int, std::function<int(int)>> steps;
      for (int key = 0; key < 100; ++key) steps[key] = [key, id](int x) { return x * key + id; };
      try {
        for (int key = 0;; ++key) {
          const std::lock_guard<std::mutex> lock(mutex);
          totals["thread " + std::to_string(id)] += steps.at(key)(3);
        }
      } catch (const std::out_of_range&) {
        return;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();

  std::vector<std::unique_ptr<std::string>> lines;
  for (const auto& [name, total] : totals) {
    std::ostringstream line;
    line << name << ": " << total;
    lines.push_back(std::make_unique<std::string>(line.str()));
  }
  std::sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) { return *a > *b; });
  for (const auto& line : lines) std::puts(line->c_str());
}
