#include "python/ir/lowering.h"

#include "format/upgrade.h"
#include "ir/keywords.h"
#include "python/ir/globals.h"
#include "python/ir/interner.h"

namespace dropforge::python::front {
namespace {

using ir::GlobalId;
using ir::GlobalKind;
using ir::Linkage;

Ref values_of(nb::handle mapping) { return tuple_of(call_method(mapping, "values"_str)); }

bool is_external(Linkage linkage) {
  return linkage == Linkage::External || linkage == Linkage::ExternWeak;
}

class ModuleLowering {
 public:
  ModuleLowering(nb::handle source, ir::Module& module)
      : source_(source),
        module_(module),
        nodes_(as<Module>(source).metadata ? tuple_of(attribute(source, "metadata"_str))
                                           : nb::tuple()),
        interner_(module, nodes_) {}

  void run() {
    expect(!is_true(attribute(source_, "_preamble"_str)));
    module_.triple = unescaped_view(attribute(source_, "triple"_str));
    module_.data_layout = unescaped_view(attribute(source_, "data_layout"_str));
    expect(ir::default_address_space(module_.data_layout, 'P') == 0);
    define_structs(values_of(attribute(attribute(source_, "context"_str), "identified_types"_str)));

    const Ref globals = values_of(attribute(source_, "globals"_str));
    const IdRange<GlobalId> ids(items(globals).size());
    for (PyObject* global : items(globals)) declare(global);
    define_metadata();
    for (const GlobalId id : ids) define(id, items(globals)[id.index]);
    for (const GlobalId id : ids) {
      if (module_[id].intrinsic > ir::Intrinsic::Unknown)
        format::upgrade_intrinsic_name(module_, id);
    }
  }

 private:
  void define_structs(const Ref& structs) {
    for (PyObject* each : items(structs)) {
      expect(stock_kind_of(each) == Kind::IdentifiedStruct);
      const StringId name = module_.strings.intern(view_of(or_none(as<Type>(each).element)));
      expect(name && !module_.types.find_struct(name));
      module_.types.identified_struct(name);
    }
    for (PyObject* each : items(structs)) {
      const Ref members = or_none(as<Type>(each).members);
      if (members.is_none()) continue;
      const ir::StructShape shape{.is_packed = is_true(or_none(as<Type>(each).flag))};
      const ir::TypeId id = interner_.type(each);
      expect(module_.types[id].is_opaque);
      module_.types.set_body(id, interner_.members(members), shape);
    }
  }

  void define_metadata() {
    for (size_t count = items(nodes_).size(); count > 0; --count) module_.metadata.reserve();
    std::vector<ir::MetadataField> fields;
    for (PyObject* node : items(nodes_)) {
      const ir::MetadataId id = interner_.node(node);
      fields.clear();
      for (const nb::handle element : attribute(node, "operands"_str)) {
        fields.push_back(interner_.field(element));
      }
      module_.metadata.define(id, {.kind = ir::MetadataNode::Kind::Tuple, .fields = fields});
    }
    if (as<Module>(source_).named_metadata == nullptr) return;
    const Ref named = attribute(source_, "namedmetadata"_str);
    for (const nb::handle name : tuple_of(named)) {
      ir::NamedMetadata list{interner_.metadata_name(name), {}};
      for (const nb::handle node : attribute(Ref(named[name]), "operands"_str)) {
        list.nodes.push_back(interner_.node(node));
      }
      module_.metadata.named.push_back(std::move(list));
    }
  }

  // Gives the global its id, which is its position, and its type.
  void declare(nb::handle source) {
    ir::Global global;
    if (stock_function(source) != nullptr) {
      global.kind = GlobalKind::Function;
      global.value_type = signature_of(source);
    } else if (stock_variable(source) != nullptr) {
      expect(!is_true(attribute(source, "addrspace"_str)));
      global.value_type = interner_.member(attribute(source, "value_type"_str));
    } else {
      expect(stock_global<"GlobalAlias">(source) != nullptr);
      global.kind = GlobalKind::Alias;
      global.value_type = interner_.type(attribute(source, "value_type"_str));
    }
    global.name = module_.strings.intern(view_of(or_none(as<Global>(source).name)));
    expect(global.name && !module_.find_global(global.name));
    module_.add_global(std::move(global));
  }

  // As in the text, the arguments and the return value give it, and not `ftype`.
  ir::TypeId signature_of(nb::handle function) {
    const ir::TypeId result = interner_.type(type_of(attribute(function, "return_value"_str)));
    expect(module_.types[result].kind != ir::TypeKind::Function);
    const Ref arguments = tuple_of(attribute(function, "args"_str));
    parameters_.clear();
    for (PyObject* each : items(arguments)) parameters_.push_back(interner_.member(type_of(each)));
    const bool is_variadic = is_true(attribute(function_type_of(function), "var_arg"_str));
    return module_.types.function(result, parameters_, {.is_vararg = is_variadic});
  }

