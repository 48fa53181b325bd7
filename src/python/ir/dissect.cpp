#include "python/ir/dissect.h"

#include "format/parser.h"
#include "ir/names.h"
#include "ir/print_state.h"

namespace dropforge::python::front {
namespace {

using namespace ir;

// Unlike a message, a name or a line of IR must arrive unchanged or not at all.
Ref exact_str(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), nullptr));
}

// Python's values all have names. No local keeps a struct's, so `%name` means one thing.
void name_everything(Module& module) {
  for (const GlobalId id : module.order) {
    if (!module[id].is_erased && !module[id].name) {
      module.rename(id, unique_global_name(module, "unnamed"));
    }
    if (!module[id].has_code()) continue;
    Body& body = *module[id].body;
    LocalNames names(body);
    const auto ensure_name = [&](Value local, std::string_view stem) {
      for (std::string wanted(stem);; wanted += '_') {
        const StringId name = local_name(body, local);
        if (name && !module.types.find_struct(name)) return;
        names.rename(module.strings, body, local, wanted);
      }
    };
    for (const InstId argument : IdRange<InstId>(body.argument_count()))
      ensure_name(argument, "arg");
    for (const BlockId block : body.blocks()) {
      ensure_name(block, "block");
      for (const InstId inst : body.insts(block)) {
        if (body[inst].type != kVoid) ensure_name(inst, "value");
      }
    }
  }
}

class Dissector {
 public:
  explicit Dissector(const Module& module) : module_(module), printer_(module) {}

  Ref run() {
    printer_.write_module({});
    const Ref text = taken();
    nb::list types;
    for (const TypeId id : module_.types.ids()) types.append(type(id));
    nb::list globals;
    for (const GlobalId id : module_.order) {
      if (!module_[id].is_erased) globals.append(global(id));
    }
    return nb::make_tuple(text, types, globals);
  }

 private:
  Ref taken() { return exact_str(printer_.take_text()); }
  Ref string(StringId id) const { return exact_str(module_.strings[id]); }

  template <typename Items, typename Convert>
  static nb::list listed(const Items& items, Convert convert) {
    nb::list list;
    for (const auto& item : items) list.append(convert(item));
    return list;
  }

  // (text, kind, number, element, members, flag, name)
  Ref type(TypeId id) {
    const ir::Type& record = module_.types[id];
    const char* kind = "other";
    switch (record.kind) {
      case TypeKind::Integer: kind = "integer"; break;
      case TypeKind::Pointer: kind = "pointer"; break;
      case TypeKind::Vector: kind = "vector"; break;
      case TypeKind::Array: kind = "array"; break;
      case TypeKind::Function: kind = "function"; break;
      case TypeKind::Struct: kind = record.is_identified ? "identified" : "struct"; break;
      default: break;
    }
    printer_.write_type(id);
    const Ref members = record.is_opaque
                            ? nb::none()
                            : Ref(listed(record.members, [](TypeId each) { return each.index; }));
    return nb::make_tuple(taken(), kind, record.count + record.bits, record.element.index, members,
                          record.is_packed || record.is_vararg, string(record.name));
  }

  // (how it is given, its type, its id, number or text)
  Ref operand(Value value) {
    if (!value) return nb::none();
    if (value.is_local()) return nb::make_tuple("local", 0, value.inst().index);
    if (value.is_block()) return nb::make_tuple("block", 0, value.block().index);
    if (value.is_global()) return nb::make_tuple("global", 0, string(module_[value.global()].name));
    const TypeId type = module_.type_of(value);
    if (const std::optional<int64_t> number = module_.integer_value(value)) {
      return nb::make_tuple("number", type.index, type == kI1 ? *number & 1 : *number);
    }
    const ir::Constant* const constant = module_.constant_record(value);
    if (constant != nullptr && constant->kind == ConstantKind::Float && type == kDouble) {
      return nb::make_tuple("number", type.index, std::bit_cast<double>(constant->words()[0]));
    }
    printer_.write_value(value);
    return nb::make_tuple("text", type.index, taken());
  }

  // A list of words for each slot.
  Ref attributes(AttributeListId list) {
    return listed(module_.attributes[list], [&](AttributeSetId set) {
      return listed(module_.attributes[set], [&](const Attribute& each) {
        printer_.write_attribute(each, kOnParameter);
        return exact_str(std::string_view(printer_.take_text()).substr(1));
      });
    });
  }

