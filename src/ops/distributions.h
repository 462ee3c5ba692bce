#pragma once

#include <optional>
#include <span>
#include <string>

#include "ops/random.h"

namespace tempe::ops {

/// Variates of the distribution that NumPy's generator draws under this name, with its parameters in its
/// order. They broadcast to `shape`, or together if there is none, and are computed to check them.
Array draw(RandomGenerator& generator, const std::string& distribution, std::span<const Array> parameters,
           const std::optional<Shape>& shape = {});

/// Positions below `count`, equally likely or with the `chances` of a vector that adds up to 1.
Array choose(RandomGenerator& generator, int64_t count, const Shape& shape, bool replace = true,
             const std::optional<Array>& chances = {});

// These add a last axis to `shape`, as long as their vector.
Array dirichlet(RandomGenerator& generator, const Array& alpha, const Shape& shape);
Array multinomial(RandomGenerator& generator, int64_t trials, const Array& chances, const Shape& shape);
Array multivariate_normal(RandomGenerator& generator, const Array& mean, const Array& covariances,
                          const Shape& shape);

}  // namespace tempe::ops
