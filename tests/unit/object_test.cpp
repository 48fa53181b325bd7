// The ELF and assembly writers are judged by the GNU assembler, linker and readelf.
#include <elf.h>
#include <gtest/gtest.h>

#include "object/assembly_writer.h"
#include "object/elf_reader.h"
#include "object/elf_writer.h"
#include "object/unwind.h"
#include "support/error.h"
#include "tools.h"

namespace dropforge::object {
namespace {

class ObjectTest : public testing::Test {
 protected:
  SectionId add_section(const std::string& name, uint64_t flags, std::string_view bytes) {
    return object_.sections.add({.name = name,
                                 .type = SHT_PROGBITS,
                                 .flags = SHF_ALLOC | flags,
                                 .alignment = 8,
                                 .bytes = {bytes.begin(), bytes.end()}});
  }

  SymbolId add_symbol(std::string_view name, Symbol symbol) {
    symbol.name = object_.names.intern(name);
    return object_.symbols.add(symbol);
  }

  /// Expects `tool` to print the same for our ELF file as for our assembled text.
  std::string expect_same(const std::string& tool) {
    files_.write("x.o", write_elf(object_));
    const std::string direct = files_.run(tool);
    files_.write("x.s", write_assembly(object_));
    EXPECT_EQ(direct, files_.run("as --fatal-warnings x.s -o x.o && " + tool));
    return direct;
  }

