#include "viper/lower/abi.h"
#include "support/bits.h"
#include "viper/check/tree.h"

namespace dropforge::viper {

namespace {

constexpr unsigned kIntegerRegisters = 6, kFloatRegisters = 8;  // Of x86-64.
constexpr uint64_t kMostFloats = 4;                             // In one aggregate, on AArch64.

/// What the scalars of a small aggregate are.
struct Contents {
  bool has_integer[kMostFloats] = {};  ///< In each word.
  bool is_misaligned = false;
  uint8_t float_sizes = 0;   ///< A union of 4 and 8.
  uint32_t float_bytes = 0;  ///< A bit for each byte that a float covers.

  void add(TypeRef type, uint64_t offset) {
    if (type->is(Kind::Array)) {
      const uint64_t size = size_of(type->element);
      for (uint64_t at = 0; size != 0 && at < type->length; ++at)
        add(type->element, offset + at * size);
    } else if (type->is(Kind::Class)) {
      const Class& record = *type->record;
      if (record.is_virtual || (record.marks & kTagged) != 0 || record.tagged != nullptr) {
        has_integer[offset / kWord] = true;
      }
      for (const Field& field : record.fields) add(field.type, offset + field.offset);
      for (const Class* variant : record.variants) add(variant->type, offset);
    } else if (type->bit_width != 0) {
      has_integer[offset / kWord] = has_integer[(offset + type->unit_bytes - 1) / kWord] = true;
    } else {
      is_misaligned |= offset % type->bytes != 0;
      has_integer[offset / kWord] |= !type->is(Kind::Float);
      if (!type->is(Kind::Float)) return;
      float_sizes |= type->bytes;
      float_bytes |= low_mask(type->bytes) << offset;
    }
  }
};

Passing classify_for_x86_64(TypeRef aggregate) {
  const uint64_t size = size_of(aggregate);
  Contents contents;
  if (size <= 2 * kWord) contents.add(aggregate, 0);
  if (size > 2 * kWord || contents.is_misaligned) return {.is_in_memory = true};
  Passing passing;
  for (uint64_t at = 0; at < size; at += kWord) {
    const uint64_t bytes = std::bit_ceil(std::min(kWord, size - at));
    if (contents.has_integer[at / kWord]) {
      passing.parts[passing.count++] = integer_type(bytes);
    } else if ((contents.float_bytes >> at & low_mask(kWord)) != 0) {  // Else it is only padding.
      passing.parts[passing.count++] = bytes == 4 ? ir::kFloat : ir::kDouble;
    }
  }
  return passing;
}

}  // namespace

Passing Abi::classify_for_aarch64(TypeRef aggregate) {
  const uint64_t size = size_of(aggregate);
  if (size == 0) return {};
  if (size > kMostFloats * kWord) return {.is_in_memory = true};
  Contents contents;
  contents.add(aggregate, 0);
  const unsigned each = contents.float_sizes;
  if (std::has_single_bit(each) && contents.float_bytes == low_mask(size) &&
      size / each <= kMostFloats && std::ranges::none_of(contents.has_integer, std::identity())) {
    return {{module_.types.array(each == 4 ? ir::kFloat : ir::kDouble, size / each)}, 1};
  }
  if (size > 2 * kWord) return {.is_in_memory = true};
  if (size <= kWord) return {{ir::kI64}, 1};
  // An alignment that only the whole was given does not count.
  const bool is_paired = aggregate->is(Kind::Class) &&
                         std::ranges::any_of(aggregate->record->fields, [](const Field& field) {
                           return field.alignment > kWord;
                         });
  return {{is_paired ? module_.types.integer(128) : module_.types.array(ir::kI64, 2)}, 1};
}

Passing Abi::classify(TypeRef type) {
  if (type->is(Kind::Void)) return {};
  if (!type->is_aggregate()) return {{scalar(type)}, 1};
  return arch_ == target::Arch::AArch64 ? classify_for_aarch64(type) : classify_for_x86_64(type);
}

const Signature& Abi::signature(TypeRef callable, Environment environment) {
  auto& known = known_[static_cast<size_t>(environment)];
  if (const Signature* shape = known.get(callable->id)) return *shape;
  Signature& shape = signatures_.emplace_back();
  known.set(callable->id, &shape);
  const bool is_x86 = arch_ == target::Arch::X86_64;
  std::vector<ir::TypeId> parameters;
  const auto mark = [&](size_t slot, const ir::Attribute& attribute) {
    shape.attributes = module_.attributes.with_attribute(shape.attributes, slot, attribute);
  };
  const auto mark_extension = [&](size_t slot, TypeRef each) {
    if (is_x86 && each->is_integer() && each->bytes < 4) {
      mark(slot, {each->is_signed ? ir::AttributeKind::SignExt : ir::AttributeKind::ZeroExt});
    }
  };
  const auto add_address = [&](ir::AttributeKind kind, TypeRef each) {
    const size_t slot = ir::kFirstParameterSlot + parameters.size();
    parameters.push_back(ir::kPtr);
    if (kind == ir::AttributeKind::ByVal && !is_x86) return;  // The caller's copy is passed.
    mark(slot, {kind, module_.types.array(ir::kI8, size_of(each))});
    const uint64_t least = kind == ir::AttributeKind::ByVal ? kWord : 1;
    mark(slot, {.kind = ir::AttributeKind::Align,
                .number = std::max<uint64_t>(least, alignment_of(each))});
  };
  shape.result = classify(callable->element);
  mark_extension(ir::kResultSlot, callable->element);
  if (shape.result.is_in_memory) add_address(ir::AttributeKind::StructRet, callable->element);
  unsigned integers = parameters.size();
  unsigned floats = 0;
  for (const TypeRef each : callable->parameters) {
    Passing passing = classify(each);
    const std::span parts(passing.parts, passing.count);
    const unsigned float_parts = std::ranges::count_if(
        parts, [&](ir::TypeId part) { return module_.types[part].is_float(); });
    const unsigned integer_parts = passing.count - float_parts;
    const bool fits = (integer_parts == 0 || integers + integer_parts <= kIntegerRegisters) &&
                      (float_parts == 0 || floats + float_parts <= kFloatRegisters);
    if (is_x86 && each->is_aggregate() && !fits) passing = {.is_in_memory = true};
    if (passing.is_in_memory) {
      add_address(ir::AttributeKind::ByVal, each);
    } else {
      integers += integer_parts;
      floats += float_parts;
      mark_extension(ir::kFirstParameterSlot + parameters.size(), each);
      parameters.insert(parameters.end(), parts.begin(), parts.end());
    }
    shape.parameters.push_back(passing);
  }
  if (environment == Environment::With) parameters.push_back(ir::kPtr);
  const ir::TypeId result = shape.result.count == 2
                                ? module_.types.literal_struct(shape.result.parts)
                            : shape.result.count == 1 ? shape.result.parts[0]
                                                      : ir::kVoid;
  shape.type = module_.types.function(result, parameters, {.is_vararg = callable->is_variadic});
  return shape;
}

}  // namespace dropforge::viper
