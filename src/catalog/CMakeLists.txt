find_library(OPENBLAS_LIBRARY libopenblas.a REQUIRED)
tempe_layer(catalog USES prim data LIBRARIES ${OPENBLAS_LIBRARY})
target_link_options(tempe_core PRIVATE LINKER:--wrap=getenv) # See openblas_setup.cpp.
