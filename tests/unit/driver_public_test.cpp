// The public compile.h, used as an embedding program would use it.
#include <gtest/gtest.h>

#include "dropforge/compile.h"
#include "tools.h"

namespace dropforge {
namespace {

constexpr const char* kCounter = R"(
  @total = global i32 40
  declare i32 @twice(i32)
  define i32 @add(i32 %amount) {
    %old = load i32, ptr @total
    %more = call i32 @twice(i32 %amount)
    %new = add i32 %old, %more
    store i32 %new, ptr @total
    ret i32 %new
  })";

int twice(int number) { return 2 * number; }

TEST(PublicCompile, JitLeavesTheModuleAndGivesEachHandleItsOwnVariables) {
  const Module module = Module::parse(kCounter);
  const std::string text = module.str();
  const JitOptions options{.symbols = {{"twice", reinterpret_cast<void*>(twice)}}};
  JitCode first = jit(module, options);
  const JitCode second = jit(module, options);
  EXPECT_EQ(module.str(), text);

  auto* add = first.function<int(int)>("add");
  const JitCode moved = std::move(first);
  EXPECT_EQ(add(1), 42);
  EXPECT_EQ(*moved.variable<int>("total"), 42);
  EXPECT_EQ(*second.variable<int>("total"), 40);
  EXPECT_THROW(second.address_of("absent"), InvalidInput);
}

TEST(PublicCompile, RefusesFeaturesThatRestrictTheWholeCompile) {
  const auto compile = [](const std::string& features, const std::string& own) {
    const Module module =
        Module::parse(R"(define void @f() "target-features"=")" + own + R"(" { ret void })");
    return compile_object(module, {.triple = "aarch64-linux-gnu", .features = features});
  };
  for (const char* features : {"+reserve-x20", "+lse,+strict-align", "-neon", "+soft-float"})
    EXPECT_THROW(compile(features, ""), Unsupported) << features;
  const std::string plain = compile("", "");
  EXPECT_EQ(compile("+reserve-x18,-neon,+neon", ""), plain);
  EXPECT_EQ(compile("+strict-align", "-strict-align"), plain);
  EXPECT_THROW(compile("-strict-align", "+strict-align"), Unsupported);
}

TEST(PublicCompile, RefusesUnresolvedSymbolsAndBadOptions) {
  const Module module = Module::parse(kCounter);
  EXPECT_THROW(JitCode{module}, InvalidInput);
  EXPECT_THROW(compile_object(module, {.optimisation_level = 7}), InvalidInput);
}

TEST(PublicCompile, ObjectAndAssemblyLinkWithC) {
  const test::Workspace files;
  files.write("main.c",
              "int add(int); int twice(int n) { return 2 * n; } int main() { return add(1); }");
  files.write("x.o", compile_object(Module::parse(kCounter)));
  files.write("x.s", compile_assembly(Module::parse(kCounter), {.optimisation_level = 0}));
  EXPECT_EQ(files.run("for x in x.o x.s; do cc -std=c99 main.c $x && ./a.out; echo $?; done"),
            "42\n42\n");
}

TEST(PublicCompile, BitcodeMakesTheRoundTripOnlyIfItIsValid) {
  const Module module = Module::parse(kCounter);
  EXPECT_EQ(Module::parse_bitcode(module.as_bitcode()).str(), module.str());
  EXPECT_THROW(Module::parse_bitcode(kCounter), InvalidInput);
  EXPECT_THROW(Module::parse("define i32 @f() { ret void }").as_bitcode(), InvalidInput);
}

TEST(PublicCompile, LinesAreWrittenOnRequest) {
  const Module module = Module::parse(R"(
    define void @f() !dbg !1 { ret void, !dbg !2 }
    !0 = !DIFile(filename: "a.c", directory: "/")
    !1 = distinct !DISubprogram(name: "f", file: !0)
    !2 = !DILocation(line: 7, scope: !1))");
  EXPECT_EQ(compile_assembly(module).find(".loc"), std::string::npos);
  EXPECT_NE(compile_assembly(module, {.writes_lines = true}).find(".loc"), std::string::npos);
}

}  // namespace
}  // namespace dropforge
