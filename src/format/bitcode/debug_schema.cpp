#include "format/bitcode/debug_schema.h"

#include "format/bitcode/debug_words.h"

namespace dropforge::format::bitcode {
namespace {

using Name = std::string_view;

constexpr Column number(Name name) { return {name}; }
constexpr Column node(Name name) { return {name, Encoding::Reference}; }
constexpr Column text(Name name) { return {name, Encoding::Text}; }
constexpr Column word(Name name, const Vocabulary& vocabulary, uint64_t absent = 0) {
  return {name, Encoding::Number, &vocabulary, absent};
}
constexpr Column flag(Name name) { return word(name, kBooleans); }

constexpr Column kUnused{"", Encoding::Unused};
constexpr Column kTag = word("tag", kTags).required();
constexpr Column kName = text("name"), kLinkageName = text("linkageName");
constexpr Column kScope = node("scope"), kFile = node("file"), kType = node("type");
constexpr Column kLine = number("line"), kColumn = number("column"), kAlign = number("align");
constexpr Column kSize{"size", Encoding::Size}, kOffset{"offset", Encoding::Size};
constexpr Column kFlagSet = word("flags", kFlags), kEncoding = word("encoding", kEncodings);
constexpr Column kAnnotations = node("annotations"), kTemplateParameters = node("templateParams");
constexpr Column kBaseType = node("baseType"), kDeclaration = node("declaration");
constexpr Column kExtraInhabitants = number("num_extra_inhabitants");
constexpr Column kBaseTypeTag = word("tag", kTags, 0x24);

// clang-format off
constexpr Column kLocation[] = {
    kLine, kColumn, {"scope", Encoding::Scope}, node("inlinedAt"), flag("isImplicitCode"),
    number("atomGroup"), number("atomRank")};
constexpr Column kGeneric[] = {kTag, kUnused, text("header"), {"operands", Encoding::Operands}};
constexpr Column kSubrange[] = {
    {"count", Encoding::Bound}, {"lowerBound", Encoding::Bound}, {"upperBound", Encoding::Bound},
    {"stride", Encoding::Bound}};
constexpr Column kGenericSubrange[] = {
    {"count", Encoding::ExpressionBound}, {"lowerBound", Encoding::ExpressionBound},
    {"upperBound", Encoding::ExpressionBound}, {"stride", Encoding::ExpressionBound}};
constexpr Column kEnumerator[] = {
    {"value", Encoding::Enumerator}, kName.required(), flag("isUnsigned").within(0, 1, 1)};
constexpr Column kBasicType[] = {
    kBaseTypeTag, kName, kSize, kAlign, kEncoding, kFlagSet, kExtraInhabitants, number("dataSize")};
constexpr Column kSourceFile[] = {
    text("filename").required(), text("directory").required(),
    word("checksumkind", kChecksumKinds), text("checksum"), {"source", Encoding::Source}};
constexpr Column kDerivedType[] = {
    kTag, kName, kFile, kLine, kScope, kBaseType.required(), kSize, kAlign, kOffset, kFlagSet,
    node("extraData"), {"dwarfAddressSpace", Encoding::PlusOne}, kAnnotations, kUnused,
    number("ptrAuthKey").within(14, 0, 4),
    flag("ptrAuthIsAddressDiscriminated").within(14, 4, 1),
    number("ptrAuthExtraDiscriminator").within(14, 5, 16),
    flag("ptrAuthIsaPointer").within(14, 21, 1),
    flag("ptrAuthAuthenticatesNullValues").within(14, 22, 1)};
constexpr Column kCompositeType[] = {
    kTag, kName, kFile, kLine, kScope, kBaseType, kSize, kAlign, kOffset, kFlagSet,
    node("elements"), word("runtimeLang", kLanguages), node("vtableHolder"), kTemplateParameters,
    text("identifier"), node("discriminator"), node("dataLocation"), node("associated"),
    node("allocated"), {"rank", Encoding::Bound}, kAnnotations, kExtraInhabitants,
    node("specification"), word("enumKind", kEnumKinds, UINT32_MAX), node("bitStride")};
constexpr Column kSubroutineType[] = {kFlagSet, node("types").required(), word("cc", kConventions)};
constexpr Column kCompileUnit[] = {
    {"language", Encoding::Language, &kLanguages},
    Column{"sourceLanguageName", Encoding::LanguageName, &kLanguageNames}.within(1, 0, 64),
    kFile.required(), text("producer"), flag("isOptimized"), text("flags"),
    number("runtimeVersion"), text("splitDebugFilename"), word("emissionKind", kEmissionKinds),
    node("enums"), node("retainedTypes"), kUnused, node("globals"), node("imports"),
    number("dwoId"), node("macros"), word("splitDebugInlining", kBooleans, 1),
    flag("debugInfoForProfiling"), word("nameTableKind", kNameTableKinds),
    flag("rangesBaseAddress"), text("sysroot"), text("sdk"), number("sourceLanguageVersion")};
// The last four are an older way to write `spFlags`, which the writer alone meets.
constexpr Column kSubprogram[] = {
    kScope, kName, kLinkageName, kFile, kLine, kType, number("scopeLine"), node("containingType"),
    word("spFlags", kSubprogramFlags).required(), number("virtualIndex"), kFlagSet, node("unit"),
    kTemplateParameters, kDeclaration, node("retainedNodes"), {"thisAdjustment", Encoding::Signed},
    node("thrownTypes"), kAnnotations, text("targetFuncName"), flag("keyInstructions"),
    Column{"virtuality", Encoding::Unused, &kVirtualities}.within(9, 0, 2),
    Column{"isLocal", Encoding::Unused, &kBooleans}.within(9, 2, 1),
    Column{"isDefinition", Encoding::Unused, &kBooleans, 1}.within(9, 3, 1),
    Column{"isOptimized", Encoding::Unused, &kBooleans}.within(9, 4, 1)};
constexpr Column kLexicalBlock[] = {kScope.required(), kFile, kLine, kColumn};
constexpr Column kLexicalBlockFile[] = {
    kScope.required(), kFile, number("discriminator").required()};
constexpr Column kNamespace[] = {kScope.required(), kName, flag("exportSymbols").within(0, 1, 1)};
constexpr Column kTypeParameter[] = {kName, kType.required(), flag("defaulted")};
constexpr Column kValueParameter[] = {
    word("tag", kTags, 0x30), kName, kType, flag("defaulted"), node("value").required()};
constexpr Column kGlobalVariable[] = {
    kScope, kName, kLinkageName, kFile, kLine, kType, flag("isLocal"),
    word("isDefinition", kBooleans, 1), kDeclaration, kTemplateParameters, kAlign, kAnnotations};
constexpr Column kLocalVariable[] = {
    kScope.required(), kName, kFile, kLine, kType, number("arg"), kFlagSet, kAlign, kAnnotations};
constexpr Column kExpression[] = {{"", Encoding::Operations}};
constexpr Column kProperty[] = {
    kName, kFile, kLine, text("setter"), text("getter"), number("attributes"), kType};
constexpr Column kImportedEntity[] = {
    kTag, kScope.required(), node("entity"), kLine, kName, kFile, node("elements")};
constexpr Column kModule[] = {
    kFile, kScope.required(), kName.required(), text("configMacros"), text("includePath"),
    text("apinotes"), kLine, flag("isDecl")};
constexpr Column kMacro[] = {
    word("type", kMacroKinds).required(), kLine, kName.required(), text("value")};
constexpr Column kMacroFile[] = {
    word("type", kMacroKinds, 3), kLine, kFile.required(), node("nodes")};
constexpr Column kVariableExpression[] = {node("var").required(), node("expr").required()};
constexpr Column kLabel[] = {
    kScope.required(), kName.required(), kFile.required(), kLine.required(), kColumn,
    {"coroSuspendIdx", Encoding::Number, nullptr, UINT64_MAX},
    flag("isArtificial").within(0, 1, 1)};
constexpr Column kStringType[] = {
    word("tag", kTags, 0x12), kName, node("stringLength"), node("stringLengthExpression"),
    node("stringLocationExpression"), kSize, kAlign, kEncoding};
constexpr Column kCommonBlock[] = {kScope.required(), kDeclaration, kName, kFile, kLine};
constexpr Column kSubrangeType[] = {
    kName, kFile, kLine, kScope, kSize, kAlign, kFlagSet, kBaseType, node("lowerBound"),
    node("upperBound"), node("stride"), node("bias")};
constexpr Column kFixedPointType[] = {
    kBaseTypeTag, kName, kSize, kAlign, kEncoding, kFlagSet, word("kind", kFixedPointKinds),
    {"factor", Encoding::Signed}, {"numerator", Encoding::SizedInteger},
    {"denominator", Encoding::SizedInteger}};
// clang-format on

constexpr Schema kSchemas[] = {
    {"DILocation", 7, 0, kLocation},
    {"GenericDINode", 12, 0, kGeneric},
    {"DISubrange", 13, 4, kSubrange},
    {"DIEnumerator", 14, 4, kEnumerator},
    {"DIBasicType", 15, 2, kBasicType, 2},
    {"DIFile", 16, 0, kSourceFile},
    {"DIDerivedType", 17, 2, kDerivedType, 2},
    {"DICompositeType", 18, 6, kCompositeType, 4},
    {"DISubroutineType", 19, 2, kSubroutineType},
    {"DICompileUnit", 20, 0, kCompileUnit},
    {"DISubprogram", 21, 6, kSubprogram},
    {"DILexicalBlock", 22, 0, kLexicalBlock},
    {"DILexicalBlockFile", 23, 0, kLexicalBlockFile},
    {"DINamespace", 24, 0, kNamespace},
    {"DITemplateTypeParameter", 25, 0, kTypeParameter},
    {"DITemplateValueParameter", 26, 0, kValueParameter},
    {"DIGlobalVariable", 27, 4, kGlobalVariable},
    {"DILocalVariable", 28, 2, kLocalVariable},
    {"DIExpression", 29, kExpressionVersion, kExpression},
    {"DIObjCProperty", 30, 0, kProperty},
    {"DIImportedEntity", 31, 0, kImportedEntity},
    {"DIModule", 32, 0, kModule},
    {"DIMacro", 33, 0, kMacro},
    {"DIMacroFile", 34, 0, kMacroFile},
    {"DIGlobalVariableExpression", 37, 0, kVariableExpression},
    {"DILabel", 40, 0, kLabel},
    {"DIStringType", 41, 2, kStringType, 2},
    {"DICommonBlock", 44, 0, kCommonBlock},
    {"DIGenericSubrange", 45, 0, kGenericSubrange},
    {"DIAssignID", 47, 0, {}},
    {"DISubrangeType", 48, 2, kSubrangeType, 2},
    {"DIFixedPointType", 49, 2, kFixedPointType, 2},
};

}  // namespace

std::span<const Schema> schemas() { return kSchemas; }

unsigned argument_count(uint64_t operation) {
  switch (operation) {
    case 0x92:    // bregx
    case 0x1000:  // LLVM_fragment
    case kConvertOperation:
    case 0x1006:  // LLVM_extract_bits_sext
    case 0x1007:  // LLVM_extract_bits_zext
      return 2;
    case 0x10:  // constu
    case kSignedConstantOperation:
    case 0x23:    // plus_uconst
    case 0x90:    // regx
    case 0x94:    // deref_size
    case 0x1002:  // LLVM_tag_offset
    case 0x1003:  // LLVM_entry_value
    case 0x1005:  // LLVM_arg
      return 1;
    default: return operation >= 0x70 && operation <= 0x8F ? 1 : 0;  // breg0 to breg31
  }
}

}  // namespace dropforge::format::bitcode
