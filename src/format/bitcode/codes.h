// The numbers that bitcode gives to blocks, records and the IR's enums, for both directions.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ir/global.h"

namespace dropforge::format::bitcode {

inline constexpr std::string_view kMagic = "BC\xC0\xDE";
inline constexpr std::string_view kWrapperMagic = "\xDE\xC0\x17\x0B";

inline constexpr uint64_t kEndBlock = 0, kEnterBlock = 1, kDefineAbbreviation = 2,
                          kUnabbreviatedRecord = 3, kFirstAbbreviation = 4;

enum class BlockCode : uint64_t {
  BlockInfo = 0,
  Module = 8,
  AttributeLists,
  AttributeGroups,
  Constants,
  Function,
  Identification,
  Names,
  Metadata,
  Attachments,
  Types,
  BundleTags = 21,
  AttachmentKinds,
  Strings,
  SyncScopes = 26,
};

// The records of the blocks that have just one or two kinds.
inline constexpr uint64_t kDescribeBlock = 1, kProducer = 1, kEpoch = 2, kAttributeList = 2,
                          kAttributeGroup = 3, kValueName = 1, kBlockName = 2, kBundleTag = 1,
                          kSyncScopeName = 1, kStringTable = 1;

/// Operands count backwards from their instruction, and globals' names are in a string table.
inline constexpr uint64_t kModuleVersion = 2;

enum class ModuleCode : uint64_t {
  Version = 1,
  Triple,
  DataLayout,
  Assembly,
  Section,
  Variable = 7,
  Function,
  Collector = 11,
  Comdat,
  NamesOffset,
  Alias,
  SourceFile = 16,
  Hash,
  IFunc,
};

enum class TypeCode : uint64_t {
  Count = 1,
  Opaque = 6,
  Integer,
  TypedPointer,
  Array = 11,
  Vector,
  Mmx = 17,
  LiteralStruct,
  Name,
  IdentifiedStruct,
  Function,
  Pointer = 25,
  TargetExtension,
};

/// By TypeId, from kI1 to kX86Amx; zero for those whose records have operands.
inline constexpr uint8_t kPlainTypeCodes[] = {0,  0,  0,  0, 0, 0, 10, 23, 3, 4,
                                              13, 14, 15, 0, 2, 5, 16, 22, 24};

enum class ConstantCode : uint64_t {
  SetType = 1,
  Zero,
  Undef,
  Integer,
  WideInteger,
  Float,
  Aggregate,
  String,
  TerminatedString,
  Binary,
  Cast,
  ExtractElement = 14,
  InsertElement,
  Shuffle,
  ResizingShuffle = 19,
  BlockAddress = 21,
  Data,
  Poison = 26,
  DsoLocalEquivalent,
  NoCfi = 29,
  InlineAsm,
  RangedElementAddress,
  ElementAddress,
  PtrAuth,
  PtrAuthWithSymbol,
};

/// Debug-info nodes have theirs in debug_schema.cpp.
enum class MetadataCode : uint64_t {
  Value = 2,
  Tuple,
  Name,
  DistinctTuple,
  Kind,
  Location,
  NamedList = 10,
  Attachment,
  Strings = 35,
  GlobalAttachment,
  Expression = 29,
  IndexOffset = 38,
  Index,
  ArgumentList = 46,
};

enum class BodyCode : uint64_t {
  BlockCount = 1,
  Binary,
  Cast,
  ExtractElement = 6,
  InsertElement,
  ShuffleVector,
  Return = 10,
  Branch,
  Switch,
  Invoke,
  Unreachable = 15,
  Phi,
  Alloca = 19,
  Load,
  VAArg = 23,
  ExtractValue = 26,
  InsertValue,
  Compare,
  Select,
  IndirectBr = 31,
  SamePlace = 33,
  Call,
  Place,
  Fence,
  Resume = 39,
  AtomicLoad = 41,
  ElementAddress = 43,
  Store,
  AtomicStore,
  CmpXchg,
  LandingPad,
  CleanupRet,
  CatchRet,
  CatchPad,
  CleanupPad,
  CatchSwitch,
  Bundle = 55,
  Unary,
  CallBr,
  Freeze,
  AtomicRMW,
  BlockAddressUsers,
  DebugValue,
  DebugDeclare,
  DebugAssign,
  DebugPlainValue,
  DebugLabel,
  DebugDeclareValue,
};

/// By DebugRecordKind.
inline constexpr BodyCode kDebugRecordCodes[] = {BodyCode::DebugValue, BodyCode::DebugDeclare,
                                                 BodyCode::DebugDeclareValue, BodyCode::DebugAssign,
                                                 BodyCode::DebugLabel};

// The word of a call that holds its convention. An invoke has the convention unshifted.
inline constexpr uint64_t kTailCall = 1, kConventionMask = 1023, kInvokeHasType = 1 << 13,
                          kMustTailCall = 1 << 14, kCallHasType = 1 << 15, kNoTailCall = 1 << 16,
                          kCallHasFlags = 1 << 17;
/// In a bundle, says that the next word is a metadata id.
inline constexpr uint64_t kMetadataOperand = 0x8000'0000;

// An alloca's last word. Its alignment has five bits below these, and three above.
inline constexpr uint64_t kAllocaInAlloca = 32, kAllocaHasType = 64, kAllocaSwiftError = 128;

inline constexpr uint64_t kSystemScope = 1;
/// Added to an integer Predicate.
inline constexpr uint64_t kIntegerPredicateShift = 16;
inline constexpr uint64_t kMaxAlignCode = 33;

// Tables indexed by code.

inline constexpr ir::Opcode kIntegerOperations[] = {
    ir::Opcode::Add,  ir::Opcode::Sub,  ir::Opcode::Mul, ir::Opcode::UDiv, ir::Opcode::SDiv,
    ir::Opcode::URem, ir::Opcode::SRem, ir::Opcode::Shl, ir::Opcode::LShr, ir::Opcode::AShr,
    ir::Opcode::And,  ir::Opcode::Or,   ir::Opcode::Xor};
inline constexpr ir::Opcode kFloatOperations[] = {
    ir::Opcode::FAdd, ir::Opcode::FSub,   ir::Opcode::FMul, ir::Opcode::Erased,
    ir::Opcode::FDiv, ir::Opcode::Erased, ir::Opcode::FRem};
inline constexpr ir::Opcode kCasts[] = {
    ir::Opcode::Trunc,         ir::Opcode::ZExt,     ir::Opcode::SExt,     ir::Opcode::FPToUI,
    ir::Opcode::FPToSI,        ir::Opcode::UIToFP,   ir::Opcode::SIToFP,   ir::Opcode::FPTrunc,
    ir::Opcode::FPExt,         ir::Opcode::PtrToInt, ir::Opcode::IntToPtr, ir::Opcode::BitCast,
    ir::Opcode::AddrSpaceCast, ir::Opcode::PtrToAddr};
inline constexpr RmwOperation kRmwOperations[] = {
    RmwOperation::Xchg,     RmwOperation::Add,      RmwOperation::Sub,     RmwOperation::And,
    RmwOperation::Nand,     RmwOperation::Or,       RmwOperation::Xor,     RmwOperation::Max,
    RmwOperation::Min,      RmwOperation::UMax,     RmwOperation::UMin,    RmwOperation::FAdd,
    RmwOperation::FSub,     RmwOperation::FMax,     RmwOperation::FMin,    RmwOperation::UIncWrap,
    RmwOperation::UDecWrap, RmwOperation::USubCond, RmwOperation::USubSat, RmwOperation::FMaximum,
    RmwOperation::FMinimum};
inline constexpr ir::UnnamedAddress kUnnamedAddresses[] = {
    ir::UnnamedAddress::None, ir::UnnamedAddress::Global, ir::UnnamedAddress::Local};
inline constexpr std::string_view kCodeModels[] = {"",       "tiny",   "small",
                                                   "kernel", "medium", "large"};

/// By Linkage.
inline constexpr uint8_t kLinkageCodes[] = {0, 9, 3, 12, 18, 19, 16, 17, 8, 2, 7};

/// The item's index, or the table's size.
template <typename T, size_t kSize, typename Item>
constexpr size_t index_in(const T (&table)[kSize], const Item& item) {
  size_t index = 0;
  while (index < kSize && table[index] != item) ++index;
  return index;
}

// Flags have the IR's bits, but for fast-math's `reassoc` and those of getelementptr.

inline constexpr uint64_t kReassociateBit = 128;

constexpr uint64_t reverse_three_bits(uint64_t bits) {
  return (bits & 1) << 2 | (bits & 2) | (bits & 4) >> 2;
}

constexpr uint64_t encode_flags(ir::Opcode opcode, uint16_t flags) {
  const ir::FlagSet set = ir::info(opcode).flag_set;
  if (set == ir::FlagSet::Gep) return reverse_three_bits(flags);
  if (set != ir::FlagSet::FastMath || (flags & ir::kReassociate) == 0) return flags;
  return (flags - ir::kReassociate) | kReassociateBit;
}

constexpr uint16_t decode_flags(ir::Opcode opcode, uint64_t word) {
  switch (ir::info(opcode).flag_set) {
    case ir::FlagSet::None: return 0;
    case ir::FlagSet::Wrap: return word & 3;
    // `inbounds` implies `nusw`.
    case ir::FlagSet::Gep: return reverse_three_bits(word | (word & 1) << 1);
    case ir::FlagSet::FastMath:
      if ((word & 1) != 0) return ir::kFast;
      return (word & ir::kFast) | ((word & kReassociateBit) != 0 ? ir::kReassociate : 0);
    default: return word & 1;
  }
}

/// What a global's record holds after its name. Ids of things that may be absent are one too high.
enum class Property : uint8_t {
  ValueType,
  ConstantAndSpace,  ///< Bit 0: constant. Bit 1: always set. Above them, the address space.
  Space,
  Convention,
  IsDeclaration,
  Initializer,
  Target,
  Linkage,
  Align,
  Section,
  Visibility,
  ThreadLocal,
  UnnamedAddress,
  ExternallyInitialized,
  DllStorage,
  Comdat,
  Attributes,
  DsoLocal,
  Partition,  ///< Two words, like a name: where it starts in the string table, and its size.
  Sanitizers,
  CodeModel,
  Collector,
  Prologue,
  Prefix,
  Personality,
};

/// By GlobalKind.
inline constexpr ModuleCode kGlobalCodes[] = {ModuleCode::Variable, ModuleCode::Function,
                                              ModuleCode::Alias, ModuleCode::IFunc};

inline std::span<const Property> properties_of(ir::GlobalKind kind) {
  using enum Property;
  static constexpr Property kOfVariable[] = {
      ValueType,  ConstantAndSpace, Initializer, Linkage,        Align,
      Section,    Visibility,       ThreadLocal, UnnamedAddress, ExternallyInitialized,
      DllStorage, Comdat,           Attributes,  DsoLocal,       Partition,
      Sanitizers, CodeModel};
  static constexpr Property kOfFunction[] = {
      ValueType, Convention, IsDeclaration, Linkage,        Attributes, Align,
      Section,   Visibility, Collector,     UnnamedAddress, Prologue,   DllStorage,
      Comdat,    Prefix,     Personality,   DsoLocal,       Space,      Partition};
  static constexpr Property kOfAlias[] = {ValueType,  Space,      Target,      Linkage,
                                          Visibility, DllStorage, ThreadLocal, UnnamedAddress,
                                          DsoLocal,   Partition};
  static constexpr Property kOfIFunc[] = {ValueType,  Space,    Target,   Linkage,
                                          Visibility, DsoLocal, Partition};
  constexpr std::span<const Property> kByKind[] = {kOfVariable, kOfFunction, kOfAlias, kOfIFunc};
  return kByKind[static_cast<size_t>(kind)];
}

}  // namespace dropforge::format::bitcode
