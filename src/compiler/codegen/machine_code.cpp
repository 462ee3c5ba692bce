#include "compiler/codegen/machine_code.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <array>
#include <memory>

#include "base/error.h"

namespace tempe::compiler {
namespace {

void initialise_llvm() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  // Strength reduction takes a quarter of the back end's time, and vector loops have integer units to spare.
  // This copy of LLVM is private, so the option reaches no other.
  llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup("disable-lsr");
  expect(option != nullptr && !option->addOccurrence(0, option->ArgStr, "true"),
         "an option to skip strength reduction");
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

void set_attributes(llvm::Function& function, const Target& target) {
  // Without these, LLVM splits 512-bit vectors in two on most Intel CPUs.
  const std::string bits = std::to_string(8 * target.vector_bytes);
  function.addFnAttr("prefer-vector-width", bits);
  function.addFnAttr("min-legal-vector-width", bits);
  // Or else spilled vectors straddle cache lines.
  function.addFnAttr(
      llvm::Attribute::getWithStackAlignment(function.getContext(), llvm::Align(target.vector_bytes)));
  function.setDoesNotThrow();
}

/// LLVM's passes for one target. Setting them up takes longer than compiling a small kernel, so they are used
/// again.
class BackEnd {
 public:
  BackEnd(const Target& target, Passes passes) : target_(target), machine_(make_machine(target)) {
    if (passes == Passes::Scalar) {
      passes_.add(llvm::createTargetTransformInfoWrapperPass(machine_->getTargetIRAnalysis()));
      passes_.add(llvm::createTypeBasedAAWrapperPass());
      passes_.add(llvm::createPromoteMemoryToRegisterPass());
      passes_.add(llvm::createEarlyCSEPass(true));
      passes_.add(llvm::createInstructionCombiningPass());
      passes_.add(llvm::createCFGSimplificationPass());
      passes_.add(llvm::createLICMPass());
      passes_.add(llvm::createEarlyCSEPass(true));
      passes_.add(llvm::createCFGSimplificationPass());
    }
    expect(!machine_->addPassesToEmitFile(passes_, stream_, nullptr, llvm::CodeGenFileType::ObjectFile),
           "a back end that writes object files");
  }

  bool serves(const Target& target) const {
    constexpr int kMostUses = 256;  // The passes keep the room that their largest kernel took.
    return uses_ < kMostUses && target.cpu == target_.cpu && target.features == target_.features;
  }

  std::string compile(llvm::Module& module) {
    module.setTargetTriple(machine_->getTargetTriple());
    module.setDataLayout(machine_->createDataLayout());
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) set_attributes(function, target_);
    }
    ++uses_;
    object_.clear();
    passes_.run(module);
    return std::string(object_);
  }

 private:
  Target target_;
  int uses_ = 0;
  std::unique_ptr<llvm::TargetMachine> machine_;
  llvm::SmallString<0> object_;
  llvm::raw_svector_ostream stream_{object_};
  llvm::legacy::PassManager passes_;
};

}  // namespace

std::string emit_object(llvm::Module& module, const Target& target, Passes passes) {
  std::string problems;
  llvm::raw_string_ostream report(problems);
  if (llvm::verifyModule(module, &report)) throw InternalError(problems);

  thread_local std::array<std::unique_ptr<BackEnd>, 2> back_ends;
  std::unique_ptr<BackEnd>& back_end = back_ends[static_cast<size_t>(passes)];
  if (!back_end || !back_end->serves(target)) back_end = std::make_unique<BackEnd>(target, passes);
  return back_end->compile(module);
}

}  // namespace tempe::compiler
