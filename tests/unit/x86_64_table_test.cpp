// The encoder and the printer must agree with the system's assembler on every row of the table.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <vector>

#include "support/quoting.h"
#include "support/text.h"
#include "tools.h"
#include "x86_64/encode.h"
#include "x86_64/forms.h"

namespace dropforge::x86_64 {
namespace {

using mir::Inst;
using mir::Value;
using Cases = std::vector<Inst>;

constexpr size_t kStride = 16;  // Each case has its own room, so one mismatch spoils no other.
constexpr char kFill = '\xcc';

std::vector<Address> addresses() {
  std::vector<Address> all{
      {{}, 40}, {{}, 0}, {{}, -8, reg(kRcx), 3}, {{}, 0, reg(13), 0}, {mir::SymbolId(0)}};
  for (const mir::Physical base : {0, 4, 5, 8, 12, 13}) {
    for (const int32_t offset : {0, 127, 128}) all.push_back({reg(base), offset});
    all.push_back({reg(base), 0, reg(kRbp), static_cast<uint8_t>(base % 4)});
    all.push_back({reg(base), -128, reg(12), 2});
  }
  for (const int32_t offset : {-129, INT32_MIN, INT32_MAX}) {
    all.push_back({reg(15), offset, reg(kRax), 3});
  }
  return all;
}

// Replaces each case by one for each choice.
template <typename Choices, typename Apply>
void vary(Cases& cases, const Choices& choices, Apply apply) {
  Cases varied;
  for (const Inst& inst : cases) {
    for (const auto& choice : choices) {
      varied.push_back(inst);
      apply(varied.back(), choice);
    }
  }
  cases.swap(varied);
}

void set_address(Inst& inst, const Address& address) {
  inst.operands[mir::kBase] = address.base;
  inst.operands[mir::kIndex] = address.index;
  inst.offset = address.offset;
  inst.scale = address.scale;
}

void vary_operand(Cases& cases, const mir::Descriptor& descriptor, size_t position,
                  std::initializer_list<int> numbers) {
  const char letter = position == 0 ? descriptor.results()[0] : descriptor.sources()[position - 1];
  std::vector<Source> choices;
  if (letter != 'M') {
    const int first = letter == 'x' || letter == 'X' ? kXmm0 : kRax;
    for (const int number : numbers) choices.emplace_back(reg(first + number));
  }
  if (mir::may_be_memory(letter)) {
    // Addresses are encoded alike in every row, so the many packed ones try a few.
    const std::vector<Address> all = addresses();
    const bool tries_all = !encoding_of(cases[0].opcode).has(kPacked);
    for (size_t at = 0; at < all.size(); at += tries_all ? 1 : 11) choices.emplace_back(all[at]);
  }
  vary(cases, choices, [&](Inst& inst, const Source& source) {
    if (source.reg) {
      inst.operands[position] = source.reg;
    } else {
      set_address(inst, source.memory);
    }
  });
}

void vary_immediate(Cases& cases, const Encoding& row) {
  if (row.has(kImmediate8)) {
    return vary(cases, std::array{0, 1, 63}, [](Inst& inst, int count) { inst.immediate = count; });
  }
  vary(cases, std::array{0, 127, 128, -128, -129, INT32_MAX, INT32_MIN},
       [&](Inst& inst, int value) {
         const unsigned bits = std::min(8U << row.size_of(inst), 32U);
         inst.immediate = static_cast<int32_t>(sign_extend(value, bits));
         if (row.has(kImmediate64)) inst.offset = ~value;
       });
}

Cases cases_of(mir::Opcode opcode) {
  const Encoding& row = encoding_of(opcode);
  const mir::Descriptor& descriptor = target_descriptors()[opcode - mir::kFirstTargetOpcode];
  Cases cases{{opcode}};
  if (descriptor.has_extra('%')) {
    std::vector<uint8_t> sizes;
    for (uint8_t size = 0; size <= kYmm; ++size) {
      if ((row.sizes >> size & 1) != 0) sizes.push_back(size);
    }
    vary(cases, sizes, [](Inst& inst, uint8_t size) { inst.size = size; });
  }
  if (row.has(kConditional)) {
    vary(cases, std::span(kConditionNames).first(16), [](Inst& inst, const auto& name) {
      inst.detail = static_cast<uint8_t>(&name - kConditionNames);
    });
  }
  const Layout& layout = row.layout;
  if (layout.rm != Layout::kUnused) vary_operand(cases, descriptor, layout.rm, {0, 3, 4, 7, 8, 13});
  if (layout.reg != Layout::kUnused && layout.reg != layout.rm) {
    vary_operand(cases, descriptor, layout.reg, {0, 6, 12});
  }
  if (layout.vex != Layout::kUnused && layout.vex != layout.rm) {
    vary_operand(cases, descriptor, layout.vex, {1, 15});
  }
  if (row.has(kRegisterInImmediate)) vary_operand(cases, descriptor, 3, {2, 9});
  if (row.has(kAnyImmediate)) vary_immediate(cases, row);
  return cases;
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) append_hex(text, static_cast<uint8_t>(byte), 2);
  return text;
}

struct Sample {
  mir::Opcode opcode;
  std::string line;
  std::string bytes;
};

Sample sample_of(const Inst& inst, VectorForms forms) {
  Sample sample{inst.opcode};
  append_instruction(sample.line, inst, forms, "0");  // The encoder leaves the distance zero.
  uint8_t room[kEncodingRoom];
  sample.bytes.assign(room, encode(inst, forms, room).end);
  sample.bytes.resize(kStride, kFill);
  return sample;
}

TEST(X86Table, EveryRowEncodesAsTheAssemblerDoes) {
  std::vector<Sample> samples;
  for (mir::Opcode opcode = MOV; opcode < kOpcodeCount; opcode = variant(opcode, 1)) {
    const Encoding& row = encoding_of(opcode);
    ASSERT_EQ(row.layout.kind == Layout::Kind::Pseudo, opcode >= BRANCH);
    if (opcode >= BRANCH) continue;
    const Cases cases = cases_of(opcode);
    ASSERT_FALSE(cases.empty()) << row.mnemonic.view();
    for (const Inst& inst : cases) {
      if (inst.size != kYmm || row.has(kVex)) samples.push_back(sample_of(inst, VectorForms::Sse));
      if (row.has(kSse)) samples.push_back(sample_of(inst, VectorForms::Avx));
    }
  }

  std::string text;
  for (const Sample& sample : samples) append(text, sample.line, ".balign ", kStride, ", 0xcc\n");
  const test::Workspace workspace;
  workspace.write("all.s", text);
  const std::string assembled = workspace.run(
      "as --fatal-warnings all.s -o all.o && objcopy -O binary -j .text all.o all && cat all");
  ASSERT_EQ(assembled.size(), samples.size() * kStride);

  std::set<mir::Opcode> reported;
  for (size_t index = 0; index < samples.size(); ++index) {
    const Sample& sample = samples[index];
    const std::string_view theirs = std::string_view(assembled).substr(index * kStride, kStride);
    if (sample.bytes == theirs || !reported.insert(sample.opcode).second) continue;
    ADD_FAILURE() << sample.line << "ours " << hex(sample.bytes) << "\nas   " << hex(theirs);
  }
  RecordProperty("cases", static_cast<int>(samples.size()));
}

TEST(Descriptors, HoldTheCoreAndGenericOpcodes) {
  EXPECT_EQ(mir::G_ASSERT_SEXT - mir::PHI, 52);
  EXPECT_EQ(mir::kFirstTargetOpcode - mir::G_ASSERT_SEXT, 278);
}

TEST(Descriptors, HaveDistinctNames) {
  std::set<std::string_view> names;
  for (uint16_t opcode = 0; opcode < mir::kFirstTargetOpcode; ++opcode) {
    names.insert(mir::describe(mir::Opcode{opcode}).name.view());
  }
  for (const mir::Descriptor& row : target_descriptors()) names.insert(row.name.view());
  EXPECT_EQ(names.size(), kOpcodeCount);
}

}  // namespace
}  // namespace dropforge::x86_64
