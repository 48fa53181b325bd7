// The llvm.x86 intrinsics. Clang writes most of immintrin.h as ordinary IR; these are the rest of
// SSE to AVX2, with AES, carry-less multiplication, CRC and BMI.
//
// Nothing has checked a call's types, so each kind states the ones that it accepts.
#include "mir/packed.h"
#include "x86_64/simd.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.
using target::Feature;

namespace {

enum class Kind : uint8_t {
  Plain,     ///< The arguments are the row's operands, then its immediate.
  Reversed,  ///< The same, with the two operands exchanged.
  Lowest,    ///< The one argument is both operands of a scalar row.
  TwoBytes,  ///< The row runs on each byte of the second argument.
  Shift,     ///< By a scalar.
  Blend,
  Fused,
  Test,     ///< The answer is a condition after the row.
  Compare,  ///< Of the lowest lanes; the rest of the name is the predicate.
  MaskedLoad,
  MaskedStore,
  Gather,
  Carry,
  Nothing,
};

struct Known {
  InlineText<19> name;
  Opcode row;
  Kind kind = Kind::Plain;
};

// Without the name of the extension, and without the suffixes for the size.
// clang-format off
constexpr Known kKnown[] = {
#define SHIFTS(name, row) \
  {name "i.w", row##W_IMM, Kind::Shift}, {name "i.d", row##D_IMM, Kind::Shift}, {name ".w", row##W}, {name ".d", row##D}
#define FLOATS(name, row, ...) {name ".ps", row##PS, __VA_ARGS__}, {name ".pd", row##PD, __VA_ARGS__}
#define SCALARS(name, row) {name ".ss", row##SS}, {name ".sd", row##SD}
    SHIFTS("psll", PSLL), SHIFTS("psrl", PSRL), SHIFTS("psra", PSRA),
    {"pslli.q", PSLLQ_IMM, Kind::Shift}, {"psrli.q", PSRLQ_IMM, Kind::Shift},
    {"psll.q", PSLLQ}, {"psrl.q", PSRLQ},
    {"psllv.d", VPSLLVD}, {"psllv.q", VPSLLVQ}, {"psrlv.d", VPSRLVD}, {"psrlv.q", VPSRLVQ}, {"psrav.d", VPSRAVD},
    {"pavg.b", PAVGB}, {"pavg.w", PAVGW}, {"pmadd.wd", PMADDWD}, {"pmadd.ub.sw", PMADDUBSW},
    {"pmulh.w", PMULHW}, {"pmulhu.w", PMULHUW}, {"pmul.hr.sw", PMULHRSW}, {"psad.bw", PSADBW},
    {"mpsadbw", MPSADBW}, {"phminposuw", PHMINPOSUW},
    {"psign.b", PSIGNB}, {"psign.w", PSIGNW}, {"psign.d", PSIGND},
    {"phadd.w", PHADDW}, {"phadd.d", PHADDD}, {"phadd.sw", PHADDSW},
    {"phsub.w", PHSUBW}, {"phsub.d", PHSUBD}, {"phsub.sw", PHSUBSW},
    {"packsswb", PACKSSWB}, {"packssdw", PACKSSDW}, {"packuswb", PACKUSWB}, {"packusdw", PACKUSDW},
    {"pshuf.b", PSHUFB}, {"insertps", INSERTPS}, FLOATS("vpermilvar", VPERMIL),
    {"permd", VPERMD, Kind::Reversed}, {"permps", VPERMD, Kind::Reversed},
    {"pblendvb", VPBLENDVB, Kind::Blend}, {"blendvps", VBLENDVPS, Kind::Blend},
    {"blendvpd", VBLENDVPD, Kind::Blend}, FLOATS("blendv", VBLENDV, Kind::Blend),
    {"pmovmskb", PMOVMSKB}, FLOATS("movmsk", MOVMSK),
    FLOATS("min", MIN), FLOATS("max", MAX), FLOATS("cmp", CMP), FLOATS("round", ROUND),
    FLOATS("hadd", HADD), FLOATS("hsub", HSUB), FLOATS("addsub", ADDSUB),
    SCALARS("min", MIN), SCALARS("max", MAX), SCALARS("cmp", CMP), SCALARS("round", ROUND),
    {"dpps", DPPS}, {"dp.ps", DPPS}, {"dppd", DPPD}, {"rcp.ps", RCPPS}, {"rsqrt.ps", RSQRTPS},
    {"rcp.ss", RCPSS, Kind::Lowest}, {"rsqrt.ss", RSQRTSS, Kind::Lowest},
    FLOATS("vfmaddsub", VFMADDSUB, Kind::Fused),
    {"cvtps2dq", CVTPS2DQ}, {"cvt.ps2dq", CVTPS2DQ}, {"cvttps2dq", CVTTPS2DQ}, {"cvtt.ps2dq", CVTTPS2DQ},
    {"cvtpd2dq", CVTPD2DQ}, {"cvt.pd2dq", CVTPD2DQ}, {"cvttpd2dq", CVTTPD2DQ}, {"cvtt.pd2dq", CVTTPD2DQ},
    {"cvtpd2ps", CVTPD2PS}, {"cvt.pd2.ps", CVTPD2PS}, {"cvtsd2ss", CVTSD2SS}, {"vcvtps2ph", VCVTPS2PH},
    {"cvtss2si", CVTSS2SI}, {"cvtss2si64", CVTSS2SI}, {"cvttss2si", CVTTSS2SI}, {"cvttss2si64", CVTTSS2SI},
    {"cvtsd2si", CVTSD2SI}, {"cvtsd2si64", CVTSD2SI}, {"cvttsd2si", CVTTSD2SI}, {"cvttsd2si64", CVTTSD2SI},
    {"ptest", PTEST, Kind::Test}, {"vtest", VTESTPS, Kind::Test},
    {"comi", ERASED, Kind::Compare}, {"ucomi", ERASED, Kind::Compare},
    {"maskload", ERASED, Kind::MaskedLoad}, {"maskstore", ERASED, Kind::MaskedStore},
    {"gather", ERASED, Kind::Gather},
    {"aesenc", AESENC}, {"aesenclast", AESENCLAST}, {"aesdec", AESDEC}, {"aesdeclast", AESDECLAST},
    {"aesimc", AESIMC}, {"aeskeygenassist", AESKEYGENASSIST}, {"pclmulqdq", PCLMULQDQ},
    {"crc32.32.8", CRC32_8}, {"crc32.32.16", CRC32_8, Kind::TwoBytes}, {"crc32.32.32", CRC32}, {"crc32.64.64", CRC32},
    {"pdep", PDEP}, {"pext", PEXT}, {"bzhi", BZHI, Kind::Reversed}, {"bextr", BEXTR, Kind::Reversed},
    {"addcarry", G_UADDE, Kind::Carry}, {"subborrow", G_USUBE, Kind::Carry},
    {"pause", PAUSE}, {"lfence", LFENCE}, {"mfence", MFENCE}, {"sfence", SFENCE},
    {"clflush", CLFLUSH}, {"ldmxcsr", LDMXCSR}, {"stmxcsr", STMXCSR},
    {"rdtsc", G_READCYCLECOUNTER, Kind::Nothing},
    {"vzeroupper", ERASED, Kind::Nothing},  // The emitter places these itself.
#undef SHIFTS
#undef FLOATS
#undef SCALARS
};
// clang-format on

struct Extension {
  InlineText<7> prefix;
  Feature feature;
};

constexpr Extension kExtensions[] = {
    {"sse.", Feature::Sse2},    {"sse2.", Feature::Sse2},   {"sse3.", Feature::Sse3},
    {"ssse3.", Feature::Ssse3}, {"sse41.", Feature::Sse41}, {"sse42.", Feature::Sse42},
    {"avx.", Feature::Avx},     {"avx2.", Feature::Avx2},   {"fma.", Feature::Fma},
    {"aesni.", Feature::Sse2},  {"bmi.", Feature::Bmi}};

// A family's name is followed by what tells its members apart.
const Known* find_known(std::string_view name) {
  return std::ranges::find_if(kKnown, [&](const Known& known) {
    const std::string_view own = known.name.view();
    if (!name.starts_with(own)) return false;
    const std::string_view rest = name.substr(own.size());
    return (known.kind >= Kind::Test && known.kind <= Kind::Gather) || rest.empty() ||
           rest == ".128" || rest == ".256" || rest == ".32" || rest == ".64";
  });
}

}  // namespace

class Simd::Intrinsic {
 public:
  Intrinsic(Simd& simd, const ListOperation& call, const Known& known, std::string_view rest)
      : simd_(simd),
        builder_(simd.builder()),
        packer_(builder_),
        call_(call),
        known_(known),
        rest_(rest) {
    for (const Type type : call.results) bytes_ = std::max(bytes_, type.bytes());
    for (const Value source : call.sources)
      bytes_ = std::max(bytes_, builder_.type_of(source).bytes());
  }

