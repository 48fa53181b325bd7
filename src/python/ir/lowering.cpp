#include "python/ir/lowering.h"

#include <cmath>

#include "format/parser.h"
#include "ir/keywords.h"
#include "python/ir/printer.h"

namespace dropforge::python::front {
namespace {

using ir::BlockId;
using ir::InstId;
using ir::Opcode;
using ir::Shape;
using ir::TypeId;
using ir::Value;

struct NeedsText {};

void expect(bool is_plain) {
  if (!is_plain) throw NeedsText();
}

long long number_from(PyObject* number, long long least, long long most) {
  expect(number != nullptr && PyLong_Check(number));
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
  expect(overflow == 0 && value >= least && value <= most);
  return value;
}

/// Interns the objects that stand outside the bodies.
class Interner {
 public:
  explicit Interner(ir::Module& module) : module_(module) {}

  TypeId type(nb::handle object, unsigned depth = 0) {
    const Kind kind = stock_kind_of(object);
    expect(kind != Kind::Custom && depth < format::kMaxNesting);
    const Type& given = as<Type>(object);
    ir::TypeTable& types = module_.types;
    switch (kind) {
      case Kind::Integer: return types.integer(number_from(given.count, 1, ir::kMaxIntegerBits));
      case Kind::Half: return ir::kHalf;
      case Kind::BFloat: return ir::kBFloat;
      case Kind::Float: return ir::kFloat;
      case Kind::Double: return ir::kDouble;
      case Kind::Fp128: return ir::kFp128;
      case Kind::Void: return ir::kVoid;
      case Kind::OpaquePointer:
      case Kind::TypedPointer: number_from(given.count, 0, 0); return ir::kPtr;
      case Kind::Vector: {
        const TypeId element = member(or_none(given.element), depth);
        expect(element <= ir::kPtr);
        return types.vector(element, number_from(given.count, 1, UINT16_MAX));
      }
      case Kind::Array: {
        const TypeId element = member(or_none(given.element), depth);
        return types.array(element, number_from(given.count, 0, UINT32_MAX));
      }
      case Kind::LiteralStruct: {
        const ir::StructShape shape{.is_packed = is_true(or_none(given.flag))};
        return types.literal_struct(members(given, depth), shape);
      }
      case Kind::Function: {
        const TypeId result = type(or_none(given.element), depth + 1);
        const ir::FunctionShape shape{.is_vararg = is_true(or_none(given.flag))};
        return types.function(result, members(given, depth), shape);
      }
      case Kind::IdentifiedStruct: {
        const TypeId found =
            types.find_struct(module_.strings.find(view_of(or_none(given.element))));
        expect(static_cast<bool>(found));
        return found;
      }
      default: throw NeedsText();
    }
  }

  /// A type that values can have.
  TypeId member(nb::handle object, unsigned depth = 0) {
    const TypeId id = type(object, depth + 1);
    expect(id != ir::kVoid && module_.types[id].kind != ir::TypeKind::Function);
    return id;
  }

  Value value(nb::handle object, unsigned depth = 0) {
    if (is_stock_global(object)) {
      const ir::GlobalId id = module_.find_global(view_of(attribute(object, "_name"_str)));
      expect(id && module_[id].type == type(type_of(object)));
      return id;
    }
    const Constant* const constant = stock_constant(object);
    expect(constant != nullptr && depth < format::kMaxNesting);
    const Ref content = or_none(constant->value);
    const TypeId id = member(or_none(constant->type));
    const bool is_number = PyLong_CheckExact(content.ptr()) || PyFloat_CheckExact(content.ptr());
    if (module_.types[id].is_integer() && PyLong_Check(content.ptr())) return integer(id, content);
    if (is_number) return real(id, content);
    expect(!module_.types[id].is_opaque);
    if (content.is_none()) return module_.zero(id);
    if (Py_IS_TYPE(content.ptr(), public_class<"_Undefined">())) return module_.undef(id);
    if (Py_IS_TYPE(content.ptr(), public_class<"_Poison">())) return module_.poison(id);
    return aggregate(id, content, depth);
  }

 private:
  std::vector<TypeId> members(const Type& whole, unsigned depth) {
    const Ref given = tuple_of(or_none(whole.members));
    std::vector<TypeId> ids;
    for (PyObject* each : items(given)) ids.push_back(member(each, depth));
    return ids;
  }

