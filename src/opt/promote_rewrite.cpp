// Restates an access in terms of whole pieces.
#include "opt/promote.h"

namespace dropforge::opt {

TypeId Promoter::integer_of_size(uint64_t bytes) const {
  switch (bytes) {
    case 1: return ir::kI8;
    case 2: return ir::kI16;
    case 4: return ir::kI32;
    case 8: return ir::kI64;
    default: return ir::kI128;
  }
}

// To and from an integer of whole bytes.
bool Promoter::converts_to_integer(TypeId type) const {
  const ir::Type& record = function_.module.types[type];
  if (record.is_integer()) return record.bits <= 128 && (record.bits % 8 == 0 || type == ir::kI1);
  return type == ir::kPtr || type == ir::kFloat || type == ir::kDouble;
}

Value Promoter::convert(InstId before, Value value, TypeId type) {
  const TypeId from = function_.type_of(value);
  if (from == type) return value;
  const ir::TypeTable& types = function_.module.types;
  if (!types[from].is_integer()) {
    const TypeId bits = integer_of_size(function_.layout.store_size(from));
    return convert(before,
                   function_.insert(before, from == ir::kPtr ? Opcode::PtrToInt : Opcode::BitCast,
                                    bits, {value}),
                   type);
  }
  if (!types[type].is_integer()) {
    const Value bits = convert(before, value, integer_of_size(function_.layout.store_size(type)));
    return function_.insert(before, type == ir::kPtr ? Opcode::IntToPtr : Opcode::BitCast, type,
                            {bits});
  }
  return function_.insert(
      before, types[from].bits < types[type].bits ? Opcode::ZExt : Opcode::Trunc, type, {value});
}

// The new loads and stores stand for pieces, and never run; their address is of no account.
void Promoter::split_load(const Access& access) {
  const Value address = function_.operand(access.inst, 0);
  const TypeId bits = function_.module.types[access.type].is_integer() && access.type != ir::kI1
                          ? access.type
                          : integer_of_size(access.end - access.begin);
  Value whole;
  for (const Piece& piece : pieces_of(access)) {
    const InstId load = function_.insert(access.inst, Opcode::Load, piece.type, {address});
    steps_.push_back({load, static_cast<uint32_t>(&piece - pieces_.data())});
    Value part = convert(access.inst, load, bits);
    if (whole) {
      part = function_.insert(
          access.inst, Opcode::Shl, bits,
          {part, function_.module.integer(bits, int64_t{piece.begin - access.begin} * 8)});
      part = function_.insert(access.inst, Opcode::Or, bits, {whole, part});
    }
    whole = part;
  }
  function_.body->replace(access.inst, convert(access.inst, whole, access.type));
}

void Promoter::split_store(const Access& access) {
  const Value address = function_.operand(access.inst, 1);
  const TypeId bits = function_.module.types[access.type].is_integer()
                          ? access.type
                          : integer_of_size(access.end - access.begin);
  const Value whole = convert(access.inst, function_.operand(access.inst, 0), bits);
  for (const Piece& piece : pieces_of(access)) {
    Value part = whole;
    if (piece.begin != access.begin) {
      part = function_.insert(
          access.inst, Opcode::LShr, bits,
          {whole, function_.module.integer(bits, int64_t{piece.begin - access.begin} * 8)});
    }
    const InstId store = function_.insert(access.inst, Opcode::Store, ir::kVoid,
                                          {convert(access.inst, part, piece.type), address});
    steps_.push_back({store, static_cast<uint32_t>(&piece - pieces_.data())});
  }
  function_.body->erase(access.inst);
}

// The other side is a different object, so the order of the pieces does not matter.
void Promoter::expand_block_operation(const Access& access) {
  const InstId call = access.inst;
  const Value destination = function_.operand(call, 1);
  const Value source = function_.operand(call, 2);
  const std::optional<int64_t> fill = function_.number(source);
  for (const Piece& piece : pieces_of(access)) {
    const int64_t offset = piece.begin - access.begin;
    // An i1 would lose the rest of its byte.
    const TypeId type = piece.type == ir::kI1 ? ir::kI8 : piece.type;
    Value content;
    if (fill) {
      const uint64_t word = static_cast<uint8_t>(*fill) * uint64_t{0x0101010101010101};
      content = type == ir::kPtr ? convert(call, function_.module.from_bits(ir::kI64, word), type)
                                 : function_.module.from_words(type, {{word, word}});
    } else {
      content = function_.insert(call, {.opcode = Opcode::Load, .detail = kUnaligned, .type = type},
                                 {function_.insert_offset(call, source, offset)});
    }
    function_.insert(call, {.opcode = Opcode::Store, .detail = kUnaligned},
                     {content, function_.insert_offset(call, destination, offset)});
  }
  function_.body->erase(call);
}

}  // namespace dropforge::opt
