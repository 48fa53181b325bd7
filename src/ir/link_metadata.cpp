#include <algorithm>
#include <set>

#include "ir/link_plan.h"
#include "ir/printer.h"
#include "support/text.h"

namespace dropforge::ir {
namespace {

constexpr std::string_view kFlagsName = "llvm.module.flags";

const std::vector<MetadataId>* find_named(const Module& module, std::string_view name) {
  const std::vector<NamedMetadata>& all = module.metadata.named;
  const auto found = std::ranges::find(all, module.strings.find(name), &NamedMetadata::name);
  return found == all.end() ? nullptr : &found->nodes;
}

bool same_constant(const Module& left_module, Value left, const Module& right_module, Value right) {
  if (left.is_small_int() || right.is_small_int()) return left == right;
  return print_type(left_module, left_module.type_of(left)) ==
             print_type(right_module, right_module.type_of(right)) &&
         print_operand(left_module, {}, left) == print_operand(right_module, {}, right);
}

}  // namespace

std::span<const MetadataField> NamedMetadataMerger::Operand::elements() const {
  return field.node() ? module->metadata[field.node()].fields : std::span<const MetadataField>();
}

bool NamedMetadataMerger::are_equal(Operand left, Operand right) {
  const Module& left_module = *left.module;
  const Module& right_module = *right.module;
  const auto same_text = [&](StringId in_left, StringId in_right) {
    return left_module.strings[in_left] == right_module.strings[in_right];
  };
  std::set<std::pair<MetadataId, MetadataId>> compared;
  std::vector<std::pair<MetadataField, MetadataField>> pending{{left.field, right.field}};
  while (!pending.empty()) {
    const auto [one, other] = pending.back();
    pending.pop_back();
    if (one.kind != other.kind || !same_text(one.name, other.name)) return false;
    if (one.kind == MetadataField::Kind::Node) {
      if (!compared.emplace(one.node(), other.node()).second) continue;
      const MetadataNode& first = left_module.metadata[one.node()];
      const MetadataNode& second = right_module.metadata[other.node()];
      if (first.kind != second.kind || !same_text(first.name, second.name) ||
          first.fields.size() != second.fields.size()) {
        return false;
      }
      for (size_t at = 0; at < first.fields.size(); ++at) {
        pending.emplace_back(first.fields[at], second.fields[at]);
      }
    } else if (one.kind == MetadataField::Kind::Constant) {
      if (!same_constant(left_module, one.constant(), right_module, other.constant())) return false;
    } else if (one.kind == MetadataField::Kind::Integer) {
      if (one.payload != other.payload) return false;
    } else if (one.kind != MetadataField::Kind::Null && !same_text(one.string(), other.string())) {
      return false;
    }
  }
  return true;
}

NamedMetadataMerger::NamedMetadataMerger(Module& destination, const Module& source)
    : destination_(destination), source_(source) {
  const std::vector<Flag> incoming = read_flags(source);
  if (incoming.empty()) return;
  flags_ = read_flags(destination);
  if (flags_.empty()) {
    flags_ = incoming;
    return;
  }
  for (const Flag& flag : incoming) {
    const bool is_requirement = flag.behaviour == Behaviour::Require;
    const auto existing = std::ranges::find_if(flags_, [&](const Flag& other) {
      if (is_requirement != (other.behaviour == Behaviour::Require)) return false;
      return is_requirement ? are_equal(other.value, flag.value) : other.key == flag.key;
    });
    if (existing == flags_.end()) {
      flags_.push_back(flag);
    } else if (!is_requirement) {
      merge(*existing, flag);
      existing->is_in_both = true;
    }
  }
  for (Flag& flag : flags_) {
    if (flag.behaviour == Behaviour::Require) check_requirement(flag);
    // For a minimum, a module without the flag counts as zero.
    flag.is_zeroed = flag.behaviour == Behaviour::Min && !flag.is_in_both;
  }
}

void NamedMetadataMerger::conflict(std::string_view key, std::string_view problem) const {
  link_error(source_, {}, concat("the module flag '", key, "' ", problem));
}

std::vector<NamedMetadataMerger::Flag> NamedMetadataMerger::read_flags(const Module& module) const {
  std::vector<Flag> flags;
  const std::vector<MetadataId>* nodes = find_named(module, kFlagsName);
  if (nodes == nullptr) return flags;
  for (const MetadataId id : *nodes) {
    const std::span<const MetadataField> fields = module.metadata[id].fields;
    const bool has_key = fields.size() == 3 && fields[1].kind == MetadataField::Kind::String;
    const int64_t code = has_key ? module.integer_value(fields[0].constant()).value_or(0) : 0;
    if (code < 1 || code > static_cast<int64_t>(Behaviour::Min)) {
      link_error(module, {}, "a module flag must be a behaviour, a name and a value");
    }
    flags.push_back({static_cast<Behaviour>(code),
                     module.strings[fields[1].string()],
                     {&module, MetadataField::of(id)},
                     {&module, fields[2]}});
  }
  return flags;
}

void NamedMetadataMerger::merge(Flag& flag, const Flag& incoming) const {
  using enum Behaviour;
  const auto either_is = [&](Behaviour behaviour) {
    return flag.behaviour == behaviour || incoming.behaviour == behaviour;
  };
  if (flag.behaviour != incoming.behaviour) {
    if (incoming.behaviour == Override) flag = incoming;
    if (either_is(Override)) return;
    if (!either_is(Warning) || !(either_is(Max) || either_is(Min))) {
      conflict(flag.key, "has two different behaviours");
    }
    flag.behaviour = either_is(Max) ? Max : Min;
    flag.is_rewritten = true;
  }

  if (flag.behaviour == Error || flag.behaviour == Override) {
    if (!are_equal(flag.value, incoming.value)) conflict(flag.key, "has two different values");
  } else if (flag.behaviour == Max || flag.behaviour == Min) {
    const auto number = [&](const Operand& operand) {
      const std::optional<int64_t> value = operand.module->integer_value(operand.field.constant());
      if (!value) conflict(flag.key, "must be an integer");
      return static_cast<uint64_t>(*value);
    };
    const auto order = number(incoming.value) <=> number(flag.value);
    if (flag.behaviour == Max ? std::is_gt(order) : std::is_lt(order)) {
      flag.value = incoming.value;
      flag.is_rewritten = true;
    }
  } else if (flag.behaviour == Append || flag.behaviour == AppendUnique) {
    for (const MetadataField& field : incoming.value.elements()) {
      const Operand element{&source_, field};
      const auto repeats = [&](const MetadataField& present) {
        return are_equal({flag.value.module, present}, element);
      };
      if (flag.behaviour == Append || std::ranges::none_of(flag.value.elements(), repeats)) {
        flag.appended.push_back(element);
        flag.is_rewritten = true;
      }
    }
  }
}

void NamedMetadataMerger::check_requirement(const Flag& requirement) const {
  const std::span<const MetadataField> pair = requirement.value.elements();
  if (pair.size() != 2 || pair[0].kind != MetadataField::Kind::String) {
    conflict(requirement.key, "must require a name and a value");
  }
  const Module* module = requirement.value.module;
  const std::string_view key = module->strings[pair[0].string()];
  const bool is_met = std::ranges::any_of(flags_, [&](const Flag& flag) {
    return flag.key == key && flag.appended.empty() && are_equal(flag.value, {module, pair[1]});
  });
  if (!is_met) conflict(key, "does not have the value that another flag requires");
}

MetadataId NamedMetadataMerger::write(const Flag& flag, Importer& importer) {
  const auto import = [&](const Operand& operand) {
    return operand.module == &source_ ? importer.import(operand.field) : operand.field;
  };
  const auto tuple = [&](std::span<const MetadataField> fields) {
    return destination_.metadata.add({.kind = MetadataNode::Kind::Tuple, .fields = fields});
  };
  if (!flag.is_rewritten && !flag.is_zeroed) return import(flag.node).node();

  MetadataField value = import(flag.value);
  if (flag.is_zeroed && value.constant()) {
    value = MetadataField::of(destination_.zero(destination_.type_of(value.constant())));
  } else if (!flag.appended.empty()) {
    std::vector<MetadataField> elements;
    for (const MetadataField& field : flag.value.elements()) {
      elements.push_back(import({flag.value.module, field}));
    }
    for (const Operand& element : flag.appended) elements.push_back(import(element));
    value = MetadataField::of(tuple(elements));
  }
  const MetadataField fields[] = {
      MetadataField::of(destination_.integer(kI32, static_cast<int64_t>(flag.behaviour))),
      MetadataField::of(destination_.strings.intern(flag.key)), value};
  return tuple(fields);
}

void NamedMetadataMerger::apply(Importer& importer) {
  for (const NamedMetadata& named : source_.metadata.named) {
    const std::string_view name = source_.strings[named.name];
    std::vector<MetadataId>& nodes = destination_.metadata.named_list(importer.import(named.name));
    if (name == kFlagsName) {
      if (!flags_.empty()) nodes.clear();
      for (const Flag& flag : flags_) nodes.push_back(write(flag, importer));
      continue;
    }
    for (const MetadataId node : named.nodes) {
      const auto repeats = [&](MetadataId present) {
        return are_equal({&destination_, MetadataField::of(present)},
                         {&source_, MetadataField::of(node)});
      };
      // Nearly every module names the same producer. Other lists are too long to search.
      if (name != "llvm.ident" || std::ranges::none_of(nodes, repeats)) {
        nodes.push_back(importer.import(node));
      }
    }
  }
}

}  // namespace dropforge::ir
