// The JIT is given objects that GCC and Clang compiled, so these tests need no back end of ours.
#include <gtest/gtest.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "jit/engine.h"
#include "object/elf_reader.h"
#include "object/elf_writer.h"
#include "support/error.h"
#include "tools.h"

namespace dropforge::jit {
namespace {

object::Object compile(const std::string& source, const std::string& compiler = "gcc -x c") {
  const test::Workspace files;
  files.write("source", source);
  return object::read_elf(files.run(compiler + " -w -O1 -fPIC -c source -o x.o && cat x.o"));
}

int call(Engine& engine, std::string_view name) {
  return reinterpret_cast<int (*)()>(engine.address_of(name))();
}

std::string link_failure(Engine& engine) {
  try {
    engine.link();
  } catch (const Error& error) {
    return error.what();
  }
  return "linked";
}

std::string memory_map() { return test::Workspace().run(concat("cat /proc/", getpid(), "/maps")); }

TEST(Jit, ResolvesObjectsThenTheHostThenTheProcess) {
  int host_value = 100;
  Engine engine;
  engine.define("host_value", &host_value);
  engine.add(compile(R"(
    extern int host_value, later(void), absent __attribute__((weak));
    int atoi(const char*), (*table[])(void) = {later};
    int f(void) { return host_value + table[0]() + atoi("3") + (&absent != 0); })"));
  engine.add(compile("int later(void) { return 20; }"));
  EXPECT_EQ(call(engine, "f"), 123);
  engine.add(compile("int f(void); int g(void) { return f() + 1; }", "gcc -fno-plt -x c"));
  EXPECT_EQ(call(engine, "g"), 124);
  EXPECT_EQ(engine.find("h"), nullptr);
  EXPECT_THROW(engine.address_of("h"), InvalidInput);
}

TEST(Jit, FailedLinkCanBeRetriedOrDiscarded) {
  Engine engine;
  engine.add(compile("int x = 1;"));
  engine.add(compile("extern int x, y; int f(void) { return x + y; }"));
  EXPECT_EQ(link_failure(engine), "LinkError: undefined symbol 'y'");
  const int y = 2;
  engine.define("y", &y);
  EXPECT_EQ(call(engine, "f"), 3);

  engine.add(compile("int x = 5;"));
  EXPECT_NE(link_failure(engine).find("'x' is defined twice"), std::string::npos);
  engine.discard_pending();
  engine.add(compile("extern int x; asm(\"movl $x, %eax\");"));
  EXPECT_NE(link_failure(engine).find("'x' is out of reach"), std::string::npos);
  engine.discard_pending();
  EXPECT_EQ(call(engine, "f"), 3);
}

TEST(Jit, FollowsWeakAndCommonRules) {
  Engine engine;
  engine.add(compile(R"(
    char shared[1], neighbour;
    __attribute__((weak)) int pick(void) { return 1; }
    int f(void) { return pick() + neighbour; })",
                     "gcc -fcommon -x c"));
  engine.add(
      compile("_Alignas(8192) char shared[64]; int pick(void) { return 2; }", "gcc -fcommon -x c"));
  void* shared = engine.address_of("shared");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(shared) % 8192, 0U);
  std::fill_n(static_cast<char*>(shared), 64, 9);
  EXPECT_EQ(call(engine, "f"), 2);
}

TEST(Jit, KeepsOneCopyOfAComdatAndUnwindsThroughIt) {
  const std::string shared = R"(
    [[gnu::noinline]] inline int next() { static int count; if (++count == 3) throw 7; return count; }
    extern "C" int NAME() { return next() + 10; })";
  Engine engine;
  engine.add(compile(shared, "g++ -DNAME=f -x c++"));
  engine.add(compile(shared, concat(test::has_llvm() ? "clang-22" : "g++", " -DNAME=g -x c++")));
  EXPECT_EQ(call(engine, "f"), 11);
  EXPECT_EQ(call(engine, "g"), 12);
  engine.add(compile(shared, "g++ -DNAME=h -x c++"));
  EXPECT_THROW(call(engine, "h"), int);
}

