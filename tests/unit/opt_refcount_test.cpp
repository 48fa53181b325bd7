#include <gtest/gtest.h>

#include <random>
#include <string>

#include "format/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "opt/refcount_pruning.h"
#include "support/text.h"

namespace dropforge::opt {
namespace {

// `+p` and `-p` count, `*p` uses, `!` raises, `a:` begins a block, `>ab` branches and `.` returns.
ir::Module build(std::string_view sketch) {
  std::string text =
      "declare void @NRT_incref(ptr)\ndeclare void @NRT_decref(ptr)\ndeclare void @use(ptr)\n"
      "!0 = !{i1 1}\ndefine void @f(ptr %p, ptr %q, i1 %flag) {\n";
  while (!sketch.empty()) {
    const std::string_view word = take_until(sketch, ' ');
    const std::string pointer = word.ends_with('0') ? "null" : concat('%', word.back());
    switch (word[0]) {
      case '+': append(text, "call void @NRT_incref(ptr ", pointer, ")\n"); break;
      case '-': append(text, "call void @NRT_decref(ptr ", pointer, ")\n"); break;
      case '*': append(text, "call void @use(ptr ", pointer, ")\n"); break;
      case '!': text += "store ptr null, ptr %q, !numba_exception_output !0\n"; break;
      case '.': text += "ret void\n"; break;
      case '>':
        text += word.size() == 2 ? "br" : concat("br i1 %flag, label %", word[1], ',');
        append(text, " label %", word.back(), '\n');
        break;
      default: append(text, word, '\n');
    }
  }
  return format::parse_module(text + "}", "sketch");
}

RefcountStatistics check(std::string_view before, std::string_view after,
                         const RefcountOptions& options = {}) {
  ir::Module module = build(before);
  const RefcountStatistics statistics = prune_refcounts(module, options);
  ir::verify(module);
  EXPECT_EQ(ir::print_module(module), ir::print_module(build(after))) << before;
  return statistics;
}

void check_kept(std::string_view sketch, const RefcountOptions& options = {}) {
  check(sketch, sketch, options);
}

TEST(RefcountPruning, WithinABlock) {
  EXPECT_EQ(check("+p +p *p -p +0 -0 .", "+p *p .").per_block, 4);
  check("-p *q +p .", "*q .");
  check("+p -q *p -p *p .", "*p -q *p .");
  check_kept("+p -p .", {.patterns = RefcountOptions::kDiamond});
}

TEST(RefcountPruning, AcrossBlocks) {
  EXPECT_EQ(check("+p >ab a: >ab b: -p .", ">ab a: >ab b: .").diamond, 2);
  EXPECT_EQ(check("+p >ab a: -p . b: -q *p -p .", ">ab a: . b: *p -q .").fan_out, 3);
  EXPECT_EQ(check("+p >ab a: -p >c b: ! >c c: .", ">ab a: >c b: ! >c c: .").fan_out_raise, 2);
  check("+p +q >a a: -p >b b: -q .", ">a a: >b b: .");
  check(">a a: +p >b b: -p >ac c: .", ">a a: >b b: >ac c: .");
}

TEST(RefcountPruning, KeepsWhatIsNeeded) {
  check_kept("+p >ab a: -p . b: .");
  check_kept("+p >a a: -q >b b: *p -p .");
  check_kept("+p -q >a a: *p -p .");
  check_kept("+p >a a: -p >ab b: .");
  check_kept(">a a: +p >ab b: -p .");
  check_kept("+p >ab a: -p >c b: ! >c c: -p .");
  check_kept("+p >ab a: -p . b: -p .", {.subgraph_limit = 1});
  check_kept("+p >ab a: -p . b: -p .", {.patterns = RefcountOptions::kDiamond});
  check_kept("+p >ab a: -p . b: ! .", {.patterns = RefcountOptions::kFanOut});
}

// Runs one path with both pointers naming one object. Returns its final count, or nothing if the
// path does not end or touches the object once it is freed.
std::optional<int> simulate(const ir::Module& module, uint32_t choices) {
  const ir::Body& body = *module[module.find_global("f")].body;
  int count = 1;
  ir::BlockId block = body.entry();
  for (int step = 0; step < 12; ++step, choices >>= 1) {
    for (const ir::InstId id : body.insts(block)) {
      const auto operands = body.operands(id);
      if (body[id].opcode == ir::Opcode::RetVoid) return count;
      if (body[id].opcode == ir::Opcode::CondBr) block = operands[1 + (choices & 1)].block();
      if (body[id].opcode != ir::Opcode::Call) continue;
      if (count == 0) return std::nullopt;
      const std::string_view callee = module.name_of(operands[0].global());
      if (callee != "use") count += callee == "NRT_incref" ? 1 : -1;
    }
  }
  return std::nullopt;
}

TEST(RefcountPruning, NeverFreesEarlyOrLeaks) {
  std::mt19937 random(1);
  size_t removed = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string sketch;
    const auto target = [&](char from) {
      return static_cast<char>(random() % 8 == 0 ? 'b' : from + 1 + random() % ('e' - from));
    };
    for (char block = 'a'; block <= 'e'; ++block) {
      append(sketch, block, ": ");
      for (auto calls = random() % 4; calls != 0; --calls)
        append(sketch, (block < 'c' ? "++-*" : "+--*")[random() % 4], "pq"[random() % 2], ' ');
      sketch += block == 'e' ? "." : concat('>', target(block), target(block), ' ');
    }
    const ir::Module original = build(sketch);
    ir::Module pruned = original;
    const RefcountStatistics statistics = prune_refcounts(pruned);
    removed += statistics.diamond + statistics.fan_out;
    for (uint32_t choices = 0; choices < 32; ++choices) {
      const std::optional<int> count = simulate(original, choices);
      if (count) {
        ASSERT_EQ(simulate(pruned, choices), count) << sketch;
      }
    }
  }
  EXPECT_GT(removed, 100);
}

}  // namespace
}  // namespace dropforge::opt
