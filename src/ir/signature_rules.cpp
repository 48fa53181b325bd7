#include "ir/signature_rules.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.h"

namespace dropforge::ir {
namespace {

using enum AttributeKind;

std::string quoted(AttributeKind kind) {
  return concat("'", kAttributeInfo[static_cast<size_t>(kind)].name, "'");
}

bool suits_type(const TypeTable& types, const TypeRules& rules, AttributeKind kind, TypeId type) {
  switch (kind) {
    case ZeroExt:
    case SignExt:
    case NoExt:
    case AllocAlign: return types[type].is_integer();
    case Range: return rules.is_integer_like(type);
    case NoFPClass: return rules.takes_fast_math(type);
    case NoUndef: return type != kVoid;
    case AttributeKind::Align:
    case NoAlias:
    case NonNull:
    case NoCapture:
    case Captures:
    case ReadNone:
    case ReadOnly:
    case WriteOnly:
    case Dereferenceable:
    case DereferenceableOrNull: return rules.is_pointer_like(type);
    case AllocatedPointer:
    case ByRef:
    case ByVal:
    case DeadOnReturn:
    case DeadOnUnwind:
    case ElementType:
    case InAlloca:
    case Initializes:
    case Nest:
    case Preallocated:
    case StructRet:
    case SwiftError:
    case Writable: return types[type].is_pointer();
    default: return true;
  }
}

// What is wrong with one attribute, as the end of a sentence about it.
Problem single_problem(const Module& module, TypeRules& rules, const Attribute& attribute,
                       size_t slot, TypeId type) {
  const AttributeKind kind = attribute.kind;
  const AttributeInfo& row = kAttributeInfo[static_cast<size_t>(kind)];
  if (slot == kFunctionSlot) {
    // The older spelling of `memory(...)`.
    const bool is_memory = kind == ReadNone || kind == ReadOnly || kind == WriteOnly;
    if ((row.positions & kOnFunction) == 0 && !is_memory) return "does not apply to a function";
  } else if ((row.positions & (slot == kResultSlot ? kOnResult : kOnParameter)) == 0) {
    return slot == kResultSlot ? "does not apply to a result" : "does not apply to a parameter";
  } else if (!suits_type(module.types, rules, kind, type)) {
    return "does not apply to this type";
  }
  if (row.argument == AttributeArgument::Type) {
    if (attribute.type.index >= module.types.size()) return "needs a type";
    if (kind != ElementType && !rules.is_sized(attribute.type)) return "needs a sized type";
  }
  if (kind != AttributeKind::Align && kind != AlignStack) return nullptr;
  return unless(
      std::has_single_bit(attribute.number) && attribute.number <= TypeRules::kLargestAlign.bytes(),
      "needs a power of two up to 2^32");
}

constexpr std::pair<AttributeKind, AttributeKind> kConflicts[] = {
    {ZeroExt, SignExt},    {ByVal, ByRef},        {ByVal, StructRet},
    {ByVal, InAlloca},     {ByVal, Preallocated}, {ByVal, InReg},
    {ByVal, Nest},         {ByRef, StructRet},    {InAlloca, StructRet},
    {Nest, StructRet},     {Returned, StructRet}, {ReadNone, ReadOnly},
    {ReadNone, WriteOnly}, {ReadOnly, WriteOnly}, {NoInline, AlwaysInline},
    {OptNone, OptSize},    {OptNone, MinSize},
};

constexpr uint32_t find_immediates(std::string_view signature) {
  uint32_t mask = 0;
  take_until(signature, ' ');
  for (uint32_t bit = 1; !signature.empty(); bit <<= 1) {
    if (take_until(signature, ' ').starts_with('#')) mask |= bit;
  }
  return mask;
}

constexpr uint32_t kImmediates[] = {
    0,
    0,
#define INTRINSIC(name, text, signature, effect) find_immediates(signature),
#include "ir/intrinsics.def"
#undef INTRINSIC
};

// Matches types against the words of a signature in intrinsics.def.
class SignatureMatcher {
 public:
  explicit SignatureMatcher(const TypeTable& types) : types_(types) {}

  bool matches(std::string_view words, const Type& signature) {
    // A derived word may come before its variable, so the first pass only binds.
    return match_all(words, signature) && (is_bound_ = true, match_all(words, signature));
  }

