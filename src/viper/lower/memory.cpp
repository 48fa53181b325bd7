// Places. `load` and `store` are the only code that touches a place's memory, so volatile, byte
// order and bit-fields hold for every expression alike.
#include "support/bits.h"
#include "viper/lower/lowerer.h"

namespace dropforge::viper {

namespace {

using ir::Opcode;

bool is_volatile(TypeRef type) { return (qualifiers_of(type) & kVolatile) != 0; }
bool is_big_endian(TypeRef type) { return (type->qualifiers & kBigEndian) != 0; }

/// A packed bit-field's unit has any size, so it is worked on in a whole word.
unsigned working_bytes(TypeRef type) {
  return type->unit_bytes == type->bytes ? type->bytes : kWord;
}

/// Of a bit-field's lowest bit. Big-endian units are filled from the top, as in GCC.
int bit_position(TypeRef type) {
  return is_big_endian(type) ? type->unit_bytes * 8 - type->bit_offset - type->bit_width
                             : type->bit_offset;
}

}  // namespace

Value Lowerer::allocate(ir::TypeId type, uint32_t alignment) {
  const BlockId entry = body_->entry();
  const ir::InstId next = last_alloca_ ? (*body_)[last_alloca_].next : (*body_)[entry].first;
  const Scoped position(builder_.position, {builder_.position.function, entry, next});
  const Scoped place(builder_.place, {});
  last_alloca_ = builder_.allocate(type);
  (*body_)[last_alloca_].detail = ir::Align::of(alignment).code;
  return last_alloca_;
}

Value Lowerer::allocate(uint64_t size, uint32_t alignment) {
  return allocate(module_.types.array(ir::kI8, size), alignment);
}

Value Lowerer::allocate(TypeRef type) {
  return type->is_aggregate() ? allocate(size_of(type), alignment_of(type))
                              : allocate(scalar(type), type->bytes);
}

/// Room for an aggregate that is also read or written as whole registers.
Value Lowerer::allocate_words(TypeRef type) {
  return allocate(align_up(size_of(type), kWord), std::max<uint32_t>(kWord, alignment_of(type)));
}

Value Lowerer::displaced(Value address, uint64_t bytes) {
  if (bytes == 0) return address;
  Displacement& known = displacements_[(address.bits() + bytes / 4) % displacements_.size()];
  if (known.stretch != stretch_ || known.base != address || known.bytes != bytes) {
    const Value result = emit_.offset(ir::kI8, address, integer(static_cast<int64_t>(bytes)));
    known = {address, result, stretch_, bytes};
  }
  return known.result;
}

Value Lowerer::address(Tree place) {
  if (place->is(Op::Member)) return displaced(address(place->last()), place->payload);
  if (!place->is(Op::Variable)) return value(place->last());
  Variable& named = place->variable();
  return named.global != nullptr ? variable(named) : local(named);
}

void Lowerer::assign(const Variable& variable, Value value) {
  Local& slot = locals_[variable.index];
  if (variable.is_value()) {
    slot.home = value;
    return;
  }
  store(value, slot.home, variable.type);
  slot.content = value;
  slot.stretch = stretch_;
}

/// For a scalar that nothing reaches but by its name.
inline Value Lowerer::load(const Variable& variable) {
  Local& slot = locals_[variable.index];
  if (variable.is_value()) return slot.home;
  if (std::exchange(slot.stretch, stretch_) != stretch_)
    slot.content = emit_.load(scalar(variable.type), slot.home);
  return slot.content;
}

/// Tells the optimiser that the last instruction, if it is a list's access, is no other kind of it.
void Lowerer::describe_access(Tree place) {
  const ir::InstId last = (*body_)[builder_.position.block].last;
  if (place->type != place->type->plain || place->type->is_aggregate()) return;
  using Field = ir::MetadataField;
  const auto tuple = [&](std::initializer_list<Field> fields) {
    return Field::of(module_.metadata.add(
        {.kind = ir::MetadataNode::Kind::Tuple, .fields = {fields.begin(), fields.size()}}));
  };
  if (!list_accesses_[0]) {
    const auto name = [&](std::string_view text) {
      return Field::of(module_.strings.intern(text));
    };
    const Field root = tuple({name("Viper")});
    const Field zero = Field::of(integer(0));
    for (const size_t kind : {0, 1}) {
      const Field type = tuple({name(kind == 0 ? "list field" : "list element"), root, zero});
      const ir::Attachment tag{module_.strings.intern("tbaa"), tuple({type, type, zero}).node()};
      list_accesses_[kind] = module_.metadata.attachments.intern({&tag, 1});
    }
  }
  body_->set_attachments(last, list_accesses_[place->has(kListElement) ? 1 : 0]);
}

Value Lowerer::load(Tree place) {
  if (place->is(Op::Variable) && !place->variable().needs_memory) return load(place->variable());
  const TypeRef type = place->type;
  const Value at = address(place);
  if (!type->is_aggregate()) {
    const Value loaded = load(at, type);
    if (place->has(kListField | kListElement)) describe_access(place);
    return loaded;
  }
  if (!is_volatile(type) && !is_big_endian(type)) return at;
  const Value snapshot = allocate(type);
  copy(snapshot, at, size_of(type), type);
  if (is_big_endian(type)) copy_reordered(snapshot, at, type, /*is_store=*/false);
  return snapshot;
}

void Lowerer::store(Value value, Tree place) {
  if (place->is(Op::Variable) && place->variable().global == nullptr)
    return assign(place->variable(), value);
  store(value, address(place), place->type);
  if (place->has(kListField | kListElement)) describe_access(place);
}

/// Between a value and its bits in memory; the same step in both directions.
Value Lowerer::reorder(Value bits, TypeRef type) {
  if (!is_big_endian(type) || type->bytes == 1) return bits;
  const ir::TypeId whole = integer_type(type->bytes);
  if (type->is_integer()) return intrinsic(ir::Intrinsic::Bswap, {whole}, whole, {bits});
  bits = emit_.cast(type->is_address() ? Opcode::PtrToInt : Opcode::BitCast, bits, whole);
  bits = intrinsic(ir::Intrinsic::Bswap, {whole}, whole, {bits});
  return emit_.cast(type->is_address() ? Opcode::IntToPtr : Opcode::BitCast, bits, scalar(type));
}

/// The memory that holds a bit-field, as a number.
Value Lowerer::load_unit(Value address, TypeRef type) {
  const ir::TypeId whole = integer_type(working_bytes(type));
  const ir::MemoryAccess access{.align = ir::Align::of(1), .is_volatile = is_volatile(type)};
  const Value bits =
      resize(builder_.load(module_.types.integer(type->unit_bytes * 8), address, access), whole,
             /*is_signed=*/false);
  if (!is_big_endian(type) || type->unit_bytes == 1) return bits;
  return binary(Opcode::LShr, intrinsic(ir::Intrinsic::Bswap, {whole}, whole, {bits}),
                module_.integer(whole, (working_bytes(type) - type->unit_bytes) * 8));
}

void Lowerer::store_bits(Value value, Value address, TypeRef type) {
  const ir::TypeId whole = integer_type(working_bytes(type));
  const auto with = [&](Opcode opcode, Value bits, uint64_t number) {
    return binary(opcode, bits, module_.integer(whole, static_cast<int64_t>(number)));
  };
  const uint64_t mask = low_mask(type->bit_width) << bit_position(type);
  const Value others = with(Opcode::And, load_unit(address, type), ~mask);
  const Value mine =
      with(Opcode::Shl, resize(value, whole, /*is_signed=*/false), bit_position(type));
  Value bits = binary(Opcode::Or, others, with(Opcode::And, mine, mask));
  if (is_big_endian(type) && type->unit_bytes != 1) {
    bits = with(Opcode::LShr, intrinsic(ir::Intrinsic::Bswap, {whole}, whole, {bits}),
                (working_bytes(type) - type->unit_bytes) * 8);
  }
  builder_.store(resize(bits, module_.types.integer(type->unit_bytes * 8), /*is_signed=*/false),
                 address, {.align = ir::Align::of(1), .is_volatile = is_volatile(type)});
}

Value Lowerer::load(Value address, TypeRef type) {
  if (type->is_aggregate()) return address;
  if (type == type->plain) return emit_.load(scalar(type), address);
  if (type->bit_width == 0) {
    return reorder(builder_.load(scalar(type), address, {.is_volatile = is_volatile(type)}), type);
  }
  const ir::TypeId whole = integer_type(working_bytes(type));
  const int spare = static_cast<int>(working_bytes(type)) * 8 - type->bit_width;
  const Value raised = binary(Opcode::Shl, load_unit(address, type),
                              module_.integer(whole, spare - bit_position(type)));
  const Value bits =
      binary(type->is_signed ? Opcode::AShr : Opcode::LShr, raised, module_.integer(whole, spare));
  return resize(bits, scalar(type), type->is_signed);
}

void Lowerer::store(Value value, Value address, TypeRef type) {
  if (type->is_aggregate()) {
    copy(address, value, size_of(type), type);
    if (is_big_endian(type)) copy_reordered(address, value, type, /*is_store=*/true);
  } else if (type == type->plain) {
    emit_.store(value, address);
  } else if (type->bit_width != 0) {
    store_bits(value, address, type);
  } else {
    builder_.store(reorder(value, type), address, {.is_volatile = is_volatile(type)});
  }
}

/// Copies the scalars of a big-endian object that have no order of their own: into such an object
/// if it is a store, and otherwise out of one.
void Lowerer::copy_reordered(Value to, Value from, TypeRef type, bool is_store) {
  if (type->is(Kind::Class)) {
    if ((type->record->marks & (kUnion | kTagged)) != 0) {
      throw Unsupported({module_.file}, concat("copying the union '", type->record->name,
                                               "' to another byte order"));
    }
    for (const Field& field : type->record->fields) {
      if (qualifiers_of(field.type) >= kBigEndian) continue;
      copy_reordered(displaced(to, field.offset), displaced(from, field.offset), field.type,
                     is_store);
    }
  } else if (type->is(Kind::Array)) {
    if (size_of(type) == 0) return;
    const Value counter = allocate(ir::kI64, kWord);
    builder_.store(integer(0), counter);
    const BlockId head = new_block();
    const BlockId done = new_block();
    start(head);
    const std::array offset{Value(builder_.load(ir::kI64, counter))};
    copy_reordered(builder_.gep(ir::kI8, to, offset), builder_.gep(ir::kI8, from, offset),
                   type->element, is_store);
    const Value next =
        binary(Opcode::Add, offset[0], integer(static_cast<int64_t>(size_of(type->element))));
    builder_.store(next, counter);
    fork(emit_.compare(Predicate::Ult, next, integer(static_cast<int64_t>(size_of(type)))), head,
         done);
    start(done);
  } else {
    Type big = *type;
    big.qualifiers |= kBigEndian;
    store(load(from, is_store ? type : &big), to, is_store ? &big : type);
  }
}

/// Memcpy from an address, or Memset with a byte.
void Lowerer::move_bytes(ir::Intrinsic which, Value to, Value source, uint64_t size, TypeRef type) {
  if (size == 0) return;
  const bool is_copy = which == ir::Intrinsic::Memcpy;
  ir::GlobalId& callee = is_copy ? memcpy_ : memset_;
  if (!callee) {
    const ir::TypeId parameters[] = {ir::kPtr, is_copy ? ir::kPtr : ir::kI8, ir::kI64, ir::kI1};
    const ir::TypeId overloads[] = {ir::kPtr, ir::kPtr, ir::kI64};
    callee = ir::declare_intrinsic(module_, which, std::span(overloads).subspan(is_copy ? 0 : 1),
                                   module_.types.function(ir::kVoid, parameters));
  }
  builder_.call(module_[callee].value_type, callee,
                std::array{to, source, integer(static_cast<int64_t>(size)),
                           module_.integer(ir::kI1, is_volatile(type) ? 1 : 0)});
}

void Lowerer::copy(Value to, Value from, uint64_t size, TypeRef type) {
  move_bytes(ir::Intrinsic::Memcpy, to, from, size, type);
}

void Lowerer::fill_zeros(Value address, uint64_t size, TypeRef type) {
  if (!type->is_aggregate()) return store(module_.zero(scalar(type)), address, type);
  move_bytes(ir::Intrinsic::Memset, address, module_.integer(ir::kI8, 0), size, type);
}

void Lowerer::install_vtables(Value address, TypeRef type) {
  if (!holds_vtable(type)) return;
  if (type->is(Kind::Class)) {
    if (type->record->is_virtual) builder_.store(vtable(*type->record), address);
    for (const Field& field : type->record->fields) {
      if (holds_vtable(field.type)) install_vtables(displaced(address, field.offset), field.type);
    }
    return;
  }
  // Each element starts as a copy of the first.
  install_vtables(address, type->element);
  const uint64_t element = size_of(type->element);
  for (uint64_t done = 1; done < type->length; done *= 2) {
    copy(displaced(address, done * element), address, std::min(done, type->length - done) * element,
         type);
  }
}

}  // namespace dropforge::viper
