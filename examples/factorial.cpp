// Builds a factorial function, prints its IR, compiles it in memory and calls it.
#include <dropforge/builder.h>
#include <dropforge/compile.h>

#include <cinttypes>
#include <cstdio>

int main() {
  dropforge::Module module("factorial");
  const dropforge::Type i64 = module.int_type(64);
  const dropforge::Function function =
      module.add_function("factorial", module.function_type(i64, {i64}));
  const dropforge::Value n = function.arg(0);
  const dropforge::Value one = i64.constant(1);
  n.set_name("n");

  dropforge::IRBuilder builder(function.append_basic_block("entry"));
  builder.if_then(builder.icmp_signed("<=", n, one), [&] { builder.ret(one); });
  const dropforge::Value rest = builder.call(function, {builder.sub(n, one)}, "rest");
  builder.ret(builder.mul(n, rest));
  std::printf("%s\n", module.str().c_str());

  const dropforge::JitCode code = dropforge::jit(module);
  const auto factorial = code.function<int64_t(int64_t)>("factorial");
  std::printf("20! = %" PRId64 "\n", factorial(20));
}
