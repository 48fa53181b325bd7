#include "mir/vector_unit.h"

#include "mir/builder.h"

namespace dropforge::mir {

Value VectorUnit::shuffle(BytePattern pattern, Value first, Value second) {
  if (first == second)
    pattern = pattern.with([](int, int source) { return source % BytePattern::kSecond; });
  if (!pattern.has_one_source() && pattern.with_sources_swapped().has_one_source()) {
    pattern = pattern.with_sources_swapped();
    first = second;
  }
  if (pattern.matches([](int at) { return at; })) return first;
  return permute(pattern, first, pattern.has_one_source() ? Value() : second);
}

Value VectorUnit::constant(uint32_t bytes, Words words) {
  const Type type = register_type(bytes);
  for (uint32_t index = 0; index < words.size(); ++index)
    words[index] &= low_mask(type.bits() - std::min(type.bits(), index * 64));
  return builder_->function().add_constant(type, words);
}

Value VectorUnit::repeated(Type type, uint64_t number) {
  const uint64_t word = (number & low_mask(type.bits())) * (UINT64_MAX / low_mask(type.bits()));
  return constant(type.bytes(), {word, word, word, word});
}

Value VectorUnit::retyped(Value source, Type type) {
  if (builder_->type_of(source) == type) return source;
  if (const std::optional<Words> words = known_words(source)) return constant(type.bytes(), *words);
  const Value copy = builder_->define(type, COPY);
  builder_->append({.opcode = COPY, .operands = {copy, source}});
  return copy;
}

std::optional<Inst> VectorUnit::defined_by(Value value, Opcode opcode) const {
  const Function& function = builder_->function();
  if (!value.is_virtual() || function[value].defined_by != opcode) return std::nullopt;
  return function.code[function[value].definition];
}

std::optional<Words> VectorUnit::known_words(Value value) const {
  if (const std::optional<Inst> copy = defined_by(value, COPY)) value = copy->operands[1];
  if (!value.is_constant()) return std::nullopt;
  return builder_->function().words_of(value);
}

Value VectorUnit::in_register(Value value) { return mir::in_register(*builder_, value); }

}  // namespace dropforge::mir