  Value integer(TypeId type, nb::handle number) {
    const uint32_t bits = module_.types[type].bits;
    expect(PyLong_CheckExact(number.ptr()) || (PyBool_Check(number.ptr()) && bits == 1));
    const long long most = bits < 63 ? (1LL << bits) - 1 : INT64_MAX;
    return module_.integer(type,
                           number_from(number.ptr(), bits < 64 ? -most / 2 - 1 : INT64_MIN, most));
  }

  Value real(TypeId type, nb::handle number) {
    const double exact = PyFloat_AsDouble(number.ptr());
    if (PyErr_Occurred() != nullptr) throw_pending_error();
    if (type == ir::kDouble) return module_.from_bits(type, std::bit_cast<uint64_t>(exact));
    expect(type == ir::kFloat && std::abs(exact) <= std::numeric_limits<float>::max());
    return module_.from_bits(type, std::bit_cast<uint32_t>(static_cast<float>(exact)));
  }

  Value aggregate(TypeId type, nb::handle content, unsigned depth) {
    const ir::Type whole = module_.types[type];
    expect(is_list_or_tuple(content.ptr()) && (whole.is_aggregate() || whole.is_vector()));
    const Ref given = tuple_of(content);
    expect(items(given).size() == whole.member_count());
    std::vector<Value> values;
    for (PyObject* each : items(given)) {
      values.push_back(value(each, depth + 1));
      expect(module_.type_of(values.back()) == whole.member(values.size() - 1));
    }
    return module_.aggregate(type, values);
  }

  ir::Module& module_;
};

class BodyLowering {
 public:
  BodyLowering(ir::Module& module, Code& code)
      : module_(module),
        interner_(module),
        code_(code),
        body_(code.body),
        types_(code.outside_count()),
        values_(code.outside_count()) {}

  ir::Body run(nb::handle function, TypeId signature) {
    lower_arguments(tuple_of(attribute(function, "args"_str)), module_.types[signature].members);
    const Ref blocks = tuple_of(attribute(function, "blocks"_str));
    for (PyObject* each : items(blocks)) {
      const Value id = own_local(each);
      expect(id.is_block() && id.block().index < body_.block_limit());
      expect(!body_.is_attached(id.block()));
      body_.insert_block(id.block());
      if (const StringId name = given_name(id)) body_.block_names.set(id.block(), name);
    }
    for (const InstId id : IdRange<InstId>(body_.inst_limit())) {
      if (id.index < body_.argument_count()) continue;
      const BlockId block = body_[id].block;
      body_[id].type = is_placed(id) ? type_at(body_[id].type) : ir::kVoid;
      if (!is_placed(id)) body_[id].opcode = Opcode::Erased;
      if (block && !is_placed(id)) body_.detach(id);
    }
    for (const BlockId block : body_.blocks()) {
      const InstId last = body_[block].last;
      expect(static_cast<bool>(last));
      for (const InstId id : body_.insts(block)) {
        expect(ir::is_terminator(body_[id].opcode) == (id == last));
        lower_instruction(id);
      }
    }
    return std::move(body_);
  }

 private:
  Value own_local(nb::handle object) {
    const Local* const local = try_as<Local>(object);
    expect(local != nullptr && local->owner != nullptr && &local->code() == &code_);
    expect(!code_.slot(local->id).is_custom);
    return local->id;
  }

  // Those of unnamed values are not worth interning.
  StringId given_name(Value local) {
    const Name name = code_.slot(local).name;
    if (!name.stem) return {};
    return module_.strings.intern(code_.names().spell(name));
  }

  void name_value(InstId id) {
    if (const StringId name = given_name(id)) body_.names.set(id, name);
  }

  bool is_placed(InstId id) const { return body_[id].block && body_.is_attached(body_[id].block); }

  void lower_arguments(const Ref& arguments, std::span<const TypeId> parameters) {
    expect(items(arguments).size() == body_.argument_count() &&
           parameters.size() == body_.argument_count());
    for (const InstId id : IdRange<InstId>(parameters.size())) {
      expect(own_local(items(arguments)[id.index]) == id && body_[id].opcode == Opcode::Argument);
      body_[id].type = parameters[id.index];
      name_value(id);
    }
  }

