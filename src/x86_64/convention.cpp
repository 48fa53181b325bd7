#include "x86_64/convention.h"

#include <algorithm>

#include "mir/vector_unit.h"
#include "support/error.h"
#include "x86_64/table.h"

namespace dropforge::x86_64 {

using namespace mir;  // NOLINT(google-build-using-namespace): the opcodes and types.

namespace {

constexpr Physical kArgumentRegisters[] = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};
constexpr Physical kResultRegisters[] = {kRax, kRdx, kRcx};
constexpr uint32_t kGeneralCount = 6, kVectorCount = 8;
constexpr Physical kOnX87Stack = 254;

// The fields of a va_list, and the area that it points at.
constexpr int32_t kGeneralOffset = 0, kVectorOffset = 4, kOverflowArea = 8, kSaveArea = 16;
constexpr int32_t kVectorsStart = kGeneralCount * 8,
                  kSaveAreaSize = kVectorsStart + kVectorCount * 16;

// However few they are, they make a whole vector register.
bool has_half_lanes(Type type) {
  return type.is_vector() && type.scalar().is_float() && type.bits() == 16;
}

}  // namespace

// Odd lanes grow to fill 128 bits, if their number is a power of two. If it is not, a vector goes
// lane by lane unless it takes most of one register.
Convention::Shape Convention::vector_shape(Type type) const {
  using target::Feature;
  const bool has_even_count = std::has_single_bit(type.lanes());
  const uint32_t widest = features.has(Feature::Avx) ? 256 : 128;
  Type packed = type;
  if (type.scalar().is_in(class_set(TypeClass::I1, TypeClass::Odd))) {
    const uint32_t filled = std::clamp(128 / std::bit_ceil(type.lanes()), 8U, 64U);
    packed = type.with_scalar(Type::integer(std::max(filled, std::bit_ceil(type.bits()))));
  }
  const uint32_t bits = packed.total_bits();
  if (bits > 256 && features.has(Feature::Avx512f) && type.bits() <= 64 && has_even_count)
    unsupported(concat("passing or returning ", type.text(), " with AVX-512"));
  if (type.bits() > 64 && type.bits() % 64 == 0 && type.scalar().is_integer())
    return {kI64, bits / 64};
  if (type.scalar().is_wide()) unsupported(concat("passing or returning ", type.text()));
  const bool is_too_short = bits <= 64 && !has_half_lanes(type);
  const bool is_by_lane = type.bits() > 64 ||
                          (packed != type && (!has_even_count || bits > widest)) ||
                          (!has_even_count && (is_too_short || bits > widest));
  if (is_by_lane) return {shape_of({.type = type.scalar()}).type, type.lanes(), {}, true};
  const Type piece = VectorUnit::register_type(std::clamp(bits, 64U, widest) / 8);
  return {piece, static_cast<uint32_t>(divide_up(bits, piece.bits())),
          packed == type ? Type() : packed};
}

Convention::Shape Convention::shape_of(const Argument& argument) const {
  if (argument.type.lanes() > 1) [[unlikely]] {
    return vector_shape(argument.type);
  }
  const Type type = argument.type.scalar();
  if (type.is_wide()) return {kI64, Builder::part_shape(type).first};
  if (type.is_float()) return {type.bits() == 16 ? kF32 : type};
  if (argument.extension == Extend::None) return {type};
  return {type.bits() <= 32 ? kI32 : kI64};
}

codegen::Usage Convention::place_arguments(std::span<const Argument> arguments) {
  Usage usage;
  pieces_.clear();
  for (uint32_t index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    if (argument.is_by_value) {
      const auto size = static_cast<uint32_t>(align_up(std::max(argument.size, 1U), 8));
      pieces_.push_back(
          {kPointer, index, kNoRegister, usage.take_stack(size, std::max(argument.alignment, 8U))});
      continue;
    }
    const auto [type, count, widened, is_by_lane] = shape_of(argument);
    // An i128 is never divided between a register and the stack, unless an aggregate holds it.
    const bool stays_whole =
        argument.type == kI128 && argument.alignment != codegen::kMemberAlignment;
    const bool has_room = !stays_whole || usage.general + 2 <= kGeneralCount;
    for (uint32_t part = 0; part < count; ++part) {
      Piece piece{.type = type, .argument = index, .widened = widened, .is_lane = is_by_lane};
      if (argument.is_static_chain) {
        piece.reg = kR10;
      } else if (type.is_integer() && has_room && usage.general < kGeneralCount) {
        piece.reg = kArgumentRegisters[usage.general++];
      } else if (type.is_float() && type != kF80 && usage.vector < kVectorCount) {
        piece.reg = static_cast<Physical>(kXmm0 + usage.vector++);
      } else {
        const bool is_vector = (argument.type.lanes() > 1 || has_half_lanes(argument.type)) &&
                               !is_by_lane && type.is_float();
        const uint32_t size = std::max(std::bit_ceil(type.bytes()), is_vector ? 16U : 8U);
        piece.offset = usage.take_stack(
            size, part > 0 ? size : std::max({size, argument.alignment, stays_whole ? 16U : 0U}));
      }
      pieces_.push_back(piece);
    }
  }
  return usage;
}