  ListResults lower() {
    if (bytes_ > 16 && !simd_.has(Feature::Avx)) return std::nullopt;
    switch (known_.kind) {
      case Kind::Plain: return plain(call_.sources);
      case Kind::Reversed: return has_sources(2) ? plain({source(1), source(0)}) : std::nullopt;
      case Kind::Lowest: return has_sources(1) ? plain({source(0), source(0)}) : std::nullopt;
      case Kind::Fused:
        return has_sources(3) ? plain({source(2), source(0), source(1)}) : std::nullopt;
      case Kind::TwoBytes: return two_bytes();
      case Kind::Shift: return shift();
      case Kind::Blend: return blend();
      case Kind::Test: return test();
      case Kind::Compare: return compare();
      case Kind::MaskedLoad:
      case Kind::MaskedStore: return masked();
      case Kind::Gather: return gather();
      case Kind::Carry: return carry();
      default:
        if (known_.row == ERASED)
          return call_.results.empty() ? ListResults(std::in_place) : std::nullopt;
        if (result() != kI64) return std::nullopt;
        return std::vector{builder_.build({known_.row, kI64}).first};
    }
  }

 private:
  bool has_sources(size_t count) const { return call_.sources.size() == count; }
  Value source(size_t index) const { return call_.sources[index]; }
  Type type(size_t index) const { return builder_.type_of(source(index)); }
  Type result() const { return call_.results.size() == 1 ? call_.results[0] : Type(); }
  bool is_whole(Type type) const {
    return builder_.is_packed(type) && type.bits() > 1 &&
           (type.bytes() == 16 || type.bytes() == 32);
  }
  Value whole(Value vector) {
    return packer_.bytes_of(vector, 0, register_type(builder_.type_of(vector).bytes()));
  }
  Value is_negative(Value vector) {
    const Value bits = builder_.bitcast(vector, builder_.type_of(vector).as_integer());
    return builder_.compare(Predicate::Slt, bits, 0);
  }

