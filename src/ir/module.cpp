#include "ir/module.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace dropforge::ir {

GlobalId Module::add_global(Global global) {
  const StringId name = std::exchange(global.name, {});
  const GlobalId id = globals_.add(std::move(global));
  order.push_back(id);
  rename(id, name);
  return id;
}

void Module::rename(GlobalId id, StringId name) {
  Global& global = globals_[id];
  if (global.name) by_name_[global.name] = {};
  global.name = name;
  global.intrinsic = find_intrinsic(strings[name]);
  if (name) by_name_.set(name, id);
}

void Module::erase_global(GlobalId id) {
  rename(id, {});
  Global& global = globals_[id];
  global = {
      .kind = global.kind, .is_erased = true, .type = global.type, .value_type = global.value_type};
}

ComdatId Module::find_comdat(StringId name) {
  for (; indexed_comdats_ < comdats.size(); ++indexed_comdats_) {
    const ComdatId id(indexed_comdats_);
    if (comdats[id].name) comdat_by_name_.set(comdats[id].name, id);
  }
  return comdat_by_name_.get(name);
}

uint16_t Module::sync_scope(StringId name) {
  if (!name) return 0;
  const size_t index = std::ranges::find(sync_scopes, name) - sync_scopes.begin();
  if (index + 1 == MemoryFlags::kMaxScopes) {
    unsupported(concat("more than ", index, " synchronisation scopes"));
  }
  if (index == sync_scopes.size()) sync_scopes.push_back(name);
  return static_cast<uint16_t>(index + 1);
}

CallSiteId Module::intern(const CallSite& site) {
  return call_site_index_.intern(
      hash_bytes(bytes_of<CallSite>({&site, 1})),
      [&](CallSiteId id) { return call_sites_[id] == site; },
      [&] { return call_sites_.add(site); });
}

Value Module::interned_integer(TypeId type, int64_t number) {
  const uint32_t bits = types[type].bits;
  if (bits <= 64) {
    const uint64_t word = static_cast<uint64_t>(number) & low_mask(bits);
    return constants.intern(
        {.kind = ConstantKind::Integer, .type = type, .payload = bytes_of<uint64_t>({&word, 1})});
  }
  std::vector<uint64_t> words(divide_up(bits, 64), number < 0 ? ~uint64_t{0} : 0);
  words[0] = static_cast<uint64_t>(number);
  return from_words(type, words);
}

Value Module::from_words(TypeId type, std::span<const uint64_t> words) {
  const bool is_integer = types[type].is_integer();
  const uint32_t bits = types[type].bits;
  if (is_integer && bits <= 64)
    return integer(type, words.empty() ? 0 : static_cast<int64_t>(words[0]));

  std::vector<uint64_t> exact(divide_up(bits, 64));
  std::copy_n(words.begin(), std::min(words.size(), exact.size()), exact.begin());
  exact.back() &= low_mask((bits - 1) % 64 + 1);
  return constants.intern({.kind = is_integer ? ConstantKind::Integer : ConstantKind::Float,
                           .type = type,
                           .payload = bytes_of<uint64_t>(exact)});
}

Value Module::zero(TypeId type) {
  if (types[type].is_integer() || types[type].is_float()) return from_bits(type, 0);
  return constants.intern({.kind = ConstantKind::Zero, .type = type});
}

Value Module::aggregate(TypeId type, std::span<const Value> members) {
  // A list that does not fit its type is stored as it is, for the verifier to refuse.
  const Type& shape = types[type];
  bool fits = (shape.is_aggregate() || shape.is_vector()) && shape.member_count() == members.size();
  for (size_t index = 0; fits && index < members.size(); ++index) {
    fits = type_of(members[index]) == shape.member(index);
  }
  const auto all_are = [&](auto test) { return fits && std::ranges::all_of(members, test); };
  const auto all_of_kind = [&](ConstantKind kind) {
    return all_are([&](Value member) {
      return member.is_interned_constant() && constants[member.constant()].kind == kind;
    });
  };

  if (all_are([&](Value member) { return is_zero(member); })) return zero(type);
  if (all_of_kind(ConstantKind::Undef)) return undef(type);
  if (all_of_kind(ConstantKind::Poison)) return poison(type);
  if (shape.kind == TypeKind::Array && shape.element == kI8 && all_are(&Value::is_small_int)) {
    std::string content;
    for (const Value member : members) content += static_cast<char>(member.small_int_value());
    return bytes(content);
  }
  return constants.intern(
      {.kind = ConstantKind::Aggregate, .type = type, .payload = bytes_of(members)});
}

Value Module::bytes(std::string_view content) {
  const TypeId type = types.array(kI8, content.size());
  if (content.find_first_not_of('\0') == std::string_view::npos) return zero(type);
  return constants.intern({.kind = ConstantKind::Bytes, .type = type, .payload = content});
}

Value Module::splat(TypeId vector, Value element) {
  if (types[vector].kind == TypeKind::Vector) {
    return aggregate(vector, std::vector<Value>(types[vector].count, element));
  }
  if (is_zero(element)) return zero(vector);
  return constants.intern(
      {.kind = ConstantKind::Splat, .type = vector, .payload = bytes_of<Value>({&element, 1})});
}

std::optional<int64_t> Module::interned_integer_value(Value value) const {
  const Constant* record = constant_record(value);
  if (record == nullptr || record->kind != ConstantKind::Integer) return std::nullopt;
  const uint32_t bits = types[record->type].bits;
  if (bits > 64) return std::nullopt;
  return sign_extend(record->words()[0], bits);
}

bool Module::is_zero(Value value) const {
  if (value.is_small_int()) return value.small_int_value() == 0;
  const Constant* record = constant_record(value);
  if (record == nullptr) return false;
  if (record->kind > ConstantKind::Float) return record->kind == ConstantKind::Zero;
  return std::ranges::all_of(record->words(), [](uint64_t word) { return word == 0; });
}

bool Module::is_undef_or_poison(Value value) const {
  const Constant* record = constant_record(value);
  return record != nullptr &&
         (record->kind == ConstantKind::Undef || record->kind == ConstantKind::Poison);
}

void Module::trim() {
  strings.trim();
  types.trim();
  constants.trim();
  metadata.trim();
  globals_.shrink_to_fit();
  call_sites_.shrink_to_fit();
}

size_t Module::bytes_used() const {
  size_t total = sizeof(Module) + strings.bytes_used() + types.bytes_used() +
                 constants.bytes_used() + attributes.bytes_used() + metadata.bytes_used() +
                 index_lists.bytes_used() + comdats.bytes_used() + globals_.bytes_used() +
                 order.capacity() * sizeof(GlobalId) + by_name_.bytes_used() +
                 call_sites_.bytes_used() + call_site_index_.bytes_used();
  for (const Global& global : globals_) {
    if (global.body) total += global.body->bytes_used();
  }
  return total;
}

size_t Module::instruction_count() const {
  size_t count = 0;
  for (const Global& global : globals_) {
    if (!global.body) continue;
    const Body& body = *global.body;
    for (const BlockId block : body.blocks()) {
      for (const InstId id : body.insts(block)) count += has_trait(body[id].opcode, kInert) ? 0 : 1;
    }
  }
  return count;
}

}  // namespace dropforge::ir
