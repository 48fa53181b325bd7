// Functions, variables and vtables as symbols. Each is emitted when it is first referred to.
#include "viper/lower/lowerer.h"

namespace dropforge::viper {
namespace {

/// Called by name from outside Viper. If it may raise, that name goes to a wrapper that panics.
bool is_public(const Function& function) {
  return !function.is_declaration() && ((function.marks & kExport) != 0 || function.is_initialiser);
}

}  // namespace

void lower(const Unit& unit, const SyntaxStore& store, const LowerSettings& settings,
           ir::Module& module) {
  Lowerer(unit, store, settings, module).run();
}

Lowerer::Lowerer(const Unit& unit, const SyntaxStore& store, const LowerSettings& settings,
                 ir::Module& module)
    : unit_(unit),
      names_(store.names),
      product_(settings.product),
      module_(module),
      rules_(module),
      builder_(module, rules_),
      abi_(settings.arch, module),
      locals_(unit.variable_count) {
  if (settings.has_lines) lines_.emplace(store.sources, settings.directory, module);
}

void Lowerer::run() {
  std::vector<Value> constructors;
  std::vector<Value> destructors;
  for (Function* each : unit_.initialisers) {
    const ir::GlobalId entry = c_entry(*each);
    if (product_ != Product::Entry) constructors.emplace_back(entry);
  }
  for (Function* each : unit_.functions) {
    const Attributes& attributes = each->attributes;
    if (attributes.is_constructor) constructors.emplace_back(c_entry(*each));
    if (attributes.is_destructor) destructors.emplace_back(c_entry(*each));
    if ((each->marks & kExport) != 0) c_entry(*each);
    if (attributes.is_used || (product_ == Product::Object && each->module->is_root))
      function(*each);
  }
  for (const HostEntry& each : unit_.entries) c_entry(*each.thunk);
  for (Variable* each : unit_.variables) {
    const Linked& entity = *each->global;
    const bool is_kept =
        (entity.marks & kExport) != 0 || entity.attributes.is_used || entity.attributes.section;
    if (product_ != Product::Program || is_kept) variable(*each);
  }
  if (unit_.main != nullptr || product_ == Product::Program) define_main();
  for (size_t defined = 0, wrapped = 0; defined < queue_.size() || wrapped < wrappers_.size();) {
    if (defined < queue_.size()) {
      Function& function = *queue_[defined++];
      if (defined < queue_.size())
        read_ahead_ = std::bit_cast<uintptr_t>(queue_[defined]->first_node);
      define(function);
    } else {
      Function& inner = *wrappers_[wrapped++];
      define_wrapper(inner, c_entry(inner));
    }
  }
  list_handlers("llvm.global_ctors", constructors);
  list_handlers("llvm.global_dtors", destructors);
}

void Lowerer::list_handlers(std::string_view name, const std::vector<Value>& handlers) {
  if (handlers.empty()) return;
  constexpr int kLastPriority = 65535;
  const ir::TypeId entry = module_.types.literal_struct(std::array{ir::kI32, ir::kPtr, ir::kPtr});
  std::vector<Value> entries;
  entries.reserve(handlers.size());
  for (const Value handler : handlers) {
    entries.push_back(module_.aggregate(entry, std::array{module_.integer(ir::kI32, kLastPriority),
                                                          handler, module_.zero(ir::kPtr)}));
  }
  const ir::TypeId table = module_.types.array(entry, entries.size());
  module_.add_global({.linkage = ir::Linkage::Appending,
                      .name = module_.strings.intern(name),
                      .value_type = table,
                      .initializer = module_.aggregate(table, entries)});
}

void Lowerer::define_main() {
  const Value callee = unit_.main != nullptr ? Value(c_entry(*unit_.main)) : Value();
  begin_function(module_.add_global(
      {.kind = ir::GlobalKind::Function,
       .name = module_.strings.intern("main"),
       .value_type = module_.types.function(ir::kI32, std::array{ir::kI32, ir::kPtr})}));
  Value status = module_.integer(ir::kI32, 0);
  if (callee) {
    // The optimiser may move the whole of the user's `main` here.
    if (lines_) builder_.place = lines_->begin_function(*unit_.main, builder_.position.function);
    const Value arguments[] = {ir::InstId(0), ir::InstId(1)};
    const TypeRef result = unit_.main->result();
    const Value given = emit_call(signature(*unit_.main), callee,
                                  std::span(arguments, unit_.main->parameters.size()));
    if (result->is_integer()) status = resize(given, ir::kI32, result->is_signed);
  }
  terminate(ir::Opcode::Ret, {&status, 1});
  end_function();
}

ir::GlobalId Lowerer::declare(Linked& entity, ir::Global global, const std::string& name) {
  const bool is_defined = (entity.marks & kExtern) == 0 && !entity.is_emitted;
  if (is_defined && product_ != Product::Entry && (entity.marks & kExport) == 0) {
    // Functions may exist twice in a process, but variables and vtables may not.
    const bool is_private =
        (entity.marks & kStatic) != 0 ||
        (global.is_function() ? entity.is_shared || product_ == Product::Program
                              : !entity.is_shared && product_ == Product::Program);
    if (is_private && !entity.attributes.is_used) global.linkage = ir::Linkage::Internal;
  }
  if (is_defined && product_ != Product::Entry && global.linkage == ir::Linkage::External &&
      (entity.is_shared || (!entity.module->is_root && product_ == Product::Object))) {
    global.linkage = ir::Linkage::WeakOdr;
  }
  global.name = module_.strings.intern(name);
  const ir::GlobalId known = module_.find_global(global.name);
  const ir::GlobalId id = known ? known : module_.add_global(global);
  if (known && (module_[id].kind != global.kind || (is_defined && defined_.get(id)))) {
    throw InvalidInput({module_.file}, "LinkError",
                       concat("'", name, "' stands for two different things"));
  }
  if (known && is_defined) module_[id] = std::move(global);
  if (is_defined) defined_.set(id, 1);
  return id;
}

void Lowerer::apply(const Attributes& attributes, ir::GlobalId id, bool is_declaration) {
  ir::Global& global = module_[id];
  if (attributes.alignment != 0)
    global.align.code = std::max(global.align.code, ir::Align::of(attributes.alignment).code);
  if (attributes.section) global.section = module_.strings.intern(names_[attributes.section]);
  // Another declaration of the name may have been met first, or its definition.
  if (attributes.is_weak && !is_declaration) global.linkage = ir::Linkage::Weak;
  if (attributes.is_weak && is_declaration && !defined_.get(id))
    global.linkage = ir::Linkage::ExternWeak;
  if (attributes.is_hidden && !ir::is_local(global.linkage))
    global.visibility = ir::Visibility::Hidden;
}

ir::GlobalId Lowerer::function(Function& function) {
  if (const ir::GlobalId known = globals_.get(Id<Linked>(function.index))) return known;
  const Signature& shape = signature(function);
  const Attributes& written = function.attributes;
  ir::Global global{
      .kind = ir::GlobalKind::Function, .value_type = shape.type, .attributes = shape.attributes};
  using enum ir::AttributeKind;
  const bool is_forced = (function.marks & kAlwaysInline) != 0 && !written.never_inlines;
  for (const auto& [holds, kind] :
       {std::pair(is_forced, AlwaysInline), std::pair((function.marks & kInline) != 0, InlineHint),
        std::pair(written.never_inlines, NoInline),
        std::pair(written.never_returns && !function.may_raise, NoReturn),
        std::pair(written.is_cold, Cold),
        std::pair(written.returns_twice ||
                      (function.is_declaration() &&
                       (function.symbol.ends_with("setjmp") || function.symbol == "vfork")),
                  ReturnsTwice)}) {
    if (holds)
      global.attributes =
          module_.attributes.with_attribute(global.attributes, ir::kFunctionSlot, {kind});
  }
  const bool is_wrapped = function.may_raise && is_public(function);
  const ir::GlobalId id = declare(function, std::move(global),
                                  is_wrapped ? function.symbol + ".raising" : function.symbol);
  apply(written, id, function.is_declaration());
  globals_.set(Id<Linked>(function.index), id);
  if (!function.is_declaration() && !std::exchange(function.is_emitted, true))
    queue_.push_back(&function);
  return id;
}

/// The function as C may call it: an exception that leaves it is a panic.
ir::GlobalId Lowerer::c_entry(Function& function) {
  if (const ir::GlobalId known = c_entries_.get(Id<Linked>(function.index))) return known;
  const ir::GlobalId inner = this->function(function);
  if (!function.may_raise) return inner;
  // At the prompt, an earlier entry may have made the public one.
  const bool takes_name = is_public(function) && !std::exchange(function.has_wrapper, true);
  Linked wrapper{.module = function.module, .marks = takes_name ? function.marks : kStatic};
  const ir::GlobalId id = declare(wrapper,
                                  {.kind = ir::GlobalKind::Function,
                                   .value_type = module_[inner].value_type,
                                   .attributes = signature(function).attributes},
                                  takes_name ? function.symbol : function.symbol + ".guarded");
  if (!takes_name) module_[id].linkage = ir::Linkage::Internal;
  c_entries_.set(Id<Linked>(function.index), id);
  wrappers_.push_back(&function);
  return id;
}

ir::GlobalId Lowerer::variable(Variable& variable) {
  Linked& entity = *variable.global;
  if (const ir::GlobalId known = globals_.get(Id<Linked>(entity.index))) return known;
  const TypeRef type = variable.type;
  const ir::TypeId held =
      type->is_aggregate() ? module_.types.array(ir::kI8, size_of(type)) : scalar(type);
  const ir::GlobalId id =
      declare(entity,
              {.thread_local_mode =
                   variable.is_thread_local ? ir::ThreadLocal::GeneralDynamic : ir::ThreadLocal::No,
               .align = ir::Align::of(alignment_of(type)),
               .value_type = held},
              entity.symbol);
  globals_.set(Id<Linked>(entity.index), id);
  apply(entity.attributes, id, (entity.marks & kExtern) != 0);
  if ((entity.marks & kExtern) != 0 || std::exchange(entity.is_emitted, true)) return id;
  const Value content =
      variable.initial != nullptr ? initial_value(variable.initial, type) : module_.zero(held);
  module_[id].initializer = content;
  module_[id].value_type = module_.type_of(content);
  return id;
}

ir::GlobalId Lowerer::vtable(Class& record) {
  if (const ir::GlobalId known = globals_.get(Id<Linked>(record.index))) return known;
  const ir::TypeId table = module_.types.array(ir::kPtr, kVtableHeaderWords + record.vtable.size());
  record.marks &= ~kExtern;
  const ir::GlobalId id =
      declare(record, {.is_constant = true, .value_type = table}, record.symbol);
  globals_.set(Id<Linked>(record.index), id);
  if (std::exchange(record.is_emitted, true)) return id;
  std::vector<Value> lineage;
  for (Class* ancestor : record.lineage) {
    if (ancestor->is_virtual) lineage.emplace_back(vtable(*ancestor));
  }
  lineage.push_back(module_.zero(ir::kPtr));
  std::vector<Value> entries{
      string(record.name),
      private_constant(module_.aggregate(module_.types.array(ir::kPtr, lineage.size()), lineage),
                       kPointerSize)};
  for (Function* method : record.vtable) entries.emplace_back(function(*method));
  const Value content = module_.aggregate(table, entries);
  module_[id].initializer = content;
  return id;
}

}  // namespace dropforge::viper