  TypeId type_at(TypeId outside) {
    const ir::ConstantId id(outside.index);
    if (!types_.get(id)) types_.set(id, interner_.type(code_.outside(id)));
    return types_[id];
  }

  Value lowered(Value operand) {
    if (operand.is_local()) {
      expect(operand.inst().index < body_.argument_count() || is_placed(operand.inst()));
      expect(body_[operand.inst()].type != ir::kVoid);
      return operand;
    }
    if (operand.is_block()) {
      expect(body_.is_attached(operand.block()));
      return operand;
    }
    const ir::ConstantId id = operand.constant();
    if (!values_.get(id)) values_.set(id, interner_.value(code_.outside(id)));
    return values_[id];
  }

  static uint16_t flag_bits(Opcode opcode, nb::handle words) {
    if (!is_true(words)) return 0;
    const std::span<const ir::FlagName> names = ir::flag_names(ir::info(opcode).flag_set);
    uint16_t bits = 0;
    for (const nb::handle word : words) {
      const auto found = std::ranges::find(names, view_of(word), &ir::FlagName::text);
      expect(found != names.end());
      bits |= found->bits;
    }
    return bits;
  }

  static uint8_t alignment_code(nb::handle bytes) {
    if (!bytes.is_valid() || bytes.is_none()) return 0;
    const auto count = static_cast<uint64_t>(number_from(bytes.ptr(), 1, UINT32_MAX));
    expect(std::has_single_bit(count) && !PyBool_Check(bytes.ptr()));
    return ir::Align::of(count).code;
  }

  // Where the text gives a type once for several operands, it would retype a constant.
  void expect_types(InstId id, TypeId type) {
    for (const Value operand : body_.operands(id)) {
      expect(operand.is_block() || module_.type_of(body_, operand) == type);
    }
  }

  static bool suits(Form form, Opcode opcode) {
    switch (ir::info(opcode).shape) {
      case Shape::IntBinary:
      case Shape::FloatBinary:
      case Shape::FloatUnary:
      case Shape::Freeze: return form == Form::Instruction;
      case Shape::Return: return form == Form::Ret;
      case Shape::Branch: return form == Form::Branch || form == Form::ConditionalBranch;
      case Shape::Switch: return form == Form::SwitchInstr;
      case Shape::Unreachable: return form == Form::Unreachable;
      case Shape::Call: return form == Form::CallInstr && opcode == Opcode::Call;
      case Shape::Compare:
        return form == (opcode == Opcode::ICmp ? Form::ICMPInstr : Form::FCMPInstr);
      case Shape::Cast: return form == Form::CastInstr;
      case Shape::Alloca: return form == Form::AllocaInstr;
      case Shape::Load: return form == Form::LoadInstr;
      case Shape::Store: return form == Form::StoreInstr;
      case Shape::GetElementPtr: return form == Form::GEPInstr;
      case Shape::Phi: return form == Form::PhiInstr;
      case Shape::Select: return form == Form::SelectInstr;
      case Shape::ExtractValue: return form == Form::ExtractValue;
      case Shape::InsertValue: return form == Form::InsertValue;
      case Shape::ExtractElement: return form == Form::ExtractElement;
      case Shape::InsertElement: return form == Form::InsertElement;
      case Shape::ShuffleVector: return form == Form::ShuffleVector;
      default: return false;
    }
  }

