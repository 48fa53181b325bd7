// The parser's errors and limits, and the printer on programs that no parser would make.
// tests/test_text.py checks valid text against LLVM.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <iterator>

#include "format/parser.h"
#include "ir/printer.h"
#include "support/quoting.h"
#include "support/text.h"

namespace dropforge::ir {
namespace {

using namespace std::string_view_literals;

Module parse(std::string_view text) { return format::parse_module(text, "t.ll"); }

std::string error_of(std::string_view text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string repeat(std::string_view piece, size_t count) {
  std::string text;
  while (count-- != 0) text += piece;
  return text;
}

struct Case {
  std::string_view text;
  std::string_view error;
};

TEST(Parser, NamesThePlaceOfAnErrorInAModule) {
  constexpr Case kCases[] = {
      {"\n  banana", "2:3: SyntaxError: expected a definition or a declaration, found 'banana'"},
      {"@a = global", "1:12: SyntaxError: expected a type, found the end of the file"},
      {"@a = global [1 x i8] c\"a", "1:23: SyntaxError: this string never ends"},
      {"/* open", "1:1: SyntaxError: this comment never ends"},
      {"@a = global i8 0, align 3", "1:25: SyntaxError: an alignment must be a power of two"},
      {"@a = global ptr* null", "1:16: SyntaxError: 'ptr*' is not a type; write 'ptr'"},
      {"@a = global i8 0\n@a = global i8 0", "2:1: TypeError: redefinition of '@a'"},
      {"@a = global ptr @b", "1:17: TypeError: use of undefined global '@b'"},
      {"@a = external global %t", "1:22: TypeError: use of undefined type '%t'"},
      {"@a = global i8 0, comdat", "1:19: TypeError: use of undefined comdat '$a'"},
      {"!0 = !{!1}", "1:8: TypeError: use of undefined metadata '!1'"},
      {"!0 = !DIBanana()", "1:6: SyntaxError: expected a metadata node, found '!DIBanana'"},
      {"@a = global i0 0", "1:13: TypeError: an integer type has 1 to 8388608 bits"},
      {"@a = global float 0.1", "1:19: TypeError: 'float' cannot hold 0.1 exactly"},
      {"@a = global half 65536.0", "1:18: TypeError: 'half' cannot hold 65536.0 exactly"},
      {"@a = global float 1", "1:19: TypeError: an integer constant cannot have type 'float'"},
      {"@a = global i8 null", "1:16: TypeError: 'null' cannot have type 'i8'"},
      {"@a = global [2 x i8] [i8 1]",
       "1:22: TypeError: this constant has fewer elements than '[2 x i8]'"},
      {"@a = global {i8} {i1 1}",
       "1:19: TypeError: this element has type 'i1', but is used as 'i8'"},
      {"@a = global [1 x i8] c\"ab\"",
       "1:22: TypeError: this constant has type '[2 x i8]', but is used as '[1 x i8]'"},
      {"declare void @f(i8 cold)", "1:20: TypeError: 'cold' is not an attribute of parameters"},
      {"declare internal void @f()",
       "1:9: TypeError: a function declaration cannot have this linkage"},
      {"@a = global ptr blockaddress(@a, %b)",
       "1:34: TypeError: blockaddress needs a function that is defined"},
      {"@a = global i1 icmp eq (i8 1, i8 1)",
       "1:16: Unsupported: 'icmp' as a constant expression, which LLVM has removed"},
      {"@a = global <70000 x i8> splat (i8 1)",
       "1:26: Unsupported: a splat of more than 65536 elements"},
      {"BC\xC0\xDE",
       "1:1: SyntaxError: this is LLVM bitcode, not textual IR; llvm-dis converts it"},
      {"\177ELF\2", "1:1: SyntaxError: this is an ELF file, not textual IR"},
      {"\xFF\xFE@\0a\0"sv, "1:1: SyntaxError: this file is encoded as UTF-16; save it as UTF-8"},
      {"@\0a\0 \0"sv, "1:1: SyntaxError: this file is encoded as UTF-16; save it as UTF-8"},
      {"PK\3\4", "1:1: SyntaxError: this is a binary file, not textual IR"},
  };
  for (const auto& [text, error] : kCases) EXPECT_EQ(error_of(text), concat("t.ll:", error));
}

TEST(Parser, NamesThePlaceOfAnErrorInABody) {
  constexpr Case kCases[] = {
      {"jump", "2:1: SyntaxError: expected an instruction, found 'jump'"},
      {"add i64 %x, 1", "2:9: TypeError: '%x' has type 'i32', but is used as 'i64'"},
      {"add i64 %y, 1\n%y = add i8 1, 1",
       "2:9: TypeError: '%y' has type 'i8', but is used as 'i64'"},
      {"add i32 %y, 1", "2:9: TypeError: use of undefined value '%y'"},
      {"br label %gone", "2:10: TypeError: use of undefined block '%gone'"},
      {"%x = add i32 1, 1", "2:1: TypeError: redefinition of '%x'"},
      {"br label %a\na: br label %a\na:", "4:1: TypeError: redefinition of '%a'"},
      {"%0 = add i32 1, 1", "2:1: TypeError: '%0' is out of order: the next free number is 1"},
      {"%s = store i8 0, ptr null", "2:1: TypeError: this instruction has no result to name"},
      {"extractvalue {i8} undef, 1", "2:26: TypeError: '{ i8 }' has no member 1"},
      {"extractelement i32 %x, i8 0", "2:1: TypeError: 'extractelement' needs a vector, not 'i32'"},
      {"icmp oeq i32 %x, 0",
       "2:6: SyntaxError: expected an integer predicate, such as 'eq', found 'oeq'"},
      {"add i32 1, 1\nnext:",
       "3:1: SyntaxError: the block before this lacks a terminator, such as 'br' or 'ret'"},
      {"call void @f(metadata i32 %x)",
       "2:23: Unsupported: a value wrapped as metadata, outside debug information"},
  };
  // The end of a text is read from a copy, so try each error near the end and far from it.
  for (const size_t padding : {0, 200}) {
    for (const auto& [line, error] : kCases) {
      const std::string text =
          concat("define void @f(i32 %x) {\n", line, "\nret void\n}", repeat("\n", padding));
      EXPECT_EQ(error_of(text), concat("t.ll:", error));
    }
  }
}

TEST(Parser, LimitsNesting) {
  std::string aliases = "%t0 = type i8\n";
  for (int level = 0; level < 1000; ++level) {
    append(aliases, "%t", level + 1, " = type [1 x %t", level, "]\n");
  }
  for (const std::string& text :
       {"@a = global " + repeat("{", 100'000), "!0 = " + repeat("!{", 100'000),
        "@a = global i8 " + repeat("add (i8 ", 100'000), aliases}) {
    EXPECT_TRUE(error_of(text).ends_with("Unsupported: nesting deeper than 256 levels"));
  }
}

TEST(Parser, ReadsAndPrintsLongMetadataChains) {
  std::string text = "!list = !{!0}\n\n";
  for (int node = 0; node < 200'000; ++node) append(text, '!', node, " = !{!", node + 1, "}\n");
  text += "!200000 = !{}\n";
  EXPECT_TRUE(print_module(parse(text)).ends_with(text));
}

TEST(Parser, NeverReadsPastTheText) {
  const size_t room = 16 * sysconf(_SC_PAGESIZE);
  auto* const memory = static_cast<char*>(
      mmap(nullptr, 2 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(memory + room, room, PROT_NONE), 0);
  for (const char* name : {"constants", "globals", "instructions", "metadata", "upgrades"}) {
    std::ifstream file(concat(DROPFORGE_SOURCE_DIR "/tests/text/", name, ".ll"));
    const std::string text(std::istreambuf_iterator<char>(file), {});
    ASSERT_FALSE(text.empty());
    for (size_t size = 0; size <= text.size(); size += 3) {
      char* const start = memory + room - size;
      text.copy(start, size);
      EXPECT_EQ(error_of({start, size}), error_of(text.substr(0, size)));
    }
  }
  munmap(memory, 2 * room);
}

TEST(Parser, RecordsLinesAndDeclaresCalledIntrinsics) {
  const Module module = parse(
      "; one\n@text = global [2 x i8] c\"\n\n\"\n\ndefine void @f() {\n"
      "  call void @llvm.trap()\n\n  ret void\n}\ndeclare void @g()");
  EXPECT_EQ(module.file, "t.ll");
  EXPECT_EQ(module[module.find_global("text")].line, 2U);
  EXPECT_EQ(module[module.find_global("f")].line, 6U);
  EXPECT_EQ(module[module.find_global("g")].line, 11U);
  EXPECT_TRUE(print_module(module).ends_with("declare void @llvm.trap()\n"));
}

TEST(Parser, UpgradesOldIntrinsics) {
  EXPECT_EQ(print_module(parse(R"(
    declare void @llvm.lifetime.end.p0i8(i64 immarg, i8* nocapture)
    define void @f(i8* %p) readnone {
      %a = alloca i32
      %b = bitcast i32* %a to i8*
      call void @llvm.lifetime.end.p0i8(i64 4, i8* %b)
      call void @llvm.lifetime.end.p0i8(i64 4, i8* %p)
      call void @llvm.memset.p0i8.i8(i8* %p, i8 0, i8 4, i32 2, i1 0)
      call i8 @llvm.cttz.i8(i8 2)
      ret void
    })")),
            R"(declare void @llvm.lifetime.end.p0(ptr captures(none))

define void @f(ptr %p) #0 {
  %a = alloca i32
  %b = bitcast ptr %a to ptr
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.memset.p0.i8(ptr align 2 %p, i8 0, i8 4, i1 false)
  %1 = call i8 @llvm.cttz.i8(i8 2, i1 false)
  ret void
}

declare void @llvm.memset.p0.i8(ptr, i8, i8, i1)

declare i8 @llvm.cttz.i8(i8, i1)

attributes #0 = { memory(none) }
)");
}

TEST(Printer, PrintsInvalidPrograms) {
  Module module = parse("define void @f(i32 %x) {\n  %y = fadd i32 %x, 1\n  ret void\n}");
  const GlobalId function = module.find_global("f");
  Body& body = *module[function].body;
  const InstId sum(1);
  EXPECT_EQ(print_instruction(module, function, sum), "%y = fadd i32 %x, 1");

  const InstId detached = body.create({.opcode = Opcode::Freeze, .type = kI32});
  body[sum].words = {Value(), detached};
  EXPECT_EQ(print_instruction(module, function, sum), "%y = fadd <none> <none>, %<badref>");
  EXPECT_EQ(print_operand(module, {}, GlobalId(9)), "<badref>");

  body.erase(InstId(2));
  for (size_t code = 0; code < std::size(kOpcodeNames); ++code) {
    const auto opcode = static_cast<Opcode>(code);
    body.append(body.entry(), body.create({.opcode = opcode}, {}));
  }
  EXPECT_NE(print_module(module).find("\n  catchswitch within <none> []"), std::string::npos);
}

TEST(Printer, PrintsSpellingsCommentsAndRawText) {
  Module module = parse(
      "define ptr @f(i8 %x) {\n  %y = add nuw nsw i8 %x, 1\n"
      "  %p = alloca i8\n  ret ptr %p\n}");
  Body& body = *module[module.find_global("f")].body;
  body.spellings.set(InstId(1), {.flags = module.strings.intern("nsw nuw")});
  body.spellings.set(InstId(2), {.type = module.types.pointer_to(kI8, 0)});
  for (const Opcode opcode : {Opcode::Comment, Opcode::RawText}) {
    Inst inst{.opcode = opcode};
    inst.set_extra(module.strings.intern("fence acquire").index);
    body.insert_before(InstId(3), body.create(inst, {}));
  }
  EXPECT_EQ(print_module(module),
            "define ptr @f(i8 %x) {\n  %y = add nsw nuw i8 %x, 1\n  %p = alloca i8\n"
            "  ; fence acquire\n  fence acquire\n  ret i8* %p\n}\n");
}

TEST(Printer, LeavesOutChosenBodies) {
  const Module module = parse(
      "@to = global ptr blockaddress(@g, %b)\n"
      "define internal i8 @f(i8 %x) { ret i8 %x }\n"
      "define void @g() { br label %a\na: br label %b\nb: ret void }");
  const std::string addressed = "\ndefine void @g() {\n  unreachable\n\nb:\n  unreachable\n}\n";
  EXPECT_TRUE(print_module(module, {[](GlobalId) { return BodyForm::Declaration; }})
                  .ends_with("declare i8 @f(i8)\n" + addressed));
  EXPECT_TRUE(print_module(module, {[](GlobalId) { return BodyForm::Unreachable; }})
                  .ends_with("define internal i8 @f(i8 %x) {\n  unreachable\n}\n" + addressed));
}

TEST(Quoting, ReadsBackWhatItWrites) {
  for (const std::string_view name : {"plain.name"sv, "1st"sv, "a \"b\"\\\0\xFF"sv}) {
    std::string text;
    append_name(text, name);
    text += ", rest";
    std::string_view rest = text;
    EXPECT_EQ(take_name(rest), name);
    EXPECT_EQ(rest, ", rest");
  }
}

}  // namespace
}  // namespace dropforge::ir
