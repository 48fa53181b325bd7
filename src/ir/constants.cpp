#include "ir/constants.h"

namespace dropforge::ir {

ConstantId ConstantTable::intern(Constant constant) {
  const uint64_t head = uint64_t{constant.type.index} << 32 | constant.element_type.index;
  const uint64_t tag =
      static_cast<uint64_t>(constant.kind) << 8 | static_cast<uint8_t>(constant.opcode);
  return index_.intern(
      hash_bytes(constant.payload, hash_mix(head, tag << 48)),
      [&](ConstantId id) { return constants_[id] == constant; },
      [&] {
        if (constant.has_operands()) {
          constant.payload = bytes_of(arena_.store(constant.operands()));
        } else if (constant.kind <= ConstantKind::Float) {
          constant.payload = bytes_of(arena_.store(constant.words()));
        } else {
          constant.payload = bytes_of(arena_.store<char>(constant.payload));
        }
        return constants_.add(constant);
      });
}

}  // namespace dropforge::ir
