#include "aarch64/convention.h"

#include <algorithm>

#include "aarch64/table.h"
#include "support/error.h"

namespace dropforge::aarch64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.
using codegen::Piece;
using codegen::Usage;

namespace {

constexpr uint32_t kRegisterCount = 8;  // In each bank.

// The fields of a va_list. Each bank's offset counts up to zero, from below its top.
constexpr int32_t kStackNext = 0, kGeneralTop = 8, kVectorTop = 16, kGeneralOffset = 24,
                  kVectorOffset = 28;
constexpr int32_t kGeneralEnd = kRegisterCount * 8, kVectorEnd = kGeneralEnd + kRegisterCount * 16;

struct Shape {
  Type type;
  uint32_t count = 1;
  Type widened{};
};

// A vector of one counts too.
bool is_half(Type type) { return type.scalar().is_float() && type.total_bits() == 16; }

Shape shape_of(const Argument& argument) {
  Type type = argument.type;
  if (type.is_vector() && type.bits() <= 64 && !is_half(type)) [[unlikely]] {
    const uint32_t bits = type.total_bits();
    const uint32_t lanes = type.lanes();
    if (bits < 64 && type.scalar().is_integer() && (lanes == 2 || lanes == 4 || lanes == 8))
      return {kF64, 1, type.with_scalar(Type::integer(64 / lanes))};
    if (type.scalar() == kI1 && lanes == 16) return {kF128, 1, type.with_scalar(kI8)};
    const bool is_usual = type.bits() >= 8 && std::has_single_bit(type.bits()) &&
                          (bits >= 64 || type.lanes() == 1 || type.scalar().is_float()) &&
                          (bits <= 128 || std::has_single_bit(bits));
    if (!is_usual) unsupported(concat("passing or returning ", type.text()));
    return bits <= 64 ? Shape{kF64} : Shape{kF128, static_cast<uint32_t>(divide_up(bits, 128))};
  }
  if (type.lanes() > 1 || type == kF80) unsupported(concat("passing or returning ", type.text()));
  type = type.scalar();
  if (type.is_wide()) return {kI64, Builder::part_shape(type).first};
  if (type.is_float()) return {type.bits() == 16 ? kF32 : type};
  if (argument.extension == Extend::None) return {type};
  return {type.bits() <= 32 ? kI32 : kI64};
}

enum class Role : bool { Arguments, Results };

// Results are placed like arguments, but skip no register and must all find one.
Usage place(Role role, std::span<const Argument> arguments, std::vector<Piece>& pieces) {
  Usage usage;
  pieces.clear();
  uint32_t array_end = 0;
  for (uint32_t index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    if (argument.is_by_value) {
      pieces.push_back(
          {kPointer, index, kNoRegister,
           usage.take_stack(std::max(argument.size, 8U), std::max(argument.alignment, 8U))});
      continue;
    }
    if (argument.is_result_address || argument.is_static_chain) {
      pieces.push_back({kPointer, index, argument.is_result_address ? kX8 : kX15});
      continue;
    }
    const auto [type, count, widened] = shape_of(argument);
    uint32_t& taken = type.is_integer() ? usage.general : usage.vector;
    const bool continues_array = index < array_end;
    const bool is_wide = type.is_integer() && count > 1;
    // An array is all in registers, or all in memory. A lone wide integer starts at an even one.
    if (argument.array_length != 0 && (type.is_float() || type.bits() > 32)) {
      array_end = index + argument.array_length;
      if (taken + uint64_t{argument.array_length} * count > kRegisterCount) taken = kRegisterCount;
    } else if (is_wide && !continues_array && role == Role::Arguments) {
      taken += taken % 2;
    }
    for (uint32_t part = 0; part < count; ++part) {
      Piece piece{.type = type, .argument = index, .widened = widened};
      if (taken < kRegisterCount) {
        piece.reg = static_cast<Physical>((type.is_integer() ? kX0 : kV0) + taken++);
      } else {
        // Members of an array are packed, and a half has its own size there.
        if (is_half(argument.type)) piece.type = argument.type;
        const uint32_t size = piece.type.bytes();
        // An array is aligned for its members as they were before any lanes were widened.
        const uint32_t natural = widened && argument.array_length != 0 ? 8 : size;
        const uint32_t first_alignment =
            is_wide ? 16 : std::clamp(std::max(natural, argument.alignment), 8U, 16U);
        const uint32_t alignment = continues_array ? std::min(size, 8U)
                                   : part > 0      ? size
                                                   : first_alignment;
        piece.offset = type.is_integer() ? usage.take_stack(8, std::max(alignment, 8U))
                                         : usage.take_stack(size, alignment);
      }
      pieces.push_back(piece);
    }
  }
  usage.stack = static_cast<uint32_t>(align_up(usage.stack, 8));
  return usage;
}

}  // namespace

bool Convention::returns_in_registers(std::span<const Argument> results) {
  if (results.size() == 1 && results[0].type.total_bits() <= 128) return true;
  std::vector<Piece> pieces;
  return place(Role::Results, results, pieces).stack == 0;
}

void Convention::list_registers() {
  entries_.clear();
  for (const Piece& piece : pieces_) {
    if (piece.reg != kNoRegister) entries_.push_back({piece.value, {}, piece.reg});
  }
}

