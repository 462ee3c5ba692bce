#include "jit/loader.h"

#include <gnu/lib-names.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ExecutionEngine/JITSymbol.h>
#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Memory.h>

#include "base/error.h"
#include "base/library.h"
#include "base/shape.h"

namespace tempe::jit {
namespace {

using llvm::sys::Memory;

/// libm's handle also finds the C library's own functions.
void* address_of(llvm::StringRef symbol) {
  return library_symbol(symbol.starts_with("Sleef_") ? "libsleef.so.3" : LIBM_SO, symbol.str());
}

/// The addresses of what an object file calls. They are found before linking, as no exception may cross LLVM.
class Imports final : public llvm::LegacyJITSymbolResolver {
 public:
  explicit Imports(const llvm::object::ObjectFile& file) {
    for (const llvm::object::SymbolRef& symbol : file.symbols()) {
      if ((llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) == 0) continue;
      const llvm::StringRef name = llvm::cantFail(symbol.getName());
      if (!name.empty()) addresses_[name] = reinterpret_cast<uintptr_t>(address_of(name));
    }
  }

  llvm::JITSymbol findSymbol(const std::string& name) override {
    return {addresses_.lookup(name), llvm::JITSymbolFlags::Exported};
  }
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string&) override { return nullptr; }

 private:
  llvm::StringMap<uintptr_t> addresses_;
};

/// Code and constants share one mapping: most kernels take one page, and two system calls.
class Sections final : public llvm::RuntimeDyld::MemoryManager {
 public:
  explicit Sections(const llvm::sys::MemoryBlock& block)
      : free_(block.base()), free_bytes_(block.allocatedSize()) {}

  uint8_t* allocateCodeSection(uintptr_t size, unsigned alignment, unsigned, llvm::StringRef) override {
    auto* start = static_cast<uint8_t*>(std::align(std::max(alignment, 64U), size, free_, free_bytes_));
    if (start == nullptr) return nullptr;
    free_ = start + size;
    free_bytes_ -= size;
    return start;
  }
  uint8_t* allocateDataSection(uintptr_t size, unsigned alignment, unsigned id, llvm::StringRef name,
                               bool) override {
    return allocateCodeSection(size, alignment, id, name);
  }
  void registerEHFrames(uint8_t*, uint64_t, size_t) override {}
  void deregisterEHFrames() override {}
  bool finalizeMemory(std::string*) override { return false; }

 private:
  void* free_;
  size_t free_bytes_;
};

class LoadedKernel final : public Kernel {
 public:
  explicit LoadedKernel(std::string_view object) {
    auto file = llvm::object::ObjectFile::createELFObjectFile(llvm::MemoryBufferRef(object, "kernel"));
    if (!file) throw InternalError(llvm::toString(file.takeError()));
    Imports imports(**file);

    // The linker adds padding, and a stub for each call. Pages that stay untouched cost nothing.
    const size_t bytes = 4 * object.size();
    std::error_code error;
    memory_ = llvm::sys::OwningMemoryBlock(
        Memory::allocateMappedMemory(bytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
    if (error) {
      fail(ErrorKind::Memory, "cannot allocate {} for machine code",
           format_bytes(static_cast<double>(bytes)));
    }

    Sections sections(memory_.getMemoryBlock());
    llvm::RuntimeDyld linker(sections, imports);
    linker.loadObject(**file);
    if (!linker.hasError()) linker.resolveRelocations();
    if (linker.hasError()) throw InternalError(linker.getErrorString().str());
    function_ = reinterpret_cast<Function>(linker.getSymbolLocalAddress(kKernelSymbol));
    expect(function_ != nullptr, "a kernel in the object file");

    error = Memory::protectMappedMemory(memory_.getMemoryBlock(), Memory::MF_READ | Memory::MF_EXEC);
    if (error) fail(ErrorKind::Memory, "the system does not let generated code run: {}", error.message());
  }

 private:
  llvm::sys::OwningMemoryBlock memory_;
};

}  // namespace

std::shared_ptr<const Kernel> load_object(std::string_view object) {
  return std::make_shared<LoadedKernel>(object);
}

}  // namespace tempe::jit