  // The row's signature says what the arguments must be.
  std::optional<Inst> fill(Opcode opcode, std::vector<Value> arguments) {
    const Encoding& row = encoding_of(opcode);
    const Descriptor& descriptor = builder_.machine().descriptor(opcode);
    const unsigned word_size = result() == kI64 ? kQword : kDword;
    Inst inst = make(opcode, row.sizes >= kSize128 ? size_for(bytes_) : word_size, {});
    if (!descriptor.has_extra('%')) inst.size = 0;
    if (descriptor.has_extra('%') && (row.sizes >> inst.size & 1) == 0) return std::nullopt;
    if (descriptor.has_extra('#')) {
      const std::optional<int64_t> number =
          arguments.empty() ? std::nullopt : builder_.integer_value(arguments.back());
      if (!number) return std::nullopt;
      inst.immediate = static_cast<uint8_t>(*number);
      arguments.pop_back();
    }
    auto next = arguments.begin();
    for (size_t position = 1; const char letter : descriptor.sources()) {
      Value& operand = inst.operands[letter == 'M' ? kBase : position];
      ++position;
      if (letter == '_') continue;
      if (next == arguments.end()) return std::nullopt;
      const Type type = builder_.type_of(*next);
      const bool is_vector = (letter | 0x20) == 'x';
      if (is_vector ? !is_whole(type) : !type.is_integer() || type.is_wide()) return std::nullopt;
      operand = is_vector ? whole(*next) : *next;
      ++next;
    }
    return next == arguments.end() ? std::optional(inst) : std::nullopt;
  }

