#include "driver/public_access.h"

#include "ir/builder.h"
#include "ir/keywords.h"
#include "ir/printer.h"
#include "ir/signature_rules.h"
#include "support/text.h"

namespace dropforge::detail {
namespace {

ir::Attribute to_attribute(const Scope& scope, const Attribute& given) {
  StringTable& strings = scope.module.strings;
  if (given.is_custom) {
    if (given.name.empty()) usage_error("a custom attribute needs a key");
    return {.key = strings.intern(given.name), .text = strings.intern(given.text)};
  }
  const auto* row = std::ranges::find(ir::kAttributeInfo, given.name, &ir::AttributeInfo::name);
  if (row == std::end(ir::kAttributeInfo))
    usage_error(concat("unknown attribute '", given.name, "'"));
  const auto kind = static_cast<ir::AttributeKind>(row - ir::kAttributeInfo);

  using enum ir::AttributeArgument;
  const ir::AttributeArgument argument = given.type           ? Type
                                         : given.number != 0  ? Number
                                         : given.text.empty() ? None
                                                              : Text;
  if (argument != row->argument && !(argument == None && kind == ir::AttributeKind::UWTable)) {
    constexpr std::string_view kArguments[] = {"no argument", "a positive number", "a type",
                                               "text"};
    usage_error(concat("the attribute '", given.name, "' takes ",
                       kArguments[static_cast<size_t>(row->argument)]));
  }
  return {.kind = kind,
          .type = given.type ? Access::id(scope, given.type) : ir::TypeId(),
          .text = strings.intern(given.text),
          .number = given.number};
}

uint64_t body_key(const Scope& scope, ir::GlobalId function) {
  return uint64_t{function.index} << 32 | scope.module[function].body_generation;
}

}  // namespace

void usage_error(std::string_view message) {
  throw InvalidInput({}, "UsageError", std::string(message));
}

void refuse_kind(const Value& handle, std::string_view needed) {
  usage_error(concat("'", handle.str(), "' is not ", needed));
}

Resolved resolve_instruction(const Value& handle) {
  const Resolved resolved = Access::resolve(handle);
  if (!resolved.value.is_local() || !resolved.inst().block) refuse_kind(handle, "an instruction");
  return resolved;
}

Resolved resolve_global(const Value& handle) {
  const Resolved resolved = Access::resolve(handle);
  if (!resolved.value.is_global()) refuse_kind(handle, "a global");
  return resolved;
}

ir::Value constant_id(const Scope& scope, const Value& handle) {
  const ir::Value value = Access::id(scope, handle);
  if (!value.is_constant()) refuse_kind(handle, "a constant");
  return value;
}

ir::MetadataId metadata_id(const Scope& scope, const Value& handle) {
  const ir::Value value = Access::id(scope, handle);
  if (!value.is_metadata() ||
      scope.module.metadata[value.metadata()].kind == ir::MetadataNode::Kind::String) {
    refuse_kind(handle, "a metadata node");
  }
  return value.metadata();
}

size_t find_keyword(std::string_view what, std::span<const std::string_view> names,
                    std::string_view word) {
  const auto found = std::ranges::find(names, word);
  if (found != names.end()) return found - names.begin();
  std::string message = concat("unknown ", what, " '", word, "'");
  for (const std::string_view& name : names) {
    append(message, &name == names.data() ? "; the choices are '" : ", '", name, "'");
  }
  usage_error(message);
}

uint16_t parse_flag_words(ir::Opcode opcode, std::string_view words) {
  const std::span<const ir::FlagName> names = ir::flag_names(ir::info(opcode).flag_set);
  uint16_t flags = 0;
  while (!words.empty()) {
    const std::string_view word = take_until(words, ' ');
    if (word.empty()) continue;
    const auto found = std::ranges::find(names, word, &ir::FlagName::text);
    if (found == names.end()) usage_error(concat(ir::name_of(opcode), " has no flag '", word, "'"));
    flags |= found->bits;
  }
  return flags;
}

ir::Align to_align(uint64_t bytes) {
  if ((bytes & (bytes - 1)) != 0 || bytes > ir::TypeRules::kLargestAlign.bytes()) {
    usage_error(concat("an alignment must be a power of two up to 2^32; got ", bytes));
  }
  return ir::Align::of(bytes);
}

ir::CallingConvention to_convention(std::string_view name) {
  const auto* found = std::ranges::find(ir::kConventionNames, name, &ir::ConventionName::text);
  if (found == std::end(ir::kConventionNames))
    usage_error(concat("unknown calling convention '", name, "'"));
  return ir::CallingConvention{found->number};
}

ir::AttributeListId with_attribute(const Scope& scope, ir::AttributeListId list, size_t slot,
                                   ir::TypeId type, const Attribute& attribute) {
  ir::AttributeTable& table = scope.module.attributes;
  list = table.with_attribute(list, slot, to_attribute(scope, attribute));
  const std::string problem =
      ir::attribute_problem(scope.module, scope.rules(), table.at(list, slot), slot, type);
  if (!problem.empty())
    ir::type_error(concat(problem, "; got ", ir::print_type(scope.module, type)));
  return list;
}

ir::AttachmentsId with_attachment(const Scope& scope, ir::AttachmentsId list, std::string_view kind,
                                  ir::MetadataId node) {
  if (kind.empty()) usage_error("metadata needs a kind");
  const StringId name = scope.module.strings.intern(kind);
  std::vector<ir::Attachment> attachments;
  for (const ir::Attachment& present : scope.module.metadata.attachments[list]) {
    if (present.kind != name) attachments.push_back(present);
  }
  attachments.push_back({name, node});
  return scope.module.metadata.attachments.intern(attachments);
}

void require_valid(const Scope& scope, const ir::Type& type) {
  const ir::Problem problem = ir::type_problem(scope.module.types, type);
  if (problem == nullptr) return;
  std::string parts = type.element ? ir::print_type(scope.module, type.element) : "";
  for (const ir::TypeId member : type.members) {
    append(parts, parts.empty() ? "" : ", ", ir::print_type(scope.module, member));
  }
  ir::type_error(concat(problem, parts.empty() ? "" : "; got ", parts));
}

void forget_local_names(const Scope& scope, ir::GlobalId function) {
  scope.state->contents->local_names.erase(body_key(scope, function));
}

void rename_local(const Scope& scope, ir::Value local, std::string_view name) {
  const uint64_t key = body_key(scope, scope.function);
  ir::LocalNames& names =
      scope.state->contents->local_names.try_emplace(key, scope.body()).first->second;
  names.rename(scope.module.strings, scope.body(), local, name);
}

}  // namespace dropforge::detail
