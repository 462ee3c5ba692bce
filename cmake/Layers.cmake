# tempe_layer(NAME [USES layer...] [LIBRARIES library...])
#
# Makes the current folder one layer of the core library. A layer sees its own headers and those of the layers that
# it uses, as "layer/file.h", and no others: an include that goes the wrong way does not compile.
function(tempe_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tempe_${name} OBJECT ${sources})
  list(TRANSFORM arg_USES PREPEND tempe_)
  target_include_directories(tempe_${name} PUBLIC ${headers})
  target_link_libraries(tempe_${name} PUBLIC ${arg_USES} fmt::fmt PRIVATE ${arg_LIBRARIES})

  target_link_libraries(tempe_core PRIVATE tempe_${name})
  target_include_directories(tempe_core INTERFACE $<BUILD_INTERFACE:${headers}>)
endfunction()
