// The large input of bench/features.py: a font rasteriser in C, and C++'s containers.
#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <unordered_map>
#include <vector>

#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>

int main() {
  std::mt19937 random;
  std::deque<double> draws(100);
  std::generate(draws.begin(), draws.end(), [&] { return std::normal_distribution<>()(random); });
  std::stable_sort(draws.begin(), draws.end());

  std::map<int, std::vector<double>> bins;
  for (double draw : draws) bins[static_cast<int>(draw)].push_back(draw);
  std::unordered_map<size_t, std::shared_ptr<int>> by_size;
  for (const auto& [bin, members] : bins) by_size[members.size()] = std::make_shared<int>(bin);
  return by_size.empty();
}
