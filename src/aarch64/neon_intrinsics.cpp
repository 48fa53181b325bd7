// The intrinsics of arm_neon.h. Most are named after their instruction, whose row's text says what
// each operand must be. One on scalars is done in every lane of a vector.
#include "aarch64/encode.h"
#include "aarch64/neon.h"
#include "mir/packed.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

constexpr Physical kFirstOfStructure = kV0 + 16;  // As neon.def has it.

struct Named {
  InlineText<11> name;
  Opcode opcode;
};

constexpr Named kOtherwiseNamed[] = {{"vsli", VSLI},
                                     {"vsri", VSRI},
                                     {"sqdmulls", VSQDMULL},
                                     {"pmull64", VPMULL64},
                                     {"vcvtfxs2fp", VSCVTF_FIXED},
                                     {"vcvtfxu2fp", VUCVTF_FIXED},
                                     {"vcvtfp2fxs", VFCVTZS_FIXED},
                                     {"vcvtfp2fxu", VFCVTZU_FIXED},
                                     {"vcvtfp2hf", VFCVT_TO_HALF},
                                     {"vcvthf2fp", VFCVT_FROM_HALF}};

constexpr Named kReductions[] = {
    {"saddv", G_VECREDUCE_ADD},      {"uaddv", G_VECREDUCE_ADD},     {"faddv", G_VECREDUCE_FADD},
    {"smaxv", G_VECREDUCE_SMAX},     {"sminv", G_VECREDUCE_SMIN},    {"umaxv", G_VECREDUCE_UMAX},
    {"uminv", G_VECREDUCE_UMIN},     {"fmaxnmv", G_VECREDUCE_FMAX},  {"fminnmv", G_VECREDUCE_FMIN},
    {"fmaxv", G_VECREDUCE_FMAXIMUM}, {"fminv", G_VECREDUCE_FMINIMUM}};

// fcvtas, fcvtau and so on, without their last letter.
constexpr Named kRoundings[] = {{"fcvta", G_INTRINSIC_ROUND},
                                {"fcvtm", G_FFLOOR},
                                {"fcvtn", G_INTRINSIC_ROUNDEVEN},
                                {"fcvtp", G_FCEIL},
                                {"fcvtz", G_FREEZE}};

Opcode find(std::span<const Named> table, std::string_view name) {
  const auto found =
      std::ranges::find(table, name, [](const Named& row) { return row.name.view(); });
  return found != table.end() ? found->opcode : ERASED;
}

Opcode row_named(std::string_view name) {
  if (const Opcode listed = find(kOtherwiseNamed, name); listed != ERASED) return listed;
  for (Opcode row = VADD; row < VDUP_LANE; row = variant(row, 1)) {
    const std::string_view text = encoding_of(row).text.view();
    if (text.substr(0, text.find_first_of(" %")) == name) return row;
  }
  return ERASED;
}

// The letter that the row's text has for an operand.
char view_of(Opcode row, size_t position) {
  if (position == 1 && all_constraints()[row].has(kTied)) position = 0;
  const std::string_view text = encoding_of(row).text.view();
  for (size_t at = 2; at < text.size(); ++at) {
    if (text[at - 2] == '%' && text[at] == static_cast<char>('0' + position)) return text[at - 1];
  }
  return '\0';
}

}  // namespace

class Neon::Intrinsic {
 public:
  Intrinsic(Neon& neon, const ListOperation& call)
      : neon_(neon), builder_(neon.builder()), packer_(builder_), call_(call) {}

  ListResults lower(std::string_view name) {
    if (name.starts_with("scalar.")) name.remove_prefix(name.find('.') + 1);
    const std::string_view rest = name.substr(std::min(name.find('.'), name.size()));
    name.remove_suffix(rest.size());
    if (name.size() < 3 || !std::ranges::all_of(call_.results, fits) ||
        !std::ranges::all_of(call_.sources, [&](Value each) { return fits(type_of(each)); }))
      return std::nullopt;
    if (const uint32_t count = name[2] - '0'; count >= 1 && count <= 4) {
      if (name.starts_with("ld")) return load(count, name.substr(3));
      if (name.starts_with("st")) return store(count, name.substr(3));
    }
    if (call_.results.size() != 1 || call_.sources.empty()) return std::nullopt;
    const Value result = compute(name, rest);
    return result ? ListResults(std::vector{result}) : std::nullopt;
  }

