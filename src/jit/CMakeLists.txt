find_library(XXHASH_LIBRARY libxxhash.a REQUIRED)
tempe_layer(jit USES base LIBRARIES LLVMRuntimeDyld ${XXHASH_LIBRARY})
target_include_directories(tempe_jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
