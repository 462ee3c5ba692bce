find_package(CLI11 REQUIRED)

add_executable(tempe main.cpp options.cpp signals.cpp)
target_compile_definitions(tempe PRIVATE TEMPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tempe PRIVATE tempe_core CLI11::CLI11)
