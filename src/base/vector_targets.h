#pragma once

// Highway compiles a file once for each instruction set. These would add nothing to their neighbours,
// and SVE's vectors cannot be members of a structure.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
