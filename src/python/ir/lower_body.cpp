// Copies a function's body, and replaces the objects that it names by what they intern to.
#include "ir/keywords.h"
#include "python/ir/globals.h"
#include "python/ir/interner.h"

namespace dropforge::python::front {
namespace {

using ir::BlockId;
using ir::InstId;
using ir::Opcode;
using ir::Shape;
using ir::TypeId;
using ir::Value;

class BodyLowering {
 public:
  BodyLowering(Interner& interner, Code& code)
      : module_(interner.module()),
        interner_(interner),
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
      case Form::StoreInstr: inst.detail = alignment_from(setting).code; break;
      case Form::AllocaInstr:
        inst.detail = alignment_from(code_.detail(id, "align"_str)).code;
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
    if (const Ref attached = code_.detail(id, "metadata"_str); is_true(attached)) {
      body_.set_attachments(id, interner_.attachments(attached));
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

  Ref python_type_of(Value operand) { return type_of(code_.decode(operand)); }

  ir::AttributeListId call_attributes(InstId id) {
    const Ref of_call = code_.detail(id, "attributes"_str);
    const Ref of_result = code_.detail(id, "return_attributes"_str);
    const Ref of_arguments = code_.detail(id, "arg_attributes"_str);
    if (!of_call && !of_result && !of_arguments) return {};
    const Ref result = nb::borrow(code_.type_of(id));
    std::vector<ir::AttributeSetId> slots{interner_.attributes(of_call, result, ir::kOnFunction),
                                          interner_.attributes(of_result, result, ir::kOnResult)};
    const std::span<const Value> arguments = body_.operands(id).subspan(1);
    for (size_t index = 0; of_arguments && index < arguments.size(); ++index) {
      const Ref set = call_method(of_arguments, "get"_str, nb::int_(index));
      slots.push_back(
          interner_.attributes(set, python_type_of(arguments[index]), ir::kOnParameter));
    }
    return module_.attributes.make_list(slots);
  }

  // Before the operands are lowered.
  void lower_call(InstId id, nb::handle convention) {
    const std::span<const Value> operands = body_.operands(id);
    expect(!operands.empty());
    ir::CallSite site{.function_type = interner_.type(function_type_of(code_.decode(operands[0]))),
                      .attributes = call_attributes(id),
                      .convention = convention_from(convention),
                      .argument_count = static_cast<uint32_t>(operands.size() - 1)};
    expect(module_.types[site.function_type].kind == ir::TypeKind::Function);
    const Value callee = lowered(operands[0]);
    expect(!callee.is_global() || module_[callee.global()].value_type == site.function_type);
    body_[id].detail = word_index(ir::kTailKindNames, code_.detail(id, "tail"_str));
    body_[id].flags = flag_bits(Opcode::Call, code_.detail(id, "fastmath"_str));
    body_[id].set_extra(module_.intern(site).index);
  }

  ir::Module& module_;
  Interner& interner_;
  Code& code_;
  ir::Body body_;  // A copy, which Python cannot reach.
  SideTable<ir::ConstantId, TypeId> types_;
  SideTable<ir::ConstantId, Value> values_;
  std::vector<uint32_t> indices_;
};

}  // namespace

ir::Body lower_body(Interner& interner, nb::handle function, TypeId signature) {
  const Ref owner = attribute(function, "_code"_str);
  return BodyLowering(interner, code_from(owner)).run(function, signature);
}

}  // namespace dropforge::python::front
