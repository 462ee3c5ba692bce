find_library(OPENBLAS_LIBRARY libopenblas.a REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
tempe_layer(catalog USES prim data LIBRARIES ${OPENBLAS_LIBRARY} hwy::hwy nlohmann_json::nlohmann_json)

# conda-forge has pocketfft, a single header under the BSD licence, only as part of Pythran.
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter)
find_path(POCKETFFT_DIRECTORY pocketfft.hpp REQUIRED HINTS ${Python_SITELIB}/pythran/pythonic/numpy/fft)
set_source_files_properties(fourier.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${POCKETFFT_DIRECTORY}")

# See openblas_setup.cpp.
target_link_options(tempe_core PRIVATE LINKER:--wrap=getenv,--wrap=blas_memory_alloc,--wrap=blas_memory_free)

# -O2 would neither unroll nor vectorise their loops over small matrices, or the sum of gradients.
set_source_files_properties(linalg/lu.cpp linalg/solve.cpp convolution.cpp PROPERTIES COMPILE_OPTIONS -O3)
