find_library(OPENBLAS_LIBRARY libopenblas.a REQUIRED)
tempe_layer(catalog USES prim data LIBRARIES ${OPENBLAS_LIBRARY})

# See openblas_setup.cpp.
target_link_options(tempe_core PRIVATE LINKER:--wrap=getenv,--wrap=blas_memory_alloc,--wrap=blas_memory_free)
