// llvm-link is the oracle: both results are printed by LLVM and compared entity by entity.
#include <algorithm>

#include "format/parser.h"
#include "ir/linker.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/text.h"
#include "tools.h"

namespace dropforge::ir {
namespace {

Module parse(const std::string& text) { return format::parse_module(text, "t.ll"); }

std::string linked(const std::string& first, const std::string& second) {
  Module module = parse(first);
  link_modules(module, parse(second));
  verify(module);
  return print_module(module);
}

// Globals and functions in sorted order, without comments or the numbers that renaming chose.
std::vector<std::string> entities(std::string_view text) {
  std::vector<std::string> found;
  while (!text.empty()) {
    std::string line(take_until(text, '\n'));
    if (line.empty() || line[0] == ';' || line.starts_with("source_filename")) continue;
    for (size_t dot = 0; (dot = line.find('.', dot + 1)) != std::string::npos;) {
      line.erase(dot + 1, line.find_first_not_of("0123456789", dot + 1) - dot - 1);
    }
    const bool continues = line[0] == ' ' || line[0] == '}' || line.find(':') < line.find(' ');
    (continues ? found.back() : found.emplace_back()) += line.substr(0, line.find("  ;"));
  }
  std::ranges::sort(found);
  return found;
}

void expect_as_llvm(const std::string& first, const std::string& second) {
  if (!test::has_llvm()) GTEST_SKIP() << "needs LLVM";
  SCOPED_TRACE(second.substr(0, second.find('\n')));
  const test::Workspace workspace;
  workspace.write("first.ll", first);
  workspace.write("second.ll", second);
  workspace.write("ours.ll", linked(first, second));
  const auto ours = entities(workspace.run("opt-22 -S ours.ll"));
  const auto theirs = entities(workspace.run("llvm-link-22 -S first.ll second.ll 2>warnings"));
  std::vector<std::string> only_ours;
  std::vector<std::string> only_theirs;
  std::ranges::set_difference(ours, theirs, std::back_inserter(only_ours));
  std::ranges::set_difference(theirs, ours, std::back_inserter(only_theirs));
  EXPECT_EQ(only_ours, only_theirs);
}

void expect_conflict(const std::string& first, const std::string& second, const char* message) {
  Module module = parse(first);
  const std::string before = print_module(module);
  try {
    link_modules(module, parse("%new = type { i8 }  @new = global %new undef\n" + second));
    ADD_FAILURE() << "linked without: " << message;
  } catch (const InvalidInput& error) {
    EXPECT_EQ(error.kind(), "LinkError");
    EXPECT_NE(error.message().find(message), std::string::npos) << error.message();
  }
  EXPECT_EQ(print_module(module), before);
}

TEST(Linker, ResolvesEveryPairOfLinkages) {
  const std::vector<std::string> forms = {"global",
                                          "internal global",
                                          "weak global",
                                          "weak_odr global",
                                          "linkonce global",
                                          "linkonce_odr global",
                                          "available_externally global",
                                          "common global",
                                          "external global",
                                          "extern_weak global"};
  std::string modules[2];
  for (size_t pair = 1; pair < forms.size() * forms.size(); ++pair) {
    for (const size_t side : {0, 1}) {
      const std::string& form = forms[side == 0 ? pair / forms.size() : pair % forms.size()];
      // The type tells which side won.
      append(modules[side], "@v", pair, " = ", form, side == 0 ? " i16" : " i32",
             form.starts_with("ext") ? "\n" : " 0\n");
      append(modules[side], "@use", side, "_", pair, " = global ptr @v", pair, "\n");
    }
  }
  expect_as_llvm(modules[0], modules[1]);
  expect_as_llvm(modules[1], modules[0]);
}

TEST(Linker, CopiesOnlyWhatIsNeeded) {
  expect_as_llvm("declare void @wanted()  @use = global ptr @wanted",
                 "define linkonce_odr void @wanted() { call void @helper()  ret void }\n"
                 "define internal void @helper() { call void @outside()  ret void }\n"
                 "define linkonce_odr void @unwanted() { call void @unused()  ret void }\n"
                 "declare void @outside()  declare void @unused()  @dead = private global i8 1");
}

TEST(Linker, MergesProperties) {
  expect_as_llvm(
      "@a = unnamed_addr global i8 1  @b = external hidden global i8\n"
      "@c = common global i64 0, align 4  @d = external constant i8\n"
      "@use = global [2 x ptr] [ptr @b, ptr @d]",
      "@a = external protected local_unnamed_addr global i8  @b = unnamed_addr global i8 2\n"
      "@c = common global i8 0, align 16  @d = external global i8");
}

TEST(Linker, RemapsEverythingInABody) {
  expect_as_llvm(
      "module asm \"first\"  %t = type { i8 }  %same = type { i16, ptr }\n"
      "@x = global %t undef  @y = global %same undef  @z = external global i8  @w = global ptr "
      "@z\n"
      "define void @first() { fence syncscope(\"one\") acquire  ret void }",
      R"(target triple = "x86_64-unknown-linux-gnu"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
module asm "second"
%t = type { i64, { i8, i8 } }
%same = type { i16, ptr }
%late = type { double }
@z = global %late { double 1.0 }, section "mine"
@table = global [2 x ptr] [ptr blockaddress(@second, %next), ptr getelementptr (i8, ptr @z, i64 4)]
@alias = alias i8, ptr @table
declare void @first()
define fastcc i128 @second(ptr byval(%t) %p) "key"="value" personality ptr @first {
entry:
  %slot = alloca %same, align 8
  %whole = load %t, ptr %p, align 8, !note !0
  %part = extractvalue %t %whole, 1, 1, !note !1
  %field = getelementptr %t, ptr %p, i32 0, i32 1
  fence syncscope("two") acquire
  call void asm sideeffect "nop", "r"(i8 %part) [ "tag"(i32 1) ]
  br label %next
next:
  ret i128 36893488147419103232
}
!0 = distinct !{!0, !"text", ptr @z}
!1 = !{i64 9999999999, null, !0})");
}

TEST(Linker, CompletesAnOpaqueStruct) {
  const std::string text = linked("%late = type opaque  @v = external global %late",
                                  "%late = type { i8 }  @v = global %late undef");
  EXPECT_NE(text.find("%late = type { i8 }"), std::string::npos) << text;
  EXPECT_NE(text.find("@v = global %late undef"), std::string::npos) << text;
}

TEST(Linker, KeepsOneOfEachComdat) {
  const auto group = [](const char* selection, const char* type, const char* extra) {
    return concat("$c = comdat ", selection, "\n@c = weak_odr global ", type, " 1, comdat\n@",
                  extra, " = weak_odr global i8 1, comdat($c)\n@use_", extra, " = global ptr @",
                  extra);
  };
  expect_as_llvm(group("any", "i8", "a"), group("any", "i64", "b"));
  expect_as_llvm("$c = comdat largest  @c = global i8 1, comdat", group("largest", "i64", "b"));
  expect_as_llvm(group("largest", "i64", "a"), group("largest", "i8", "b"));
  expect_as_llvm(group("exactmatch", "i8", "a"), group("exactmatch", "i8", "b"));
  expect_as_llvm("",
                 "$c = comdat any  @c = linkonce global i8 1, comdat  @d = linkonce global i8 2, "
                 "comdat($c)  @use = global ptr @c");
  expect_conflict(group("samesize", "i8", "a"), group("samesize", "i64", "b"),
                  "the comdat $c has two different sizes");
  expect_conflict(group("any", "i8", "a"), group("samesize", "i8", "b"),
                  "has two different selection kinds");
  expect_conflict(group("exactmatch", "i8", "a"),
                  "$c = comdat exactmatch  @c = global i8 2, comdat", "has two different contents");
  expect_conflict(group("largest", "i8", "a"), "$c = comdat largest",
                  "needs a variable of its name");
}

TEST(Linker, AppendsArraysAndDropsConstructorsWhoseKeyLost) {
  const auto module = [](const std::string& name) {
    return concat(
        "$key = comdat any  @key = linkonce_odr global i8 0, comdat\n"
        "define internal void @keyed_",
        name,
        "() { ret void }\n"
        "define internal void @plain_",
        name,
        "() { ret void }\n"
        "@llvm.global_ctors = appending global [2 x {i32, ptr, ptr}] [",
        "{i32, ptr, ptr} {i32 1, ptr @keyed_", name, ", ptr @key}, ",
        "{i32, ptr, ptr} {i32 2, ptr @plain_", name, ", ptr null}]\n");
  };
  expect_as_llvm(module("a") + "@text = appending global [2 x i8] zeroinitializer",
                 module("b") + "@text = appending global [2 x i8] c\"hi\"");
}

TEST(Linker, MergesModuleFlags) {
  const auto flags = [](const char* list) {
    return concat("!llvm.module.flags = !{!0}  !0 = !{", list, "}\n");
  };
  const std::pair<const char*, const char*> pairs[] = {
      {R"(i32 1, !"k", !"same")", R"(i32 1, !"k", !"same")"},
      {R"(i32 2, !"k", i32 1)", R"(i32 2, !"k", i32 2)"},
      {R"(i32 1, !"k", i32 1)", R"(i32 4, !"k", i32 2)"},
      {R"(i32 5, !"k", !{i32 1})", R"(i32 5, !"k", !{i32 1, !"x"})"},
      {R"(i32 6, !"k", !{i32 1})", R"(i32 6, !"k", !{i32 1, !"x"})"},
      {R"(i32 2, !"k", i32 1)", R"(i32 7, !"k", i32 2)"},
      {R"(i32 8, !"k", i32 2)", R"(i32 8, !"k", i32 1)"},
      {R"(i32 8, !"k", i32 2)", R"(i32 1, !"other", i32 1)"},
  };
  for (const auto& [first, second] : pairs) {
    if (!test::has_llvm()) break;
    // LLVM marks the lists that it is still growing as distinct.
    const test::Workspace workspace;
    workspace.write("first.ll", flags(first));
    workspace.write("second.ll", flags(second));
    workspace.write("ours.ll", linked(flags(first), flags(second)));
    EXPECT_EQ(workspace.run("opt-22 -S ours.ll | grep '^!'"),
              workspace.run(
                  "llvm-link-22 -S first.ll second.ll 2>warnings | sed -n 's/distinct //; /^!/p'"));
  }
  const std::string one = flags(R"(i32 1, !"k", i32 1)");
  expect_conflict(one, flags(R"(i32 1, !"k", i32 2)"),
                  "the module flag 'k' has two different values");
  expect_conflict(one, flags(R"(i32 7, !"k", i32 1)"), "has two different behaviours");
  expect_conflict(one, flags(R"(i32 3, !"r", !{!"k", i32 2})"),
                  "does not have the value that another flag requires");
  expect_conflict(one, flags("i32 1"), "a module flag must be a behaviour, a name and a value");
}

TEST(Linker, RefusesConflictsAndChangesNothing) {
  expect_conflict("define void @f() { ret void }", "@f = global i8 0", "@f is defined twice");
  expect_conflict("@v = global i8 0", "@v = external addrspace(1) global i8",
                  "is in two different address spaces");
  const std::string array = "@v = appending global [1 x i8] undef";
  expect_conflict(array, "@v = global [1 x i8] undef", "is an appending array in only one");
  expect_conflict(array, "@v = appending global [1 x i16] undef",
                  "has two different element types");
  expect_conflict(array, "@v = appending constant [1 x i8] undef", "with other properties");
  expect_conflict(array, "@v = appending global [99999999999 x i8] undef", "is too long to append");
  expect_conflict("target triple = \"x86_64-linux\"", "target triple = \"aarch64-linux\"",
                  "the target triple 'aarch64-linux' does not agree");
  expect_conflict("target datalayout = \"e\"", "target datalayout = \"E\"", "the data layout");
}

TEST(Linker, CopiesLongChainsWithoutRecursion) {
  Module source;
  TypeId type = kI8;
  Value constant = source.integer(kI8, 1);
  MetadataId node = source.metadata.add({.kind = MetadataNode::Kind::Tuple});
  for (int depth = 0; depth < 200'000; ++depth) {
    type = source.types.literal_struct({&type, 1});
    constant = source.aggregate(type, {&constant, 1});
    const MetadataField field = MetadataField::of(node);
    node = source.metadata.add({.kind = MetadataNode::Kind::Tuple, .fields = {&field, 1}});
  }
  source.add_global(
      {.name = source.strings.intern("deep"), .value_type = type, .initializer = constant});
  source.metadata.named_list(source.strings.intern("list")).push_back(node);

  Module destination;
  link_modules(destination, source);
  verify(destination);
  EXPECT_EQ(destination.constants.size(), source.constants.size());
  EXPECT_EQ(destination.metadata.size(), source.metadata.size());
}

TEST(Linker, LinksManyModulesWithTheSameLocalNames) {
  const Module source = parse("@local = internal global i8 1  @0 = global ptr @local");
  Module destination;
  for (int round = 0; round < 50'000; ++round) link_modules(destination, source);
  verify(destination);
  EXPECT_EQ(destination.global_limit(), 100'000U);
}

}  // namespace
}  // namespace dropforge::ir