bool Convention::place_results(std::span<const Argument> results,
                               std::vector<Piece>* pieces) const {
  uint32_t general = 0;
  uint32_t vector = 0;
  uint32_t x87 = 0;
  for (uint32_t index = 0; index < results.size(); ++index) {
    const auto [type, count, widened, is_by_lane] = shape_of(results[index]);
    const Type whole = results[index].type;
    const bool is_scalar = whole.lanes() <= 1 || is_by_lane;
    // How many vector registers each kind of value may reach. Floats and doubles go on to the x87.
    const uint32_t reach = !is_scalar || (has_half_lanes(whole) && !is_by_lane) ? 4
                           : whole.bits() == 16                                 ? 3
                                                                                : 2;
    const bool suits_x87 = is_scalar && type != kF128 && whole.bits() != 16;
    for (uint32_t part = 0; part < count; ++part) {
      Piece piece{.type = type, .argument = index, .widened = widened, .is_lane = is_by_lane};
      if (type.is_integer()) {
        if (general == std::size(kResultRegisters)) return false;
        piece.reg = kResultRegisters[general++];
      } else if (type == kF80 || (suits_x87 && vector >= reach)) {
        if (x87++ == 2) return false;
        piece.reg = kOnX87Stack;
      } else {
        if (vector >= reach) return false;
        piece.reg = static_cast<Physical>(kXmm0 + vector++);
      }
      if (pieces != nullptr) pieces->push_back(piece);
    }
  }
  return true;
}

bool Convention::returns_in_registers(std::span<const Argument> results) const {
  return (results.size() == 1 && !results[0].type.is_vector() && results[0].type.bits() <= 64) ||
         place_results(results, nullptr);
}

// The vector registers are saved whatever al says: that is harmless, and needs no branch.
void Convention::save_variadic_registers(Builder& builder, size_t first_entry) {
  register_save_area_ = builder.function().add_slot(kSaveAreaSize, 16);
  unnamed_.clear();
  int32_t offset = static_cast<int32_t>(named_.general) * 8;
  for (const ListEntry& entry : std::span(entries_).subspan(first_entry)) {
    if (entry.fixed >= kXmm0) offset = kVectorsStart + (entry.fixed - kXmm0) * 16;
    builder.store(entry.value, register_save_area_, offset);
    unnamed_.push_back({builder.type_of(entry.value), 0, entry.fixed, offset});
    offset += 8;
  }
}

void Convention::lower_arguments(Builder& builder, std::span<Argument> arguments, Arity arity) {
  named_ = place_arguments(arguments);
  register_save_area_ = {};
  entries_.clear();
  const auto receive = [&](Type type, Physical reg) {
    entries_.push_back({builder.define(type, ARGUMENTS), {}, reg, true});
    return entries_.back().value;
  };
  for (Piece& piece : pieces_) {
    if (piece.reg != kNoRegister) piece.value = receive(piece.type, piece.reg);
  }
  const size_t named_entries = entries_.size();
  if (arity == Arity::Variadic) {
    for (const Physical reg : std::span(kArgumentRegisters).subspan(named_.general))
      receive(kI64, reg);
    for (uint32_t index = named_.vector; index < kVectorCount; ++index)
      receive(kF128, static_cast<Physical>(kXmm0 + index));
  }
  builder.append({ARGUMENTS}, entries_);
  if (arity == Arity::Variadic) save_variadic_registers(builder, named_entries);

  load_incoming(builder, arguments, pieces_);
  put_together(builder, arguments, pieces_);
}

