// Reads variables, aliases, ifuncs and the headers of functions.
#include "format/parse_state.h"

namespace dropforge::format {

// Gives the name its id, which earlier uses may already hold.
GlobalId Parser::define_global(Mention definition, Global global) {
  definition.name = count_definition(definition, '@', next_global_number_);
  Symbol<GlobalId>& symbol = globals_[definition.name];
  if (std::exchange(symbol.is_defined, true)) fail_redefined(definition, '@');
  global.name = definition.name.string();
  if (symbol.id) {
    Global& used = module_[symbol.id];
    if (used.type != global.type) {
      fail_mismatch(definition.where, describe('@', definition.name), global.type, used.type);
    }
    global.intrinsic = used.intrinsic;
    used = std::move(global);
  } else {
    symbol.id = module_.add_global(std::move(global));
  }
  definition_order_.push_back(symbol.id);
  return symbol.id;
}

// Whether the linkage was written out.
bool Parser::parse_linkage(Global& global) {
  const std::optional<size_t> linkage = accept_one_of(kLinkageNames);
  global.linkage = static_cast<Linkage>(linkage.value_or(0));
  global.is_dso_local = accept("dso_local");
  if (!global.is_dso_local) accept("dso_preemptable");
  const char* const start = here();
  if (!accept("default")) global.visibility = accept_enum<Visibility>(kVisibilityNames);
  if (is_local(global.linkage) && global.visibility != Visibility::Default) {
    fail_type(start, "a private or internal global must have default visibility");
  }
  global.dll_storage = accept_enum<DllStorage>(kDllStorageNames);
  global.is_dso_local |= implies_dso_local(global);
  return linkage.has_value();
}

void Parser::parse_data_global() {
  const char* const start = here();
  Global global{.line = line()};
  const Mention definition{parse_name(), start};
  require('=');
  const bool is_declaration = parse_linkage(global) && (global.linkage == Linkage::External ||
                                                        global.linkage == Linkage::ExternWeak);
  if (accept("thread_local")) {
    global.thread_local_mode = ThreadLocal::GeneralDynamic;
    if (accept('(')) {
      global.thread_local_mode = require_enum<ThreadLocal>(
          kThreadLocalNames, "'localdynamic', 'initialexec' or 'localexec'");
      require(')');
    }
  }
  global.unnamed_address = accept_enum<UnnamedAddress>(kUnnamedAddressNames);

  if (const bool is_alias = accept("alias"); is_alias || accept("ifunc")) {
    global.kind = is_alias ? GlobalKind::Alias : GlobalKind::IFunc;
    parse_target_of(global);
  } else {
    parse_variable(global, is_declaration);
  }

  attachments_.clear();
  while (accept(',')) {
    if (peek() == '!') {
      parse_global_attachment();
    } else if (accept("code_model")) {
      global.code_model = parse_interned_string();
    } else if (const uint16_t sanitizers = parse_flags(kSanitizerNames)) {
      global.sanitizers |= sanitizers;
    } else if (!accept_placement(global, definition.name)) {
      fail_expecting("a property of a global, such as 'align'");
    }
  }
  global.attachments = module_.metadata.attachments.intern(attachments_);
  const FunctionAttributes attributes =
      peek() == '#' || peek() == '"' ? parse_function_attributes() : FunctionAttributes();
  global.attributes = module_.attributes.make_list({&attributes.set, 1});
  const GlobalId id = define_global(definition, std::move(global));
  if (attributes.groups) grouped_globals_.emplace_back(id, attributes.groups);
}

void Parser::parse_variable(Global& global, bool is_declaration) {
  global.type = module_.types.pointer(parse_address_space(0));
  global.is_externally_initialized = accept("externally_initialized");
  global.is_constant = accept("constant");
  if (!global.is_constant && !accept("global")) fail_expecting("'global' or 'constant'");
  global.value_type = parse_member_type();
  if (!is_declaration) global.initializer = parse_constant(global.value_type);
}

// What an alias stands for, or an ifunc's resolver. An expression may leave out its type.
void Parser::parse_target_of(Global& global) {
  global.value_type = parse_type();
  require(',');
  const char* const start = here();
  const bool is_expression = kOpcodeKeywords.find(word()) != kNoKeyword;
  global.initializer = is_expression ? parse_expression() : parse_typed_constant();
  global.type = module_.type_of(global.initializer);
  if (!module_.types[global.type].is_pointer()) {
    fail_type(start, concat("an alias or ifunc needs a pointer, not ", describe(global.type)));
  }
}

// The properties that variables and functions share.
bool Parser::accept_placement(Global& global, Name name) {
  const char* const start = here();
  if (accept("align")) {
    global.align = parse_alignment();
  } else if (accept("section")) {
    global.section = parse_interned_string();
  } else if (accept("partition")) {
    global.partition = parse_interned_string();
  } else if (accept("comdat")) {
    if (accept('(')) {
      if (peek() != '$') fail_expecting("a comdat");
      name = parse_name();
      require(')');
    }
    global.comdat = use_comdat({name, start});
  } else {
    return false;
  }
  return true;
}

void Parser::parse_function() {
  Global function{.kind = GlobalKind::Function, .line = line()};
  const bool defines = accept("define");
  if (!defines) require("declare");
  attachments_.clear();
  while (!defines && peek() == '!') parse_global_attachment();

  const char* const linkage_start = here();
  parse_linkage(function);
  const bool suits_declaration =
      function.linkage == Linkage::External || function.linkage == Linkage::ExternWeak;
  if (defines ? function.linkage == Linkage::ExternWeak : !suits_declaration) {
    fail_type(linkage_start, concat("a function ", defines ? "definition" : "declaration",
                                    " cannot have this linkage"));
  }
  function.convention = parse_convention();
  const AttributeSetId result_attributes = parse_value_attributes(kOnResult);
  const char* const result_start = here();
  const TypeId result = parse_type();
  check_result_type(result_start, result);

  const char* const start = here();
  if (peek() != '@') fail_expecting("the function's name");
  const Mention definition{parse_name(), start};
  const FunctionShape shape = parse_parameters();
  if (!defines) {
    upgrade_arguments(module_, find_intrinsic(module_.strings[definition.name.string()]),
                      arguments_);
  }
  function.value_type = function_type(result, shape);
  function.unnamed_address = accept_enum<UnnamedAddress>(kUnnamedAddressNames);
  function.type = module_.types.pointer(parse_address_space(code_space_));
  const FunctionAttributes attributes = parse_function_attributes();
  function.attributes = attribute_list(attributes.set, result_attributes);
  parse_function_properties(function, definition.name);
  while (defines && peek() == '!') parse_global_attachment();
  function.attachments = module_.metadata.attachments.intern(attachments_);

  const GlobalId id = define_global(definition, std::move(function));
  if (attributes.set || attributes.groups) grouped_globals_.emplace_back(id, attributes.groups);
  if (defines) parse_body(id);
}

// Into `arguments_` and `parameter_names_`.
FunctionShape Parser::parse_parameters() {
  arguments_.clear();
  parameter_names_.clear();
  FunctionShape shape;
  require('(');
  parse_list(')', [&] {
    shape.is_vararg = accept_ellipsis();
    if (shape.is_vararg) return;
    const TypeId type = parse_parameter_type();
    arguments_.push_back({type, parse_value_attributes(kOnParameter), {}});
    const char* const start = here();
    parameter_names_.push_back({peek() == '%' ? parse_name() : Name(), start});
  });
  return shape;
}

void Parser::parse_function_properties(Global& function, Name name) {
  for (;;) {
    if (accept("gc")) {
      function.garbage_collector = parse_interned_string();
    } else if (accept("prefix")) {
      function.prefix = parse_typed_constant();
    } else if (accept("prologue")) {
      function.prologue = parse_typed_constant();
    } else if (accept("personality")) {
      function.personality = parse_typed_constant();
    } else if (!accept_placement(function, name)) {
      return;
    }
  }
}

// From `arguments_`.
TypeId Parser::function_type(TypeId result, FunctionShape shape) {
  for (const Argument& argument : arguments_) member_types_.push_back(argument.type);
  const TypeId type = module_.types.function(result, member_types_, shape);
  member_types_.clear();
  return type;
}

// From `arguments_`.
AttributeListId Parser::attribute_list(AttributeSetId function, AttributeSetId result) {
  slots_.assign({function, result});
  for (const Argument& argument : arguments_) slots_.push_back(argument.attributes);
  return module_.attributes.make_list(slots_);
}

}  // namespace dropforge::format
