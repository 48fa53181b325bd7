// What a module defines or declares under an `@name`: variables, functions, aliases and ifuncs.
#pragma once

#include <memory>

#include "ir/attributes.h"
#include "ir/body.h"
#include "ir/intrinsics.h"

namespace dropforge::ir {

enum class GlobalKind : uint8_t { Variable, Function, Alias, IFunc };

enum class Linkage : uint8_t {
  External,
  Private,
  Internal,
  AvailableExternally,
  LinkOnce,
  LinkOnceOdr,
  Weak,
  WeakOdr,
  Common,
  Appending,
  ExternWeak,
};
inline constexpr std::string_view kLinkageNames[] = {
    "external", "private", "internal",  "available_externally", "linkonce", "linkonce_odr", "weak",
    "weak_odr", "common",  "appending", "extern_weak"};

constexpr bool is_local(Linkage linkage) {
  return linkage == Linkage::Private || linkage == Linkage::Internal;
}

/// Another definition of the name may win at link time.
constexpr bool is_replaceable(Linkage linkage) {
  return (linkage >= Linkage::LinkOnce && linkage <= Linkage::Common) ||
         linkage == Linkage::ExternWeak;
}

enum class Visibility : uint8_t { Default, Hidden, Protected };
enum class DllStorage : uint8_t { Default, Import, Export };
enum class UnnamedAddress : uint8_t { None, Local, Global };
enum class ThreadLocal : uint8_t { No, GeneralDynamic, LocalDynamic, InitialExec, LocalExec };

/// LLVM's numbers; any other value is a convention that only has a name in the text.
enum class CallingConvention : uint16_t { C = 0, Fast = 8, Cold = 9, X86_64SysV = 78 };

using ComdatId = Id<struct ComdatTag>;

struct Comdat {
  enum class Selection : uint8_t { Any, ExactMatch, Largest, NoDeduplicate, SameSize };
  StringId name;
  Selection selection = Selection::Any;
};

/// Owns a body and copies it deeply, so that a Module copies like a value.
class BodyPointer : public std::unique_ptr<Body> {
 public:
  BodyPointer() = default;
  explicit BodyPointer(Body body) : unique_ptr(std::make_unique<Body>(std::move(body))) {}
  BodyPointer(const BodyPointer& other) : unique_ptr(other ? new Body(*other) : nullptr) {}
  BodyPointer(BodyPointer&&) noexcept = default;
  BodyPointer& operator=(BodyPointer other) noexcept {
    swap(other);
    return *this;
  }
  ~BodyPointer() = default;
};

// Global::sanitizers
inline constexpr uint8_t kNoSanitizeAddress = 1, kNoSanitizeHwAddress = 2, kSanitizeMemTag = 4,
                         kSanitizeAddressDynInit = 8;

struct Global {
  GlobalKind kind = GlobalKind::Variable;
  Linkage linkage = Linkage::External;
  Visibility visibility = Visibility::Default;
  DllStorage dll_storage = DllStorage::Default;
  UnnamedAddress unnamed_address = UnnamedAddress::None;
  ThreadLocal thread_local_mode = ThreadLocal::No;
  bool is_dso_local = false;
  bool is_constant = false;
  bool is_externally_initialized = false;
  bool is_erased = false;
  uint8_t sanitizers = 0;
  Align align{};
  CallingConvention convention = CallingConvention::C;
  Intrinsic intrinsic = Intrinsic::None;  ///< Follows from the name.

  StringId name{};      ///< None if numbered. Change it through Module::rename.
  TypeId type = kPtr;   ///< Of its address.
  TypeId value_type{};  ///< What it holds, or its function type.
  Value initializer{};  ///< Or an alias's target, or an ifunc's resolver.
  AttributeListId attributes{};
  AttachmentsId attachments{};  ///< With `!dbg`.
  ComdatId comdat{};
  StringId section{};
  StringId partition{};
  StringId code_model{};
  StringId garbage_collector{};
  Value personality{};
  Value prefix{};
  Value prologue{};
  uint32_t line = 0;  ///< In the text that it was parsed from.

  /// Goes up when the body is dropped or replaced, so that ids into the old one are recognised.
  uint32_t body_generation = 0;
  /// Null, or without blocks, in a declaration.
  BodyPointer body{};

  /// Leaves an external declaration.
  void drop_definition() {
    linkage = Linkage::External;
    initializer = personality = prefix = prologue = {};
    attachments = {};
    comdat = {};
    body.reset();
    ++body_generation;
  }

  bool is_function() const { return kind == GlobalKind::Function; }
  bool has_code() const { return body && body->entry(); }
  bool is_declaration() const { return is_function() ? !has_code() : !initializer; }
  bool is_thread_local() const { return thread_local_mode != ThreadLocal::No; }
};

}  // namespace dropforge::ir
