find_package(GTest REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.cpp)
add_executable(tempe-unit-tests ${unit_tests})
target_compile_options(tempe-unit-tests PRIVATE -O0)
target_link_libraries(tempe-unit-tests PRIVATE tempe_core GTest::gtest_main)
add_test(NAME unit COMMAND tempe-unit-tests)