TEST(Jit, GivesEachThreadItsOwnVariables) {
  Engine engine;
  engine.add(compile(R"(
    static __thread int a = 1, b;
    __thread _Alignas(256) int c = 10;
    __thread int* pointer = &(int){100};
    int step(void) { return a++ + b++ + c + *pointer; })"));
  EXPECT_EQ(call(engine, "step"), 111);
  engine.add(compile(R"(
    extern __thread int c, errno;
    int set(void) { c = 20; errno = 77; return (long)&c % 256; })"));
  EXPECT_EQ(call(engine, "set"), 0);
  std::thread([&] {
    EXPECT_EQ(call(engine, "step"), 111);
    call(engine, "set");
    EXPECT_EQ(errno, 77);
  }).join();
  EXPECT_EQ(call(engine, "step"), 123);
  EXPECT_EQ(*static_cast<int*>(engine.address_of("c")), 20);
}

TEST(Jit, CallsIndirectFunctions) {
  Engine engine;
  engine.add(compile(R"(
    static int chosen(void) { return 21; }
    static void* choose(void) { return chosen; }
    int outer(void) __attribute__((ifunc("choose")));
    static int inner(void) __attribute__((ifunc("choose")));
    int (*pointer)(void) = inner;
    int f(void) { return outer() + pointer(); })"));
  EXPECT_EQ(call(engine, "f"), 42);
  EXPECT_EQ(call(engine, "outer"), 21);
}

constexpr const char* kLifetime = R"(
  #include <stdlib.h>
  void note(int);
  static void handler(void) { note('x'); }
  static void with_status(int status, void* letter) { note((long)letter + status); }
  __attribute__((constructor)) static void c(void) { note('c'); atexit(handler); }
  __attribute__((constructor(2000))) static void b(void) { note('b'); on_exit(with_status, (void*)'0'); }
  __attribute__((constructor(300))) static void a(void) { note('a'); }
  __attribute__((destructor(300))) static void z(void) { note('z'); }
  __attribute__((destructor)) static void y(void) { note('y'); }
  int quit(void) { exit(5); })";

void run_lifetime(bool calls_exit) {
  void (*note)(int) = [](int letter) { std::fputc(letter, stderr); };
  Engine engine;
  engine.define("note", reinterpret_cast<void*>(note));
  engine.add(compile(kLifetime));
  engine.run_constructors();
  engine.run_constructors();
  if (calls_exit) call(engine, "quit");
}

TEST(JitDeathTest, RunsHandlersAndDestructorsOnceWhicheverWayItEnds) {
  EXPECT_EXIT(run_lifetime(/*calls_exit=*/true), testing::ExitedWithCode(5), "^abcx5yz$");
  EXPECT_EXIT((run_lifetime(/*calls_exit=*/false), std::exit(0)), testing::ExitedWithCode(0),
              "^abcx0yz$");
}

TEST(Jit, SuppliesWhatAStaticLinkWould) {
  std::string source;
  std::string_view names =
      "at_quick_exit pthread_atfork __dso_handle __stack_chk_fail_local __divti3 __umodti3 "
      "__floattidf __floatuntixf __fixdfti __fixunssfti __muldc3 __divxc3 __powidf2 __addtf3 "
      "__trunctfdf2 __extendhfsf2 __truncdfhf2 __atomic_load __atomic_fetch_add_16 tgamma";
  while (!names.empty()) append(source, "asm(\".data; .quad ", take_until(names, ' '), "\");");
  Engine engine;
  engine.add(compile(source));
  EXPECT_EQ(link_failure(engine), "linked");
}

TEST(Jit, LoadsLibrariesByNameOrPath) {
  const test::Workspace files;
  files.run("echo 'int advance(void) { return 8; }' | gcc -shared -x c - -o libown.so.2");
  files.write("libown.so", "INPUT(libown.so.2)");
  Engine engine;
  for (const char* name : {"m", "c", "pthread", "dl", "rt", "stdc++", "libm.so.6"}) {
    EXPECT_NO_THROW(engine.load_library(name)) << name;
  }
  EXPECT_THROW(engine.load_library("no-such-library"), InvalidInput);
  engine.load_library(files.path("libown.so"));
  engine.add(compile("extern char** environ; void* p = &environ; int f() { return advance(); }"));
  EXPECT_EQ(call(engine, "f"), 8);
  EXPECT_EQ(*static_cast<void**>(engine.address_of("p")), &environ);
}

TEST(Jit, MemoryStaysCompactAndIsNeverWritableAndExecutable) {
  const object::Object small =
      compile("static int n; __attribute__((used)) static int f() { return ++n; }");
  const auto mappings = [] { return std::ranges::count(memory_map(), '\n'); };
  const auto before = mappings();
  {
    Engine engine;
    engine.add(compile("char huge[1 << 30]; int last(void) { return huge[sizeof huge - 1]; }"));
    EXPECT_EQ(call(engine, "last"), 0);
    for (int count = 0; count < 1000; ++count) {
      engine.add(object::read_elf(object::write_elf(small)));
      engine.link();
    }
    EXPECT_LE(mappings(), before + 6);
    EXPECT_EQ(memory_map().find(" rwx"), std::string::npos);

    engine.add(compile("char another[1 << 30];"));
    EXPECT_NE(link_failure(engine).find("no room"), std::string::npos);
  }
  EXPECT_LE(mappings(), before + 1);
}

}  // namespace
}  // namespace dropforge::jit
