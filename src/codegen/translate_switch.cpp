// A switch becomes a binary search over clusters, each a range of values or a jump table.
#include <algorithm>

#include "codegen/translator.h"

namespace dropforge::codegen {
namespace {

constexpr size_t kFewestTableRanges = 4;
constexpr uint64_t kMostEntriesPerRange = 10;
constexpr size_t kMostTestsInARow = 3;

uint64_t distance(int64_t low, int64_t high) {
  return static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
}

}  // namespace

class Translator::SwitchLowering {
 public:
  SwitchLowering(Translator& translator, mir::Value subject, ir::BlockId otherwise)
      : translator_(translator),
        builder_(translator.builder_),
        subject_(subject),
        otherwise_(otherwise) {
    const ir::Body& body = *translator.body_;
    cannot_miss_ = body[body[otherwise].first].opcode == ir::Opcode::Unreachable;
    translator.has_dropped_edges_ |= cannot_miss_;
  }

  /// The ranges are sorted by their signed values.
  void lower(std::span<const SwitchRange> ranges) {
    const bool makes_tables = translator_.policy_.makes_jump_tables;
    // The longest dense run from each start. Looking ahead only while the run is still plausible
    // keeps this linear.
    for (size_t first = 0; first < ranges.size();) {
      size_t count = 1;
      for (size_t trial = 2; makes_tables && first + trial <= ranges.size(); ++trial) {
        const uint64_t span = distance(ranges[first].low, ranges[first + trial - 1].high);
        if (span >= (trial + 32) * kMostEntriesPerRange) break;
        if (trial >= kFewestTableRanges && span < trial * kMostEntriesPerRange) count = trial;
        if (trial > count + 64) break;
      }
      clusters_.push_back(ranges.subspan(first, count));
      first += count;
    }
    search(clusters_);
  }

 private:
  using Cluster = std::span<const SwitchRange>;

  void search(std::span<const Cluster> clusters) {
    if (clusters.size() > kMostTestsInARow) {
      const size_t half = clusters.size() / 2;
      const mir::BlockId below = builder_.create_block();
      const mir::BlockId above = builder_.create_block();
      builder_.branch(builder_.compare(Predicate::Slt, subject_, clusters[half][0].low), below,
                      above);
      builder_.start_block(below);
      search(clusters.first(half));
      builder_.start_block(above);
      search(clusters.subspan(half));
      return;
    }
    for (size_t index = 0; index < clusters.size(); ++index) {
      const mir::BlockId next =
          index + 1 < clusters.size() ? builder_.create_block() : mir::BlockId();
      test(clusters[index], next);
      if (next) builder_.start_block(next);
    }
  }

  // A miss goes on to `next`, or if that is none to the default.
  void test(Cluster cluster, mir::BlockId next) {
    const int64_t low = cluster.front().low;
    const uint64_t span = distance(low, cluster.back().high);
    const mir::Value position =
        span == 0 || low == 0 ? subject_ : builder_.op(mir::G_SUB, subject_, low);
    const auto first_target = [&] { return translator_.edge_to(cluster[0].target); };
    if (next || !cannot_miss_) {
      const mir::Value is_inside =
          span == 0 ? builder_.compare(Predicate::Eq, subject_, low)
                    : builder_.compare(Predicate::Ule, position, static_cast<int64_t>(span));
      const mir::BlockId inside = cluster.size() == 1 ? first_target() : builder_.create_block();
      builder_.branch(is_inside, inside, next ? next : translator_.edge_to(otherwise_));
      if (cluster.size() == 1) return;
      builder_.start_block(inside);
    } else if (cluster.size() == 1) {
      return builder_.jump(first_target());
    }

    const mir::Value index = builder_.resize(position, mir::kI64, mir::Extend::Zero);
    std::vector<mir::ListEntry>& table = translator_.targets_;
    table.clear();
    for (const SwitchRange& range : cluster) {
      const uint64_t start = distance(low, range.low);
      if (table.size() < start) table.resize(start, {translator_.edge_to(otherwise_)});
      table.resize(distance(low, range.high) + 1, {translator_.edge_to(range.target)});
    }
    builder_.append({.opcode = mir::G_BRJT, .operands = {{{}, index}}}, table);
  }

  Translator& translator_;
  mir::Builder& builder_;
  mir::Value subject_;
  ir::BlockId otherwise_;
  bool cannot_miss_;
  std::vector<Cluster> clusters_;
};

void Translator::translate_switch(const ir::Inst& inst) {
  const std::span<const ir::Value> operands = body_->operands(inst);
  const mir::Value subject = value(operands[0]);
  const ir::BlockId otherwise = operands[1].block();
  const bool is_wide = builder_.type_of(subject).is_wide();

  if (module_.integer_value(operands[0])) {
    size_t match = 0;
    for (size_t at = 2; at < operands.size(); at += 2)
      match = operands[at] == operands[0] ? at : match;
    has_dropped_edges_ = true;
    return builder_.jump(edge_to(operands[match + 1].block()));
  }
  ranges_.clear();
  for (size_t at = 2; at < operands.size(); at += 2) {
    const ir::BlockId target = operands[at + 1].block();
    if (target == otherwise) continue;
    if (is_wide) {
      const mir::Value matches = builder_.compare(Predicate::Eq, subject, value(operands[at]));
      const mir::BlockId next = builder_.create_block();
      builder_.branch(matches, edge_to(target), next);
      builder_.start_block(next);
    } else {
      const int64_t number = *module_.integer_value(operands[at]);
      ranges_.push_back({number, number, target});
    }
  }
  if (ranges_.empty()) return builder_.jump(edge_to(otherwise));

  std::ranges::sort(ranges_, {}, &SwitchRange::low);
  size_t last = 0;
  for (const SwitchRange& range : std::span(ranges_).subspan(1)) {
    if (range.target == ranges_[last].target && ranges_[last].high + 1 == range.low) {
      ranges_[last].high = range.low;
    } else {
      ranges_[++last] = range;
    }
  }
  SwitchLowering(*this, subject, otherwise).lower(std::span(ranges_).first(last + 1));
}

}  // namespace dropforge::codegen
