// Uses the public headers only, as a program that embeds the library would.
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <optional>
#include <random>

#include "dropforge/builder.h"
#include "tools.h"

namespace dropforge {
namespace {

class Building : public testing::Test {
 public:
  Module module;
  Type i1 = module.int_type(1);
  Type i32 = module.int_type(32);
  Type i64 = module.int_type(64);
  Type f64 = module.double_type();
  Type ptr = module.pointer_type();
  Function function = module.add_function("f", module.function_type(i32, {i32, f64, ptr, i1}));
  Value i = named(0, "i");
  Value x = named(1, "x");
  Value p = named(2, "p");
  Value c = named(3, "c");
  IRBuilder b{function.append_basic_block("entry")};

  Value named(size_t index, const char* name) const {
    function.arg(index).set_name(name);
    return function.arg(index);
  }

  /// Both verifiers accept the module.
  void expect_valid() const {
    EXPECT_NO_THROW(module.verify()) << module.str();
    if (!test::has_llvm()) return;
    const test::Workspace workspace;
    workspace.write("built.ll", module.str());
    workspace.run("llvm-as-22 built.ll");
  }
};

/// An instruction's text after its name.
std::string text(const Value& value) {
  const std::string line = value.str();
  return line.starts_with('%') ? line.substr(line.find(" = ") + 3) : line;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_ERROR(action, message) EXPECT_EQ(error_of([&] { action; }), message)

TEST_F(Building, Arithmetic) {
  using Binary =
      Instruction (IRBuilder::*)(const Value&, const Value&, std::string_view, std::string_view);
  const std::pair<Binary, std::string> operations[] = {
      {&IRBuilder::add, "add"},   {&IRBuilder::sub, "sub"},   {&IRBuilder::mul, "mul"},
      {&IRBuilder::udiv, "udiv"}, {&IRBuilder::sdiv, "sdiv"}, {&IRBuilder::urem, "urem"},
      {&IRBuilder::srem, "srem"}, {&IRBuilder::shl, "shl"},   {&IRBuilder::lshr, "lshr"},
      {&IRBuilder::ashr, "ashr"}, {&IRBuilder::and_, "and"},  {&IRBuilder::or_, "or"},
      {&IRBuilder::xor_, "xor"},  {&IRBuilder::fadd, "fadd"}, {&IRBuilder::fsub, "fsub"},
      {&IRBuilder::fmul, "fmul"}, {&IRBuilder::fdiv, "fdiv"}, {&IRBuilder::frem, "frem"}};
  for (const auto& [method, name] : operations) {
    const Value operand = name[0] == 'f' ? x : i;
    EXPECT_EQ((b.*method)(operand, operand, {}, {}).opname(), name);
  }
  EXPECT_EQ(b.sub(i, i32.constant(-2), "d", "nsw nuw").str(), "%d = sub nuw nsw i32 %i, -2");
  EXPECT_EQ(text(b.neg(i)), "sub i32 0, %i");
  EXPECT_EQ(text(b.not_(i)), "xor i32 %i, -1");
  EXPECT_EQ(text(b.fneg(x, "", "fast")), "fneg fast double %x");
  EXPECT_EQ(text(b.freeze(i)), "freeze i32 %i");
  EXPECT_EQ(text(b.select(c, i, i32.null())), "select i1 %c, i32 %i, i32 0");
  const std::pair<const char*, std::string> comparisons[] = {
      {"<", "lt"}, {"<=", "le"}, {">", "gt"}, {">=", "ge"}, {"==", "eq"}, {"!=", "ne"}};
  for (const auto& [sign, word] : comparisons) {
    const bool has_sign = word != "eq" && word != "ne";
    EXPECT_EQ(text(b.icmp_signed(sign, i, i)),
              (has_sign ? "icmp s" : "icmp ") + word + " i32 %i, %i");
    EXPECT_EQ(text(b.icmp_unsigned(sign, i, i)),
              (has_sign ? "icmp u" : "icmp ") + word + " i32 %i, %i");
    EXPECT_EQ(text(b.fcmp_ordered(sign, x, x)), "fcmp o" + word + " double %x, %x");
    EXPECT_EQ(text(b.fcmp_unordered(sign, x, x)), "fcmp u" + word + " double %x, %x");
  }
  EXPECT_EQ(text(b.fcmp_unordered("ord", x, x)), "fcmp ord double %x, %x");
  b.ret(i);
  expect_valid();
}

TEST_F(Building, CastsAndIntrinsics) {
  EXPECT_EQ(b.zext(i, i32), i);
  EXPECT_EQ(text(b.trunc(i, i1)), "trunc i32 %i to i1");
  EXPECT_EQ(text(b.zext(i, i64)), "zext i32 %i to i64");
  EXPECT_EQ(text(b.sext(i, i64)), "sext i32 %i to i64");
  EXPECT_EQ(text(b.fptrunc(x, module.float_type())), "fptrunc double %x to float");
  EXPECT_EQ(text(b.fpext(x, module.fp128_type())), "fpext double %x to fp128");
  EXPECT_EQ(text(b.fptoui(x, i32)), "fptoui double %x to i32");
  EXPECT_EQ(text(b.fptosi(x, i32)), "fptosi double %x to i32");
  EXPECT_EQ(text(b.uitofp(i, f64)), "uitofp i32 %i to double");
  EXPECT_EQ(text(b.sitofp(i, f64)), "sitofp i32 %i to double");
  EXPECT_EQ(text(b.ptrtoint(p, i64)), "ptrtoint ptr %p to i64");
  EXPECT_EQ(text(b.inttoptr(i, ptr)), "inttoptr i32 %i to ptr");
  EXPECT_EQ(text(b.bitcast(x, i64)), "bitcast double %x to i64");
  EXPECT_EQ(text(b.addrspacecast(p, module.pointer_type(1))),
            "addrspacecast ptr %p to ptr addrspace(1)");
  EXPECT_EQ(b.convert_from_fp16(b.convert_to_fp16(x), f64).type(), f64);

  const Value no = i1.constant(false);
  const std::pair<Instruction, const char*> calls[] = {
      {b.sadd_with_overflow(i, i), "llvm.sadd.with.overflow.i32"},
      {b.uadd_with_overflow(i, i), "llvm.uadd.with.overflow.i32"},
      {b.ssub_with_overflow(i, i), "llvm.ssub.with.overflow.i32"},
      {b.usub_with_overflow(i, i), "llvm.usub.with.overflow.i32"},
      {b.smul_with_overflow(i, i), "llvm.smul.with.overflow.i32"},
      {b.umul_with_overflow(i, i), "llvm.umul.with.overflow.i32"},
      {b.bswap(i), "llvm.bswap.i32"},
      {b.bitreverse(i), "llvm.bitreverse.i32"},
      {b.ctpop(module.vector_type(i64, 2).constant(3)), "llvm.ctpop.v2i64"},
      {b.ctlz(i, no), "llvm.ctlz.i32"},
      {b.cttz(i, no), "llvm.cttz.i32"},
      {b.fma(x, x, x), "llvm.fma.f64"},
      {b.assume(c), "llvm.assume"}};
  for (const auto& [call, name] : calls) EXPECT_EQ(call.operands()[0].name(), name);
  EXPECT_EQ(b.bswap(i).operands()[0], module.get_function("llvm.bswap.i32"));
  b.ret(i);
  expect_valid();
}

TEST_F(Building, MemoryAggregatesAndVectors) {
  const Type pair = module.identified_type("pair");
  pair.set_body({i32, module.array_type(f64, 2)});
  const Instruction slot = b.alloca(pair, "slot");
  const GlobalVariable counter = module.add_global("counter", i32);
  counter.set_initializer(i32.constant(7));
  EXPECT_EQ(text(b.alloca(i64, i)), "alloca i64, i32 %i");
  EXPECT_EQ(text(b.load(counter, "", 4)), "load i32, ptr @counter, align 4");
  EXPECT_EQ(text(b.store(x, p)), "store double %x, ptr %p");
  EXPECT_EQ(text(b.gep(slot, {i, i32.constant(1)}, "", "inbounds")),
            "getelementptr inbounds %pair, ptr %slot, i32 %i, i32 1");
  EXPECT_EQ(text(b.load_atomic(counter, "acquire", 4)),
            "load atomic i32, ptr @counter acquire, align 4");
  EXPECT_EQ(text(b.store_atomic(i, p, "release", 4)),
            "store atomic i32 %i, ptr %p release, align 4");
  EXPECT_EQ(text(b.atomic_rmw("umax", p, i, "seq_cst")), "atomicrmw umax ptr %p, i32 %i seq_cst");
  const Instruction exchange = b.cmpxchg(p, i, i, "acq_rel");
  exchange.set_flags("weak");
  EXPECT_EQ(text(exchange), "cmpxchg weak ptr %p, i32 %i, i32 %i acq_rel acquire");
  EXPECT_EQ(text(b.fence("acquire", "singlethread")), "fence syncscope(\"singlethread\") acquire");
  EXPECT_EQ(text(b.va_arg_(p, i64)), "va_arg ptr %p, i64");

  const Value whole = b.load(slot, "whole");
  EXPECT_EQ(b.extract_value(whole, {1, 0}).type(), f64);
  EXPECT_EQ(text(b.insert_value(whole, i, 0)), "insertvalue %pair %whole, i32 %i, 0");
  const Value vector = b.insert_element(module.vector_type(f64, 2).poison(), x, i, "v");
  EXPECT_EQ(text(b.extract_element(vector, i)), "extractelement <2 x double> %v, i32 %i");
  EXPECT_EQ(b.shuffle_vector(vector, vector, module.vector_type(i32, 4).null()).type().count(), 4U);
  EXPECT_EQ(b.gep(f64, p, {module.vector_type(i32, 2).constant(1)}).type().str(), "<2 x ptr>");
  b.ret(i);
  expect_valid();
}

TEST_F(Building, StructuredControlFlow) {
  Value slot;
  b.if_else(
      c,
      [&] {
        slot = b.goto_entry_block([&] { return b.alloca(i32, "slot"); });
        b.if_then(c, [&] { b.ret(i); });
      },
      [&] { b.store(i, slot); }, Likely::No);
  b.comment("the arms meet");
  b.ret(b.load(slot));
  std::string layout;
  for (const Block& block : function.blocks())
    layout += block.name() + ": " + text(block.terminator()) + "\n";
  EXPECT_EQ(layout,
            "entry: br i1 %c, label %if, label %else, !prof !0\n"
            "if: br i1 %c, label %if.1, label %endif.2\n"
            "else: br label %endif\n"
            "endif: ret i32 %0\n"
            "if.1: ret i32 %i\n"
            "endif.2: br label %endif\n");
  expect_valid();
}

TEST_F(Building, LateEdgesCallsAndExceptions) {
  const Block entry = b.block();
  const Block join = b.append_basic_block("join");
  const Block pad = b.append_basic_block("pad");
  const Block other = function.insert_basic_block(join, "other");
  const Block dead = b.append_basic_block("dead");
  const Function callee =
      module.add_function("callee", module.function_type(i32, {ptr}, VarArg::Yes));
  callee.set_calling_convention("x86_64_sysvcc");
  callee.add_attribute("nounwind");
  callee.arg(0).add_attribute({"byval", f64});
  function.set_personality(callee);
  function.add_attribute(Attribute::custom("frame-pointer", "all"));

  const Call call = b.call(callee, {p, x});
  call.set_tail("notail");
  call.add_argument_attribute(1, "noundef");
  EXPECT_EQ(
      text(call),
      "notail call x86_64_sysvcc i32 (ptr, ...) @callee(ptr byval(double) %p, double noundef %x)");
  EXPECT_EQ(text(b.load_reg(i64, "rax")), R"(call i64 asm "", "={rax}"())");
  EXPECT_EQ(text(b.store_reg(i, i32, "eax")), R"(call void asm sideeffect "", "{eax}"(i32 %i))");
  const Switch choice = b.switch_(i, other);
  b.position_at_end(join);
  const Phi phi = b.phi(i32);
  b.ret(phi);
  for (int number = 0; number < 9; ++number) {
    choice.add_case(number, join);
    phi.add_incoming(i, entry);
  }
  b.position_at_end(other);
  phi.add_incoming(b.invoke(callee, {p}, join, pad), other);
  b.position_at_end(pad);
  const LandingPad exception = b.landingpad(module.struct_type({ptr, i32}));
  exception.add_clause(ptr.null());
  b.resume(exception);
  b.position_at_end(dead);
  b.branch_indirect(dead.address()).add_destination(dead);
  EXPECT_EQ(phi.operands().size(), 20U);
  expect_valid();
}

TEST_F(Building, EditsAndRenames) {
  const Instruction first = b.add(i, i, "sum");
  const Instruction second = b.add(first, first, "sum");
  b.ret(second);
  EXPECT_EQ(second.name(), "sum.1");
  b.position_before(first);
  b.mul(i, i, "before");
  first.replace_with(i);
  b.position_after(second);
  const Instruction extra = b.sub(i, i, "sum");
  EXPECT_EQ(extra.name(), "sum");
  b.position_before(extra);
  b.remove(extra);
  b.shl(i, i, "last");
  std::string body;
  for (const Instruction& instruction : b.block().instructions()) body += instruction.str() + "; ";
  EXPECT_EQ(body,
            "%before = mul i32 %i, %i; %sum.1 = add i32 %i, %i; %last = shl i32 %i, %i; ret i32 "
            "%sum.1; ");

  const GlobalVariable greeting = module.add_string("hi");
  greeting.set_name("f");
  EXPECT_TRUE(greeting.name().starts_with("f."));
  EXPECT_EQ(module.get_function("f"), function);
  module.add_alias("tail", i1,
                   module.constant_gep(module.int_type(8), greeting, {i64.constant(1)}));
  EXPECT_EQ(module.constant_cast("ptrtoint", function, i64).str(), "ptrtoint (ptr @f to i64)");
  module.add_named_metadata(
      "notes", module.add_metadata(
                   {module.metadata_string("a"),
                    i32.constant(1),
                    {},
                    module.add_debug_info("DIBasicType",
                                          {{"name", "int"},
                                           {"size", 32},
                                           DebugField::keyword("encoding", "DW_ATE_signed")})}));
  EXPECT_NE(module.str().find(R"(!DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed))"),
            std::string::npos);
  expect_valid();
}

TEST_F(Building, TypeErrorsShowTheTypesAndAddNothing) {
  EXPECT_ERROR(b.add(i, i64.null()),
               "TypeError: add: the operands must have the same type; got (i32, i64)");
  EXPECT_ERROR(b.ret(x),
               "TypeError: ret: the value must have the function's result type; got (double) in a "
               "function that returns i32");
  EXPECT_ERROR(b.zext(i, i1),
               "TypeError: zext: the cast takes an integer to a wider integer; got (i32) to i1");
  EXPECT_ERROR(b.call(function, {x, x, p, c}),
               "TypeError: call: an argument must have its parameter's type; got (double, double, "
               "ptr, i1) for i32 (i32, double, ptr, i1)");
  EXPECT_ERROR(b.if_then(i, [] {}),
               "TypeError: br: a branch's condition must be i1; got (i32, label, label)");
  EXPECT_ERROR(b.load(p),
               "TypeError: %p is neither an alloca nor a global, so the type that it points to "
               "must be given");
  EXPECT_ERROR(b.sadd_with_overflow(i, x),
               "TypeError: llvm.sadd.with.overflow does not take (i32, double)");
  EXPECT_ERROR(module.array_type(module.void_type(), 1),
               "TypeError: an array cannot hold this element type; got void");
  EXPECT_ERROR(module.struct_type({i32}).aggregate({i64.null()}),
               "TypeError: member 0 of { i32 } is i32; got i64");
  EXPECT_ERROR(module.add_global("g", i32).set_initializer(f64.null()),
               "TypeError: @g holds i32; got double");
  EXPECT_ERROR(i32.constant(1.5), "TypeError: i32 is not a type that can hold this number");
  EXPECT_ERROR(function.arg(0).add_attribute("nonnull"),
               "TypeError: the attribute 'nonnull' does not apply to this type; got i32");
  EXPECT_ERROR(module.add_global("f", i32), "NameError: the module already has a global @f");
  EXPECT_ERROR(b.add(i, i, "", "exact"), "UsageError: add has no flag 'exact'");
  EXPECT_ERROR(
      b.icmp_signed("=", i, i),
      "UsageError: unknown comparison '='; the choices are '==', '>', '>=', '<', '<=', '!='");
  EXPECT_ERROR(b.store(i, p, 3),
               "UsageError: an alignment must be a power of two up to 2^32; got 3");
  EXPECT_TRUE(b.block().instructions().empty());
  EXPECT_EQ(function.blocks().size(), 1U);

  const Phi phi = b.phi(i32);
  EXPECT_ERROR(
      phi.add_incoming(x, b.block()),
      "TypeError: phi: an incoming value must have the phi's type; got (double, label) for i32");
  phi.erase();
  b.unreachable();
  EXPECT_ERROR(b.add(i, i), "UsageError: add: a terminator must be last in the block %entry");
  expect_valid();
}

TEST_F(Building, BadHandlesThrow) {
  const std::string stale =
      "UsageError: the handle is stale: what it named has been erased or replaced";
  const std::string null = "UsageError: the handle is null, or the module has been moved from";
  const std::string gone = "UsageError: the handle's module no longer exists";
  std::optional<Module> other(module);
  const Value foreign = other->int_type(32).null();
  EXPECT_ERROR(b.add(i, Value()), null);
  EXPECT_ERROR(IRBuilder().ret_void(), "UsageError: the builder has no position");
  EXPECT_ERROR(b.add(i, foreign), "UsageError: the handle belongs to another module");
  EXPECT_ERROR(b.neg(module.add_function("g", function.value_type()).arg(0)),
               "UsageError: the value belongs to another function");
  EXPECT_ERROR(i.as<Phi>().add_incoming(i, b.block()), "UsageError: '%i' is not an instruction");
  IRBuilder orphan(other->get_function("f").entry_block());
  other.reset();
  EXPECT_ERROR(foreign.str(), gone);
  EXPECT_ERROR(orphan.unreachable(), gone);

  const Instruction sum = b.add(i, i);
  sum.erase();
  EXPECT_ERROR(b.neg(sum), stale);
  const Block block = b.append_basic_block();
  block.erase();
  EXPECT_ERROR(b.branch(block), stale);
  b.ret(i);

  Module moved = std::move(module);
  EXPECT_EQ(&b.module(), &moved);
  EXPECT_ERROR(module.str(), null);  // NOLINT(bugprone-use-after-move)
  function.set_linkage("weak");
  moved.link_in(Module::parse("define i32 @f(i32 %a, double, ptr, i1) { ret i32 %a }"));
  EXPECT_ERROR(i.str(), stale);
  EXPECT_EQ(function.arg(0).name(), "a");
  function.erase();
  EXPECT_ERROR(function.name(), stale);
}

TEST_F(Building, ConstantsAreRoundedAsTheHardwareDoes) {
  const auto extended = [&](double number) {
    const long double wide = number;
    uint64_t words[2] = {};
    std::memcpy(words, &wide, 10);
    return module.x86_fp80_type().from_bits(words);
  };
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 20'000; ++round) {
    // Short significands make ties common.
    const double number = round % 2 == 0 ? std::bit_cast<double>(random())
                                         : std::ldexp(static_cast<double>(random() >> 38),
                                                      static_cast<int>(random() % 320) - 190);
    if (std::isnan(number)) continue;
    const uint64_t single = std::bit_cast<uint32_t>(static_cast<float>(number));
    ASSERT_EQ(module.float_type().constant(number), module.float_type().from_bits({single}))
        << number;
    ASSERT_EQ(f64.constant(number), f64.from_bits({std::bit_cast<uint64_t>(number)})) << number;
    if (std::numeric_limits<long double>::digits == 64) {
      ASSERT_EQ(module.x86_fp80_type().constant(number), extended(number)) << number;
    }
  }
  EXPECT_EQ(module.half_type().constant(65520.0).str(), "0xH7C00");
  EXPECT_EQ(module.half_type().constant(std::nan("")).str(), "0xH7E00");
  EXPECT_EQ(module.bfloat_type().constant(-2).str(), "0xRC000");
  EXPECT_EQ(module.fp128_type().constant(1.5).str(), "0xL00000000000000003FFF800000000000");
  EXPECT_EQ(module.int_type(128).constant(UINT64_MAX).str(), "18446744073709551615");
  EXPECT_EQ(module.int_type(128).constant(-1).str(), "-1");
}

}  // namespace
}  // namespace dropforge
