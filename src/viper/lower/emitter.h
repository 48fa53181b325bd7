// Appends the instructions that make up nearly all of a body. Their types follow from the typed
// tree and the verifier checks them on every compile, so they do without the builder's own checks.
#pragma once

#include "ir/builder.h"

namespace dropforge::viper {

using ir::BlockId;
using ir::Value;

class Emitter {
 public:
  /// Writes at the end of the builder's block, with the builder's place.
  Emitter(const ir::Builder& builder, ir::Body* const& body) : builder_(builder), body_(body) {}

  Value binary(ir::Opcode opcode, ir::TypeId type, Value left, Value right, uint16_t flags = 0) {
    const ir::InstId id = append(opcode, type, left, right);
    (*body_)[id].flags = flags;
    return id;
  }
  Value compare(Predicate predicate, Value left, Value right) {
    const ir::Opcode opcode = is_float_predicate(predicate) ? ir::Opcode::FCmp : ir::Opcode::ICmp;
    const ir::InstId id = append(opcode, ir::kI1, left, right);
    (*body_)[id].detail = static_cast<uint8_t>(predicate);
    return id;
  }
  Value cast(ir::Opcode opcode, Value operand, ir::TypeId type) {
    return append(opcode, type, operand);
  }
  Value load(ir::TypeId type, Value address) { return append(ir::Opcode::Load, type, address); }
  void store(Value value, Value address) { append(ir::Opcode::Store, ir::kVoid, value, address); }
  Value offset(ir::TypeId stride, Value base, Value index) {
    const ir::InstId id = append(ir::Opcode::GetElementPtr, ir::kPtr);
    body_->set_pooled_operands(id, std::array{base, index});
    (*body_)[id].set_extra(stride.index);
    return id;
  }
  void jump(BlockId target) { append(ir::Opcode::Br, ir::kVoid, target); }
  void branch(Value condition, BlockId then, BlockId otherwise) {
    append(ir::Opcode::CondBr, ir::kVoid, condition, then, otherwise);
  }

 private:
  [[gnu::always_inline]] ir::InstId append(ir::Opcode opcode, ir::TypeId type, Value first = {},
                                           Value second = {}, Value third = {}) {
    const ir::InstId id = body_->create_blank();
    ir::Inst& inst = (*body_)[id];
    inst.opcode = opcode;
    inst.type = type;
    inst.words[0] = first;
    inst.words[1] = second;
    inst.words[2] = third;
    body_->append(builder_.position.block, id);
    if (builder_.place) body_->places.set(id, builder_.place);
    return id;
  }

  const ir::Builder& builder_;
  ir::Body* const& body_;
};

}  // namespace dropforge::viper