  void lower_instruction(InstId id) {
    const Slot slot = code_.slot(id);
    ir::Inst& inst = body_[id];
    expect(!slot.is_custom && suits(slot.form, inst.opcode));
    expect(!is_true(code_.detail(id, "metadata"_str)));
    const nb::handle setting = code_.outside(slot.setting);
    const TypeId setting_as_type(slot.setting.index);
    if (slot.form == Form::CallInstr) lower_call(id, setting);
    for (Value& operand : body_.operands(id)) {
      const bool is_single = slot.form == Form::AllocaInstr && operand == ir::ConstantId(0);
      operand = is_single ? Value::small_int(ir::kI32, 1) : lowered(operand);
    }
    if (inst.type != ir::kVoid) name_value(id);

    switch (slot.form) {
      case Form::Instruction:
      case Form::PhiInstr: expect_types(id, inst.type); [[fallthrough]];
      case Form::SelectInstr: inst.flags = flag_bits(inst.opcode, setting); break;
      case Form::ICMPInstr:
      case Form::FCMPInstr:
        expect_types(id, module_.type_of(body_, inst.words[0]));
        inst.flags = flag_bits(inst.opcode, setting);
        break;
      case Form::LoadInstr:
      case Form::StoreInstr: inst.detail = alignment_code(setting); break;
      case Form::AllocaInstr:
        inst.detail = alignment_code(code_.detail(id, "align"_str));
        inst.set_extra(type_at(setting_as_type).index);
        break;
      case Form::GEPInstr:
        inst.flags |= flag_bits(inst.opcode, code_.detail(id, "flags"_str));
        for (const Value operand : body_.operands(id)) {
          expect(module_.type_of(body_, operand) <= ir::kPtr);
        }
        inst.set_extra(type_at(setting_as_type).index);
        break;
      case Form::ExtractValue:
      case Form::InsertValue: inst.set_extra(index_list(setting).index); break;
      default: break;
    }
  }

  ir::IndexListId index_list(nb::handle path) {
    const Ref given = PyLong_Check(path.ptr()) ? Ref(nb::make_tuple(path)) : tuple_of(path);
    indices_.clear();
    for (PyObject* index : items(given)) {
      expect(PyLong_CheckExact(index));
      indices_.push_back(number_from(index, 0, UINT32_MAX));
    }
    return module_.index_lists.intern(indices_);
  }

  // Before the operands are lowered.
  void lower_call(InstId id, nb::handle convention) {
    const std::span<const Value> operands = body_.operands(id);
    expect(!operands.empty());
    for (PyObject* name : {"attributes"_str, "arg_attributes"_str, "return_attributes"_str}) {
      expect(!code_.detail(id, name).is_valid());
    }
    ir::CallSite site{.function_type = interner_.type(function_type_of(code_.decode(operands[0]))),
                      .argument_count = static_cast<uint32_t>(operands.size() - 1)};
    expect(module_.types[site.function_type].kind == ir::TypeKind::Function);
    // The parser rewrites calls of the intrinsics that have changed.
    const Value callee = lowered(operands[0]);
    expect(!callee.is_global() || module_[callee.global()].value_type == site.function_type);
    if (is_true(convention)) {
      const auto* const found =
          std::ranges::find(ir::kConventionNames, view_of(convention), &ir::ConventionName::text);
      expect(found != std::end(ir::kConventionNames));
      site.convention = static_cast<ir::CallingConvention>(found->number);
    }
    if (const Ref tail = code_.detail(id, "tail"_str); is_true(tail)) {
      const auto* const found = std::ranges::find(ir::kTailKindNames, view_of(tail));
      expect(found != std::end(ir::kTailKindNames));
      body_[id].detail = found - ir::kTailKindNames;
    }
    body_[id].flags = flag_bits(Opcode::Call, code_.detail(id, "fastmath"_str));
    body_[id].set_extra(module_.intern(site).index);
  }

  ir::Module& module_;
  Interner interner_;
  Code& code_;
  ir::Body body_;  // A copy, which Python cannot reach.
  SideTable<ir::ConstantId, TypeId> types_;
  SideTable<ir::ConstantId, Value> values_;
  std::vector<uint32_t> indices_;
};

}  // namespace

std::optional<ir::Module> lower(nb::handle module) {
  if (!Py_IS_TYPE(module.ptr(), public_class<"Module">())) return std::nullopt;
  try {
    ir::Module lowered = format::parse_module(print_module(module, Bodies::Stubbed), "<string>");
    const Ref globals = tuple_of(call_method(attribute(module, "globals"_str), "values"_str));
    for (PyObject* function : items(globals)) {
      if (!is_stock_function(function) || !is_true(attribute(function, "blocks"_str))) continue;
      const ir::GlobalId id = lowered.find_global(view_of(attribute(function, "_name"_str)));
      expect(id && lowered[id].has_code());
      const Ref owner = attribute(function, "_code"_str);
      ir::Body body = BodyLowering(lowered, code_from(owner)).run(function, lowered[id].value_type);
      *lowered[id].body = std::move(body);
    }
    return lowered;
  } catch (const NeedsText&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The whole text gives the right place, or has the missing block.
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return std::nullopt;
  }
}

}  // namespace dropforge::python::front
