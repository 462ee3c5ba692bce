#include "ops/elementwise.h"
#include "ops/grad/rules.h"
#include "ops/linalg.h"
#include "ops/manipulation.h"
#include "ops/nn.h"
#include "ops/nn_convolution.h"
#include "ops/reductions.h"

namespace tempe::ops::grad {
namespace {

void through_convolution(const Backward& step, const Array& g) {
  for (const int i : {0, 1}) {
    if (step.wants(i)) step.give(i, convolution_gradient(step.primitive().callee, step.operands(), i, g));
  }
}

/// The operands are the input, gamma, beta, and the input's means and inverse deviations. The formula covers
/// the last two, in one pass less than their own rules would take.
void through_batch_norm(const Backward& step, const Array& g) {
  const std::vector<Array> gradients =
      batch_norm_backward(step.operand(0), g, step.operand(1), step.operand(3), step.operand(4));
  for (const int i : {0, 1, 2}) {
    if (step.wants(i)) step.give(i, gradients[i]);
  }
}

void through_log_softmax(const Backward& step, const Array& g, int axis) {
  step.give(0, g - (exp(step.result(step.position())) * sum(g, Axes{axis}, true)));
}

void through_linear(const Backward& step, const Array& g) {
  if (step.wants(0)) step.give(0, matmul(g, step.operand(1)));
  if (step.wants(1)) step.give(1, matmul(matrix_transpose(g), step.operand(0)));
  if (step.wants(2)) step.give(2, g);
}

/// The results are the loss, the `log_softmax` of the scores, and where the labels are.
void through_cross_entropy(const Backward& step, const Array& g) {
  if (step.position() == 1) return through_log_softmax(step, g, 1);
  const int64_t count = element_count(step.shape(0)) / step.shape(0)[1];
  step.give(0, (exp(step.result(1)) - step.result(2)) * (g / count));
}

}  // namespace

bool through_layer(const Backward& step, const Array& g) {
  const std::string_view callee = step.primitive().callee;
  if (callee == "relu") {
    step.give(0, where(step.result() <= 0, 0, g));
  } else if (callee == "log_softmax") {
    through_log_softmax(step, g, step.operand(1).item().as<int>());
  } else if (callee == "linear") {
    through_linear(step, g);
  } else if (callee == "cross_entropy") {
    through_cross_entropy(step, g);
  } else if (callee == "batch_norm_training") {
    through_batch_norm(step, g);
  } else if (is_convolution(callee)) {
    through_convolution(step, g);
  } else {
    return false;
  }
  return true;
}

}  // namespace tempe::ops::grad
