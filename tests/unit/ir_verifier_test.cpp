#include <random>

#include "format/parser.h"
#include "ir/verifier.h"
#include "support/text.h"
#include "tools.h"

namespace dropforge::ir {
namespace {

constexpr char kSignature[] =
    "%opaque = type opaque\n"
    "define void @f(i32 %i, i64 %l, float %x, ptr %p, i1 %c, <2 x i32> %v, {i32, i1} %s) ";

// A body may end by declaring what it calls.
std::string in_function(std::string_view body, std::string_view header = "") {
  const std::string_view code = take_until(body, '|');
  return concat(kSignature, header, " {\nentry:\n", code, "\nret void\n}\n", body,
                "\ndeclare void @g()\ndeclare i32 @h(i32)\n");
}

std::string with_personality(std::string_view body) {
  return in_function(body, "personality ptr @g");
}

std::string verdict(const Module& module) {
  try {
    verify(module);
    return "valid";
  } catch (const Error& error) {
    return error.what();
  }
}

bool llvm_accepts(const std::string& text) {
  static const test::Workspace workspace;
  workspace.write("case.ll", text);
  return workspace.run("llvm-as-22 case.ll -o case.bc 2>errors; echo $?") == "0\n";
}

struct Case {
  std::string text;
  const char* message;
};

void expect_message(const std::string& found, const char* message) {
  EXPECT_NE(found.find(message), std::string::npos) << "expected: " << message << "\n" << found;
}

void expect_refused(const std::vector<Case>& cases) {
  for (const auto& [text, message] : cases) {
    SCOPED_TRACE(text);
    EXPECT_FALSE(test::has_llvm() && llvm_accepts(text));
    EXPECT_NO_THROW(expect_message(verdict(format::parse_module(text, "t.ll")), message));
  }
}

TEST(Verifier, NamesThePlaceTheFunctionAndTheInstruction) {
  EXPECT_EQ(verdict(format::parse_module(in_function("%r = fadd i32 %i, %i"), "t.ll")),
            "t.ll:2:1: VerifyError: in function @f: the operands must be floats or vectors of "
            "floats\n  %r = fadd i32 %i, %i");
}

TEST(Verifier, AppliesTheTypingRules) {
  std::vector<Case> cases = {
      {"add float %x, %x", "the operands must be integers or vectors of integers"},
      {"fneg i32 %i", "the operands must be floats or vectors of floats"},
      {"fcmp oeq i32 %i, %i", "the operands must be floats or vectors of floats"},
      {"icmp eq float %x, %x", "the operands must be integers, pointers or vectors of them"},
      {"ret i32 %i  b:", "the value must have the function's result type"},
      {"br i32 %i, label %b, label %b  b:", "a branch's condition must be i1"},
      {"indirectbr i32 %i, [label %b]  b:", "the address must be a pointer"},
      {"switch float %x, label %b []  b:", "a switch needs an integer"},
      {"switch i32 %i, label %b [i64 1, label %b]  b:",
       "a case must have the type of the switch's value"},
      {"switch i32 %i, label %b [i32 undef, label %b]  b:", "a case must be a constant integer"},
      {"switch i32 %i, label %b [i32 2, label %b i32 1, label %b i32 2, label %b]  b:",
       "two cases have the same value"},
      {"call i32 (i32) @h()", "the call has too few arguments"},
      {"call i32 (i32) @h(i32 1, i32 2)", "the call has too many arguments"},
      {"call i32 (i32) @h(i64 1)", "an argument must have its parameter's type"},
      {"call fast i32 @h(i32 1)", "fast-math flags need a floating-point result"},
      {"trunc i32 %i to i64", "the cast takes an integer to a narrower integer"},
      {"sext i64 %l to i32", "the cast takes an integer to a wider integer"},
      {"zext <2 x i32> %v to i64", "a cast must keep the number of elements"},
      {"fptrunc float %x to double", "the cast takes a float to a narrower float"},
      {"fpext float %x to half", "the cast takes a float to a wider float"},
      {"fptosi i32 %i to i32", "the cast takes a float to an integer"},
      {"uitofp float %x to float", "the cast takes an integer to a float"},
      {"ptrtoint i64 %l to i64", "the cast takes a pointer to an integer"},
      {"inttoptr ptr %p to ptr", "the cast takes an integer to a pointer"},
      {"addrspacecast ptr %p to ptr", "the cast takes a pointer to another address space"},
      {"bitcast ptr %p to i64", "a pointer can be bitcast only to a pointer in its address space"},
      {"bitcast i32 %i to double", "bitcast needs numbers or vectors of the same size"},
      {"alloca %opaque", "alloca needs a sized type"},
      {"alloca i8, float %x", "alloca's count must be an integer"},
      {"load i32, i64 %l", "the address must be a pointer"},
      {"load [2 x %opaque], ptr %p", "only a sized type can be loaded or stored"},
      {"load atomic i32, ptr %p release, align 4",
       "a load cannot release, and a store cannot acquire"},
      {"store atomic i1 %c, ptr %p release, align 4",
       "an atomic value must be a pointer, or a number of 1, 2, 4, 8 ... bytes"},
      {"fence monotonic", "a fence must acquire or release"},
      {"atomicrmw add ptr %p, i32 1 unordered", "the ordering must be at least monotonic"},
      {"atomicrmw fadd ptr %p, i32 1 seq_cst", "the atomic operation does not apply to this type"},
      {"cmpxchg ptr %p, i32 1, i32 2 seq_cst release",
       "the ordering on failure must be monotonic, acquire or seq_cst"},
      {"cmpxchg ptr %p, float %x, float %x seq_cst seq_cst", "cmpxchg needs integers or pointers"},
      {"cmpxchg ptr %p, i32 %i, i64 %l seq_cst seq_cst", "the operands must have the same type"},
      {"getelementptr %opaque, ptr %p, i32 1", "getelementptr needs a sized type"},
      {"getelementptr i8, ptr %p, float %x", "an index must be an integer or a vector of integers"},
      {"getelementptr [2 x i8], ptr %p, <2 x i32> %v, <4 x i32> undef",
       "vector operands must have the same length"},
      {"getelementptr {i8}, ptr %p, i32 0, i32 %i", "a struct index must be a constant i32"},
      {"getelementptr {i8}, ptr %p, i32 0, i32 1", "the struct has no such field"},
      {"getelementptr i8, ptr %p, i32 0, i32 0", "there are more indices than the type has levels"},
      {"select i32 %i, i32 1, i32 2",
       "the condition must be i1, or a vector of i1 as long as the values"},
      {"select i1 %c, token none, token none",
       "void, labels, metadata and functions are not values"},
      {"insertvalue {i32, i1} %s, i8 1, 1", "the value must have the member's type"},
      {"insertelement i32 %i, i32 1, i32 0", "the first operand must be a vector"},
      {"insertelement <2 x i32> %v, i8 1, i32 0", "the value must have the vector's element type"},
      {"extractelement <2 x i32> %v, float %x", "the index must be an integer"},
      {"shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> %v",
       "the mask must be a constant vector of i32"},
      {"shufflevector <2 x i32> %v, <2 x i32> %v, <1 x i32> <i32 4>",
       "the mask selects an element that neither vector has"},
  };
  for (Case& each : cases) each.text = in_function(each.text);
  cases.push_back({"define i32 @f() { ret void }", "the function must return a value"});
  expect_refused(cases);
}

TEST(Verifier, ChecksFlowAndDominance) {
  std::vector<Case> cases = {
      {"br label %entry  b:", "nothing may branch to the entry block"},
      {"%a = add i32 %a, 1", "the definition of %a does not dominate this use"},
      {"%a = add i32 %b, 1  %b = add i32 1, 1", "the definition of %b does not dominate this use"},
      {"br i1 %c, label %a, label %b  a: %r = add i32 1, 1  br label %b  b: add i32 %r, 1",
       " does not dominate this use"},
      {"br label %b  a: %r = add i32 1, 1  br label %b  b: add i32 %r, 1",
       " does not dominate this use"},
      {"br label %b  b: phi i32 [%r, %entry]  %r = add i32 1, 1", " does not dominate this use"},
      {"br label %b  b: add i32 1, 1  phi i32 [1, %entry]", "phis must come first in their block"},
      {"br label %b  b: phi i32 [1, %b]", "%b is not a predecessor of the phi's block"},
      {"br label %b  b: phi i32 [1, %entry], [1, %entry]", "%entry has more entries than edges"},
      {"br i1 %c, label %b, label %b  b: phi i32 [1, %entry], [2, %entry]",
       "%entry brings two different values"},
      {"br i1 %c, label %b, label %b  b: phi i32 [1, %entry]",
       "a phi needs an entry for each edge into its block"},
      {"store ptr blockaddress(@f, %entry), ptr %p", "the entry block has no address"},
  };
  for (Case& each : cases) each.text = in_function(each.text);
  expect_refused(cases);
}

TEST(Verifier, ChecksExceptionHandling) {
  const std::string invoke = "%r = invoke i32 @h(i32 1) to label %a unwind label %b  ";
  const std::string to_pad = invoke + "a: ret void  b: ";
  expect_refused({
      {in_function("resume i32 %i  b:"), "handling exceptions needs a personality"},
      {with_personality(to_pad), "an invoke must unwind to a landing pad"},
      {with_personality(to_pad + "landingpad i32"), "a landing pad needs a clause or 'cleanup'"},
      {with_personality(to_pad + "landingpad i32 catch i32 1"),
       "a clause must be a constant pointer, or a constant array for a filter"},
      {with_personality(to_pad + "add i32 1, 1  landingpad i32 cleanup"),
       "a pad must come first in its block"},
      {with_personality(to_pad + "landingpad i32 cleanup  resume i64 %l  d:"),
       "a function's landing pads and resumes must agree on the exception's type"},
      {with_personality(to_pad + "landingpad i32 cleanup  add i32 %r, 1"),
       "the definition of %r does not dominate this use"},
      {with_personality(invoke +
                        "a: add i32 %r, 1  ret void  b: landingpad i32 cleanup  br label %a  d:"),
       "the definition of %r does not dominate this use"},
      {with_personality("br label %b  b: landingpad i32 cleanup"),
       "only an invoke's unwind edge may enter a landing pad"},
      {with_personality("landingpad i32 cleanup"), "the entry block cannot be a landing pad"},
      {with_personality("invoke void @llvm.trap() to label %a unwind label %b  a: ret void  b: "
                        "landingpad i32 cleanup | declare void @llvm.trap()"),
       "this intrinsic cannot be invoked"},
  });
}

TEST(Verifier, ChecksCalls) {
  std::vector<Case> cases = {
      {"musttail call void @g()",
       "a musttail call must have its caller's type and calling convention"},
      {"call i32 @h(i32 nonnull 1)", "the attribute 'nonnull' does not apply to this type"},
      {"call void (...) @g(ptr nonnull %p)  call void (...) @g(i32 nonnull 1)",
       "does not apply to this type"},
      {"store ptr @llvm.trap, ptr %p | declare void @llvm.trap()", "an intrinsic has no address"},
      {"call i32 @llvm.abs.i32(i32 1, i1 %c) | declare i32 @llvm.abs.i32(i32, i1)",
       "argument 2 of the intrinsic must be a constant number"},
      {"call i8 @llvm.trap() | declare void @llvm.trap()",
       "an intrinsic must be called with the type that it is declared with"},
      {"call void @llvm.va_start.p0(ptr %p) | declare void @llvm.va_start.p0(ptr)",
       "va_start needs a function with variable arguments"},
      {"call ptr @llvm.threadlocal.address.p0(ptr @g) | declare ptr "
       "@llvm.threadlocal.address.p0(ptr)",
       "the argument must be a thread-local global"},
      {"call void @llvm.prefetch.p0(ptr %p, i32 0, i32 4, i32 1) | declare void "
       "@llvm.prefetch.p0(ptr, i32, i32, i32)",
       "an argument of prefetch is out of range"},
      {"call i8 @llvm.smul.fix(i8 1, i8 1, i32 8)", "the scale must be less than the width"},
      {"call i8 @llvm.udiv.fix(i8 1, i8 1, i32 9)", "the scale must be at most the width"},
      {"call <2 x i8> @llvm.vector.extract(<4 x i8> poison, i64 4)",
       "the part does not lie within the vector"},
      {"call <2 x i8> @llvm.vector.splice(<2 x i8> poison, <2 x i8> poison, i32 -3)",
       "the offset is beyond the vector's length"},
      {"call <3 x i8> @llvm.vector.interleave2(<2 x i8> poison, <2 x i8> poison)",
       "the intrinsic cannot have the type "},
      {"call void @llvm.masked.scatter(<2 x i8> poison, ptr %p, <2 x i1> poison)",
       "the intrinsic cannot have the type "},
      {"call void @llvm.ctpop.i8(i8 1) | declare void @llvm.ctpop.i8(i8)",
       "the intrinsic cannot have the type void (i8)"},
      {"call i8 @llvm.bswap.i8(i8 1) | declare i8 @llvm.bswap.i8(i8)",
       "the intrinsic cannot have the type "},
      {"callbr void @g() to label %b []  b:", "callbr must call inline assembly"},
      {R"(call void asm "", "r"())",
       "the inline assembly's constraints do not match its result and operands"},
      {R"(call void asm "", "r,,r"(i32 1, i32 2))", "the inline assembly has an empty constraint"},
      {R"(call void asm "", "0"(i32 1))", "a constraint is tied to no output"},
  };
  for (Case& each : cases) each.text = in_function(each.text);
  cases.push_back({"define i32 @f() { musttail call i32 @f()  ret i32 0 }",
                   "a musttail call must be followed by a return of its result"});
  expect_refused(cases);
}

TEST(Verifier, ChecksGlobals) {
  expect_refused({
      {"define common void @f() { ret void }",
       "only a variable can have common or appending linkage"},
      {"$c = comdat any  @c = external global i8, comdat",
       "a declaration or common symbol cannot be in a comdat"},
      {"@v = global <vscale x 2 x i8> undef", "a variable's definition needs a type of fixed size"},
      {"@v = common global i8 1", "a common variable must be zero and not constant"},
      {"@v = appending global i8 1", "an appending variable must be an array"},
      {"@v = global i64 ptrtoint (i64 1 to i64)", "the cast takes a pointer to an integer"},
      {"@llvm.used = global [0 x ptr] []", "this variable must have appending linkage"},
      {"@llvm.used = appending global [1 x i8] [i8 1]", "the entries must be pointers"},
      {"@llvm.global_ctors = appending global [1 x i8] [i8 1]",
       "the entries must be { i32, ptr, ptr }"},
      {"define void @llvm.trap() { ret void }", "an intrinsic cannot be defined"},
      {"declare void @f(metadata)", "only an intrinsic can take or return metadata or tokens"},
      {"@a = alias i8, ptr null", "an alias's target must be a global or a constant expression"},
      {"@a = alias i8, ptr @v  @v = external global i8",
       "in alias @a: an alias must lead to a definition"},
      {"@a = alias i8, ptr @b  @b = alias i8, getelementptr (i8, ptr @a, i64 1)",
       "aliases form a cycle"},
      {"@i = ifunc void (), ptr @f  declare ptr @f()",
       "an ifunc's resolver must be a defined function"},
      {"%a = type { [2 x %b] }  %b = type { %a }", " contains itself"},
      {"declare void @f(i8 zeroext signext)", "the attributes 'zeroext' and 'signext' conflict"},
      {"%o = type opaque  declare void @f(ptr byval(%o))",
       "the attribute 'byval' needs a sized type"},
      {"declare void @f(i8, i8, ptr sret(i8))",
       "only one parameter, the first or second, can be 'sret'"},
  });
}

TEST(Verifier, AcceptsWhatLlvmDoes) {
  const std::vector<std::string> cases = {
      in_function("call i64 @h(float %x)"),
      in_function("ret void  dead: %a = add i32 %b, %a  %b = add i32 %a, 1"),
      in_function(
          "br label %b  dead: br label %b  b: phi i32 [1, %entry], [%r, %dead]  %r = add i32 1, 1"),
      in_function("br label %d  b: add i32 %r, 1  ret void  d: %r = add i32 1, 1  br label %b  e:"),
      in_function("br i1 %c, label %b, label %b  b: phi i32 [%i, %entry], [%i, %entry]"),
      in_function("getelementptr {i8, i8}, ptr %p, <2 x i32> %v, <2 x i32> <i32 1, i32 1>"),
      in_function("alloca <vscale x 2 x i8>  bitcast <2 x i32> %v to double"),
      in_function("indirectbr ptr blockaddress(@f, %b), [label %b]  b:"),
      in_function(
          R"(call {i32, i32} asm "", "=r,=*m,=&r,0,~{memory}"(ptr elementtype(i8) %p, i32 1))"),
      in_function(
          R"(%r = callbr i32 asm "", "=r,!i"() to label %a [label %b]  a: ret void  b: add i32 %r, 1)"),
      with_personality("%r = invoke i32 @h(i32 1) to label %a unwind label %b  a: phi i32 [%r, "
                       "%entry], [0, %b]  ret void  b: landingpad i32 cleanup  br label %a  d:"),
      with_personality("%r = invoke i32 @h(i32 1) to label %a unwind label %b  a: add i32 %r, 1  "
                       "br label %a  b: landingpad i32 cleanup"),
      with_personality("invoke void @g() to label %a unwind label %b  b: %t = cleanuppad within "
                       "none []  cleanupret from %t unwind to caller  a:"),
      "define i32 @f(i32 %a) { %r = musttail call i32 @f(i32 %a)  ret i32 %r }",
      R"(@v = global [2 x i8] zeroinitializer
         @a = alias i8, getelementptr (i8, ptr @b, i64 1)
         @b = alias i8, ptr @v)",
  };
  for (const std::string& text : cases) {
    EXPECT_TRUE(!test::has_llvm() || llvm_accepts(text)) << text;
    EXPECT_EQ(verdict(format::parse_module(text, "t.ll")), "valid") << text;
  }
}

// For faults that no text can express: damages a valid module.
class Damage {
 public:
  Module module = format::parse_module(
      "@v = global i32 0\n"
      "@a = alias i32, ptr @v\n"
      "define i32 @f(i32 %i) {\n"
      "entry: %sum = add i32 %i, 1  %twice = add i32 %sum, %sum  br label %end\n"
      "end: %phi = phi i32 [%twice, %entry]  call i32 @f(i32 1)  ret i32 %phi }",
      "t.ll");
  GlobalId function = module.find_global("f");
  Global& variable = module[module.find_global("v")];
  Body& body = *module[function].body;
  InstId sum = body[body.entry()].first;
  InstId twice = body[sum].next;
  InstId branch = body[twice].next;
  InstId phi = body[body.last_block()].first;
  InstId call = body[phi].next;

