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

void store_outgoing(Builder& builder, const Call& call, std::span<Piece> pieces) {
  const auto copy = [&](Value to, const Piece& piece) {
    const Value size = builder.integer(kI64, call.arguments[piece.argument].size);
    builder.build({G_MEMCPY, {}, to, piece.value, size});
    return to;
  };
  // What a tail call copies may lie in the area that it overwrites.
  for (Piece& piece : pieces) {
    if (const Argument& argument = call.arguments[piece.argument];
        call.must_be_tail && argument.is_by_value)
      piece.value = copy(builder.function().add_slot(argument.size, 16), piece);
  }
  const SlotId area = call.must_be_tail ? kIncomingArguments : kOutgoingArguments;
  for (const Piece& piece : pieces) {
    if (call.arguments[piece.argument].is_by_value) {
      copy(builder.offset_address(area, piece.offset), piece);
    } else if (piece.reg == kNoRegister) {
      builder.store(piece.value, area, piece.offset);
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

void reload_unnamed(Builder& builder, Value area, std::span<const Piece> saved,
                    std::vector<ListEntry>& entries) {
  for (const Piece& piece : saved)
    entries.push_back({builder.load(piece.type, area, piece.offset), {}, piece.reg});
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
