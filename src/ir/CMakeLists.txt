tempe_layer(ir USES prim LIBRARIES MLIRIR MLIRSideEffectInterfaces)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/ir)
foreach(part dialect-decls dialect-defs op-decls op-defs)
  add_custom_command(
    OUTPUT ${generated}/ir/${part}.inc
    COMMAND ${MLIR_TABLEGEN_EXE} -gen-${part} -dialect=tempe -I${MLIR_INCLUDE_DIRS} ops.td -o ${generated}/ir/${part}.inc
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ops.td)
  target_sources(tempe_ir PRIVATE ${generated}/ir/${part}.inc)
endforeach()
target_include_directories(tempe_ir SYSTEM PUBLIC ${generated})
target_include_directories(tempe_ir SYSTEM PRIVATE ${MLIR_INCLUDE_DIRS})
