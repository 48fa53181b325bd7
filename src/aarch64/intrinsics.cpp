// The intrinsics of arm_acle.h: checksums, hints, barriers and the floating-point controls.
#include "aarch64/intrinsics.h"

#include "aarch64/encode.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

constexpr std::pair<InlineText<11>, Opcode> kRows[] = {
    {"crc32b", CRC32B},      {"crc32h", CRC32H},      {"crc32w", CRC32W},   {"crc32x", CRC32X},
    {"crc32cb", CRC32CB},    {"crc32ch", CRC32CH},    {"crc32cw", CRC32CW}, {"crc32cx", CRC32CX},
    {"hint", HINT},          {"dmb", DMB_OPTION},     {"dsb", DSB},         {"isb", ISB},
    {"get.fpcr", READ_FPCR}, {"set.fpcr", WRITE_FPCR}};

Type type_for(char letter) { return letter == 'q' ? kI64 : kI32; }

// The arguments are the row's sources, then its immediate.
ListResults append_row(Builder& builder, Opcode row, const ListOperation& call) {
  const Descriptor& descriptor = builder.machine().descriptor(row);
  const std::string_view letters = descriptor.sources();
  if (!std::ranges::equal(call.results, descriptor.results(), {}, {}, type_for) ||
      call.sources.size() != letters.size() + (descriptor.has_extra('#') ? 1 : 0))
    return std::nullopt;
  Inst inst{row};
  for (size_t index = 0; index < letters.size(); ++index) {
    if (builder.type_of(call.sources[index]) != type_for(letters[index])) return std::nullopt;
    inst.operands[index + 1] = in_register(builder, call.sources[index]);
  }
  if (descriptor.has_extra('#')) {
    const int64_t number = builder.integer_value(call.sources.back()).value_or(-1);
    inst.immediate = static_cast<int32_t>(number);
    if (inst.immediate != number || !has_valid_immediate(inst)) return std::nullopt;
  }
  if (!call.results.empty()) inst.operands[kResult] = builder.define(call.results[0], row);
  builder.append(inst);
  return std::vector<Value>(call.results.size(), inst.result());
}

// After the address: whether it is for writing, the cache's level, whether it streams, and whether
// it is data.
ListResults prefetch(Builder& builder, const ListOperation& call) {
  if (call.sources.size() != 5 || builder.type_of(call.sources[0]) != kPointer ||
      !call.results.empty())
    return std::nullopt;
  const auto field = [&](size_t index) {
    return static_cast<int32_t>(builder.integer_value(call.sources[index]).value_or(0) & 3);
  };
  const int32_t kind = field(1) != 0 ? 2 : field(4) != 0 ? 0 : 1;
  builder.append(make(PRFM, 0, {}, in_register(builder, call.sources[0]), {},
                      kind << 3 | field(2) << 1 | (field(3) & 1)));
  return std::vector<Value>();
}

ListResults count_sign_bits(Builder& builder, const ListOperation& call) {
  if (call.sources.size() != 1 || call.results != std::vector{kI32} ||
      !builder.type_of(call.sources[0]).is_integer())
    return std::nullopt;
  return std::vector{builder.resize(builder.op(G_CTLS, call.sources[0]), kI32, Extend::Zero)};
}

}  // namespace

ListResults lower_intrinsic(Builder& builder, Neon& neon, const ListOperation& call) {
  constexpr std::string_view kPrefix = "aarch64.";
  if (!call.intrinsic.starts_with(kPrefix)) return std::nullopt;
  const std::string_view name = call.intrinsic.substr(kPrefix.size());
  for (const std::string_view family : {"neon.", "sisd.", "crypto."}) {
    if (name.starts_with(family)) return neon.lower_intrinsic(call, name.substr(family.size()));
  }
  if (name == "prefetch") return prefetch(builder, call);
  if (name == "cls" || name == "cls64") return count_sign_bits(builder, call);
  for (const auto& [known, row] : kRows) {
    if (known.view() == name) return append_row(builder, row, call);
  }
  return std::nullopt;
}

}  // namespace dropforge::aarch64
