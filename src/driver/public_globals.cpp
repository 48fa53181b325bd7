// The handles to functions, variables and aliases.
#include "driver/public_access.h"
#include "ir/builder.h"
#include "ir/keywords.h"
#include "support/text.h"

namespace dropforge {
namespace {

using detail::Access;
using detail::find_keyword;
using detail::resolve_global;
using detail::Resolved;

Resolved resolve_variable(const Value& handle) {
  const Resolved self = resolve_global(handle);
  if (self.global().kind != ir::GlobalKind::Variable) detail::refuse_kind(handle, "a variable");
  return self;
}

// With the function as its scope. A declaration gets a body without blocks, for its arguments.
Resolved resolve_function(const Value& handle) {
  Resolved self = resolve_global(handle);
  ir::Global& global = self.global();
  if (!global.is_function()) detail::refuse_kind(handle, "a function");
  if (!global.body)
    global.body = ir::BodyPointer(ir::Body(self.module.types[global.value_type].members));
  self.function = self.value.global();
  return self;
}

Block add_block(const Resolved& function, ir::BlockId before, std::string_view name) {
  const ir::BlockId block = function.body().create_block();
  function.body().insert_block(block, before);
  if (!name.empty()) detail::rename_local(function, block, name);
  return Access::wrap<Block>(function, block);
}

void add_function_attribute(const Function& function, size_t slot, const Type& type,
                            const Attribute& attribute) {
  const Resolved self = resolve_function(function);
  ir::AttributeListId& list = self.global().attributes;
  list = detail::with_attribute(self, list, slot, Access::id(self, type), attribute);
}

}  // namespace

Type GlobalValue::value_type() const {
  const Resolved self = resolve_global(*this);
  return Access::wrap(self, self.global().value_type);
}

bool GlobalValue::is_declaration() const { return resolve_global(*this).global().is_declaration(); }

std::string_view GlobalValue::linkage() const {
  return ir::kLinkageNames[static_cast<size_t>(resolve_global(*this).global().linkage)];
}

void GlobalValue::set_linkage(std::string_view linkage) const {
  resolve_global(*this).global().linkage =
      ir::Linkage(find_keyword("linkage", ir::kLinkageNames, linkage));
}

void GlobalValue::set_visibility(std::string_view visibility) const {
  constexpr std::string_view kNames[] = {"default", "hidden", "protected"};
  resolve_global(*this).global().visibility =
      ir::Visibility(find_keyword("visibility", kNames, visibility));
}

void GlobalValue::set_unnamed_address(std::string_view kind) const {
  resolve_global(*this).global().unnamed_address =
      ir::UnnamedAddress(find_keyword("kind of unnamed address", ir::kUnnamedAddressNames, kind));
}

void GlobalValue::set_section(std::string_view section) const {
  const Resolved self = resolve_global(*this);
  self.global().section = self.module.strings.intern(section);
}

void GlobalValue::set_alignment(uint64_t bytes) const {
  resolve_global(*this).global().align = detail::to_align(bytes);
}

void GlobalValue::set_metadata(std::string_view kind, const Metadata& node) const {
  const Resolved self = resolve_global(*this);
  ir::AttachmentsId& list = self.global().attachments;
  list = detail::with_attachment(self, list, kind, detail::metadata_id(self, node));
}

void GlobalValue::erase() const {
  const Resolved self = resolve_global(*this);
  detail::forget_local_names(self, self.value.global());
  self.module.erase_global(self.value.global());
}

Value GlobalVariable::initializer() const {
  const Resolved self = resolve_variable(*this);
  return Access::wrap(self, self.global().initializer);
}

void GlobalVariable::set_initializer(const Value& constant) const {
  const Resolved self = resolve_variable(*this);
  const ir::Value value = constant ? detail::constant_id(self, constant) : ir::Value();
  if (value && constant.type() != value_type()) {
    ir::type_error(concat(str(), " holds ", value_type().str(), "; got ", constant.type().str()));
  }
  self.global().initializer = value;
}

void GlobalVariable::set_constant(bool is_constant) const {
  resolve_variable(*this).global().is_constant = is_constant;
}

void GlobalVariable::set_thread_local(bool is_thread_local) const {
  resolve_variable(*this).global().thread_local_mode =
      is_thread_local ? ir::ThreadLocal::GeneralDynamic : ir::ThreadLocal::No;
}

Argument Function::arg(size_t index) const {
  const Resolved self = resolve_function(*this);
  if (index >= self.body().argument_count())
    detail::usage_error(concat(str(), " has no argument ", index));
  return Access::wrap<Argument>(self, ir::InstId(index));
}

std::vector<Argument> Function::args() const {
  std::vector<Argument> handles(resolve_function(*this).body().argument_count());
  for (size_t index = 0; index < handles.size(); ++index) handles[index] = arg(index);
  return handles;
}

std::vector<Block> Function::blocks() const {
  const Resolved self = resolve_function(*this);
  std::vector<Block> handles;
  for (const ir::BlockId id : self.body().blocks())
    handles.push_back(Access::wrap<Block>(self, id));
  return handles;
}

Block Function::entry_block() const {
  const Resolved self = resolve_function(*this);
  return Access::wrap<Block>(self, self.body().entry());
}

Block Function::append_basic_block(std::string_view name) const {
  return add_block(resolve_function(*this), {}, name);
}

Block Function::insert_basic_block(const Block& before, std::string_view name) const {
  const Resolved self = resolve_function(*this);
  detail::resolve_block(before);
  return add_block(self, Access::id(self, before).block(), name);
}

void Function::set_calling_convention(std::string_view name) const {
  resolve_function(*this).global().convention = detail::to_convention(name);
}

void Function::add_attribute(const Attribute& attribute) const {
  add_function_attribute(*this, ir::kFunctionSlot, value_type(), attribute);
}

void Function::add_return_attribute(const Attribute& attribute) const {
  add_function_attribute(*this, ir::kResultSlot, value_type().return_type(), attribute);
}

void Function::set_personality(const Value& personality) const {
  const Resolved self = resolve_function(*this);
  self.global().personality = detail::constant_id(self, personality);
}

void Function::delete_body() const {
  const Resolved self = resolve_function(*this);
  detail::forget_local_names(self, self.function);
  self.global().drop_definition();
}

}  // namespace dropforge