  void insert(Inst inst, std::vector<Value> operands) {
    body.insert_before(branch, body.create(inst, operands));
  }
  void initialise(const Constant& constant) {
    variable.value_type = constant.type;
    variable.initializer = module.constants.intern(constant);
  }
  void attribute(size_t slot, const Attribute& added) {
    module[function].attributes = module.attributes.with_attribute({}, slot, added);
  }
};

#define EXPECT_REFUSED(damage, message)                 \
  do {                                                  \
    struct Damaged : Damage {                           \
      Damaged() { damage; }                             \
    };                                                  \
    expect_message(verdict(Damaged().module), message); \
  } while (false)

TEST(Verifier, RefusesBrokenBodies) {
  EXPECT_REFUSED(, "valid");
  EXPECT_REFUSED(body[sum].words[1] = {}, "an operand is missing\n  add ...");
  EXPECT_REFUSED(body[sum].words[1] = InstId(99), "an operand does not exist");
  EXPECT_REFUSED(body[sum].words[1] = GlobalId(99), "an operand does not exist");
  EXPECT_REFUSED(body[sum].words[1] = ConstantId(99), "an operand does not exist");
  EXPECT_REFUSED(body[sum].words[1] = module.integer(kI8, 1),
                 "the operands must have the same type");
  EXPECT_REFUSED(body[sum].type = TypeId(999), "the instruction is malformed");
  EXPECT_REFUSED(body[sum].type = kI8, "the result type does not follow from the operands");
  EXPECT_REFUSED(body[sum].opcode = Opcode::ICmp, "the predicate is of the wrong kind");
  EXPECT_REFUSED(insert({.opcode = Opcode::ExtractValue}, {sum}),
                 "the indices select no member of a struct or array");
  EXPECT_REFUSED(body.erase(sum), "an operand has been erased");
  EXPECT_REFUSED(body.detach(sum), "an operand is in no block");
  EXPECT_REFUSED(body.replace(sum, InstId(0)), "an operand has been replaced");
  EXPECT_REFUSED(body.detach_block(body.last_block()),
                 "an operand is a block that the function does not have");
  EXPECT_REFUSED(body.erase(branch), "the block does not end in a terminator");
  EXPECT_REFUSED(body[branch].words[0] = sum, "a branch target must be a block");
  EXPECT_REFUSED(insert({.opcode = Opcode::Unreachable}, {}),
                 "a terminator must be the last instruction of its block");
  EXPECT_REFUSED(body.insert_block(body.create_block()), " is empty");
  EXPECT_REFUSED(body[InstId(0)].type = kI8, "the arguments do not match the function's type");
  EXPECT_REFUSED(body.operands(phi)[0] = module.zero(kI8),
                 "an incoming value must have the phi's type");
  EXPECT_REFUSED(body.operands(phi)[1] = sum, "an incoming edge must name a block");
  EXPECT_REFUSED(body.truncate_operands(phi, 1), "the instruction is malformed");
  EXPECT_REFUSED(body.truncate_operands(call, 1), "the instruction is malformed");
  EXPECT_REFUSED(body[call].set_extra(99), "the instruction is malformed");
  EXPECT_REFUSED(body.operands(call)[0] = sum, "the callee must be a pointer");
  EXPECT_REFUSED(insert({.opcode = Opcode::VAArg}, {function}), "va_arg needs a sized type");
  EXPECT_REFUSED(insert({.opcode = Opcode::CleanupPad}, {sum}),
                 "a funclet's parent or pad must be a token");
  EXPECT_REFUSED(insert({.opcode = Opcode::RawText}, {}),
                 "Unsupported: raw text that has not been parsed, in function @f");
}

TEST(Verifier, RefusesBrokenGlobals) {
  static const Value kOne[] = {Value::small_int(kI8, 1)};
  static const std::string_view kMember = bytes_of<Value>(kOne);
  EXPECT_REFUSED((variable.initializer = {}, variable.linkage = Linkage::Weak),
                 "in variable @v: a declaration must have external or extern_weak linkage");
  EXPECT_REFUSED(variable.linkage = Linkage::ExternWeak,
                 "a definition cannot have extern_weak linkage");
  EXPECT_REFUSED((variable.linkage = Linkage::Private, variable.visibility = Visibility::Hidden),
                 "a private or internal global must have default visibility");
  EXPECT_REFUSED(variable.value_type = kToken, "a variable cannot have this type");
  EXPECT_REFUSED(variable.value_type = {}, "the global is malformed");
  EXPECT_REFUSED(variable.value_type = kI8, "the initialiser is i32, but the variable is i8");
  EXPECT_REFUSED(variable.initializer = sum, "a constant is needed here");
  EXPECT_REFUSED(module.erase_global(module.find_global("v")), "an erased global is still in use");
  EXPECT_REFUSED(module[module.find_global("a")].initializer = kOne[0],
                 "an alias needs a target of its own pointer type");
  EXPECT_REFUSED(module[function].value_type = kI8, "a function needs a function type");
  EXPECT_REFUSED(module.metadata.reserve(), "a metadata node is used but never defined");
  EXPECT_REFUSED(initialise({.type = kLabel}), "this type has no constants");
  EXPECT_REFUSED(initialise({.kind = ConstantKind::Integer, .type = kI128}),
                 "a constant is malformed");
  EXPECT_REFUSED(initialise({.kind = ConstantKind::InlineAsm, .type = kPtr}),
                 "inline assembly can only be called");
  EXPECT_REFUSED(initialise({.kind = ConstantKind::RawText, .type = kPtr}), "Unsupported");
  EXPECT_REFUSED(initialise({.kind = ConstantKind::Aggregate,
                             .type = module.types.array(kI8, 2),
                             .payload = kMember}),
                 "a constant has the wrong number of members for its type");
  EXPECT_REFUSED(initialise({.kind = ConstantKind::Aggregate,
                             .type = module.types.array(kI1, 1),
                             .payload = kMember}),
                 "a constant's member has the wrong type");
  EXPECT_REFUSED(
      initialise({.kind = ConstantKind::BlockAddress,
                  .type = kPtr,
                  .payload = bytes_of<Value>(std::vector<Value>({function, BlockId(9)}))}),
      "blockaddress names a block that its function does not have");

  EXPECT_REFUSED(attribute(kFunctionSlot, {AttributeKind::NonNull}),
                 "does not apply to a function");
  EXPECT_REFUSED(attribute(kResultSlot, {AttributeKind::Cold}), "does not apply to a result");
  EXPECT_REFUSED(attribute(kFirstParameterSlot, {AttributeKind::Cold}),
                 "does not apply to a parameter");
  EXPECT_REFUSED(attribute(kFunctionSlot, {AttributeKind::Preallocated}), "needs a type");
  EXPECT_REFUSED(attribute(kFunctionSlot, {AttributeKind::AlignStack}),
                 "needs a power of two up to 2^32");
  EXPECT_REFUSED(attribute(kFirstParameterSlot + 1, {AttributeKind::NoUndef}),
                 "there are attributes after the last parameter");

  EXPECT_REFUSED(module.types.integer(0), "an integer has 1 to 8388608 bits");
  EXPECT_REFUSED(module.types.pointer(1 << 24), "an address space has at most 24 bits");
  EXPECT_REFUSED(module.types.vector(kVoid, 2), "a vector holds integers, floats or pointers");
  EXPECT_REFUSED(module.types.vector(kI8, 0), "a vector has 1 to 4294967295 elements");
  EXPECT_REFUSED(module.types.array(kVoid, 2),
                 "in type [2 x void]: an array cannot hold this element type");
  EXPECT_REFUSED(module.types.literal_struct({&kLabel, 1}), "a struct cannot hold this field type");
  EXPECT_REFUSED(module.types.function(kLabel, {}), "a function cannot return this type");
  EXPECT_REFUSED(module.types.function(kI8, {&kVoid, 1}),
                 "a function cannot take this parameter type");
}

TEST(Verifier, SurvivesRandomDamage) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int refused = 0;
  constexpr int kRounds = 20'000;
  for (int round = 0; round < kRounds; ++round) {
    Damage damaged;
    Body& body = damaged.body;
    const InstId id(1 + random() % (body.inst_limit() - 1));
    const auto any_value = [&] {
      return Value::from_bits(random() % 8 << Value::kIndexBits | random() % 9);
    };
    Inst inst{.opcode = static_cast<Opcode>(random() % std::size(kOpcodeInfo)),
              .detail = static_cast<uint8_t>(random() % 2 * random()),
              .flags = static_cast<uint16_t>(random() % 2 * random()),
              .type = TypeId(random() % 24)};
    inst.set_extra(static_cast<uint32_t>(random() % 24 - 1));
    const size_t fixed = info(inst.opcode).operand_count;
    std::vector<Value> operands(fixed == kPooled ? random() % 5 : fixed);
    std::ranges::generate(operands, any_value);
    const InstId added = body.create(inst, operands);
    if (has_trait(inst.opcode, kHoldsAttachments)) body.set_attachments(added, {});
    body.insert_before(id, added);
    refused += verdict(damaged.module) == "valid" ? 0 : 1;
  }
  EXPECT_GT(refused, kRounds * 9 / 10);
  EXPECT_LT(refused, kRounds);
}

