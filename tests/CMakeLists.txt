find_package(GTest REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(tempe-unit-tests ${unit_tests})
target_compile_options(tempe-unit-tests PRIVATE -O0)
target_link_libraries(tempe-unit-tests PRIVATE tempe_core GTest::gtest_main)
add_test(NAME unit COMMAND tempe-unit-tests)

add_library(tempe-test-kernel OBJECT unit/kernel.c)
target_compile_options(tempe-test-kernel PRIVATE -fno-asynchronous-unwind-tables -fno-sanitize=all)
add_dependencies(tempe-unit-tests tempe-test-kernel)
set_property(SOURCE unit/kernel_cache_test.cpp
  PROPERTY COMPILE_DEFINITIONS "KERNEL_OBJECT=\"$<TARGET_OBJECTS:tempe-test-kernel>\"")

foreach(isa avx2 portable)
  add_test(NAME unit-${isa} COMMAND tempe-unit-tests --gtest_filter=ScalarOp*)
  set_tests_properties(unit-${isa} PROPERTIES ENVIRONMENT TEMPE_ISA=${isa})
endforeach()

add_executable(tempe-opt lit/tempe_opt.cpp)
target_link_libraries(tempe-opt PRIVATE tempe_core)
add_test(NAME lit COMMAND lit --verbose --param build=${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/lit)

add_subdirectory(fuzz)
