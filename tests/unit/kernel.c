// An object file for the tests of the kernel cache. It has a constant and calls libm, as kernels do.

#include <math.h>
#include <stdint.h>

void tempe_kernel(const int64_t* arguments) {
  double* x = (double*)arguments[0];
  *x = cbrt(*x) + 0.25;
}
