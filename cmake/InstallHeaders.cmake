# Makes include/tempe from the layers' own headers, so that nothing is declared twice: the public ones below,
# those that they include, and tempe.h. The copies differ in two ways:
#
#     #include "base/shape.h"   becomes   #include "tempe/base/shape.h"
#     namespace tempe::ops {    becomes   namespace tempe::inline ops {
#
# The second leaves the symbols as they are. It gives `tempe::sum`, and lets the compiler find `x + y` from `Array`.
cmake_policy(VERSION 3.28)

function(tempe_install_headers)
  set(sources "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../src")
  cmake_path(NORMAL_PATH sources)
  file(GLOB public RELATIVE "${sources}" "${sources}/ops/*.h")
  list(APPEND public
    array/call.h
    array/data_type.h
    array/ir_text.h
    array/primitives.h
    array/read.h
    array/write.h
    base/environment.h
    base/error.h
    base/mix.h
    base/mutex.h
    base/once.h
    base/parallel.h
    base/prefetch.h
    base/settings.h
    base/spans.h
    base/text.h
    base/stack.h
    catalog/convolution.h
    catalog/extension.h
    catalog/format.h
    catalog/kernel.h
    catalog/operation.h
    catalog/query_engine.h
    catalog/scheduler.h
    data/arrow.h
    data/ordered_scan.h
    data/overlap.h
    data/page_pool.h
    data/residence.h
    jit/disk_cache.h
    prim/serial.h
    io/file.h
    io/leftover.h
    io/utf8.h
    lang/diagnostic.h
    lang/objects.h
    lang/script.h
    io/matrix_file.h
    loops/builder.h
    loops/distribute.h
    loops/lanes.h
    loops/polyhedral.h
    loops/tidy.h
    loops/within.h
    runtime/accelerator.h
    runtime/device.h
    runtime/formula.h
    runtime/work.h
    throughput/limits.h
    throughput/model.h
    io/spill.h)

  function(write_header name text)
    set(path "${CMAKE_INSTALL_PREFIX}/${TEMPE_PACKAGE_FOLDER}include/tempe/${name}")
    file(WRITE "$ENV{DESTDIR}${path}.new" "${text}")
    file(COPY_FILE "$ENV{DESTDIR}${path}.new" "$ENV{DESTDIR}${path}" ONLY_IF_DIFFERENT)  # Or extensions would rebuild.
    file(REMOVE "$ENV{DESTDIR}${path}.new")
    set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${path}" PARENT_SCOPE)
  endfunction()

  set(waiting ${public})
  set(written "")
  while(waiting)
    list(POP_FRONT waiting name)
    file(READ "${sources}/${name}" text)
    string(REGEX MATCHALL "#include \"[^\"]+" included "${text}")
    list(TRANSFORM included REPLACE "#include \"" "")
    list(APPEND written ${name})
    list(APPEND waiting ${included})
    list(REMOVE_ITEM waiting ${written})

    string(REPLACE "#include \"" "#include \"tempe/" text "${text}")
    string(REGEX REPLACE "\nnamespace tempe::(ops|io)" "\nnamespace tempe::inline \\1" text "${text}")
    write_header(${name} "${text}")
  endwhile()

  # The build tree expects a file for every header, and would make them all again each time that one was missing.
  if(TEMPE_MARK_PRIVATE)
    file(GLOB_RECURSE private RELATIVE "${sources}" "${sources}/*.h")
    list(REMOVE_ITEM private ${written})
    foreach(name ${private})
      write_header(${name} "#error This header is not public.\n")
    endforeach()
  endif()

  list(TRANSFORM public REPLACE ".+" "#include \"tempe/\\0\"\n")
  string(CONCAT umbrella "#pragma once\n\n" ${public})
  write_header(tempe.h "${umbrella}")
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()

tempe_install_headers()
