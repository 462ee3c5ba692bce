find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind REQUIRED CONFIG HINTS ${Python_SITELIB}/nanobind/cmake)

# The package is assembled in the build tree, from the extension and links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tempe)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tempe tempe/*.py tempe/*.pyi tempe/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tempe/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(tempe_python NB_STATIC NB_DOMAIN tempe NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(tempe_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(tempe_python PRIVATE tempe_core Python::NumPy)
