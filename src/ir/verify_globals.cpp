// The checks on everything outside function bodies.
#include <algorithm>
#include <utility>

#include "ir/printer.h"
#include "ir/signature_rules.h"
#include "ir/verifier.h"
#include "support/error.h"

namespace dropforge::ir {
namespace {

class GlobalVerifier {
 public:
  explicit GlobalVerifier(const Module& module)
      : module_(module), types_(module.types), rules_(module), constants_(module, rules_) {}

  void run() {
    check_types();
    check_metadata();
    for (const GlobalId id : IdRange<GlobalId>(module_.global_limit())) {
      current_ = id;
      if (!module_[id].is_erased) check_global(module_[id]);
    }
    for (const GlobalId alias : aliases_) check_alias_chain(alias);
  }

 private:
  enum class Mark : uint8_t { New, Open, Done };

  [[noreturn, gnu::cold]] void fail(std::string_view problem) const {
    if (!current_) throw InvalidInput({module_.file}, "VerifyError", std::string(problem));
    constexpr std::string_view kKinds[] = {"variable", "function", "alias", "ifunc"};
    throw InvalidInput(module_.place_of(current_), "VerifyError",
                       concat("in ", kKinds[static_cast<size_t>(module_[current_].kind)], " ",
                              print_operand(module_, {}, current_), ": ", problem));
  }

  void require(bool holds, Problem problem) const {
    if (!holds) fail(problem);
  }

  void check_constant(Value value) {
    const Problem problem = constants_.check(value);
    if (problem == kRawText) {
      throw Unsupported(current_ ? module_.place_of(current_) : Place{module_.file}, kRawText);
    }
    require(problem == nullptr, problem);
  }

  // Depth first and without recursion. `next(node, n)` is the node's nth successor, or none.
  template <typename Node, typename Marks, typename Next>
  static Node find_cycle(Node root, Marks mark, Next next) {
    if (mark(root) == Mark::Done) return {};
    mark(root) = Mark::Open;
    std::vector<std::pair<Node, size_t>> stack{{root, 0}};
    while (!stack.empty()) {
      const Node successor = next(stack.back().first, stack.back().second++);
      if (!successor) {
        mark(stack.back().first) = Mark::Done;
        stack.pop_back();
      } else if (mark(successor) == Mark::Open) {
        return successor;
      } else if (mark(successor) == Mark::New) {
        mark(successor) = Mark::Open;
        stack.emplace_back(successor, 0);
      }
    }
    return {};
  }

  void check_types() {
    std::vector<TypeId> identified;
    for (const TypeId id : types_.ids()) {
      const Type& type = types_[id];
      if (id <= kX86Amx || type.canonical != id) continue;
      if (type.kind == TypeKind::RawText) throw Unsupported({module_.file}, kRawText);
      if (const Problem problem = type_problem(types_, type)) {
        fail(concat("in type ", print_type(module_, id), ": ", problem));
      }
      if (type.is_identified) identified.push_back(id);
    }

    SideTable<TypeId, Mark> marks(identified.empty() ? 0 : types_.size());
    const auto mark = [&](TypeId id) -> Mark& { return marks[id]; };
    const auto member = [&](TypeId id, size_t index) {
      const Type& type = types_[id];
      if (type.kind == TypeKind::Array) return index == 0 ? type.element : TypeId();
      return index < type.members.size() ? type.members[index] : TypeId();
    };
    for (const TypeId id : identified) {
      if (const TypeId repeated = find_cycle(id, mark, member)) {
        fail(concat("the type ", print_type(module_, repeated), " contains itself"));
      }
    }
  }

  void check_metadata() {
    const MetadataTable& metadata = module_.metadata;
    const auto check_node = [&](MetadataId id) {
      require(id.index < metadata.size() && metadata[id].kind != MetadataNode::Kind::Undefined,
              "a metadata node is used but never defined");
    };
    for (const MetadataId id : metadata.ids()) {
      check_node(id);
      for (const MetadataField& field : metadata[id].fields) {
        if (field.kind == MetadataField::Kind::Node) {
          if (field.payload >= metadata.size()) check_node(field.node());
        } else if (field.kind == MetadataField::Kind::Constant) {
          // Metadata may mention any global without using it, an intrinsic too.
          const Value value = field.constant();
          if (!value.is_global() || !exists(module_, value)) check_constant(value);
        }
      }
    }
    for (const AttachmentsId list : IdRange<AttachmentsId>(metadata.attachments.size())) {
      for (const Attachment& attachment : metadata.attachments[list]) check_node(attachment.node);
    }
    for (const NamedMetadata& named : metadata.named)
      std::ranges::for_each(named.nodes, check_node);
  }

  void check_global(const Global& global) {
    require(global.value_type.index < types_.size() && global.type.index < types_.size() &&
                types_[global.type].is_pointer() && global.align <= TypeRules::kLargestAlign &&
                (!global.comdat || module_.comdats.contains(global.comdat)) &&
                (!global.attributes || global.attributes.index < module_.attributes.list_count()) &&
                (!global.body || global.is_function()),
            "the global is malformed");
    for (const Value value :
         {global.initializer, global.personality, global.prefix, global.prologue}) {
      if (value) check_constant(value);
    }
    check_linkage(global);
    switch (global.kind) {
      case GlobalKind::Variable: check_variable(global); break;
      case GlobalKind::Function: check_function(global); break;
      case GlobalKind::Alias: check_alias(global); break;
      case GlobalKind::IFunc: check_ifunc(global); break;
    }
  }

