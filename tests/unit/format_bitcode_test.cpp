// What LLVM makes of our bitcode, and we of its, is tested in test_text.py. Here are the files that
// no tool would write.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "driver/files.h"
#include "format/bitcode.h"
#include "format/bitcode/stream.h"
#include "format/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/text.h"

namespace dropforge::format::bitcode {
namespace {

std::string bitcode_of(std::string_view name) {
  const driver::InputFile file(concat(DROPFORGE_SOURCE_DIR "/tests/text/", name, ".ll"));
  return write_bitcode(parse_module(file.text(), "text"));
}

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_refused(const std::string& bytes, std::string_view words) {
  const std::string message = failure_of([&] { read_bitcode(bytes, "in.bc"); });
  EXPECT_TRUE(message.starts_with("in.bc: ")) << message;
  EXPECT_NE(message.find(words), message.npos) << message;
}

/// A module with one integer type, and what `fill` adds.
std::string craft(const std::function<void(StreamWriter&)>& fill, std::string_view producer = "",
                  uint64_t integer_bits = 32) {
  StreamWriter out;
  for (const char letter : kMagic) out.fixed(static_cast<uint8_t>(letter), 8);
  out.enter_block(BlockCode::Identification);
  out.record(kProducer, {}, producer);
  out.end_block();
  out.enter_block(BlockCode::Module);
  out.record(ModuleCode::Version, {kModuleVersion});
  out.enter_block(BlockCode::Types);
  out.record(TypeCode::Integer, {integer_bits});
  out.end_block();
  fill(out);
  out.end_block();
  out.enter_block(BlockCode::Strings);
  out.end_block();
  return std::string(out.bytes());
}

template <typename Code>
auto block_of(BlockCode block, Code code, const Words& words, size_t repeats = 1) {
  return [=](StreamWriter& out) {
    out.enter_block(block);
    for (size_t count = 0; count < repeats; ++count) out.record(code, words);
    out.end_block();
  };
}

TEST(Bitcode, RefusesByName) {
  const auto nothing = [](StreamWriter&) {};
  EXPECT_TRUE(read_bitcode(craft(nothing, "LLVM19.1.7"), "in.bc").order.empty());
  expect_refused(craft(nothing, "LLVM14.0.6"), "Unsupported: bitcode from LLVM 14");
  expect_refused(craft(nothing, "LLVM23.0.0git"), "Unsupported: bitcode from LLVM 23");
  expect_refused(craft(nothing) + craft(nothing).substr(kMagic.size()), "several modules");
  expect_refused(craft(block_of(BlockCode::Types, TypeCode::TypedPointer, {0, 0})),
                 "typed pointers");
  expect_refused(craft(block_of(BlockCode::Constants, 99, {})), "constant record with code 99");
  expect_refused(craft(block_of(BlockCode::Metadata, 99, {0})), "metadata record with code 99");
  expect_refused(craft(block_of(BlockCode::Metadata, 47, {1, 5})), "!DIAssignID with fields");
  expect_refused(craft(block_of(BlockCode::AttributeGroups, kAttributeGroup, {1, 0, 0, 200})),
                 "attribute with code 200");
}

TEST(Bitcode, SmallFilesCannotAskForMuch) {
  expect_refused(craft(block_of(BlockCode::Constants, ConstantCode::Binary, {0, 0, 0})), "nesting");
  expect_refused(craft(block_of(BlockCode::Metadata, MetadataCode::Tuple, {1ULL << 40})),
                 "BitcodeError: a metadata node does not exist, near byte");
  const auto many_zeros = [](StreamWriter& out) {
    out.enter_block(BlockCode::Constants);
    out.record(ConstantCode::SetType, {0});
    for (int count = 0; count < 10'000; ++count) out.record(ConstantCode::Zero, Words());
    out.end_block();
  };
  expect_refused(craft(many_zeros, "", ir::kMaxIntegerBits), "times its size");
}

TEST(Bitcode, WriterRefusesWhatHasNoCode) {
  const auto failure = [](std::string_view node) {
    return failure_of([&] { write_bitcode(parse_module(concat("!a = !{", node, '}'), "in.ll")); });
  };
  EXPECT_EQ(failure("!DIBasicType(colour: 1)"),
            "in.ll: Unsupported: the field 'colour' of !DIBasicType in bitcode");
  EXPECT_EQ(failure("!DIBasicType(encoding: DW_ATE_odd)"),
            "in.ll: Unsupported: the word 'DW_ATE_odd' in bitcode");
}

class DamagedBitcode : public testing::TestWithParam<const char*> {};

TEST_P(DamagedBitcode, IsRefusedWhenCutShort) {
  const std::string bytes = bitcode_of(GetParam());
  for (size_t size = 0; size < bytes.size(); size += 7)
    EXPECT_THROW(read_bitcode(bytes.substr(0, size), "in.bc"), InvalidInput) << size;
}

TEST_P(DamagedBitcode, IsRefusedOrGivesAModuleThatCanBeUsed) {
  const std::string original = bitcode_of(GetParam());
  std::mt19937 random(1);
  size_t accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = original;
    for (int flip = 0; flip <= round % 3; ++flip)
      bytes[random() % bytes.size()] ^= 1 << random() % 8;
    try {
      const ir::Module module = read_bitcode(bytes, "in.bc");
      ir::print_module(module);
      ir::verify(module);
      write_bitcode(module);
      ++accepted;
    } catch (const Error& error) {
      ASSERT_EQ(dynamic_cast<const InternalError*>(&error), nullptr) << error.what();
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, 3000);
}

INSTANTIATE_TEST_SUITE_P(Texts, DamagedBitcode,
                         testing::Values("constants", "debug_fields", "globals", "instructions",
                                         "metadata"));

}  // namespace
}  // namespace dropforge::format::bitcode
