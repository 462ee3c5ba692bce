#include "bind.h"
#include "convert.h"
#include "ops/creation.h"
#include "ops/decompositions.h"
#include "ops/einsum.h"
#include "ops/linalg.h"
#include "ops/norms.h"
#include "ops/products.h"

namespace tempe::python {
namespace {

template <auto function, class... Args>
std::vector<Array> two_results(Args... arguments) {
  const auto [first, second] = function(arguments...);
  return {first, second};
}

std::vector<Array> svd(const Array& a, bool full) {
  const auto [u, values, vh] = ops::svd(a, full);
  return {u, values, vh};
}

std::vector<Array> lstsq(const Array& a, const Array& b, std::optional<double> rtol) {
  const auto [solution, residuals, rank, values] = ops::lstsq(a, b, rtol);
  return {solution, residuals, rank, values};
}

// A matrix norm comes as its position in the enumeration.

Array matrix_norm(const Array& x, int64_t norm, const Axes& axes, bool keepdims) {
  return ops::matrix_norm(x, static_cast<ops::MatrixNorm>(norm), axes, keepdims);
}

Array cond(const Array& x, int64_t norm) { return ops::cond(x, static_cast<ops::MatrixNorm>(norm)); }

}  // namespace

void bind_linalg(nb::module_& module) {
  bind(module, "matmul", ops::matmul);
  bind(module, "tensordot", ops::tensordot);
  bind(module, "vecdot", ops::vecdot);
  bind(module, "outer", ops::outer);
  bind(module, "dot", ops::dot);
  bind(module, "inner", ops::inner);
  bind(module, "vdot", ops::vdot);
  bind(module, "kron", ops::kron);
  bind(module, "cross", ops::cross);
  bind(module, "matrix_power", ops::matrix_power);
  bind(module, "multi_dot", ops::multi_dot);
  module.def(
      "einsum",
      [](const std::string& subscripts, nb::handle operands, nb::handle type) {
        return wrap(run(ops::einsum, subscripts, from_python<std::vector<Array>>(operands),
                        from_python<std::optional<DType>>(type)));
      },
      nb::arg(), nb::arg(), nb::arg().none());

  bind(module, "diagonal", ops::diagonal);
  bind(module, "trace", ops::trace);
  bind(module, "diag", ops::diag);
  bind(module, "tril", ops::tril);
  bind(module, "triu", ops::triu);

  bind(module, "solve", ops::solve);
  bind(module, "inv", ops::inv);
  bind(module, "det", ops::det);
  bind(module, "slogdet", two_results<ops::slogdet, const Array&>);
  bind(module, "cholesky", ops::cholesky);
  bind(module, "qr", two_results<ops::qr, const Array&, bool>);
  bind(module, "qr_r", ops::qr_r);
  bind(module, "eigh", two_results<ops::eigh, const Array&, bool>);
  bind(module, "eigvalsh", ops::eigvalsh);
  bind(module, "eig", two_results<ops::eig, const Array&>);
  bind(module, "eigvals", ops::eigvals);
  bind(module, "svd", svd);
  bind(module, "svdvals", ops::svdvals);
  bind(module, "pinv", ops::pinv);
  bind(module, "matrix_rank", ops::matrix_rank);
  bind(module, "lstsq", lstsq);

  bind(module, "vector_norm", ops::vector_norm);
  bind(module, "matrix_norm", matrix_norm);
  bind(module, "cond", cond);
}

}  // namespace tempe::python