  Object object_;
  test::Workspace files_;
};

TEST_F(ObjectTest, DataAssemblesToTheSameContents) {
  std::string bytes = "text with \"quotes\", \\ and\n1 more" + std::string(70, '\0');
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const SectionId data = add_section(".data", SHF_WRITE, bytes);
  const SectionId grouped = add_section(".data.g", SHF_WRITE, "12345678");
  object_.sections[grouped].group = object_.groups.add({object_.names.intern("shared")});
  const SectionId zeros = object_.sections.add({.name = ".tbss",
                                                .type = SHT_NOBITS,
                                                .flags = SHF_ALLOC | SHF_WRITE | SHF_TLS,
                                                .zero_size = 99});

  add_symbol("local", {{}, data, 3, 5, Binding::Local, SymbolKind::Data});
  add_symbol("inside", {{}, data, 42, 1, Binding::Global, SymbolKind::Data, Visibility::Protected});
  add_symbol("per_thread", {{}, zeros, 8, 4, Binding::Global, SymbolKind::ThreadLocal});
  add_symbol("common", {.offset = 16, .size = 40, .kind = SymbolKind::Data, .is_common = true});
  add_symbol("unused", {.visibility = Visibility::Hidden});
  object_.sections[data].relocations = {
      {64, add_symbol("", {.section = data, .offset = 9, .binding = Binding::Temporary}),
       R_X86_64_32, 1},
      {40, add_symbol("shared", {{}, grouped, 0, 8, Binding::Weak, SymbolKind::Data}), R_X86_64_64,
       -3},
      {48, add_symbol("maybe", {.binding = Binding::Weak}), R_X86_64_PC64, 5},
      {56, add_symbol("outside", {.visibility = Visibility::Hidden}), R_X86_64_PC32, 0}};

  expect_same("objdump -s -j .data -j .data.g x.o");
  EXPECT_NE(expect_same("objdump -r x.o | sort").find(".data+0x000000000000000a"), bytes.npos);
  EXPECT_EQ(expect_same("objdump -t x.o | grep -v ' d ' | sort").find("unused"), bytes.npos);
  expect_same("readelf -g x.o | grep -o '\\[shared\\] contains.*'");
}

TEST_F(ObjectTest, AwkwardNamesSurviveInInstructions) {
  const SectionId text = add_section(".text", SHF_EXECINSTR, "");
  int count = 0;
  for (const std::string name : {"rax", "%rax", "a\"b", "a\\", "a@b", "a,b;c", "1f", "$x", "é #"}) {
    for (const bool is_defined : {false, true}) {
      Section& section = object_.sections[text];
      const uint64_t start = section.bytes.size();
      const SymbolId symbol =
          is_defined
              ? add_symbol(name + "2", {{}, text, start, 7, Binding::Weak, SymbolKind::Function})
              : add_symbol(name, {});
      std::string spelled;
      append_symbol(spelled, object_, symbol);
      if (is_defined) append(section.listing, spelled, ":\n");
      append(section.listing, "\tmovq ", spelled, "@GOTPCREL(%rip), %rax\n");
      if (is_defined) append(section.listing, "\t.size ", spelled, ", .-", spelled, '\n');
      section.bytes.insert(section.bytes.end(), {0x48, 0x8b, 0x05, 0, 0, 0, 0});
      section.relocations.push_back({start + 3, symbol, R_X86_64_REX_GOTPCRELX, -4});
      ++count;
    }
  }
  EXPECT_EQ(expect_same("objdump -r x.o | grep -c GOTPCRELX"), concat(count, '\n'));
  expect_same("objdump -sr -j .text x.o");
  expect_same("nm -S x.o | grep -v _GLOBAL_OFFSET_TABLE_");

  add_symbol("two\nlines", {.section = text});
  EXPECT_THROW(write_assembly(object_), Unsupported);
}

TEST_F(ObjectTest, UnwindTableMatchesTheAssemblers) {
  using enum UnwindStep::Kind;
  const std::vector<UnwindStep> steps = {{1, DefCfaOffset, 0, 16},  {1, Offset, 6, -16},
                                         {4, DefCfaRegister, 6},    {100, RememberState},
                                         {1000, DefCfa, 7, 70000},  {90000, RestoreState},
                                         {90001, Offset, 15, -4096}};
  const SectionId text = add_section(".text", SHF_EXECINSTR, std::string(90008, '\0'));
  const SymbolId function =
      add_symbol("f", {{}, text, 0, 90008, Binding::Weak, SymbolKind::Function});
  std::string listing = "f:\n\t.cfi_startproc\n";
  for (const UnwindStep& step : steps) {
    append(listing, "\t.org ", step.code_offset, '\n');
    append_directive(listing, step);
  }
  files_.write("theirs.s", listing + "\t.org 90008\n\t.cfi_endproc\n");
  UnwindTable(object_).add_function(function, steps);
  files_.write("ours.o", write_elf(object_));

  const std::string rules = " | grep -Eo 'pc=.*|DW_CFA_[^n].*'";
  EXPECT_EQ(files_.run("readelf -wf ours.o" + rules),
            files_.run("as theirs.s -o theirs.o && readelf -wf theirs.o" + rules));
}

TEST_F(ObjectTest, HoldsMoreSectionsThanSixteenBitsCount) {
  for (int index = 0; index < 66000; ++index) {
    add_symbol(concat("s", index), {.section = add_section(concat(".data.", index), 0, "x")});
  }
  const std::string file = write_elf(object_);
  files_.write("x.o", file);
  EXPECT_EQ(files_.run("readelf -sW x.o | awk '$8 == \"s65999\" { print $7 }'"), "66000\n");
  const Object copy = read_elf(file);
  EXPECT_EQ(copy.sections[copy.symbols.back().section].name, ".data.65999");
}

TEST_F(ObjectTest, CompiledProgramStillRunsAfterReadingAndWriting) {
  files_.write("x.cpp", R"(
    extern "C" int printf(const char*, ...);
    inline int& shared() { static int value = 40; return value; }
    static thread_local int per_thread = 2;
    static int chosen() { return 7; }
    extern "C" void* choose() { return (void*)chosen; }
    int indirect() __attribute__((ifunc("choose")));
    int main() {
      try { throw shared() + per_thread++; } catch (int n) { printf("%d %d", n, indirect()); }
    })");
  const std::string original = files_.run("g++ -g -fPIC -c x.cpp && cat x.o");
  files_.write("copy.o", write_elf(read_elf(original)));
  EXPECT_EQ(files_.run("g++ copy.o -Wl,--fatal-warnings && ./a.out"), "42 7");
}

TEST_F(ObjectTest, ReaderRejectsDamageWithAnError) {
  const SectionId data = add_section(".data", SHF_WRITE, "12345678");
  object_.sections[data].group = object_.groups.add({object_.names.intern("group")});
  object_.sections[data].relocations = {{0, add_symbol("x", {}), R_X86_64_64}};
  const std::string file = write_elf(object_);
  int rejected = 0;
  for (size_t at = 0; at < file.size(); ++at) {
    EXPECT_THROW(read_elf(file.substr(0, at)), InvalidInput);
    std::string damaged = file;
    damaged[at] ^= '\xff';
    try {
      read_elf(damaged);
    } catch (const Error&) {
      ++rejected;
    }
  }
  EXPECT_GT(rejected, 100);
}

}  // namespace
}  // namespace dropforge::object
