#include "bind.h"
#include "convert.h"
#include "ops/convolve.h"
#include "ops/histogram.h"
#include "ops/missing.h"
#include "ops/numerical.h"
#include "ops/padding.h"
#include "ops/searching.h"
#include "ops/sets.h"
#include "ops/statistics.h"

namespace tempe::python {

void bind_statistics(nb::module_& module) {
  bind(module, "nansum", ops::nansum);
  bind(module, "nanprod", ops::nanprod);
  bind(module, "nanmean", ops::nanmean);
  bind(module, "nanvar", ops::nanvar);
  bind(module, "nanstd", ops::nanstd);
  bind(module, "nanargmin", ops::nanargmin);
  bind(module, "nanargmax", ops::nanargmax);
  bind(module, "nancumsum", ops::nancumsum);
  bind(module, "nancumprod", ops::nancumprod);
  bind(module, "nan_to_num", ops::nan_to_num);
  bind(module, "median", ops::median);
  bind(module, "quantile", ops::quantile);
  bind(module, "average", ops::average);
  bind(module, "cov", ops::cov);
  bind(module, "corrcoef", ops::corrcoef);
  bind(module, "equal_edges", ops::equal_edges);
  bind(module, "estimated_edges", ops::estimated_edges);
  bind(module, "histogram", ops::histogram);
  bind(module, "unique", ops::unique);
  bind(module, "isin", ops::isin);
  bind(module, "one_hot", ops::one_hot);
  bind(module, "lexsort", ops::lexsort);
  bind(module, "searchsorted", ops::searchsorted);
  bind(module, "digitize", ops::digitize);
  bind(module, "repeat", ops::repeat);
  bind(module, "pad", ops::pad);
  bind(module, "sliding_windows", ops::sliding_windows);
  bind(module, "gradient", ops::gradient);
  bind(module, "trapezoid", ops::trapezoid);
  bind(module, "interp", ops::interp);
  bind(module, "convolve", ops::convolve);
  bind(module, "correlate", ops::correlate);
  bind(module, "polyval", ops::polyval);
  bind(module, "isclose", ops::isclose);
  bind(module, "round_decimals", ops::round_decimals);
}

}  // namespace tempe::python