  // Reading a fragment of text may move the globals, so each is filled in as a copy.
  void define(GlobalId id, nb::handle source) {
    ir::Global global = module_[id];
    switch (global.kind) {
      case GlobalKind::Function: define_function(global, source); break;
      case GlobalKind::Variable: define_variable(global, source); break;
      default:
        set_linkage(global, attribute(source, "linkage"_str));
        set_storage(global, source);
        global.initializer = interner_.value(attribute(source, "aliasee"_str));
        expect(module_.type_of(global.initializer) == ir::kPtr);
    }
    module_[id] = std::move(global);
  }

  static void set_linkage(ir::Global& global, nb::handle word) {
    global.linkage = static_cast<Linkage>(word_index(ir::kLinkageNames, word));
    global.is_dso_local = ir::implies_dso_local(global);
  }

  static void set_storage(ir::Global& global, nb::handle source) {
    const Ref word = attribute(source, "storage_class"_str);
    global.dll_storage = static_cast<ir::DllStorage>(word_index(ir::kDllStorageNames, word));
  }

  // What variables and functions share.
  void set_placement(ir::Global& global, nb::handle source) {
    expect(!is_true(attribute(source, "_qualifiers"_str)));
    expect(!is_true(attribute(source, "_properties"_str)));
    if (const Ref section = attribute(source, "section"_str); is_true(section)) {
      global.section = module_.strings.intern(unescaped_view(section));
    }
    global.attachments = interner_.attachments(own_attribute(source, "metadata"_str));
  }

  void define_variable(ir::Global& variable, nb::handle source) {
    const auto [linkage, content] = definition_of(source);
    set_linkage(variable, linkage);
    set_storage(variable, source);
    set_placement(variable, source);
    if (is_true(attribute(source, "unnamed_addr"_str))) {
      variable.unnamed_address = ir::UnnamedAddress::Global;
    }
    variable.is_constant = is_true(attribute(source, "global_constant"_str));
    variable.align = alignment_from(attribute(source, "align"_str));
    if (content.is_none()) return;
    expect(!is_true(linkage) || !is_external(variable.linkage));
    variable.initializer = interner_.value(content);
    expect(module_.type_of(variable.initializer) == variable.value_type);
  }

  ir::AttributeSetId attributes_of(nb::handle argument, Form form) {
    expect(Py_IS_TYPE(argument.ptr(), class_of(form)));
    const Ref set = own_attribute(argument, "attributes"_str);
    if (!set.is_valid()) return {};
    const uint8_t position = form == Form::Argument ? ir::kOnParameter : ir::kOnResult;
    return interner_.attributes(set, type_of(argument), position);
  }

  void define_function(ir::Global& function, nb::handle source) {
    set_linkage(function, attribute(source, "linkage"_str));
    set_placement(function, source);
    function.convention = convention_from(attribute(source, "calling_convention"_str));
    const Ref result = attribute(source, "return_value"_str);
    const Ref set = own_attribute(source, "attributes"_str);
    slots_.assign({interner_.attributes(set, type_of(result), ir::kOnFunction),
                   attributes_of(result, Form::ReturnValue)});
    for (const nb::handle argument : tuple_of(attribute(source, "args"_str))) {
      slots_.push_back(attributes_of(argument, Form::Argument));
    }
    const std::span<const ir::TypeId> parameters = module_.types[function.value_type].members;
    expect(slots_.size() == ir::kFirstParameterSlot + parameters.size());
    function.attributes = module_.attributes.make_list(slots_);

    if (function.intrinsic != ir::Intrinsic::None)
      expect_current_form(function.intrinsic, parameters);
    if (is_true(attribute(source, "blocks"_str))) {
      expect(function.linkage != Linkage::ExternWeak);
      function.body = ir::BodyPointer(lower_body(interner_, source, function.value_type));
    } else {
      expect(is_external(function.linkage) && !function.attachments);
    }
  }

  // The parser rewrites the calls of an intrinsic whose parameters have changed.
  void expect_current_form(ir::Intrinsic intrinsic, std::span<const ir::TypeId> parameters) {
    std::vector<format::Argument> arguments;
    for (const ir::TypeId type : parameters) arguments.push_back({type, {}, {}});
    expect(!format::is_debug_intrinsic(intrinsic));
    expect(!format::upgrade_arguments(module_, intrinsic, arguments));
  }

  nb::handle source_;
  ir::Module& module_;
  Ref nodes_;
  Interner interner_;
  std::vector<ir::TypeId> parameters_;
  std::vector<ir::AttributeSetId> slots_;
};

}  // namespace

std::optional<ir::Module> lower(nb::handle module) {
  std::optional<ir::Module> lowered;
  if (stock_module(module) == nullptr) return lowered;
  try {
    lowered.emplace().file = "<string>";
    ModuleLowering(module, *lowered).run();
  } catch (const NeedsText&) {
    lowered.reset();
  } catch (const Error&) {
    lowered.reset();  // The whole text gives the right place.
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    lowered.reset();
  }
  return lowered;
}

}  // namespace dropforge::python::front
