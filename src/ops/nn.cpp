#include "ops/nn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "array/routine.h"
#include "array/small_work.h"
#include "array/tape.h"
#include "base/error.h"
#include "ops/creation.h"
#include "ops/linalg.h"
#include "ops/manipulation.h"
#include "ops/nn_images.h"
#include "ops/operators.h"
#include "ops/reductions.h"

namespace tempe::ops {
namespace {

Array as_floats(std::string_view layer, const Array& x) {
  return astype(x, nn::working_type(layer, {x.type()}));
}

/// exp(-|x|), which cannot overflow. Unlike `abs`, this has a slope at 0.
Array decay(const Array& x) { return exp(where(x < 0, x, -x)); }

Array below_maximum(std::string_view layer, const Array& x, int axis) {
  const Array scores = as_floats(layer, x);
  return x.size() == 0 ? scores : scores - max(tape::untraced(scores), Axes{axis}, true);
}

void check_share(std::string_view layer, std::string_view what, double share) {
  if (share >= 0 && share <= 1) return;
  fail(ErrorKind::Value, "{}: the {} must be from 0 to 1, not {}", layer, what, share);
}

/// A look at the labels of a mini-batch takes less time than starting two reductions.
bool are_plainly_below(const Array& labels, int64_t classes) {
  if (!runs_at_once(labels.size(), {&labels, 1}) || labels.type() != DType::I64) return false;
  const Dense& x = labels.elements();
  const auto is_class = [&](int64_t label) { return label >= 0 && label < classes; };
  return x.is_row_major() && std::all_of(x.as<int64_t>(), x.as<int64_t>() + x.size(), is_class);
}

void check_labels(const Array& labels, int64_t classes) {
  if (labels.size() == 0 || are_plainly_below(labels, classes)) return;
  const std::array ends = {astype(min(labels), DType::I64), astype(max(labels), DType::I64)};
  compute(ends);
  for (const Array& end : ends) {
    if (const auto label = end.item().as<int64_t>(); label < 0 || label >= classes) {
      fail(ErrorKind::Value, "cross_entropy: there is a label {}, but the {} classes are 0 to {}", label,
           classes, classes - 1);
    }
  }
}

Array normalised(std::string_view layer, const Array& x, const Array& gamma, const Array& beta,
                 const Array& mean, const Array& variance, double epsilon) {
  if (!std::isgreaterequal(epsilon, 0.0))
    fail(ErrorKind::Value, "{}: eps must be 0 or more, not {}", layer, epsilon);
  const Array factor = nn::per_channel(layer, "gamma", gamma, x) /
                       sqrt(nn::per_channel(layer, "the variance", variance, x) + epsilon);
  const Array shift = -as_floats(layer, nn::per_channel(layer, "the mean", mean, x));
  return ((x + shift) * factor) + nn::per_channel(layer, "beta", beta, x);
}

/// The input, the weight and the bias.
std::vector<Array> affine(std::span<const Array> x) { return {linear(x[0], x[1], x[2])}; }

/// From the scores and the labels: the loss, and the two values on the way that its gradient takes.
std::vector<Array> loss_of_labels(std::span<const Array> operands) {
  const Array& logits = operands[0];
  const Array& labels = operands[1];
  const Array logarithms = log_softmax(logits, 1);
  const Array classes = nn::per_channel("cross_entropy", "", arange(logits.shape()[1]), logits);
  const Array is_label = expand_dims(astype(labels, DType::I64), {1}) == classes;
  return {sum(where(is_label, logarithms, 0)) / -labels.size(), logarithms, is_label};
}

}  // namespace

Array linear(const Array& x, const Array& weight, const std::optional<Array>& bias) {
  if (x.rank() == 0 || weight.rank() != 2 || weight.shape()[1] != x.shape().back()) {
    fail(ErrorKind::Shape, "linear: the weight {} does not suit the input {}: it must be outputs x {}",
         to_string(weight.shape()), to_string(x.shape()), x.rank() == 0 ? 1 : x.shape().back());
  }
  if (bias && bias->shape() != Shape{weight.shape()[0]}) {
    fail(ErrorKind::Shape, "linear: the bias {} does not suit the weight {}: it must be a vector of {}",
         to_string(bias->shape()), to_string(weight.shape()), weight.shape()[0]);
  }
  const DType type = nn::working_type("linear", {x.type(), weight.type()});
  if (bias && x.rank() == 2 && is_float(bias->type()) && tape::is_traced(weight)) {
    const std::array operands = {x, weight, *bias};
    tape::Note note("linear", operands, tape::Keep::Operands);
    return std::move(note.of(by_routine(key_of("linear"), operands, affine))[0]);
  }
  const Array product = matmul(astype(x, type), matrix_transpose(astype(weight, type)));
  return bias ? product + *bias : product;
}

Array batch_norm(const Array& x, const Array& gamma, const Array& beta, const Array& mean,
                 const Array& variance, double epsilon) {
  return normalised("batch_norm", x, gamma, beta, mean, variance, epsilon);
}

std::vector<Array> batch_norm_training(const Array& x, const Array& gamma, const Array& beta,
                                       const Array& mean, const Array& variance, double momentum,
                                       double epsilon) {
  constexpr std::string_view kName = "batch_norm_training";
  check_share(kName, "momentum", momentum);
  nn::per_channel(kName, "the mean", mean, x);
  nn::per_channel(kName, "the variance", variance, x);
  const int64_t count = x.size() / std::max<int64_t>(1, x.shape()[1]);
  if (count < 2) {
    fail(ErrorKind::Shape, "{}: a variance needs two values of each channel, but the input is {}", kName,
         to_string(x.shape()));
  }
  const Axes axes = other_axes({1}, x.rank());
  const Array own_mean = ops::mean(x, axes);
  const Array own_variance = var(x, axes);
  const double unbiased = static_cast<double>(count) / static_cast<double>(count - 1);
  const auto result = [&] { return normalised(kName, x, gamma, beta, own_mean, own_variance, epsilon); };
  const auto noted = [&] {
    const std::array operands = {x, gamma, beta, own_mean, 1 / sqrt(own_variance + epsilon)};
    return tape::Note("batch_norm_training", operands, tape::Keep::Operands).of(result());
  };
  return {tape::any_is_traced(std::array{x, gamma, beta}) ? noted() : result(),
          (mean * (1 - momentum)) + (own_mean * momentum),
          (variance * (1 - momentum)) + (own_variance * (momentum * unbiased))};
}

std::vector<Array> batch_norm_backward(const Array& x, const Array& gradient, const Array& gamma,
                                       const Array& mean, const Array& inverse_deviation) {
  constexpr std::string_view kName = "batch_norm_backward";
  if (gradient.shape() != x.shape()) {
    fail(ErrorKind::Shape, "{}: the gradient is {}, but the input is {}", kName, to_string(gradient.shape()),
         to_string(x.shape()));
  }
  const auto spread = [&](std::string_view what, const Array& values) {
    return nn::per_channel(kName, what, values, x);
  };
  const Array inverse = spread("the inverse deviation", inverse_deviation);
  const Array standard = (x - spread("the mean", mean)) * inverse;
  const Axes axes = other_axes({1}, x.rank());
  const Array for_gamma = sum(gradient * standard, axes);
  const Array for_beta = sum(gradient, axes);
  const int64_t count = x.size() / std::max<int64_t>(1, x.shape()[1]);
  const Array centred =
      gradient - spread("beta", for_beta / count) - (standard * spread("gamma", for_gamma / count));
  return {centred * (spread("gamma", gamma) * inverse), for_gamma, for_beta};
}

Array relu(const Array& x) {
  if (tape::is_traced(x)) return tape::Note("relu", {&x, 1}, tape::Keep::Results).of(relu(x));
  return maximum(x, false);
}

Array leaky_relu(const Array& x, double slope) { return where(x > 0, x, as_floats("leaky_relu", x) * slope); }

Array sigmoid(const Array& x) {
  const Array small = decay(as_floats("sigmoid", x));
  return where(x < 0, small, 1) / (small + 1);
}

Array silu(const Array& x) { return x * sigmoid(as_floats("silu", x)); }

Array softplus(const Array& x) { return where(x < 0, 0, x) + log1p(decay(as_floats("softplus", x))); }

Array gelu(const Array& x) { return x * ((erf(as_floats("gelu", x) * (std::numbers::sqrt2 / 2)) + 1) * 0.5); }

Array dropout(RandomGenerator& generator, const Array& x, double rate) {
  check_share("dropout", "rate", rate);
  const Array scaled = as_floats("dropout", x) * (rate < 1 ? 1 / (1 - rate) : 0.0);
  return where(generator.uniform(x.shape(), DType::F32) >= rate, scaled, 0);
}

Array softmax(const Array& x, int axis) {
  const Array weights = exp(below_maximum("softmax", x, axis));
  return weights / sum(weights, Axes{axis}, true);
}

Array log_softmax(const Array& x, int axis) {
  if (tape::is_traced(x))
    return tape::Note("log_softmax", std::array{x, Array(Scalar(axis))}).of(log_softmax(x, axis));
  const Array scores = below_maximum("log_softmax", x, axis);
  return scores - log(sum(exp(scores), Axes{axis}, true));
}

Array cross_entropy(const Array& logits, const Array& targets) {
  const Shape labels = logits.rank() < 2 ? Shape() : extents(logits.shape(), other_axes({1}, logits.rank()));
  const bool has_labels = targets.shape() == labels;
  if (logits.rank() < 2 || (!has_labels && targets.shape() != logits.shape())) {
    fail(
        ErrorKind::Shape,
        "cross_entropy: the targets {} do not suit the scores {}: there must be a label, or a probability of "
        "each class, for each row of scores",
        to_string(targets.shape()), to_string(logits.shape()));
  }
  // Classes that are ruled out may have the score minus infinity.
  if (!has_labels) {
    const Array logarithms = log_softmax(logits, 1);
    const Array shares = astype(targets, logarithms.type());
    return -mean(sum(shares * where((shares == 0) & isinf(logarithms), 0, logarithms), Axes{1}));
  }
  if (!is_same_kind_cast(targets.type(), DType::I64))
    fail(ErrorKind::Type, "cross_entropy: labels must be integers, not {}", name_of(targets.type()));
  check_labels(targets, logits.shape()[1]);
  const std::array operands = {logits, targets};
  if (!tape::is_traced(logits)) return loss_of_labels(operands)[0];
  tape::Note note("cross_entropy", operands, tape::Keep::Results);
  return std::move(note.of(by_routine(key_of("cross_entropy"), operands, loss_of_labels))[0]);
}

}  // namespace tempe::ops
