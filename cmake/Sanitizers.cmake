# The builds of `./dev sanitize` and `./dev fuzz`. TEMPE_SANITIZER is `address` or `thread`; the compiler is Clang.

set(checks ${TEMPE_SANITIZER})
if(TEMPE_SANITIZER STREQUAL address)
  list(APPEND checks undefined)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()
list(TRANSFORM checks PREPEND -fsanitize=)
# The check of function types reads the bytes before a function, and a generated kernel may have none.
list(APPEND checks -fno-sanitize=function)

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG")
add_compile_options(${checks} -fno-omit-frame-pointer -w)
add_link_options(${checks})

# Lets libFuzzer see which branches an input takes. That slows the code, so only those who parse have it.
function(tempe_guide_fuzzer)
  foreach(target io jit lang store throughput netcdf polyhedral solver)
    target_compile_options(tempe_${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  foreach(source base/settings catalog/kernel_list ops/subscripts)
    cmake_path(GET source PARENT_PATH layer)
    set_source_files_properties(src/${source}.cpp TARGET_DIRECTORY tempe_${layer}
      PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  endforeach()
endfunction()

# LLVM's inline allocators mark their spare memory as forbidden, and the copies of them in its libraries, which are
# not instrumented, hand that memory out without lifting the mark.
function(tempe_stop_llvm_poisoning)
  foreach(layer ir compiler jit)
    target_compile_definitions(tempe_${layer} PRIVATE __asan_poison_memory_region=__asan_unpoison_memory_region)
  endforeach()
endfunction()

# The standard headers take longer to read than most of these files do to compile.
function(tempe_precompile_headers)
  foreach(target array base catalog cluster compiler data io lang loops ops runtime store python device netcdf
      polyhedral sql)
    target_precompile_headers(tempe_${target} PRIVATE <algorithm> <chrono> <cmath> <filesystem> <fmt/ranges.h>
      <functional> <map> <memory> <mutex> <ranges> <set> <unordered_map> <variant> <vector>)
    get_target_property(folder tempe_${target} SOURCE_DIR)
    file(GLOB_RECURSE sources ${folder}/*.cpp)
    foreach(source ${sources})
      get_source_file_property(own_options ${source} DIRECTORY ${folder} COMPILE_OPTIONS)
      if(own_options)
        set_source_files_properties(${source} DIRECTORY ${folder} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
      endif()
    endforeach()
  endforeach()
endfunction()

# A sanitizer must be part of the program itself. Preloading it would also put it into the compilers and the browser
# that tests start.
function(tempe_add_python)
  find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Embed)
  file(CONFIGURE OUTPUT python.cpp CONTENT [[
#include <Python.h>
extern "C" int __lsan_is_turned_off() { return 1; }  // Python does not free all that it holds when it exits.
int main(int count, char** arguments) { return Py_BytesMain(count, arguments); }
]])
  add_executable(tempe-python ${PROJECT_BINARY_DIR}/python.cpp)
  set_target_properties(tempe-python PROPERTIES OUTPUT_NAME python)
  target_link_libraries(tempe-python PRIVATE Python::Python)
endfunction()

# Clang 22's usual allocator of registers overwrites the exception at a landing pad of `Frame::stream`.
function(tempe_avoid_miscompilation)
  set_source_files_properties(src/array/frame.cpp TARGET_DIRECTORY tempe_array
    PROPERTIES COMPILE_OPTIONS "-mllvm;-regalloc=basic")
endfunction()

cmake_language(DEFER CALL tempe_avoid_miscompilation)
if(TEMPE_SANITIZER STREQUAL address)
  cmake_language(DEFER CALL tempe_guide_fuzzer)
  cmake_language(DEFER CALL tempe_stop_llvm_poisoning)
endif()
cmake_language(DEFER CALL tempe_precompile_headers)
cmake_language(DEFER CALL tempe_add_python)
