#include "codegen/pieces.h"

#include "mir/legalise.h"
#include "mir/packed.h"
#include "support/error.h"

namespace dropforge::codegen {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

Type bits_of(Type type) { return Type::integer(type.total_bits()); }

bool holds_bytes_of(const Builder& builder, const Piece& piece, Type vector) {
  return builder.is_packed(vector) && piece.type.is_float() && !piece.is_lane;
}

Value join_pieces(Builder& builder, const Piece& first, Type type, std::vector<Value> values) {
  if (holds_bytes_of(builder, first, type)) return Packer(builder).from_bytes(type, values);
  if (first.is_lane) {
    for (Value& lane : values) lane = with_same_low_bits(builder, lane, type.scalar());
    return builder.join(type, values);
  }
  std::vector<Value> limbs;
  for (const Value value : values) {
    const Value bits = builder.bitcast(value, bits_of(first.type));
    for (const Value limb : limbs_of(builder, bits, Extend::Any)) limbs.push_back(limb);
  }
  return builder.bitcast(from_limbs(builder, bits_of(type), limbs), type);
}

}  // namespace

int32_t Usage::take_stack(uint32_t size, uint32_t alignment) {
  const uint64_t offset = align_up(stack, alignment);
  if (offset + size > (1U << 30)) unsupported("more than 1 GiB of stack arguments");
  stack = static_cast<uint32_t>(offset + size);
  stack_alignment = std::max(stack_alignment, alignment);
  return static_cast<int32_t>(offset);
}

void take_apart(Builder& builder, std::span<const Argument> arguments, std::span<Piece> pieces) {
  uint32_t shift = 0;
  for (size_t at = 0; at < pieces.size(); ++at) {
    Piece& piece = pieces[at];
    const Argument& argument = arguments[piece.argument];
    shift = at > 0 && pieces[at - 1].argument == piece.argument ? shift + piece.type.bits() : 0;
    if (piece.type == argument.type) [[likely]] {
      // AAPCS64 wants a whole byte of a bool, and front ends leave that to us. x86-64 has `zeroext`
      // for it, but hosts such as ctypes read the byte either way.
      piece.value =
          argument.type == kI1 ? builder.resize(argument.value, kI8, Extend::Zero) : argument.value;
      continue;
    }
    if (piece.is_lane) {
      const Value lane = builder.part(argument.value, shift / piece.type.bits());
      piece.value = with_same_low_bits(builder, lane, piece.type);
      continue;
    }
    const Value whole =
        piece.widened ? builder.convert(G_ANYEXT, piece.widened, argument.value) : argument.value;
    if (holds_bytes_of(builder, piece, builder.type_of(whole))) {
      piece.value = Packer(builder).bytes_of(whole, shift / 8, piece.type);
      continue;
    }
    const Extend extension = argument.extension == Extend::None ? Extend::Any : argument.extension;
    Value bits = builder.bitcast(whole, bits_of(builder.type_of(whole)));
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
    const Piece& first = pieces[at];
    std::vector<Value> values;
    for (; at < pieces.size() && pieces[at].argument == index; ++at)
      values.push_back(pieces[at].value);
    const Value whole =
        join_pieces(builder, first, first.widened ? first.widened : argument.type, values);
    argument.value = first.widened ? builder.convert(G_TRUNC, argument.type, whole) : whole;
  }
}

void store_outgoing(Builder& builder, const Call& call, const Usage& usage,
                    std::span<Piece> pieces) {
  FrameNeeds& frame = builder.function().frame;
  frame.outgoing_bytes = std::max(frame.outgoing_bytes, usage.stack);
  frame.outgoing_alignment = std::max(frame.outgoing_alignment, usage.stack_alignment);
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

bool try_tail_call(Builder& builder, const Call& call, const Usage& usage, const Usage& own,
                   std::span<const ListEntry> entries) {
  if (!call.must_be_tail && usage.stack != 0) return false;
  if (usage.stack > own.stack) unsupported("musttail with more on the stack than the caller has");
  const Value named_callee = call.callee.is_symbol() ? call.callee : Value();
  builder.append({.opcode = TAIL_CALL, .operands = {{{}, named_callee}}}, entries);
  return true;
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