 private:
  static bool fits(Type type) {
    using enum TypeClass;
    return type.scalar().is_in(class_set(I8, I16, I32, I64, F16, BF16, F32, F64)) &&
           (type.is_vector() ? type.bytes() == 8 || type.bytes() == 16 : type.bits() >= 32);
  }
  Type type_of(Value value) const { return builder_.type_of(value); }
  Type result() const { return call_.results[0]; }

  Value in_vector(Value value) {
    const Type type = type_of(value);
    if (builder_.is_packed(type)) return packer_.open(value).registers[0];
    return neon_.splat(filling(16, type.scalar()),
                       type.is_vector() ? builder_.part(value, 0) : value);
  }
  Value from_vector(Type type, Value source) {
    if (builder_.is_packed(type)) return packer_.close({type, {source}});
    const Value scalar = neon_.extract(filling(16, type.scalar()), source, 0);
    return type.is_vector() ? builder_.splat(type, scalar) : scalar;
  }
  std::optional<int64_t> number(Value value) {
    const Type type = type_of(value);
    if (builder_.is_packed(type)) return builder_.integer_value(packer_.uniform(value));
    return builder_.integer_value(type.is_vector() ? builder_.part(value, 0) : value);
  }

  Value compute(std::string_view name, std::string_view rest) {
    const Value first = call_.sources[0];
    const Type type = type_of(first);
    const bool is_unary = call_.sources.size() == 1;
    const Extend extension = name[0] == 's' ? Extend::Sign : Extend::Zero;
    if (name.starts_with("tb")) return look_up(name);
    if (const Opcode reduction = find(kReductions, name); reduction != ERASED) {
      const bool is_float = name[0] == 'f';
      if (!is_unary || !builder_.is_packed(type) || type.scalar().is_float() != is_float ||
          (is_float ? result() != type.scalar() : !result().is_integer()))
        return {};
      const Value reduced = neon_.reduce(reduction, type, in_vector(first));
      return reduced && !is_float ? builder_.resize(reduced, result(), extension) : reduced;
    }
    if (name == "saddlv" || name == "uaddlv") {
      if (!is_unary || !builder_.is_packed(type) || type.bits() == 64 || !result().is_integer())
        return {};
      const Opcode row = variant(type.lanes() == 2 ? VSADDLP : VSADDLV, name[0] == 's' ? 0 : 2);
      const Value sum = neon_.put(row, type, {in_vector(first)});
      return builder_.resize(neon_.extract(widened(type), sum, 0), result(), extension);
    }
    if (const Opcode rounding = find(kRoundings, name.substr(0, name.size() - 1));
        rounding != ERASED) {
      if (!is_unary || !type.scalar().is_float() || !result().scalar().is_integer() ||
          type.lanes() != result().lanes() || !(name.ends_with('s') || name.ends_with('u')))
        return {};
      return builder_.convert(name.ends_with('s') ? G_FPTOSI_SAT : G_FPTOUI_SAT, result(),
                              builder_.op(rounding, first));
    }
    const Opcode row = row_named(name);
    if (row == ERASED) return {};
    return rest.starts_with(".lane") ? by_lane(row) : by_row(row, call_.sources);
  }

  Value by_lane(Opcode row) {
    const std::vector<Value>& sources = call_.sources;
    if (sources.size() != 3 || !builder_.is_packed(type_of(sources[1]))) return {};
    const int64_t lane = number(sources[2]).value_or(-1);
    if (lane < 0 || lane >= type_of(sources[1]).lanes() || !result().is_vector()) return {};
    const std::vector<int32_t> indices(result().lanes(), static_cast<int32_t>(lane));
    return by_row(row, {{sources[0], packer_.shuffle({&sources[1], 1}, indices)}});
  }