  TypeId operator[](char variable) const { return bound_[variable - 'A']; }

 private:
  bool match_all(std::string_view words, const Type& signature) {
    if (!match(take_until(words, ' '), signature.element)) return false;
    for (const TypeId parameter : signature.members) {
      if (words.empty() || !match(take_until(words, ' '), parameter)) return false;
    }
    return words == (signature.is_vararg ? "..." : "");
  }

  bool match(std::string_view word, TypeId id) {
    if (word.starts_with('#')) word.remove_prefix(1);
    const Type& type = types_[id];
    if (word.size() == 1) return bind(word[0], id);
    if (word.starts_with('{')) {
      std::string_view fields = word.substr(1, word.size() - 2);
      return type.kind == TypeKind::Struct && type.members.size() == 2 &&
             match(take_until(fields, ','), type.members[0]) && match(fields, type.members[1]);
    }
    if (word.ends_with(')')) {
      if (!is_bound_) return true;
      const Type& model = types_[(*this)[word[word.size() - 2]]];
      if (word.starts_with("element")) return id == model.element;
      return types_.scalar_of(id) == kI1 && have_same_shape(type, model);
    }
    constexpr std::pair<std::string_view, TypeId> kNamed[] = {
        {"void", kVoid}, {"ptr", kPtr},     {"i1", kI1},         {"i8", kI8},
        {"i16", kI16},   {"i32", kI32},     {"i64", kI64},       {"i128", kI128},
        {"half", kHalf}, {"float", kFloat}, {"double", kDouble}, {"metadata", kMetadata}};
    return std::ranges::count(kNamed, std::pair(word, id)) != 0;
  }

  bool bind(char variable, TypeId id) {
    TypeId& bound = bound_[variable - 'A'];
    if (bound) return bound == id;
    bound = id;
    const Type& scalar = types_[types_.scalar_of(id)];
    switch (variable) {
      case 'I':
      case 'J': return scalar.is_integer();
      case 'F':
      case 'G': return scalar.is_float();
      case 'P':
      case 'Q': return scalar.is_pointer();
      case 'V':
      case 'W': return types_[id].is_vector();
      default: return is_value_type(scalar);
    }
  }

