#include "format/bitcode/attributes.h"

#include "format/bitcode/words.h"
#include "support/error.h"

namespace dropforge::format::bitcode {
namespace {

using namespace ir;
using enum AttributeKind;

/// By code. `String` fills those that are no longer in use.
constexpr AttributeKind kKinds[] = {String,
                                    AttributeKind::Align,
                                    AlwaysInline,
                                    ByVal,
                                    InlineHint,
                                    InReg,
                                    MinSize,
                                    Naked,
                                    Nest,
                                    NoAlias,
                                    NoBuiltin,
                                    NoCapture,
                                    NoDuplicate,
                                    NoImplicitFloat,
                                    NoInline,
                                    NonLazyBind,
                                    NoRedZone,
                                    NoReturn,
                                    NoUnwind,
                                    OptSize,
                                    ReadNone,
                                    ReadOnly,
                                    Returned,
                                    ReturnsTwice,
                                    SignExt,
                                    AlignStack,
                                    StackProtect,
                                    StackProtectReq,
                                    StackProtectStrong,
                                    StructRet,
                                    SanitizeAddress,
                                    SanitizeThread,
                                    SanitizeMemory,
                                    UWTable,
                                    ZeroExt,
                                    Builtin,
                                    Cold,
                                    OptNone,
                                    InAlloca,
                                    NonNull,
                                    JumpTable,
                                    Dereferenceable,
                                    DereferenceableOrNull,
                                    Convergent,
                                    SafeStack,
                                    String,
                                    SwiftSelf,
                                    SwiftError,
                                    NoRecurse,
                                    String,
                                    String,
                                    AllocSize,
                                    WriteOnly,
                                    Speculatable,
                                    StrictFP,
                                    SanitizeHWAddress,
                                    NoCfCheck,
                                    OptForFuzzing,
                                    ShadowCallStack,
                                    SpeculativeLoadHardening,
                                    ImmArg,
                                    WillReturn,
                                    NoFree,
                                    NoSync,
                                    SanitizeMemTag,
                                    Preallocated,
                                    NoMerge,
                                    NullPointerIsValid,
                                    NoUndef,
                                    ByRef,
                                    MustProgress,
                                    NoCallback,
                                    Hot,
                                    NoProfile,
                                    VScaleRange,
                                    SwiftAsync,
                                    NoSanitizeCoverage,
                                    ElementType,
                                    DisableSanitizerInstrumentation,
                                    NoSanitizeBounds,
                                    AllocAlign,
                                    AllocatedPointer,
                                    AllocKind,
                                    PresplitCoroutine,
                                    FnRetThunkExtern,
                                    SkipProfile,
                                    Memory,
                                    NoFPClass,
                                    OptimizeForDebugging,
                                    Writable,
                                    CoroDestroyOnlyWhenComplete,
                                    DeadOnUnwind,
                                    Range,
                                    SanitizeNumericalStability,
                                    Initializes,
                                    HybridPatchable,
                                    SanitizeRealtime,
                                    SanitizeRealtimeBlocking,
                                    CoroElideSafe,
                                    NoExt,
                                    NoDivergenceSource,
                                    SanitizeType,
                                    Captures,
                                    DeadOnReturn,
                                    SanitizeAllocToken,
                                    NoCreateUndefOrPoison};

/// The word before each attribute says what follows its code.
enum class Form : uint64_t { Plain, Number, Key = 3, KeyAndText, Typed = 6, Bounds, BoundsList };

constexpr Vocabulary kAccesses{"", "none read write readwrite"};
constexpr Vocabulary kLocations{"", "argmem inaccessiblemem errnomem 4 target_mem0 target_mem1"};
constexpr Vocabulary kCaptures{
    "", "none 3 address 1 address_is_null 12 provenance 4 read_provenance", ", "};
constexpr Vocabulary kAllocationKinds{
    "", "1 alloc realloc 4 free 8 uninitialized 16 zeroed 32 aligned", ","};
constexpr Vocabulary kFloatClasses{
    "",
    "1023 all 3 nan 1 snan qnan 516 inf 4 ninf 512 pinf 96 zero 32 "
    "nzero 64 pzero 144 sub 16 nsub 128 psub 264 norm 8 nnorm 256 pnorm",
    " "};
constexpr Vocabulary kUnwindTables{"", "1 sync async"};
constexpr uint64_t kAsynchronous = 2;

// `memory` has two bits for each location, and the version of that layout in its top byte.
constexpr uint64_t kLocationCount = 6, kOtherLocation = 3, kVersionShift = 56;

std::string spell_memory(uint64_t word) {
  const uint64_t version = word >> kVersionShift;
  if (version > 1) unsupported("a memory attribute of a later LLVM");
  // Before LLVM 21, errno was part of other memory, which came third.
  if (version == 0) word = (word & 0x3F) | (word & 0x30) << 2;
  const auto access = [&](uint64_t location) { return word >> 2 * location & 3; };
  std::string text;
  if (access(kOtherLocation) != 0) text = spell(kAccesses, access(kOtherLocation));
  for (uint64_t location = 0; location < kLocationCount; ++location) {
    if (access(location) == access(kOtherLocation)) continue;
    append(text, text.empty() ? "" : ", ", spell(kLocations, location), ": ",
           spell(kAccesses, access(location)));
  }
  return text.empty() ? "none" : text;
}

uint64_t encode_memory(std::string_view text) {
  constexpr uint64_t kEveryLocation = 0x555;
  uint64_t word = 0;
  while (!text.empty()) {
    std::string_view access = take_until(text, ',');
    if (access.find(':') == access.npos) {
      word = (number_of(kAccesses, access) & 3) * kEveryLocation;
    } else {
      const uint64_t shift = 2 * (number_of(kLocations, take_until(access, ':')) % kLocationCount);
      word = (word & ~(uint64_t{3} << shift)) | (number_of(kAccesses, access) & 3) << shift;
    }
  }
  return word | uint64_t{1} << kVersionShift;
}

// `captures` has four bits for what the result captures, below four for everything else.
std::string spell_captures(uint64_t word) {
  const uint64_t by_result = word & 15;
  const uint64_t otherwise = word >> 4 & 15;
  if (by_result == otherwise) return spell(kCaptures, otherwise);
  return concat(otherwise == 0 ? "" : spell(kCaptures, otherwise) + ", ",
                "ret: ", spell(kCaptures, by_result));
}

uint64_t encode_captures(std::string_view text) {
  constexpr std::string_view kLabel = "ret:";
  const size_t label = text.find(kLabel);
  const uint64_t otherwise = number_of(kCaptures, text.substr(0, label));
  return otherwise << 4 |
         (label == text.npos ? otherwise
                             : number_of(kCaptures, text.substr(label + kLabel.size())));
}

std::string spell_argument(AttributeKind kind, uint64_t word) {
  const auto low = static_cast<uint32_t>(word);
  switch (kind) {
    case Memory: return spell_memory(word);
    case Captures: return spell_captures(word);
    case AllocKind: return concat('"', spell(kAllocationKinds, word), '"');
    case NoFPClass: return spell(kFloatClasses, word);
    case UWTable: return word == kAsynchronous ? "" : spell(kUnwindTables, word);
    case AllocSize:
      if (low == UINT32_MAX) return concat(word >> 32);
      [[fallthrough]];
    case VScaleRange: return concat(word >> 32, ',', low);
    default: damaged("an attribute has an argument that it does not take");
  }
}

uint64_t encode_argument(AttributeKind kind, std::string_view text) {
  switch (kind) {
    case Memory: return encode_memory(text);
    case Captures: return encode_captures(text);
    case AllocKind: return number_of(kAllocationKinds, text);
    case NoFPClass: return number_of(kFloatClasses, text);
    case UWTable: return text.empty() ? kAsynchronous : number_of(kUnwindTables, text);
    default: break;
  }
  const uint64_t first = number_of({}, take_until(text, ','));
  if (!text.empty()) return first << 32 | number_of({}, text);
  return first << 32 | (kind == AllocSize ? UINT32_MAX : first);
}

Form form_of(AttributeKind kind) {
  if (kind == Range) return Form::Bounds;
  if (kind == Initializes) return Form::BoundsList;
  const AttributeArgument argument = kAttributeInfo[static_cast<size_t>(kind)].argument;
  if (argument == AttributeArgument::None) return Form::Plain;
  return argument == AttributeArgument::Type ? Form::Typed : Form::Number;
}

std::string take_terminated(Record& record) {
  std::string text;
  while (const uint64_t letter = record.take()) text += static_cast<char>(letter);
  return text;
}

void append_terminated(Words& words, std::string_view text) {
  if (text.find('\0') != text.npos) unsupported("a zero byte in an attribute, in bitcode");
  for (const char letter : text) words.push_back(static_cast<uint8_t>(letter));
  words.push_back(0);
}

std::string take_ranges(Record& record) {
  std::string text;
  const uint64_t count = record.take();
  const uint64_t bits = record.take();
  for (uint64_t index = 0; index < count; ++index)
    append(text, index == 0 ? "(" : ", (", take_range(record, bits), ')');
  return text;
}

void append_ranges(Words& words, std::string_view text) {
  words.insert(words.end(), {static_cast<uint64_t>(std::ranges::count(text, '(')), 64});
  while (text.find('(') != text.npos) {
    take_until(text, '(');
    append_range(words, take_until(text, ')'), 64);
  }
}

}  // namespace

Attribute take_attribute(Record& record, StringTable& strings,
                         const std::function<TypeId()>& take_type) {
  Attribute attribute;
  const auto form = static_cast<Form>(record.take());
  if (form == Form::Key || form == Form::KeyAndText) {
    attribute.key = strings.intern(take_terminated(record));
    if (form == Form::KeyAndText) attribute.text = strings.intern(take_terminated(record));
    return attribute;
  }
  const uint64_t code = record.take();
  if (code >= std::size(kKinds) || kKinds[code] == String)
    unsupported(concat("the attribute with code ", code, " in bitcode"));
  attribute.kind = kKinds[code];
  require(form == form_of(attribute.kind), "an attribute has the wrong kind of argument");
  if (attribute.kind == NoCapture) return {.kind = Captures, .text = strings.intern("none")};

  if (form == Form::Typed) {
    attribute.type = take_type();
  } else if (form == Form::Bounds) {
    const uint64_t bits = record.take();
    attribute.text = strings.intern(concat('i', bits, ' ', take_range(record, bits)));
  } else if (form == Form::BoundsList) {
    attribute.text = strings.intern(take_ranges(record));
  } else if (kAttributeInfo[static_cast<size_t>(attribute.kind)].argument ==
             AttributeArgument::Number) {
    attribute.number = record.take();
    require((attribute.kind != AttributeKind::Align && attribute.kind != AlignStack) ||
                (std::has_single_bit(attribute.number) &&
                 ir::Align::of(attribute.number).code <= kMaxAlignCode),
            "an alignment is invalid");
  } else if (form == Form::Number) {
    attribute.text = strings.intern(spell_argument(attribute.kind, record.take()));
  }
  return attribute;
}

void append_attribute(Words& words, const Attribute& attribute, const StringTable& strings,
                      const std::function<uint64_t(TypeId)>& type_number) {
  std::string_view text = strings[attribute.text];
  if (attribute.kind == String) {
    words.push_back(static_cast<uint64_t>(text.empty() ? Form::Key : Form::KeyAndText));
    append_terminated(words, strings[attribute.key]);
    if (!text.empty()) append_terminated(words, text);
    return;
  }
  const Form form = form_of(attribute.kind);
  words.insert(words.end(), {static_cast<uint64_t>(form), index_in(kKinds, attribute.kind)});
  if (form == Form::Typed) {
    words.push_back(type_number(attribute.type));
  } else if (form == Form::Bounds) {
    take_until(text, 'i');
    words.push_back(number_of({}, take_until(text, ' ')));
    append_range(words, text, words.back());
  } else if (form == Form::BoundsList) {
    append_ranges(words, text);
  } else if (kAttributeInfo[static_cast<size_t>(attribute.kind)].argument ==
             AttributeArgument::Number) {
    words.push_back(attribute.number);
  } else if (form == Form::Number) {
    words.push_back(encode_argument(attribute.kind, text));
  }
}

}  // namespace dropforge::format::bitcode