// A quadratic or recursive verifier would not finish these.
TEST(Verifier, HandlesHugeSwitchesPhisAndChains) {
  constexpr int kCount = 200'000;
  std::string cases;
  std::string entries = "[0, %entry]";
  std::string blocks;
  for (int index = 0; index < kCount; ++index) {
    append(cases, " i32 ", kCount - index, ", label %b", index);
    append(entries, ", [%v", index, ", %b", index, "]");
    append(blocks, "b", index, ": %v", index, " = add i32 %i, 1  br i1 %c, label %end, label %b",
           index + 1, "\n");
  }
  const std::string body = concat("switch i32 %i, label %end [", cases, "]\n", blocks, "b", kCount,
                                  ": ret void\nend: phi i32 ", entries);
  EXPECT_EQ(verdict(format::parse_module(in_function(body), "t.ll")), "valid");
}

// `upper` dominates `lower` exactly if removing it cuts `lower` off.
TEST(DominatorTree, AgreesWithTheDefinitionOnRandomGraphs) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  Cfg graph;
  Cfg cut;
  DominatorTree<BlockId> tree;
  for (int round = 0; round < 3000; ++round) {
    const size_t size = 1 + random() % 30;
    SideTable<BlockId, std::vector<BlockId>> edges(size);
    for (size_t count = size + random() % size; count > 0; --count) {
      const size_t from = count < size ? count - 1 : random() % size;
      edges[BlockId(from)].emplace_back(random() % 4 == 0 ? random() % size
                                                          : (from + 1 + random() % 2) % size);
    }
    const auto build_without = [&](Cfg& built, BlockId removed) {
      built.build(size, BlockId(0), [&](BlockId node, auto add) {
        if (node != removed) std::ranges::for_each(edges[node], add);
      });
    };
    build_without(graph, {});
    graph.find_predecessors();
    tree.build(graph);
    for (const BlockId upper : graph.order()) {
      build_without(cut, upper);
      for (const BlockId lower : graph.order()) {
        const bool dominates = upper == lower || !cut.is_reachable(lower);
        ASSERT_EQ(tree.dominates(upper, lower), dominates) << "round " << round;
        ASSERT_EQ(tree.parent(lower) == upper,
                  dominates && tree.depth(lower) == tree.depth(upper) + 1);
      }
    }
  }
}

}  // namespace
}  // namespace dropforge::ir
