// Fits a linear model to a table whose last column is the target, and checks that it finds the weights that
// made the table.

#include <tempe/tempe.h>

#include <iostream>
#include <vector>

namespace tp = tempe;

namespace {

void write_table(const tp::Array& weights, const char* path) {
  const int64_t rows = 100'000;
  tp::RandomGenerator random(0);
  const tp::Array x = 50 + 2 * random.normal({rows, weights.size()});
  const tp::Array y = matmul(x, weights) + 0.1 * random.normal({rows});
  tp::write_matrix(tp::concat({{x, expand_dims(y, {1})}}, 1).elements(), path);
}

tp::Array fit(const tp::Array& table) {
  const tp::Array x = index(table, {{tp::Slice{}, tp::Slice{.stop = -1}}});
  const tp::Array y = index(table, {{tp::Slice{}, -1}});

  // Lazy: `z` is made a tile at a time, for both products.
  const tp::Array scale = stddev(x, tp::Axes{0});
  const tp::Array z = (x - mean(x, tp::Axes{0})) / scale;
  const tp::Array gram = matmul(matrix_transpose(z), z);
  const tp::Array moments = matmul(matrix_transpose(z), y);
  std::cout << tp::explain({{gram, moments}}) << '\n';
  tp::compute({{gram, moments}});
  return solve(gram, moments) / scale;
}

}  // namespace

int main() {
  try {
    const std::vector<double> values = {1.0, -2.0, 0.5};
    const tp::Array weights = tp::asarray(values);
    write_table(weights, "table.csv");

    const tp::Array found = fit(tp::Array(tp::read_matrix("table.csv")));
    for (const double weight : tp::to_vector<double>(found)) std::cout << "weight " << weight << '\n';
    return all(abs(found - weights) < 0.01).item().as<bool>() ? 0 : 1;
  } catch (const tp::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