  // The operands that have the row's own lanes say what those are. None if they disagree.
  Type lanes_for(Opcode row, std::span<const Type> types) const {
    Type lanes;
    for (size_t position = 0; position < types.size(); ++position) {
      if (view_of(row, position) != 'a') continue;
      if (lanes && lanes.as_integer() != types[position].as_integer()) return {};
      lanes = types[position];
    }
    for (size_t position = 0; position < types.size(); ++position) {
      if (view_of(row, position) == 'A' &&
          (types[position].bits() != lanes.bits() * 2 || lanes.bytes() > 8))
        return {};
    }
    return lanes;
  }

  Value by_row(Opcode row, std::span<const Value> arguments) {
    const Descriptor& descriptor = builder_.machine().descriptor(row);
    const size_t count = descriptor.sources().size();
    if (arguments.size() != count + (descriptor.has_extra('#') ? 1 : 0)) return {};
    std::vector<Type> types{result()};
    Sources sources;
    for (size_t index = 0; index < count; ++index) {
      types.push_back(type_of(arguments[index]));
      sources[index] = in_vector(arguments[index]);
    }
    const Type held = register_type(std::max(result().bytes(), 8U));
    if (!descriptor.has_extra('%')) {
      if (descriptor.has_extra('#') || row < VFCVT_FROM_HALF) return {};
      return from_vector(result(), neon_.put_giving(held, row, 0, sources));
    }

    const Type lanes = lanes_for(row, types);
    if (!lanes) return {};
    const int64_t immediate = arguments.size() > count ? number(arguments[count]).value_or(-1) : 0;
    const bool is_long = view_of(row, 0) == 'A' && count == 2 && view_of(row, 1) == 'a';
    const Opcode form = variant(row, is_whole(lanes));
    const Inst probe = make(form, size_of(lanes), {}, {}, {}, static_cast<int32_t>(immediate));
    if (probe.immediate != immediate || !has_valid_immediate(probe)) return {};
    const Value made =
        is_long ? neon_.put_long(row, lanes, neon_.locate(sources[0]), neon_.locate(sources[1]))
                : neon_.put_giving(held, form, probe.size, sources, probe.immediate);
    return made ? from_vector(result(), made) : Value();
  }

  // One table at a time, so that they need no consecutive registers.
  Value look_up(std::string_view name) {
    const bool keeps = name.starts_with("tbx");
    const std::span<const Value> tables = std::span(call_.sources).subspan(keeps ? 1 : 0);
    if (name.size() != 4 || name[3] - '0' + 1 != std::ssize(tables) || tables.size() < 2 ||
        result().scalar() != kI8 || type_of(tables.back()) != result())
      return {};
    Value found = keeps ? in_vector(call_.sources[0]) : Value();
    for (size_t index = 0; index + 1 < tables.size(); ++index) {
      const Value table = in_vector(tables[index]);
      const Value indices = in_vector(
          index == 0 ? tables.back()
                     : builder_.op(G_SUB, tables.back(), static_cast<int64_t>(index) * 16));
      found = found ? neon_.put(VTBX, result(), {found, table, indices})
                    : neon_.put(VTBL, result(), {table, indices});
    }
    return from_vector(result(), found);
  }

  /// How the members of a structure lie in memory.
  struct Access {
    enum class Kind : uint8_t { Interleaved, InTurn, OneLane, AllLanes };
    Kind kind;
    uint32_t count;
    Type type;
    Value address;
    Value lane{};
  };

