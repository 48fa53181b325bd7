// One attribute, to and from its words in the record of an attribute group.
#pragma once

#include <functional>

#include "format/bitcode/stream.h"
#include "ir/module.h"

namespace dropforge::format::bitcode {

/// A group's record names its slot by this number: all ones for the function, 0 for the result.
constexpr uint32_t encode_slot(size_t slot) { return static_cast<uint32_t>(slot - 1); }
constexpr uint32_t decode_slot(uint64_t word) { return static_cast<uint32_t>(word + 1); }

ir::Attribute take_attribute(Record& record, StringTable& strings,
                             const std::function<ir::TypeId()>& take_type);

void append_attribute(Words& words, const ir::Attribute& attribute, const StringTable& strings,
                      const std::function<uint64_t(ir::TypeId)>& type_number);

}  // namespace dropforge::format::bitcode
