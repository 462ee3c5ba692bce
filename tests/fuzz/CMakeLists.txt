add_library(tempe_fuzz_targets STATIC array_targets.cpp table_targets.cpp target.cpp text_targets.cpp time_units.cpp
  $<FILTER:$<TARGET_OBJECTS:tempe_netcdf>,INCLUDE,/calendar.cpp>)
add_dependencies(tempe_fuzz_targets tempe_netcdf tempe_polyhedral tempe_solver)
target_compile_options(tempe_fuzz_targets PRIVATE -O0)
target_include_directories(tempe_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/extensions ${PROJECT_BINARY_DIR}/include)
target_link_libraries(tempe_fuzz_targets PUBLIC tempe_core)

add_executable(tempe-replay replay.cpp)
target_link_libraries(tempe-replay PRIVATE tempe_fuzz_targets)

# Every build compiles it, so that lint sees it.
add_library(tempe_libfuzzer_entry OBJECT libfuzzer.cpp)
if(TEMPE_SANITIZER STREQUAL address)
  add_executable(tempe-fuzz)
  target_link_libraries(tempe-fuzz PRIVATE tempe_libfuzzer_entry tempe_fuzz_targets)
  target_link_options(tempe-fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(tempe-fuzz PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)
endif()