  static Ref convention(CallingConvention convention) {
    const auto number = static_cast<uint16_t>(convention);
    if (number == 0) return exact_str("");
    const auto* const found = std::ranges::find(kConventionNames, number, &ConventionName::number);
    return exact_str(found != std::end(kConventionNames) ? found->text : concat("cc ", number));
  }

  static Ref flags(const Inst& inst) {
    nb::list words;
    uint16_t left = inst.flags;
    for (const FlagName& flag : flag_names(info(inst.opcode).flag_set)) {
      if ((left & flag.bits) != flag.bits) continue;
      words.append(exact_str(flag.text));
      left &= ~flag.bits;
    }
    return words;
  }

  // What the instruction's class needs beyond operands and flags. None if no class can hold it.
  Ref settings(const Body& body, const Inst& inst) {
    const bool has_flags = inst.flags != 0;
    const Ref align = inst.align() ? Ref(nb::int_(inst.align().bytes())) : nb::none();
    switch (info(inst.opcode).shape) {
      case Shape::Compare: return nb::make_tuple(exact_str(kPredicateNames[inst.detail]));
      case Shape::Cast: return has_flags ? nb::none() : Ref(nb::tuple());
      case Shape::Load:
      case Shape::Store: return has_flags ? nb::none() : Ref(nb::make_tuple(align));
      case Shape::Alloca:
        if (has_flags || inst.type != kPtr) return nb::none();
        return nb::make_tuple(inst.element_type().index, align);
      case Shape::GetElementPtr:
        if (body.operands(inst).size() < 2) return nb::none();
        return nb::make_tuple(inst.element_type().index);
      case Shape::ExtractValue:
      case Shape::InsertValue:
        return listed(module_.index_lists[inst.indices()], [](uint32_t index) { return index; });
      case Shape::Call: {
        const CallSite& site = module_[inst.call_site()];
        if (site.bundles || inst.tail_kind() == TailKind::MustTail) return nb::none();
        return nb::make_tuple(site.function_type.index, convention(site.convention),
                              exact_str(kTailKindNames[inst.detail]), attributes(site.attributes));
      }
      default: return nb::tuple();
    }
  }

  static Ref spelled(char sigil, std::string_view name) {
    std::string text(1, sigil);
    append_name(text, name);
    return exact_str(text);
  }

  // (id, name, opname, type, operands, how named operands are spelled, flags, settings)
  Ref instruction(const Body& body, InstId id) {
    const Inst& inst = body[id];
    const auto spelling = [&](Value value) -> Ref {
      if (value.is_global()) return spelled('@', module_.name_of(value.global()));
      if (!value.is_local() && !value.is_block()) return nb::none();
      return spelled('%', module_.strings[local_name(body, value)]);
    };
    return nb::make_tuple(id.index, string(body.names.get(id)), exact_str(name_of(inst.opcode)),
                          inst.type.index,
                          listed(body.operands(inst), [&](Value each) { return operand(each); }),
                          listed(body.operands(inst), spelling), flags(inst), settings(body, inst));
  }

  // (name, spelling, type, address space, initialiser, convention, attributes, arguments, blocks)
  Ref global(GlobalId id) {
    const Global& record = module_[id];
    nb::list arguments;
    nb::list blocks;
    if (record.has_code()) {
      const Body& body = *record.body;
      for (const InstId argument : IdRange<InstId>(body.argument_count())) {
        arguments.append(string(body.names.get(argument)));
      }
      for (const BlockId block : body.blocks()) {
        const Ref code =
            listed(body.insts(block), [&](InstId it) { return instruction(body, it); });
        blocks.append(nb::make_tuple(block.index, string(body.block_names.get(block)), code));
      }
    }
    return nb::make_tuple(string(record.name), spelled('@', module_.name_of(id)),
                          record.value_type.index, module_.types[record.type].address_space(),
                          operand(record.initializer), convention(record.convention),
                          attributes(record.attributes), arguments, blocks);
  }

  const Module& module_;
  Printer printer_;
};

Ref dissect(const Call& call) {
  Module module = format::parse_module(view_of(call[0]), "<string>");
  name_everything(module);
  return Dissector(module).run();
}

constexpr Method kFunctions[] = {{"dissect", "text", dissect}};

}  // namespace

void add_dissection(const nb::module_& module) {
  checked(PyModule_AddFunctions(module.ptr(), MethodTable<kFunctions>::definitions()));
}

}  // namespace dropforge::python::front
