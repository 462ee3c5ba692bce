find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind REQUIRED CONFIG HINTS ${Python_SITELIB}/nanobind/cmake)

# The package is assembled in the build tree, from the extension and links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tempe)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tempe tempe/*.py tempe/*.pyi tempe/py.typed)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tempe/${module} ${package}/${module} SYMBOLIC)
endforeach()

# As pip would. Where Python may not write bytecode itself, every import would compile the sources again.
list(TRANSFORM modules PREPEND tempe/ OUTPUT_VARIABLE module_sources)
add_custom_command(
  OUTPUT bytecode.stamp
  COMMAND Python::Interpreter -m compileall -q -f ${package}
  COMMAND ${CMAKE_COMMAND} -E touch bytecode.stamp
  DEPENDS ${module_sources})
add_custom_target(tempe_bytecode ALL DEPENDS bytecode.stamp)

# Other packages find entry points in an installation's metadata, which only a wheel makes from pyproject.toml.
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/tempe-${PROJECT_VERSION}.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: tempe\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[xarray.backends]\ntempe = tempe._xarray:Backend\n")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(tempe_python NB_STATIC NB_DOMAIN tempe NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
set_target_properties(tempe_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(tempe_python PRIVATE binding)
target_link_libraries(tempe_python PRIVATE tempe_core Python::NumPy)
target_link_options(tempe_python PRIVATE LINKER:--wrap=_Znwm,--wrap=_ZdlPvm) # See src/base/small_blocks.cpp.
target_link_options(tempe_python PRIVATE LINKER:--wrap=__gxx_personality_v0) # See binding/daemon_exit.cpp.