void Convention::lower_arguments(Builder& builder, std::span<Argument> arguments, Arity arity) {
  named_ = place(Role::Arguments, arguments, pieces_);
  const size_t named_count = pieces_.size();
  register_save_area_ = {};
  if (arity == Arity::Variadic) {
    register_save_area_ = builder.function().add_slot(kVectorEnd + 8, 16);
    // A thunk passes on the address of a result too, although its prototype may not show one.
    if (std::ranges::count(pieces_, kX8, &Piece::reg) == 0)
      pieces_.push_back({kI64, 0, kX8, kVectorEnd});
    for (uint32_t index = named_.general; index < kRegisterCount; ++index)
      pieces_.push_back({kI64, 0, static_cast<Physical>(index), static_cast<int32_t>(index * 8)});
    for (uint32_t index = named_.vector; index < kRegisterCount; ++index) {
      pieces_.push_back({kF128, 0, static_cast<Physical>(kV0 + index),
                         static_cast<int32_t>(kGeneralEnd + index * 16)});
    }
  }
  entries_.clear();
  for (Piece& piece : pieces_) {
    if (piece.reg == kNoRegister) continue;
    piece.value = builder.define(piece.type, ARGUMENTS);
    entries_.push_back({piece.value, {}, piece.reg, true});
  }
  builder.append({ARGUMENTS}, entries_);
  unnamed_.assign(pieces_.begin() + static_cast<ptrdiff_t>(named_count), pieces_.end());
  for (const Piece& unnamed : unnamed_)
    builder.store(unnamed.value, register_save_area_, unnamed.offset);

  pieces_.resize(named_count);
  load_incoming(builder, arguments, pieces_);
  put_together(builder, arguments, pieces_);
}

bool Convention::lower_call(Builder& builder, const Call& call) {
  // Copying may call memcpy, which comes back through here. It has no stack arguments to upset.
  std::vector<Piece> pieces = std::move(pieces_);
  const Usage usage = place(Role::Arguments, call.arguments, pieces);
  take_apart(builder, call.arguments, pieces);
  if (usage.stack != 0) store_outgoing(builder, call, usage, pieces);
  pieces_ = std::move(pieces);
  list_registers();
  if (call.must_be_tail) reload_unnamed(builder, register_save_area_, unnamed_, entries_);

  // No argument goes in x9, and no epilogue restores it.
  const Value named_callee = call.callee.is_symbol() ? call.callee : Value();
  if (!named_callee) entries_.push_back({call.callee, {}, kX9});
  if (call.is_tail && try_tail_call(builder, call, usage, named_, entries_)) return true;

  expect(place(Role::Results, call.results, pieces_).stack == 0, "a call's results need memory");
  append_call(builder, named_callee, call.unwind, entries_, pieces_);
  put_together(builder, call.results, pieces_);
  return false;
}

void Convention::lower_return(Builder& builder, std::span<const Argument> results) {
  if (!results.empty() && results[0].is_result_address) results = {};  // The caller has it still.
  expect(place(Role::Results, results, pieces_).stack == 0, "a function's results need memory");
  take_apart(builder, results, pieces_);
  list_registers();
  builder.append({RETURN}, entries_);
}

void Convention::start_variadic(Builder& builder, Value list) const {
  if (!register_save_area_) unsupported("va_start outside a variadic function");
  builder.store(builder.offset_address(kIncomingArguments, named_.stack), list, kStackNext);
  builder.store(builder.offset_address(register_save_area_, kGeneralEnd), list, kGeneralTop);
  builder.store(builder.offset_address(register_save_area_, kVectorEnd), list, kVectorTop);
  const auto offset = [&](int64_t taken, int64_t stride) {
    return builder.integer(kI32, (taken - kRegisterCount) * stride);
  };
  builder.store(offset(named_.general, 8), list, kGeneralOffset);
  builder.store(offset(named_.vector, 16), list, kVectorOffset);
}

Value Convention::next_variadic(Builder& builder, Value list, Type type) {
  if (type == kAggregate || type.total_bits() > 128 || (type.is_wide() && type != kI128))
    unsupported(concat("va_arg of ", type.text()));
  const bool is_general = shape_of({.type = type}).type.is_integer();
  const int64_t size = type.total_bits() > 64 ? 16 : 8;
  const auto aligned = [&](Value value) {
    return size == 8 ? value : builder.op(G_AND, builder.op(G_ADD, value, 15), -16);
  };
  const int32_t field = is_general ? kGeneralOffset : kVectorOffset;
  const Value offset = aligned(builder.load(kI32, list, field));
  const Value next_offset = builder.op(G_ADD, offset, is_general ? size : 16);
  const Value was_saved = builder.compare(Predicate::Sle, next_offset, 0);
  builder.store(builder.select(was_saved, next_offset, builder.zero(kI32)), list, field);

  const Value top = builder.load(kPointer, list, is_general ? kGeneralTop : kVectorTop);
  const Value saved = builder.op(G_PTR_ADD, top, builder.resize(offset, kI64, Extend::Sign));
  const Value stack = builder.load(kPointer, list, kStackNext);
  const Value stacked = aligned(stack);
  builder.store(builder.select(was_saved, stack, builder.offset_address(stacked, size)), list,
                kStackNext);
  return builder.load(type, builder.select(was_saved, saved, stacked));
}

}  // namespace dropforge::aarch64
