// The layout: a header, the call ranges, the chains of actions, the types from last to first, and
// the filters. Every field that depends on the code is 32 bits, so the sizes are known beforehand.
#include "codegen/exception_table.h"

#include <cstring>

#include "object/assembly_writer.h"
#include "support/leb128.h"
#include "support/text.h"

namespace dropforge::codegen {
namespace {

// DWARF's pointer encodings.
constexpr uint8_t kOmitted = 0xff, kUnsigned32 = 0x03, kIndirectRelative32 = 0x9b;

using Bytes = std::vector<uint8_t>;

// A table in which some 32-bit fields are still blank.
struct Draft {
  struct Distance {
    size_t at;
    mir::BlockId from;  // None is the function's start.
    mir::BlockId to;    // None is its end.
  };

  void add_distance(mir::BlockId from, mir::BlockId to) {
    distances.push_back({bytes.size(), from, to});
    bytes.resize(bytes.size() + 4);
  }

  Bytes bytes;
  std::vector<Distance> distances;
  std::vector<std::pair<size_t, mir::SymbolId>> types;
};

// Returns each landing pad's first action as the call ranges name it: 1 + its offset, or 0 for a
// mere clean-up.
std::vector<uint32_t> write_actions(const mir::Handlers& handlers,
                                    const std::vector<uint32_t>& filter_offsets, Bytes& out) {
  std::vector<uint32_t> firsts;
  for (const std::vector<int32_t>& actions : handlers.actions) {
    const bool only_cleans_up = actions.size() == 1 && actions[0] == 0;
    firsts.push_back(only_cleans_up ? 0 : static_cast<uint32_t>(out.size() + 1));
    for (size_t index = 0; index < actions.size() && !only_cleans_up; ++index) {
      append_sleb128(out, actions[index] < 0 ? -1 - int64_t{filter_offsets[-1 - actions[index]]}
                                             : actions[index]);
      out.push_back(index + 1 < actions.size() ? 1 : 0);  // The distance to the next.
    }
  }
  return firsts;
}

Draft draft_table(const CompiledFunction& compiled) {
  const mir::Handlers& handlers = compiled.handlers;
  Bytes filters;
  std::vector<uint32_t> filter_offsets;
  for (const uint32_t type : handlers.filters) {
    filter_offsets.push_back(static_cast<uint32_t>(filters.size()));
    append_uleb128(filters, type);
  }
  Bytes actions;
  const std::vector<uint32_t> first_actions = write_actions(handlers, filter_offsets, actions);
  const auto action_of = [&](const CallRange& range) {
    return range.pad ? first_actions[handlers.actions_of_block[range.pad]] : 0;
  };

  Bytes numbers;
  for (const CallRange& range : compiled.call_ranges) append_uleb128(numbers, action_of(range));
  const size_t ranges_size = numbers.size() + compiled.call_ranges.size() * 12;
  Bytes ranges_header{kUnsigned32};
  append_uleb128(ranges_header, ranges_size);

  Draft draft{.bytes = {kOmitted, kIndirectRelative32}};
  append_uleb128(draft.bytes,
                 ranges_header.size() + ranges_size + actions.size() + handlers.types.size() * 4);
  draft.bytes.insert(draft.bytes.end(), ranges_header.begin(), ranges_header.end());
  for (const CallRange& range : compiled.call_ranges) {
    if (range.first)
      draft.add_distance({}, range.first);
    else
      draft.bytes.resize(draft.bytes.size() + 4);
    draft.add_distance(range.first, range.end);
    if (range.pad)
      draft.add_distance({}, range.pad);
    else
      draft.bytes.resize(draft.bytes.size() + 4);
    append_uleb128(draft.bytes, action_of(range));
  }
  draft.bytes.insert(draft.bytes.end(), actions.begin(), actions.end());
  for (size_t index = handlers.types.size(); index-- > 0;) {
    if (handlers.types[index]) draft.types.emplace_back(draft.bytes.size(), handlers.types[index]);
    draft.bytes.resize(draft.bytes.size() + 4);
  }
  draft.bytes.insert(draft.bytes.end(), filters.begin(), filters.end());
  return draft;
}

}  // namespace

// Code outside every range would end the program if a call in it threw.
std::vector<CallRange> find_call_ranges(const mir::Function& function) {
  std::vector<CallRange> ranges(1);
  for (const mir::BlockId block : function.layout) {
    const mir::Inst& last = function.insts(block).back();
    const mir::BlockId pad = last.opcode == mir::INVOKE ? last.operands[3].block() : mir::BlockId();
    if (pad == ranges.back().pad) continue;
    ranges.back().end = block;
    ranges.push_back({.first = block, .pad = pad});
  }
  return ranges;
}

object::SymbolId ExceptionTables::slot_for(mir::SymbolId symbol) {
  object::SymbolId& slot = slots_[symbol];
  if (slot) return slot;
  const object::SectionId id = sections_.for_global({}, Contents::Relocated);
  object::Section& section = object_.sections[id];
  section.alignment = std::max<uint64_t>(section.alignment, 8);
  section.relocations.push_back(
      {section.bytes.size(), object::SymbolId(symbol.index), relocations_.absolute64});
  slot = object_.symbols.add({.section = id,
                              .offset = section.bytes.size(),
                              .size = 8,
                              .binding = object::Binding::Temporary});
  section.bytes.resize(section.bytes.size() + 8);
  return slot;
}

object::Personality ExceptionTables::add(const CompiledFunction& compiled) {
  Draft draft = draft_table(compiled);
  for (const auto& [at, from, to] : draft.distances) {
    const uint32_t distance = (to ? compiled.block_offsets[to] : compiled.code_size) -
                              (from ? compiled.block_offsets[from] : 0);
    std::memcpy(&draft.bytes[at], &distance, sizeof distance);
  }
  const object::SectionId id = sections_.named(".gcc_except_table", Contents::ReadOnly, {});
  const uint64_t start = object_.sections[id].bytes.size();
  for (const auto& [at, type] : draft.types) {
    const object::SymbolId slot = slot_for(type);
    object_.sections[id].relocations.push_back({start + at, slot, relocations_.relative32});
  }
  Bytes& bytes = object_.sections[id].bytes;
  bytes.insert(bytes.end(), draft.bytes.begin(), draft.bytes.end());
  return {
      slot_for(compiled.handlers.personality),
      object_.symbols.add({.section = id, .offset = start, .binding = object::Binding::Temporary})};
}

std::string ExceptionTables::add_to_listing(mir::SymbolId function,
                                            const CompiledFunction& compiled) {
  const auto slot_name = [&](mir::SymbolId symbol) {
    std::string name;
    object::append_symbol(name, object_, slot_for(symbol));
    return name;
  };
  const std::string table = concat(".Lhandlers", function.index);
  const std::string start = concat(".Lstart", function.index);
  constexpr std::string_view kOpening = "\t.cfi_startproc\n";
  std::string text = compiled.listing;
  text.insert(
      text.find(kOpening) + kOpening.size(),
      concat(start, ":\n\t.cfi_personality 0x9b, ", slot_name(compiled.handlers.personality),
             "\n\t.cfi_lsda 0x1b, ", table, "\n"));

  // The table follows the code, and so marks its end.
  append(text, table, ":\n");
  const Draft draft = draft_table(compiled);
  auto distance = draft.distances.begin();
  auto type = draft.types.begin();
  for (size_t at = 0; at < draft.bytes.size(); at += 4) {
    if (distance != draft.distances.end() && distance->at == at) {
      append(text, "\t.long\t", distance->to ? block_label(function, distance->to) : table, "-",
             distance->from ? block_label(function, distance->from) : start, "\n");
      ++distance;
    } else if (type != draft.types.end() && type->first == at) {
      append(text, "\t.long\t", slot_name((type++)->second), "-.\n");
    } else {
      append(text, "\t.byte\t", draft.bytes[at], "\n");
      at -= 3;
    }
  }
  return text;
}

}  // namespace dropforge::codegen
