cmake_minimum_required(VERSION 3.28)
project(Tempe VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINKER_TYPE LLD)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
# GCC may give a function an empty cold part. LLD then drops the unwinding record of the code that has the same address,
# and an exception through that code aborts.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-reorder-blocks-and-partition>)
if(TEMPE_SANITIZER)
  include(cmake/Sanitizers.cmake)
endif()

include(cmake/Layers.cmake)

# Under pip, the libraries of the active environment come before the system's.
list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})

find_package(fmt REQUIRED)
find_package(MLIR REQUIRED CONFIG)

# MLIR's static libraries name the shared LLVM, which would be a second copy and triple the start-up time.
foreach(library IN LISTS MLIR_EXPORTED_TARGETS)
  get_property(needs TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM needs REPLACE "^LLVM$" LLVMSupport)
  set_property(TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES ${needs})
endforeach()

# One shared library serves the command, Python and the tests. LLVM, MLIR and BLAS are linked into it statically
# and hidden, so that it starts quickly and cannot clash with another copy in the same process.
add_library(tempe_core SHARED)
target_link_options(tempe_core PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
  LINKER:-Bsymbolic LINKER:--gc-sections LINKER:--build-id
  LINKER:-z,keep-text-section-prefix # Static constructors then lie together, and start-up touches fewer pages.
  LINKER:--wrap=_Znwm LINKER:--wrap=_ZdlPvm) # See src/base/small_blocks.cpp.
target_link_libraries(tempe_core PUBLIC fmt::fmt)

foreach(layer base prim loops data catalog io jit throughput runtime profile ir compiler cluster array ops federated store lang cli)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(src/compat)
add_subdirectory(extensions)
add_subdirectory(python)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(TempeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
if(SKBUILD)
  include(cmake/InstallWheel.cmake)
else()
  include(cmake/InstallLibrary.cmake)
  enable_testing()
  add_subdirectory(tests)
endif()
