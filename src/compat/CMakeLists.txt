# Static, so that the library, the command and the Python extension each get a copy.
add_library(tempe_compat STATIC libstdcxx.cpp)
target_link_libraries(tempe_core PUBLIC $<BUILD_LOCAL_INTERFACE:tempe_compat>)
