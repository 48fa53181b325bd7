#include "codegen/pieces.h"

#include "mir/legalise.h"

namespace dropforge::codegen {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

Type bits_of(Type type) { return Type::integer(type.total_bits()); }

}  // namespace

void take_apart(Builder& builder, std::span<const Argument> arguments, std::span<Piece> pieces) {
  uint32_t shift = 0;
  for (size_t at = 0; at < pieces.size(); ++at) {
    Piece& piece = pieces[at];
    const Argument& argument = arguments[piece.argument];
    shift = at > 0 && pieces[at - 1].argument == piece.argument ? shift + piece.type.bits() : 0;
    if (piece.type == argument.type) [[likely]] {
      piece.value = argument.value;
      continue;
    }
    if (piece.widened) {
      piece.value =
          builder.bitcast(builder.convert(G_ANYEXT, piece.widened, argument.value), piece.type);
      continue;
    }
    const Extend extension = argument.extension == Extend::None ? Extend::Any : argument.extension;
    Value bits = builder.bitcast(argument.value, bits_of(argument.type));
    if (shift != 0) bits = builder.op(extension == Extend::Sign ? G_ASHR : G_LSHR, bits, shift);
    piece.value = builder.bitcast(builder.resize(bits, bits_of(piece.type), extension), piece.type);
  }
}

void put_together(Builder& builder, std::span<Argument> arguments, std::span<const Piece> pieces) {
  for (size_t at = 0; at < pieces.size();) {
    const uint32_t index = pieces[at].argument;
    Argument& argument = arguments[index];
    if (pieces[at].type == argument.type) [[likely]] {
      argument.value = pieces[at++].value;
      continue;
    }
    if (const Type widened = pieces[at].widened) {
      argument.value =
          builder.convert(G_TRUNC, argument.type, builder.bitcast(pieces[at++].value, widened));
      continue;
    }
    std::vector<Value> limbs;
    for (; at < pieces.size() && pieces[at].argument == index; ++at) {
      const Value bits = builder.bitcast(pieces[at].value, bits_of(pieces[at].type));
      for (const Value limb : limbs_of(builder, bits, Extend::Any)) limbs.push_back(limb);
    }
    argument.value =
        builder.bitcast(from_limbs(builder, bits_of(argument.type), limbs), argument.type);
  }
}

void store_outgoing(Builder& builder, std::span<const Argument> arguments,
                    std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    if (const Argument& argument = arguments[piece.argument]; argument.is_by_value) {
      const Value copy = builder.offset_address(kOutgoingArguments, piece.offset);
      builder.build({G_MEMCPY, {}, copy, piece.value, builder.integer(kI64, argument.size)});
    } else if (piece.reg == kNoRegister) {
      builder.store(piece.value, kOutgoingArguments, piece.offset);
    }
  }
}

void load_incoming(Builder& builder, std::span<const Argument> arguments, std::span<Piece> pieces) {
  for (Piece& piece : pieces) {
    if (piece.reg != kNoRegister) continue;
    piece.value = arguments[piece.argument].is_by_value
                      ? builder.offset_address(kIncomingArguments, piece.offset)
                      : builder.load(piece.type, kIncomingArguments, piece.offset);
  }
}

void append_call(Builder& builder, Value named_callee, BlockId unwind,
                 std::vector<ListEntry>& entries, std::span<Piece> results) {
  if (unwind) {
    const BlockId returned = builder.create_block();
    builder.append({.opcode = INVOKE, .operands = {{{}, named_callee, returned, unwind}}}, entries);
    builder.start_block(returned);
    entries.clear();
  }
  const Opcode receiver = unwind ? RECEIVE : CALL;
  for (Piece& piece : results) {
    if (piece.reg >= kPhysicalLimit) continue;
    piece.value = builder.define(piece.type, receiver);
    entries.push_back({piece.value, {}, piece.reg, true});
  }
  builder.append({.opcode = receiver, .operands = {{{}, unwind ? Value() : named_callee}}},
                 entries);
}

}  // namespace dropforge::codegen