  // The arguments are any vectors, then any lane, then the address.
  std::optional<Access> read_access(uint32_t count, std::string_view form, bool stores) {
    using enum Access::Kind;
    const bool is_in_turn = count == 1 && form.size() == 2 && form[0] == 'x';
    if (is_in_turn) count = form[1] - '0';
    const Access::Kind kind = is_in_turn       ? InTurn
                              : form == "lane" ? OneLane
                              : form == "r"    ? AllLanes
                                               : Interleaved;
    const size_t vectors = stores || kind == OneLane ? count : 0;
    const std::vector<Value>& sources = call_.sources;
    if (count < 2 || count > 4 || (kind == Interleaved && !form.empty()) ||
        (kind == AllLanes && stores) || call_.results.size() != (stores ? 0 : count) ||
        sources.size() != vectors + (kind == OneLane ? 2 : 1))
      return std::nullopt;
    const Type type = stores ? type_of(sources[0]) : result();
    const auto is_alike = [&](Value vector) { return type_of(vector) == type; };
    if (!type.is_vector() || type_of(sources.back()) != kPointer ||
        std::ranges::count(call_.results, type) != std::ssize(call_.results) ||
        !std::ranges::all_of(std::span(sources).first(vectors), is_alike) ||
        (kind == OneLane && type_of(sources[vectors]) != kI64))
      return std::nullopt;
    return Access{kind == Interleaved && type.lanes() == 1 ? InTurn : kind, count, type,
                  sources.back(), kind == OneLane ? sources[vectors] : Value()};
  }

  void append_structure(Opcode of_two, const Access& access, Value address,
                        std::span<const ListEntry> members) {
    const Opcode row = variant(of_two, (access.count - 2) * 2 + (is_whole(access.type) ? 1 : 0));
    builder_.append(make(row, size_of(access.type), {}, address), members);
  }

  ListResults load(uint32_t count, std::string_view form) {
    using enum Access::Kind;
    const std::optional<Access> access = read_access(count, form, false);
    if (!access) return std::nullopt;
    const Type type = access->type;
    std::vector<Value> loaded;
    if (access->kind == Interleaved) {
      const Value address = neon_.in_register(access->address);
      std::vector<ListEntry> members;
      for (Physical reg = kFirstOfStructure; members.size() < access->count; ++reg)
        members.push_back({builder_.define(register_type(type.bytes()), VLD2), {}, reg, true});
      append_structure(VLD2, *access, address, members);
      for (const ListEntry& member : members) loaded.push_back(from_vector(type, member.value));
      return loaded;
    }
    const Type each = access->kind == InTurn ? type : type.scalar();
    for (uint32_t index = 0; index < access->count; ++index) {
      Value member =
          builder_.load(each, access->address, static_cast<int32_t>(index * each.bytes()));
      if (access->kind == AllLanes) member = builder_.splat(type, member);
      if (access->kind == OneLane)
        member = builder_.op(G_INSERT_VECTOR_ELT, call_.sources[index], member, access->lane);
      loaded.push_back(member);
    }
    return loaded;
  }

  ListResults store(uint32_t count, std::string_view form) {
    using enum Access::Kind;
    const std::optional<Access> access = read_access(count, form, true);
    if (!access) return std::nullopt;
    const Type each = access->kind == InTurn ? access->type : access->type.scalar();
    std::vector<ListEntry> members;
    for (uint32_t index = 0; index < access->count; ++index) {
      Value member = call_.sources[index];
      if (access->kind == Interleaved) {
        members.push_back(
            {in_vector(member), {}, static_cast<Physical>(kFirstOfStructure + index)});
        continue;
      }
      if (access->kind == OneLane)
        member = builder_.build({G_EXTRACT_VECTOR_ELT, each, member, access->lane}).first;
      builder_.store(member, access->address, static_cast<int32_t>(index * each.bytes()));
    }
    if (!members.empty())
      append_structure(VST2, *access, neon_.in_register(access->address), members);
    return std::vector<Value>();
  }

  Neon& neon_;
  Builder& builder_;
  Packer packer_;
  const ListOperation& call_;
};

ListResults Neon::lower_intrinsic(const ListOperation& call, std::string_view name) {
  return Intrinsic(*this, call).lower(name);
}

}  // namespace dropforge::aarch64