  ListResults plain(std::vector<Value> arguments) {
    return plain(known_.row, std::move(arguments));
  }
  ListResults plain(Opcode row, std::vector<Value> arguments) {
    const std::string_view results = builder_.machine().descriptor(row).results();
    const bool gives_vector = results == "x";
    const bool suits = results.empty() ? call_.results.empty()
                       : gives_vector  ? is_whole(result())
                                       : result() == kI32 || result() == kI64;
    std::optional<Inst> inst = suits ? fill(row, std::move(arguments)) : std::nullopt;
    if (!inst) return std::nullopt;
    // From memory, insertps would ignore which lane to take.
    if (row == INSERTPS) {
      inst->operands[2] =
          simd_.extract(Type::vector(kF32, 4), inst->operands[2], inst->immediate >> 6);
      inst->immediate &= 63;
    }
    const Value made =
        simd_.put_giving(gives_vector ? register_type(result().bytes()) : result(), *inst);
    if (!made) return std::vector<Value>();
    return std::vector{gives_vector ? packer_.from_bytes(result(), {{made}}) : made};
  }

  ListResults two_bytes() {
    const ListResults low = has_sources(2) && type(1) == kI16 ? plain(call_.sources) : std::nullopt;
    if (!low) return std::nullopt;
    return plain({low->front(), builder_.op(G_LSHR, source(1), 8)});
  }

  // A count beyond the width shifts everything out.
  ListResults shift() {
    if (!has_sources(2) || type(1) != kI32) return std::nullopt;
    if (const std::optional<int64_t> count = builder_.integer_value(source(1)))
      return plain(
          {source(0), builder_.integer(kI32, *count < 0 ? 255 : std::min<int64_t>(*count, 255))});
    const Value word = builder_.resize(source(1), kI64, Extend::Zero);
    const Value count = builder_.join(Type::vector(kI64, 2), {{word, builder_.zero(kI64)}});
    return plain(variant(known_.row, 1), {source(0), count});
  }

  ListResults blend() {
    if (simd_.has(Feature::Avx)) return plain(call_.sources);
    if (!has_sources(3) || !is_whole(result()) || type(0) != result() || type(1) != result() ||
        type(2) != result())
      return std::nullopt;
    return std::vector{builder_.select(is_negative(source(2)), source(1), source(0))};
  }

  ListResults test() {
    const Opcode row = rest_.find(".pd") != std::string_view::npos ? VTESTPD : known_.row;
    const std::optional<Inst> inst = result() == kI32 ? fill(row, call_.sources) : std::nullopt;
    if (!inst) return std::nullopt;
    const Condition condition = rest_.starts_with('z')   ? Condition::E
                                : rest_.starts_with('c') ? Condition::B
                                                         : Condition::A;
    simd_.put_giving({}, *inst);
    const Value flag = simd_.put_giving(kI1, with_condition(make(SET, 0, {}), condition));
    return std::vector{builder_.resize(flag, kI32, Extend::Zero)};
  }

