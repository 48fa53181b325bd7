// Threads parse and match orders through the standard containers. A bad order throws.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <queue>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

struct Order {
  std::string owner;
  int price = 0;
  int amount = 0;
};

Order parse(const std::string& line) {
  const size_t at = line.find('@');
  const size_t times = line.find('x', at);
  if (times == std::string::npos) throw std::invalid_argument("no amount in " + line);
  return {line.substr(0, at), std::stoi(line.substr(at + 1, times - at - 1)),
          std::stoi(line.substr(times + 1))};
}

class Book {
 public:
  void offer(Order order) { offers_[order.price].push_back(std::make_unique<Order>(std::move(order))); }

  void buy(Order order) {
    while (order.amount > 0 && !offers_.empty() && offers_.begin()->first <= order.price) {
      auto& queue = offers_.begin()->second;
      const int traded = std::min(order.amount, queue.front()->amount);
      balances_[order.owner] -= traded * queue.front()->price;
      balances_[queue.front()->owner] += traded * queue.front()->price;
      largest_.push(traded);
      if (largest_.size() > 100) largest_.pop();
      order.amount -= traded;
      if ((queue.front()->amount -= traded) == 0) queue.pop_front();
      if (queue.empty()) offers_.erase(offers_.begin());
    }
  }

  long digest() const {
    std::vector<std::pair<std::string, long>> ranking(balances_.begin(), balances_.end());
    std::sort(ranking.begin(), ranking.end());
    std::stable_sort(ranking.begin(), ranking.end(),
                     [](const auto& a, const auto& b) { return a.second < b.second; });
    return std::accumulate(ranking.begin(), ranking.end(), long{largest_.top()},
                           [](long sum, const auto& row) {
                             return (sum * 31 + row.second + row.first.back()) % 1000003;
                           });
  }

 private:
  std::map<int, std::deque<std::unique_ptr<Order>>> offers_;
  std::unordered_map<std::string, long> balances_;
  std::priority_queue<int, std::vector<int>, std::greater<>> largest_;
};

long trade(int seed, int count) {
  std::mt19937 random(seed);
  Book book;
  long total = 0;
  const std::function<void(Order)> actions[] = {[&](Order order) { book.offer(std::move(order)); },
                                                [&](Order order) { book.buy(std::move(order)); }};
  for (int step = 1; step <= count; ++step) {
    std::string line = "trader" + std::to_string(random() % 2000);
    line += "@" + std::to_string(100 + random() % 50);
    if (random() % 200 != 0) line += "x" + std::to_string(1 + random() % 500);
    try {
      actions[random() % 2](parse(line));
    } catch (const std::invalid_argument& error) {
      total += error.what()[20];
    }
    if (step % 10000 == 0) total += book.digest();
  }
  return total;
}

int main() {
  std::vector<long> totals(2);
  std::vector<std::thread> threads;
  for (int id = 0; id < 2; ++id) threads.emplace_back([&, id] { totals[id] = trade(id, 300000); });
  for (std::thread& thread : threads) thread.join();
  std::printf("%ld %ld\n", totals[0], totals[1]);
}
