// Holds every row of the instruction table against the GNU assembler.
#include <gtest/gtest.h>

#include <cstring>
#include <set>

#include "aarch64/encode.h"
#include "aarch64/forms.h"
#include "aarch64/immediates.h"
#include "support/text.h"
#include "tools.h"

namespace dropforge::aarch64 {
namespace {

using mir::Inst;

struct Sample {
  Inst inst;
  std::string place;
};

// Every immediate that a field can hold, where there are few; else a spread of them.
std::vector<int32_t> immediates_for(Inst inst, Field field) {
  if (field == Field::None || field == Field::LaneSize ||
      (field >= Field::Memory && field != Field::BitAndDistance14))
    return {0};
  std::vector<int32_t> immediates;
  const auto consider = [&](int32_t number) {
    inst.immediate = number;
    if (has_valid_immediate(inst)) immediates.push_back(number);
  };
  for (int32_t number = -512; number < 0x4040; number += field == Field::Addend ? 61 : 1) {
    if (field != Field::Wide || number % 97 == 0) consider(number);
  }
  for (const int32_t number : {0xfff, 0x1000, 0xfff000, 0xffff, 0x1'8001, 0x3'ffff})
    consider(number);
  return immediates;
}

Inst with_registers(Inst inst, unsigned turn) {
  const mir::Descriptor& row = target_descriptors()[inst.opcode - mir::kFirstTargetOpcode];
  const auto pick = [&](char letter, unsigned position) {
    return reg((turn * 5 + position * 7) % 31 + (letter == 'x' ? kV0 : 0));
  };
  if (!row.results().empty()) inst.operands[0] = pick(row.results()[0], 0);
  unsigned position = 0;
  for (const char letter : row.sources()) {
    ++position;
    if (letter == 'M') inst.operands[mir::kBase] = turn % 4 == 0 ? reg(kSp) : pick('q', mir::kBase);
    if (letter != 'M' && letter != '_') inst.operands[position] = pick(letter, position);
  }
  return inst;
}

void add_addresses(Inst inst, Field field, std::vector<Sample>& samples) {
  for (const int32_t offset : {0, 1, -1, 255, -256, 1 << inst.size, 0xfff << inst.size}) {
    inst.offset = offset;
    if (field == Field::Memory) samples.push_back({inst});
  }
  inst.offset = 0;
  inst.operands[mir::kIndex] = reg(21);
  samples.push_back({inst});
  inst.scale = inst.size;
  samples.push_back({inst});
}

void add_variants(Inst inst, std::vector<Sample>& samples) {
  const Field field = encoding_of(inst.opcode).field;
  if (encoding_of(inst.opcode).is_memory()) return add_addresses(inst, field, samples);
  if (field < Field::Distance26)
    return samples.push_back({inst, inst.opcode == ADRP ? "symbol" : ":lo12:symbol"});
  for (const int32_t distance : {4, -8, 0x7ffc, -0x8000, 0xffffc, -0x100000, 0x7fffffc}) {
    inst.offset = distance;
    if (reaches(field, distance)) samples.push_back({inst, concat(".+(", distance, ")")});
  }
}

std::vector<Sample> samples_of(mir::Opcode opcode) {
  const Encoding& row = encoding_of(opcode);
  std::vector<Sample> samples;
  unsigned turn = 0;
  for (unsigned size = 0; size <= kQuad; ++size) {
    if (row.sizing.sizes == 0 ? size != kDouble : (row.sizing.sizes >> size & 1) == 0) continue;
    const std::vector<int32_t> immediates = immediates_for(make(opcode, size, {}), row.field);
    for (size_t index = 0; index < std::max<size_t>(immediates.size(), 31); ++index, ++turn) {
      Inst inst = make(opcode, size, {}, {}, {}, immediates[index % immediates.size()]);
      inst.detail = turn % std::size(kConditionNames);
      add_variants(with_registers(inst, turn), samples);
    }
  }
  return samples;
}

TEST(AArch64Table, EveryRowEncodesAsTheAssemblerDoes) {
  std::vector<Sample> samples;
  for (mir::Opcode opcode = MOV; opcode < BRANCH; opcode = variant(opcode, 1)) {
    const std::vector<Sample> own = samples_of(opcode);
    ASSERT_FALSE(own.empty()) << encoding_of(opcode).text.view();
    samples.insert(samples.end(), own.begin(), own.end());
  }
  std::string text;
  for (const Sample& sample : samples) append_instruction(text, sample.inst, sample.place);
  const test::Workspace workspace;
  workspace.write("all.s", text);
  const std::string assembled = workspace.run(
      "aarch64-linux-gnu-as -march=armv8.4-a+crypto --fatal-warnings all.s -o all.o && "
      "aarch64-linux-gnu-objcopy -O binary -j .text all.o all && cat all");
  ASSERT_EQ(assembled.size(), samples.size() * 4);

  std::set<mir::Opcode> reported;
  for (size_t index = 0; index < samples.size(); ++index) {
    const Inst& inst = samples[index].inst;
    uint32_t theirs = 0;
    std::memcpy(&theirs, &assembled[index * 4], sizeof theirs);
    if (encode(inst) == theirs || !reported.insert(inst.opcode).second) continue;
    std::string line;
    append_instruction(line, inst, samples[index].place);
    ADD_FAILURE() << line << std::hex << "ours " << encode(inst) << "\nas   " << theirs;
  }
}

// The architecture has exactly this many.
TEST(AArch64Immediates, EveryMaskIsFound) {
  for (const auto& [size, count] : {std::pair{kWord, 1302U}, std::pair{kDouble, 5334U}}) {
    std::set<uint64_t> masks;
    for (int32_t fields = 0; fields < 1 << 13; ++fields) {
      const uint64_t mask = decode_mask(fields, size);
      if (encode_mask(mask, size) == fields) masks.insert(mask);
    }
    EXPECT_EQ(masks.size(), count);
  }
  EXPECT_FALSE(encode_mask(0b1011, kDouble));
  EXPECT_FALSE(encode_mask(0x00ff'00ff, kDouble));
}

TEST(AArch64Immediates, FloatsFitOnlyIfExact) {
  EXPECT_EQ(encode_float(std::bit_cast<uint64_t>(1.0), kDouble), 0x70);
  EXPECT_EQ(encode_float(std::bit_cast<uint32_t>(-31.0F), kWord), 0xbf);
  for (const double number : {0.0, 0.1, 32.0, 0.0625, 1.03125})
    EXPECT_FALSE(encode_float(std::bit_cast<uint64_t>(number), kDouble)) << number;
}

}  // namespace
}  // namespace dropforge::aarch64
