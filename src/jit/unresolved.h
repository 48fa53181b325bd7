// Which symbols reach, through any chain of relocations, a symbol that nothing defines.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "object/object.h"

namespace dropforge::jit {

/// Our back end leaves a relocation for every call; an assembler resolves those to local functions.
enum class Origin : bool { BackEnd, File };

struct PendingObject {
  object::Object object;
  Origin origin;
};

/// Stands for all constructors and destructors.
inline constexpr std::string_view kListedFunctions = "a constructor or destructor";

/// The global name under which a session keeps an internal symbol.
std::string internal_name(std::string_view name);

/// The undefined symbols that some relocation names.
std::vector<object::SymbolId> imported_symbols(const object::Object& object);

class Unresolved {
 public:
  /// Adds the symbols of `objects` that reach one of `missing`, or a symbol added earlier.
  void trace(std::span<const PendingObject> objects, std::span<const std::string> missing);
  void forget(std::string_view name);

  /// Throws InvalidInput ("LinkError") if the symbol reaches a missing one, and names that.
  void check(std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> causes_;
};

}  // namespace dropforge::jit
