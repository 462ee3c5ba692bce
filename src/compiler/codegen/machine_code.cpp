#include "compiler/codegen/machine_code.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "base/error.h"

namespace tempe::compiler {
namespace {

void initialise_llvm() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  [[maybe_unused]] static const bool initialised = (initialise_llvm(), true);
  const llvm::Triple triple(target.triple);
  std::string error;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  if (back_end == nullptr) throw InternalError(error);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;  // Fuses `llvm.fmuladd`, and nothing else.
  return std::unique_ptr<llvm::TargetMachine>(
      back_end->createTargetMachine(triple, target.cpu, target.features, options, llvm::Reloc::PIC_,
                                    llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

/// Making one takes longer than compiling a small kernel, and threads cannot share it.
llvm::TargetMachine& machine_for(const Target& target) {
  thread_local std::unique_ptr<llvm::TargetMachine> machine;
  if (!machine || machine->getTargetCPU() != target.cpu ||
      machine->getTargetFeatureString() != target.features) {
    machine = make_machine(target);
  }
  return *machine;
}

void set_attributes(llvm::Function& function, const Target& target) {
  // Without these, LLVM splits 512-bit vectors in two on most Intel CPUs.
  const std::string bits = std::to_string(8 * target.vector_bytes);
  function.addFnAttr("prefer-vector-width", bits);
  function.addFnAttr("min-legal-vector-width", bits);
  function.setDoesNotThrow();
}

}  // namespace

std::string emit_object(llvm::Module& module, const Target& target) {
  llvm::TargetMachine& machine = machine_for(target);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) set_attributes(function, target);
  }

  std::string problems;
  llvm::raw_string_ostream report(problems);
  if (llvm::verifyModule(module, &report)) throw InternalError(problems);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  expect(!machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile),
         "a back end that writes object files");
  passes.run(module);
  return std::string(object);
}

}  // namespace tempe::compiler
