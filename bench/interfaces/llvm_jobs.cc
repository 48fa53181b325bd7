// Times LLVM's C interface at the same jobs; see jobs.h. It is the only program that links LLVM.
#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <memory>
#include <stdexcept>
#include <utility>

#include "jobs.h"

namespace {

using jobs::least_time;

struct Module {
  /// It frees the modules that are left in it.
  std::shared_ptr<LLVMOpaqueContext> context{LLVMContextCreate(), LLVMContextDispose};
  LLVMModuleRef code = nullptr;
};

void require(bool holds, const char* job) {
  if (!holds) throw std::runtime_error(std::string("LLVM failed to ") + job);
}

Module build(int instructions) {
  Module module;
  LLVMContextRef context = module.context.get();
  module.code = LLVMModuleCreateWithNameInContext("", context);
  LLVMTypeRef word = LLVMInt64TypeInContext(context);
  LLVMValueRef function = LLVMAddFunction(module.code, "main", LLVMFunctionType(word, &word, 1, 0));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMValueRef argument = LLVMGetParam(function, 0), value = argument;
  for (int step = 0; step < instructions / 3; ++step) {
    LLVMValueRef product = LLVMBuildMul(builder, value, LLVMConstInt(word, step + 3, 0), "");
    value = LLVMBuildXor(builder, LLVMBuildAdd(builder, product, argument, ""), value, "");
  }
  LLVMBuildRet(builder, value);
  LLVMDisposeBuilder(builder);
  return module;
}

Module read(const std::string& bytes, Module module = {}) {
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRange(bytes.data(), bytes.size(), "", 1);
  char* message = nullptr;
  require(!LLVMParseIRInContext2(module.context.get(), buffer, &module.code, &message), "parse");
  LLVMDisposeMemoryBuffer(buffer);
  return module;
}

void verify(const Module& module) {
  require(!LLVMVerifyModule(module.code, LLVMReturnStatusAction, nullptr), "verify");
}

void emit(const Module& module, LLVMCodeGenOptLevel level, LLVMCodeGenFileType form) {
  const char* triple = LLVMGetTarget(module.code);
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  require(!LLVMGetTargetFromTriple(triple, &target, &message), "find the target");
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(target, triple, "", "", level, LLVMRelocPIC, LLVMCodeModelDefault);
  if (level != LLVMCodeGenLevelNone) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    require(!LLVMRunPasses(module.code, "default<O2>", machine, options), "optimise");
    LLVMDisposePassBuilderOptions(options);
  }
  LLVMMemoryBufferRef output = nullptr;
  require(!LLVMTargetMachineEmitToMemoryBuffer(machine, module.code, form, &message, &output),
          "emit");
  LLVMDisposeMemoryBuffer(output);
  LLVMDisposeTargetMachine(machine);
}

void find_main(const Module& module) {
  LLVMMCJITCompilerOptions options;
  LLVMInitializeMCJITCompilerOptions(&options, sizeof options);
  options.EnableFastISel = true;
  LLVMExecutionEngineRef engine = nullptr;
  char* message = nullptr;
  require(
      !LLVMCreateMCJITCompilerForModule(&engine, module.code, &options, sizeof options, &message) &&
          LLVMGetFunctionAddress(engine, "main") != 0,
      "compile in memory");
  LLVMDisposeExecutionEngine(engine);
}

jobs::Table list_jobs(const std::string& input, const std::string& host) {
  const std::string bytes = jobs::content_of(input);
  const auto on_input = [=](auto work) {
    return [=] { return least_time([&] { return read(bytes); }, work); };
  };
  const auto to = [&](LLVMCodeGenFileType form, LLVMCodeGenOptLevel level) {
    return on_input([=](Module& module) { emit(module, level, form); });
  };
  const auto both = [=] {
    const Module first = read(jobs::content_of(host));
    return std::pair(first, read(bytes, first));
  };
  const auto link = [](auto& modules) {
    require(!LLVMLinkModules2(modules.first.code, modules.second.code), "link");
  };
  return {
      {"read", [=] { return least_time([&] { read(bytes); }); }},
      {"verify", on_input(verify)},
      {"print",
       on_input([](Module& module) { LLVMDisposeMessage(LLVMPrintModuleToString(module.code)); })},
      {"bitcode", on_input([](Module& module) {
         LLVMDisposeMemoryBuffer(LLVMWriteBitcodeToMemoryBuffer(module.code));
       })},
      {"copy", on_input([](Module& module) { LLVMDisposeModule(LLVMCloneModule(module.code)); })},
      {"link", [=] { return least_time(both, link); }},
      {"O0", to(LLVMObjectFile, LLVMCodeGenLevelNone)},
      {"lines", to(LLVMObjectFile, LLVMCodeGenLevelNone)},
      {"O2", to(LLVMObjectFile, LLVMCodeGenLevelDefault)},
      {"assembly", to(LLVMAssemblyFile, LLVMCodeGenLevelNone)},
      {"jit", on_input(find_main)},
      {"build", [=] { return least_time([&] { build(std::stoi(input)); }); }},
      {"build-jit", [=] { return least_time([&] { find_main(build(std::stoi(input))); }); }},
  };
}

}  // namespace

int main(int argc, char** argv) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMLinkInMCJIT();
  return jobs::run(argc, argv, list_jobs);
}