  const TypeTable& types_;
  std::array<TypeId, 26> bound_{};
  bool is_bound_ = false;
};

// What the table's notation cannot say about its variables.
bool variables_agree(const TypeTable& types, Intrinsic intrinsic, const SignatureMatcher& bound) {
  const auto type = [&](char variable) -> const Type& { return types[bound[variable]]; };
  const auto lane = [&](char variable) -> const Type& {
    return types[types.scalar_of(bound[variable])];
  };
  const auto is_twice = [&] {
    return type('V').kind == type('W').kind && type('V').element == type('W').element &&
           type('V').count == type('W').count * 2;
  };
  if (const std::string_view name = info(intrinsic).name; name.starts_with("vector.reduce.")) {
    return name.starts_with("vector.reduce.f") ? lane('V').is_float() : lane('V').is_integer();
  }
  bool suits = true;
  switch (intrinsic) {
    using enum Intrinsic;
    case Powi: return !type('I').is_vector();
    case Bswap: return lane('I').bits % 16 == 0;
    case ConvertToFp16:
    case ConvertFromFp16: return !type('F').is_vector();
    case VectorInsert:
    case VectorExtract: return type('V').element == type('W').element;
    case VectorInterleave2:
    case VectorDeinterleave2: return is_twice();
    case Stepvector: return lane('V').is_integer();
    case GetActiveLaneMask: return type('V').element == kI1 && !type('I').is_vector();
    case CttzElts: return lane('V').is_integer() && !type('I').is_vector();
    case MaskedGather:
    case MaskedScatter: return have_same_shape(type('V'), type('P'));
    case MaskedLoad:
    case MaskedStore:
    case MaskedExpandload:
    case MaskedCompressstore: return !type('P').is_vector();
    case SCmp:
    case UCmp: suits = lane('J').bits > 1; break;
    case FptruncRound:
    case ConstrainedFptrunc: suits = lane('F').bits < lane('G').bits; break;
    case ConstrainedFpext: suits = lane('F').bits > lane('G').bits; break;
    default: break;
  }
  if (!suits) return false;
  // The others work lane by lane, and on vectors only if they compute numbers.
  const bool takes_vectors =
      intrinsic == Intrinsic::Ptrmask ||
      (intrinsic >= Intrinsic::SdivFix && intrinsic <= Intrinsic::ConstrainedTrunc) ||
      (info(intrinsic).effect == IntrinsicEffect::Pure && !bound['P']);
  const Type* shape = takes_vectors ? nullptr : &types[kI1];
  for (const char variable : std::string_view("IJFGPQ")) {
    if (!bound[variable]) continue;
    if (shape == nullptr) shape = &types[bound[variable]];
    if (!have_same_shape(*shape, types[bound[variable]])) return false;
  }
  return true;
}

}  // namespace

std::string attribute_problem(const Module& module, TypeRules& rules, AttributeSetId set,
                              size_t slot, TypeId type) {
  const AttributeTable& table = module.attributes;
  const std::span<const Attribute> attributes = table[set];
  for (const Attribute& attribute : attributes) {
    if (attribute.kind == String) continue;
    if (const Problem problem = single_problem(module, rules, attribute, slot, type)) {
      return concat("the attribute ", quoted(attribute.kind), " ", problem);
    }
  }
  if (attributes.size() < 2) return {};
  for (const auto& [first, second] : kConflicts) {
    if (table.has(set, first) && table.has(set, second)) {
      return concat("the attributes ", quoted(first), " and ", quoted(second), " conflict");
    }
  }
  return {};
}

std::string attribute_problem(const Module& module, TypeRules& rules, AttributeListId list,
                              const Type& signature, size_t argument_count) {
  const std::span<const AttributeSetId> slots = module.attributes[list];
  if (slots.size() > kFirstParameterSlot + argument_count) {
    return "there are attributes after the last parameter";
  }
  const size_t count = std::min(slots.size(), kFirstParameterSlot + signature.members.size());
  size_t struct_returns = 0;
  for (size_t slot = 0; slot < count; ++slot) {
    if (!slots[slot]) continue;
    const TypeId type = slot < kFirstParameterSlot ? signature.element
                                                   : signature.members[slot - kFirstParameterSlot];
    std::string problem = attribute_problem(module, rules, slots[slot], slot, type);
    if (!problem.empty()) return problem;
    if (module.attributes.has(slots[slot], StructRet) &&
        (++struct_returns > 1 || slot > kFirstParameterSlot + 1)) {
      return "only one parameter, the first or second, can be 'sret'";
    }
  }
  return {};
}

bool matches_intrinsic(const TypeTable& types, Intrinsic intrinsic, const Type& signature) {
  SignatureMatcher matcher(types);
  return matcher.matches(info(intrinsic).signature, signature) &&
         variables_agree(types, intrinsic, matcher);
}

uint32_t immediate_arguments(Intrinsic intrinsic) {
  return kImmediates[static_cast<size_t>(intrinsic)];
}

Problem constraint_problem(const TypeTable& types, std::string_view constraints,
                           const Type& signature, size_t indirect_label_count) {
  size_t results = 0;
  size_t arguments = 0;
  size_t labels = 0;
  while (!constraints.empty()) {
    const std::string_view constraint = take_until(constraints, ',');
    if (constraint.empty()) return "the inline assembly has an empty constraint";
    if (constraint[0] >= '0' && constraint[0] <= '9') {
      size_t output = SIZE_MAX;
      std::from_chars(constraint.data(), constraint.data() + constraint.size(), output);
      if (output >= results + arguments) return "a constraint is tied to no output";
    }
    if (constraint[0] == '!') {
      ++labels;
    } else if (constraint[0] == '=' && !constraint.starts_with("=*")) {
      ++results;
    } else if (constraint[0] != '~') {
      ++arguments;
    }
  }
  const Type& result = types[signature.element];
  const bool returns_all = result.kind == TypeKind::Struct
                               ? results > 1 && results == result.members.size()
                               : results == (result.kind == TypeKind::Void ? 0 : 1);
  return unless(returns_all && !signature.is_vararg && arguments == signature.members.size() &&
                    labels == indirect_label_count,
                "the inline assembly's constraints do not match its result and operands");
}

}  // namespace dropforge::ir
