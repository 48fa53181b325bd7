// The linker works in two steps. Planning makes every decision and raises every error without
// touching the destination; carrying the plan out cannot fail.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ir/importer.h"

namespace dropforge::ir {

/// When a source global's definition is copied.
enum class Copying : uint8_t { Never, IfUsed, Always };

struct LinkPlan {
  struct Choice {
    GlobalId namesake{};  ///< In the destination, if the two are one symbol.
    Copying copying = Copying::Never;
  };

  SideTable<GlobalId, Choice> globals;
  /// The destination's comdats that lose to the source's.
  std::vector<ComdatId> replaced_comdats;
  /// Source and destination types that appending arrays need to be one.
  std::vector<std::pair<TypeId, TypeId>> equal_types;
};

/// `destination` is not const only because it indexes its comdats on demand.
LinkPlan plan_link(Module& destination, const Module& source);

[[noreturn]] void link_error(const Module& source, GlobalId at, std::string message);

/// Merges named metadata, and `!llvm.module.flags` by each flag's behaviour.
class NamedMetadataMerger {
 public:
  /// Plans.
  NamedMetadataMerger(Module& destination, const Module& source);
  void apply(Importer& importer);

 private:
  enum class Behaviour : uint8_t {
    Error = 1,
    Warning,
    Require,
    Override,
    Append,
    AppendUnique,
    Max,
    Min
  };

  /// A field, and the module that its ids refer to.
  struct Operand {
    const Module* module;
    MetadataField field;

    std::span<const MetadataField> elements() const;
  };

  struct Flag {
    Behaviour behaviour;
    std::string_view key;
    Operand node;
    Operand value;
    std::vector<Operand> appended{};  ///< Elements to add to the value's.
    bool is_rewritten = false;        ///< `node` no longer says what the other fields do.
    bool is_in_both = false;
    bool is_zeroed = false;
  };

  static bool are_equal(Operand left, Operand right);
  std::vector<Flag> read_flags(const Module& module) const;
  void merge(Flag& flag, const Flag& incoming) const;
  void check_requirement(const Flag& requirement) const;
  MetadataId write(const Flag& flag, Importer& importer);
  [[noreturn]] void conflict(std::string_view key, std::string_view problem) const;

  Module& destination_;
  const Module& source_;
  std::vector<Flag> flags_;
};

}  // namespace dropforge::ir