  void check_linkage(const Global& global) const {
    const Linkage linkage = global.linkage;
    if (global.is_declaration()) {
      require(linkage == Linkage::External || linkage == Linkage::ExternWeak,
              "a declaration must have external or extern_weak linkage");
    } else {
      require(linkage != Linkage::ExternWeak, "a definition cannot have extern_weak linkage");
    }
    require(!global.comdat || !(global.is_declaration() || linkage == Linkage::Common),
            "a declaration or common symbol cannot be in a comdat");
    require(!is_local(linkage) || global.visibility == Visibility::Default,
            "a private or internal global must have default visibility");
    require(global.kind == GlobalKind::Variable ||
                (linkage != Linkage::Common && linkage != Linkage::Appending),
            "only a variable can have common or appending linkage");
  }

  void check_variable(const Global& variable) {
    const Type& type = types_[variable.value_type];
    require(is_value_type(type) && variable.value_type != kToken,
            "a variable cannot have this type");
    if (!variable.initializer) return;
    require(rules_.has_fixed_size(variable.value_type),
            "a variable's definition needs a type of fixed size");
    if (const TypeId given = module_.type_of(variable.initializer); given != variable.value_type) {
      fail(concat("the initialiser is ", print_type(module_, given), ", but the variable is ",
                  print_type(module_, variable.value_type)));
    }
    require(variable.linkage != Linkage::Common ||
                (module_.is_zero(variable.initializer) && !variable.is_constant),
            "a common variable must be zero and not constant");
    require(variable.linkage != Linkage::Appending || type.kind == TypeKind::Array,
            "an appending variable must be an array");
    if (variable.intrinsic != Intrinsic::None) check_special_array(variable);
  }

  void check_special_array(const Global& variable) const {
    const std::string_view name = module_.name_of(current_);
    const bool lists_functions = name == "llvm.global_ctors" || name == "llvm.global_dtors";
    if (!lists_functions && name != "llvm.used" && name != "llvm.compiler.used") return;
    require(variable.linkage == Linkage::Appending, "this variable must have appending linkage");
    const Type& entry = types_[types_[variable.value_type].element];
    if (!lists_functions) {
      require(entry.is_pointer(), "the entries must be pointers");
      return;
    }
    const std::span<const TypeId> fields = entry.members;
    require(entry.kind == TypeKind::Struct && fields.size() == 3 && fields[0] == kI32 &&
                types_[fields[1]].is_pointer() && types_[fields[2]].is_pointer(),
            "the entries must be { i32, ptr, ptr }");
  }

  void check_function(const Global& function) {
    const Type& signature = types_[function.value_type];
    require(signature.kind == TypeKind::Function && signature.canonical == function.value_type,
            "a function needs a function type");
    const std::string problem = attribute_problem(module_, rules_, function.attributes, signature,
                                                  signature.members.size());
    if (!problem.empty()) fail(problem);

    if (function.intrinsic == Intrinsic::None) {
      const auto is_special = [](TypeId type) { return type == kMetadata || type == kToken; };
      require(!is_special(signature.element) && std::ranges::none_of(signature.members, is_special),
              "only an intrinsic can take or return metadata or tokens");
      return;
    }
    require(!function.has_code(), "an intrinsic cannot be defined");
    if (function.intrinsic != Intrinsic::Unknown &&
        !matches_intrinsic(types_, function.intrinsic, signature)) {
      fail(concat("the intrinsic cannot have the type ", print_type(module_, function.value_type)));
    }
  }

  void check_alias(const Global& alias) {
    require(alias.initializer && module_.type_of(alias.initializer) == alias.type,
            "an alias needs a target of its own pointer type");
    const Constant* target = module_.constant_record(alias.initializer);
    require(target == nullptr || target->kind == ConstantKind::Expression,
            "an alias's target must be a global or a constant expression");
    aliases_.push_back(current_);
  }

  void check_ifunc(const Global& ifunc) const {
    const Global* resolver =
        ifunc.initializer.is_global() ? &module_[ifunc.initializer.global()] : nullptr;
    require(resolver != nullptr && (resolver->kind == GlobalKind::Alias || resolver->has_code()),
            "an ifunc's resolver must be a defined function");
  }

  // Follows aliases and constant expressions down to variables and functions.
  void check_alias_chain(GlobalId alias) {
    current_ = alias;
    global_marks_.resize(module_.global_limit());
    constant_marks_.resize(module_.constants.size());
    Mark number_mark = Mark::Done;
    const auto mark = [&](Value value) -> Mark& {
      if (value.is_global()) return global_marks_[value.global()];
      return value.is_interned_constant() ? constant_marks_[value.constant()] : number_mark;
    };
    const auto operand = [&](Value value, size_t index) {
      if (const Constant* record = module_.constant_record(value)) {
        const bool has_more =
            record->kind == ConstantKind::Expression && index < record->operands().size();
        return has_more ? record->operands()[index] : Value();
      }
      const Global& global = module_[value.global()];
      require(!global.is_declaration(), "an alias must lead to a definition");
      return global.kind == GlobalKind::Alias && index == 0 ? global.initializer : Value();
    };
    require(!find_cycle(Value(alias), mark, operand), "aliases form a cycle");
  }

  const Module& module_;
  const TypeTable& types_;
  TypeRules rules_;
  ConstantChecker constants_;
  GlobalId current_;
  std::vector<GlobalId> aliases_;
  SideTable<GlobalId, Mark> global_marks_;
  SideTable<ConstantId, Mark> constant_marks_;
};

}  // namespace

void verify_globals(const Module& module) { GlobalVerifier(module).run(); }

void verify(const Module& module) {
  verify_globals(module);
  FunctionVerifier verifier(module);
  for (const GlobalId id : module.order) verifier.verify(id);
}

}  // namespace dropforge::ir
