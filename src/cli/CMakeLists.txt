find_package(CLI11 REQUIRED)

add_executable(tempe commands.cpp completion.cpp ir.cpp load.cpp main.cpp mistakes.cpp model.cpp options.cpp profile.cpp
  scop.cpp set_up.cpp shell.cpp signals.cpp store.cpp)
target_compile_definitions(tempe PRIVATE TEMPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tempe PRIVATE tempe_core CLI11::CLI11)

# In a wheel it can load only the core library, whose name is known: auditwheel renames the others, and would put a
# Python script in place of a command that needs them.
target_link_libraries(tempe PRIVATE fmt::fmt-header-only)
target_link_options(tempe PRIVATE LINKER:--as-needed)