bool Convention::lower_call(Builder& builder, const Call& call) {
  const Usage usage = place_arguments(call.arguments);
  if (usage.stack != 0) {
    // Copying may call memcpy, which comes back through here. It has no stack arguments to upset.
    std::vector<Piece> pieces = std::move(pieces_);
    take_apart(builder, call.arguments, pieces);
    store_outgoing(builder, call, usage, pieces);
    pieces_ = std::move(pieces);
  } else {
    take_apart(builder, call.arguments, pieces_);
  }

  entries_.clear();
  for (const Piece& piece : pieces_) {
    if (piece.reg != kNoRegister) entries_.push_back({piece.value, {}, piece.reg});
  }
  const bool forwards = call.must_be_tail && register_save_area_;
  if (forwards) reload_unnamed(builder, register_save_area_, unnamed_, entries_);
  if (call.is_vararg)
    entries_.push_back({builder.integer(kI32, forwards ? kVectorCount : usage.vector), {}, kRax});
  // No argument goes in r11, and no epilogue restores it.
  const Value named_callee = call.callee.is_symbol() ? call.callee : Value();
  if (!named_callee) entries_.push_back({call.callee, {}, kR11});
  if (call.is_tail && try_tail_call(builder, call, usage, named_, entries_)) return true;

  pieces_.clear();
  expect(place_results(call.results, &pieces_), "a call's results need memory");
  append_call(builder, named_callee, call.unwind, entries_, pieces_);
  for (Piece& piece : pieces_) {
    if (piece.reg == kOnX87Stack) piece.value = x87_.pop(builder, piece.type);
  }
  put_together(builder, call.results, pieces_);
  return false;
}

void Convention::lower_return(Builder& builder, std::span<const Argument> results) {
  pieces_.clear();
  expect(place_results(results, &pieces_), "a function's results need memory");
  take_apart(builder, results, pieces_);
  entries_.clear();
  for (size_t at = pieces_.size(); at-- > 0;) {
    if (pieces_[at].reg == kOnX87Stack) {
      x87_.push(builder, pieces_[at].value);
    } else {
      entries_.push_back({pieces_[at].value, {}, pieces_[at].reg});
    }
  }
  builder.append({RETURN}, entries_);
}

void Convention::start_variadic(Builder& builder, Value list) const {
  if (!register_save_area_) unsupported("va_start outside a variadic function");
  builder.store(builder.integer(kI32, int64_t{named_.general} * 8), list, kGeneralOffset);
  builder.store(builder.integer(kI32, kVectorsStart + named_.vector * 16), list, kVectorOffset);
  builder.store(builder.offset_address(kIncomingArguments, named_.stack), list, kOverflowArea);
  builder.store(register_save_area_, list, kSaveArea);
}

Value Convention::next_variadic(Builder& builder, Value list, Type type) {
  if (type == kAggregate || type.total_bits() > 128 || (type.is_wide() && type != kI128) ||
      type.lanes() == 1) {
    unsupported(concat("va_arg of ", type.text()));
  }
  const int64_t stack_size = type.total_bits() > 64 || type.is_vector() ? 16 : 8;
  const Value overflow = builder.load(kPointer, list, kOverflowArea);
  Value address =
      stack_size == 8 ? overflow : builder.op(G_AND, builder.offset_address(overflow, 15), -16);
  Value next_overflow = builder.offset_address(address, stack_size);
  if (type != kF80) {
    const bool is_general = type.is_integer();
    const int32_t field = is_general ? kGeneralOffset : kVectorOffset;
    const Value offset = builder.load(kI32, list, field);
    const Value next_offset = builder.op(G_ADD, offset, is_general ? stack_size : 16);
    const Value was_saved =
        builder.compare(Predicate::Ule, next_offset, is_general ? kVectorsStart : kSaveAreaSize);
    const Value area = builder.load(kPointer, list, kSaveArea);
    address = builder.select(
        was_saved, builder.op(G_PTR_ADD, area, builder.resize(offset, kI64, Extend::Zero)),
        address);
    next_overflow = builder.select(was_saved, overflow, next_overflow);
    builder.store(builder.select(was_saved, next_offset, offset), list, field);
  }
  builder.store(next_overflow, list, kOverflowArea);
  return builder.load(type, address);
}

}  // namespace dropforge::x86_64