  ListResults compare() {
    using enum Predicate;
    constexpr std::pair<InlineText<3>, Predicate> kTests[] = {
        {"eq", Oeq}, {"neq", Une}, {"lt", Olt}, {"le", Ole}, {"gt", Ogt}, {"ge", Oge}};
    const auto* found = std::ranges::find_if(
        kTests, [&](const auto& each) { return rest_.starts_with(each.first.view()); });
    if (found == std::end(kTests) || !has_sources(2) || result() != kI32 || !is_whole(type(0)) ||
        type(1) != type(0) || !type(0).scalar().is_float())
      return std::nullopt;
    const Value left = builder_.part(source(0), 0);
    const Value holds = builder_.compare(found->second, left, builder_.part(source(1), 0));
    return std::vector{builder_.resize(holds, kI32, Extend::Zero)};
  }

  ListResults masked() {
    const bool loads = known_.kind == Kind::MaskedLoad;
    if (!has_sources(loads ? 2 : 3) || !is_whole(type(1))) return std::nullopt;
    const Value mask = is_negative(source(1));
    if (!loads)
      return build_intrinsic(
          builder_, {G_INTRINSIC, "masked.store", call_.results, {source(2), source(0), mask}});
    if (!is_whole(result())) return std::nullopt;
    return build_intrinsic(
        builder_,
        {G_INTRINSIC, "masked.load", call_.results, {source(0), mask, builder_.zero(result())}});
  }

  // The arguments are the other lanes, the base, the indices, the mask and the scale. Indices
  // beyond the lanes are ignored, and lanes beyond the indices become zero.
  ListResults gather() {
    if (!has_sources(5) || !is_whole(result()) || type(0) != result() || type(1) != kPointer ||
        !is_whole(type(2)) || !type(2).scalar().is_integer() || type(3) != result() ||
        type(4) != kI8)
      return std::nullopt;
    const uint32_t count = std::min(result().lanes(), type(2).lanes());
    const auto used = [&](Value vector) { return take_lanes(builder_, {{vector}}, 0, count); };
    const Type pointers = Type::vector(kPointer, count);
    const Value indices = builder_.resize(used(source(2)), pointers, Extend::Sign);
    const Value scale = builder_.splat(pointers, builder_.resize(source(4), kI64, Extend::Zero));
    const Value offsets = builder_.op(G_MUL, indices, scale);
    const Value addresses = builder_.op(G_ADD, offsets, builder_.splat(pointers, source(1)));
    const Value mask = is_negative(used(source(3)));
    const Value others = used(source(0));
    const ListResults loaded = build_intrinsic(
        builder_,
        {G_INTRINSIC, "masked.gather", {builder_.type_of(others)}, {addresses, mask, others}});
    if (!loaded) return std::nullopt;
    return std::vector{
        take_lanes(builder_, {{loaded->front(), builder_.zero(result())}}, 0, result().lanes())};
  }

  ListResults carry() {
    if (!has_sources(3) || type(0) != kI8 || (type(1) != kI32 && type(1) != kI64) ||
        type(2) != type(1) || call_.results != std::vector{kI8, type(1)})
      return std::nullopt;
    const Value carry_in = builder_.compare(Predicate::Ne, source(0), 0);
    const auto [sum, carry_out] = builder_.with_flag(known_.row, source(1), source(2), carry_in);
    return std::vector{builder_.resize(carry_out, kI8, Extend::Zero), sum};
  }

  Simd& simd_;
  Builder& builder_;
  Packer packer_;
  const ListOperation& call_;
  const Known& known_;
  std::string_view rest_;
  uint32_t bytes_ = 0;  ///< Of the widest operand.
};

ListResults Simd::lower_intrinsic(const ListOperation& call) {
  constexpr std::string_view kPrefix = "x86.";
  if (!call.intrinsic.starts_with(kPrefix)) return std::nullopt;
  std::string_view name = call.intrinsic.substr(kPrefix.size());
  for (const Extension& extension : kExtensions) {
    if (!name.starts_with(extension.prefix.view())) continue;
    if (!has(extension.feature)) return std::nullopt;
    name.remove_prefix(extension.prefix.view().size());
  }
  const Known* known = find_known(name);
  if (known == std::end(kKnown)) return std::nullopt;
  return Intrinsic(*this, call, *known, name.substr(known->name.view().size())).lower();
}

}  // namespace dropforge::x86_64
