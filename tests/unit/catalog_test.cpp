#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "catalog/blas.h"
#include "catalog/operation.h"
#include "dense_values.h"
#include "forked.h"

namespace tempe::catalog {
namespace {

std::vector<Dense> call(std::string_view name, const std::vector<Dense>& operands, int threads = 3) {
  const auto operation = find_operation(name);
  std::vector<ArrayType> types;
  types.reserve(operands.size());
  for (const Dense& operand : operands) types.push_back({operand.type, operand.shape});
  std::vector<Dense> results;
  for (const ArrayType& result : operation->result_types(types))
    results.push_back(Dense::allocate(result.type, result.shape));

  Settings changed = settings();
  const std::shared_ptr<void> restore(nullptr, [before = changed](void*) { configure(before); });
  changed.num_threads = threads;
  configure(changed);
  operation->run(operands, results);
  return results;
}

std::optional<ErrorKind> failure_of(std::string_view name, const std::vector<Dense>& operands) {
  try {
    call(name, operands);
  } catch (const Error& error) {
    return error.kind;
  }
  return std::nullopt;
}

template <class T = double>
Dense uniform(const Shape& shape, int seed = 0) {
  std::mt19937_64 random(seed);
  Dense x = Dense::allocate(dtype_of<T>(), shape);
  std::generate_n(x.as<T>(), x.size(), [&] { return std::uniform_real_distribution<T>(-1, 1)(random); });
  return x;
}

/// Swaps the last two axes.
Dense transposed(Dense x) {
  std::swap(x.shape.back(), x.shape[x.rank() - 2]);
  std::swap(x.strides.back(), x.strides[x.rank() - 2]);
  return x;
}

double at(const Dense& x, int64_t batch, int64_t row, int64_t column) {
  const int64_t offset = batch * x.strides[0] + row * x.strides[1] + column * x.strides[2];
  return x.type == DType::F32 ? x.as<float>()[offset] : x.as<double>()[offset];
}

/// One element of the product of two batches of matrices.
double product_at(const Dense& a, const Dense& b, int64_t batch, int64_t row, int64_t column) {
  double sum = 0;
  for (int64_t i = 0; i < a.shape[2]; ++i) sum += at(a, batch, row, i) * at(b, batch, i, column);
  return sum;
}

double largest_residual(const Dense& a, const Dense& x, const Dense& b) {
  double largest = 0;
  for (int64_t i = 0; i < b.size(); ++i) {
    const int64_t batch = i / b.shape[2] / b.shape[1];
    const int64_t row = i / b.shape[2] % b.shape[1];
    const double residual =
        std::abs(product_at(a, x, batch, row, i % b.shape[2]) - at(b, batch, row, i % b.shape[2]));
    largest = std::isnan(residual) ? INFINITY : std::max(largest, residual);
  }
  return largest;
}

// Products

MatrixRef ref(const Dense& x) { return {x.data, x.strides[1], x.strides[2]}; }

TEST(Blas, ProductsTakeAnyStrides) {
  const Dense plain = uniform({1, 20, 20});
  Dense gapped = uniform({1, 20, 40});
  gapped.shape[2] = 20;
  gapped.strides[2] = 2;
  Dense repeated = plain;
  repeated.strides[1] = 0;
  Dense reversed = plain;
  reversed.data += (plain.size() - 1) * sizeof(double);
  reversed.strides = {0, -20, -1};

  const Dense c = Dense::allocate(DType::F64, {1, 20, 20});
  const std::vector<Dense> layouts = {plain, transposed(plain), gapped, repeated, reversed};
  for (const Dense& a : layouts) {
    for (const Dense& b : layouts) {
      gemm(DType::F64, 20, 20, 20, ref(a), ref(b), ref(c), false);
      EXPECT_LT(largest_residual(a, b, c), 1e-13);
    }
    syrk(DType::F64, 20, 20, ref(a), ref(c), false);
    syrk(DType::F64, 20, 20, ref(a), ref(c), true);
    EXPECT_NEAR(at(c, 0, 3, 17), 2 * product_at(a, transposed(a), 0, 3, 17), 1e-13);
  }
}

TEST(Blas, AnEmptySumIsZero) {
  const Dense c = uniform<float>({1, 4, 4});
  gemm(DType::F32, 4, 4, 0, {nullptr, 0, 1}, {nullptr, 4, 1}, ref(c), false);
  EXPECT_EQ(values_of<float>(c), std::vector<float>(16));
}

TEST(Blas, RunsOnManyThreadsAtOnce) {
  constexpr int64_t kOrder = 200;
  const Dense a = uniform({1, kOrder, kOrder});
  std::vector<Dense> products(32);
  parallel_for(std::ssize(products), 16, [&](int64_t i, int) {
    products[i] = Dense::allocate(DType::F64, a.shape);
    gemm(DType::F64, kOrder, kOrder, kOrder, ref(a), ref(a), ref(products[i]), false);
  });
  for (const Dense& product : products) EXPECT_EQ(values_of<double>(product), values_of<double>(products[0]));
}

TEST(Blas, StartsNoThreads) {
  EXPECT_TRUE(holds_in_child([] {
    const Dense a = uniform({1, 300, 300});
    gemm(DType::F64, 300, 300, 300, ref(a), ref(a), ref(uniform(a.shape)), false);
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 1;
  }));
}

// solve

TEST(Solve, LeavesASmallResidual) {
  for (const auto& [batch, n, k] :
       {std::array<int64_t, 3>{1, 1, 1}, {700, 3, 2}, {2, 128, 1}, {1, 129, 130}, {1, 400, 2}}) {
    const Dense a = transposed(uniform({batch, n, n}, 1));
    const Dense b = uniform({batch, n, k}, 2);
    const Dense x = call("solve", {a, b})[0];
    EXPECT_LT(largest_residual(a, x, b), 1e-10) << n;
    EXPECT_EQ(values_of<double>(call("solve", {a, b}, 1)[0]), values_of<double>(x)) << n;
  }
  const Dense a = uniform<float>({2, 30, 30}, 1);
  const Dense b = uniform<float>({2, 30, 1}, 2);
  EXPECT_LT(largest_residual(a, call("solve", {a, b})[0], b), 1e-4);
}

TEST(Solve, RefusesDependentColumns) {
  for (const int64_t n : {3, 40, 300}) {
    const Dense a = uniform({n, n});
    for (double* row = a.as<double>(); row < a.as<double>() + a.size(); row += n)
      row[2] = 0.3 * row[0] - 0.7 * row[1];
    EXPECT_EQ(failure_of("solve", {a, uniform({n, 1})}), ErrorKind::Singular) << n;
  }
  EXPECT_EQ(failure_of("solve", {dense_of<double>({1, 2, 2, 4}, {2, 2}), uniform({2, 1})}),
            ErrorKind::Singular);
  EXPECT_EQ(failure_of("solve", {dense_of<double>({0}, {1, 1}), uniform({1, 1})}), ErrorKind::Singular);
  EXPECT_EQ(failure_of("solve", {dense_of<float>({.1F, .2F, .3F, .4F, .5F, .6F, .7F, .8F, .9F}, {3, 3}),
                                 uniform<float>({3, 1})}),
            ErrorKind::Singular);
}

TEST(Solve, TakesBadlyScaledColumns) {
  const Dense x = call(
      "solve", {dense_of<double>({2e40, 1, 1, 3e-40}, {2, 2}), dense_of<double>({3e20, 4e-20}, {2, 1})})[0];
  EXPECT_NEAR(x.as<double>()[0] / 1e-20, 1, 1e-14);
  EXPECT_NEAR(x.as<double>()[1] / 1e20, 1, 1e-14);
}

TEST(Solve, GivesNanForAMatrixThatIsNotFinite) {
  const Dense x = call(
      "solve", {dense_of<double>({NAN, INFINITY, 2}, {3, 1, 1}), dense_of<double>({1, 1, 1}, {3, 1, 1})})[0];
  EXPECT_TRUE(
      std::ranges::equal(values_of<double>(x), std::vector<double>{NAN, NAN, 0.5}, same_value<double>));
}

TEST(Solve, ChecksShapes) {
  EXPECT_EQ(failure_of("solve", {uniform({2, 3}), uniform({2, 1})}), ErrorKind::Shape);
  EXPECT_EQ(failure_of("solve", {uniform({2, 2}), uniform({3, 1})}), ErrorKind::Shape);
  EXPECT_EQ(call("solve", {uniform({0, 0}), uniform({0, 2})})[0].shape, Shape({0, 2}));
}

// eigh

TEST(Eigh, DecomposesTheLowerTriangle) {
  for (const int64_t n : {1, 5, 70}) {
    const Dense lower = uniform({3, n, n});
    const Dense symmetric = uniform({3, n, n});
    for (int64_t i = 0; i < lower.size(); ++i) {
      if (i / n % n >= i % n) continue;
      symmetric.as<double>()[i] = at(lower, i / n / n, i % n, i / n % n);
      lower.as<double>()[i] = NAN;
    }
    const std::vector<Dense> results = call("eigh", {lower});
    const Dense& vectors = results[1];
    const double* values = results[0].as<double>() + 2 * n;
    EXPECT_TRUE(std::is_sorted(values, values + n));
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        ASSERT_NEAR(product_at(symmetric, vectors, 2, i, j), values[j] * at(vectors, 2, i, j), 1e-12);
        ASSERT_NEAR(product_at(transposed(vectors), vectors, 2, i, j), i == j ? 1 : 0, 1e-12);
      }
    }
  }
}

TEST(Eigh, GivesNanForAMatrixThatIsNotFinite) {
  for (const Dense& result : call("eigh", {dense_of<float>({1, 0, INFINITY, 1}, {2, 2})})) {
    for (const float x : values_of<float>(result)) EXPECT_TRUE(std::isnan(x));
  }
}

// Scans

TEST(Scan, AgreesWithALoop) {
  const std::pair<const char*, double (*)(double, double)> scans[] = {
      {"cumsum", [](double a, double b) { return a + b; }},
      {"cumprod", [](double a, double b) { return a * b; }},
      {"cummin", [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
      {"cummax", [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }}};
  for (const auto& [outer, n, inner] :
       {std::array<int64_t, 3>{1, 70'000, 1}, {300, 300, 1}, {2, 60, 1100}, {2, 0, 3}}) {
    const Dense x = transposed(uniform({outer, inner, n}));
    if (n > 0) x.as<double>()[x.size() - 5] = NAN;
    for (const auto& [name, combine] : scans) {
      std::vector<double> expected(x.size());
      for (int64_t i = 0; i < x.size(); ++i) {
        const double value = at(x, i / inner / n, i / inner % n, i % inner);
        expected[i] = i / inner % n == 0 ? value : combine(expected[i - inner], value);
      }
      EXPECT_TRUE(std::ranges::equal(values_of<double>(call(name, {x})[0]), expected, same_value<double>))
          << name;
    }
  }
}

TEST(Scan, IntegersWrapAndFloatSumsDoNotStall) {
  const Dense bytes = dense_of<int8_t>({100, 100, -3}, {1, 3, 1});
  EXPECT_EQ(values_of<int8_t>(call("cumsum", {bytes})[0]), std::vector<int8_t>({100, -56, -59}));
  EXPECT_EQ(values_of<int8_t>(call("cumprod", {bytes})[0]), std::vector<int8_t>({100, 16, -48}));
  EXPECT_EQ(values_of<float>(call("cumsum", {dense_of<float>({0x1p24, 1, 1}, {1, 3, 1})})[0]).back(),
            0x1p24 + 2);
}

// Positions and order

TEST(NonzeroPositions, ListsTheTruesInOrder) {
  for (const int64_t size : {0, 5, 200'000}) {
    std::vector<bool> mask(size);
    std::vector<int64_t> expected;
    for (int64_t i = 0; i < size; ++i) {
      mask[i] = i % 7 % 3 == 1 && (i < 60'000 || i > 140'000);
      if (mask[i]) expected.push_back(i);
    }
    const Dense length = Dense::allocate(DType::Bool, {std::ssize(expected)});
    EXPECT_EQ(values_of<int64_t>(call("nonzero_positions", {dense_of(mask, {size}), length})[0]), expected);
  }
}

/// The order is that of long doubles, which hold every element.
void expect_sorted(const Dense& x) {
  const Dense sorted = call("sort", {x})[0];
  const Dense positions = call("argsort", {x})[0];
  const auto element = [](const Dense& of, int64_t row, int64_t i) {
    return Scalar::load(of.type, of.data + (row * of.strides[0] + i * of.strides[1]) * size_of(of.type));
  };
  const int64_t n = x.shape[1];
  for (int64_t row = 0; row < x.shape[0]; ++row) {
    std::tuple<bool, long double, int64_t> previous = {false, -INFINITY, -1};
    for (int64_t i = 0; i < n; ++i) {
      const int64_t position = positions.as<int64_t>()[row * n + i];
      ASSERT_TRUE(position >= 0 && position < n && element(sorted, row, i) == element(x, row, position));
      const auto value = element(sorted, row, i).as<long double>();
      const std::tuple rank = {std::isnan(value), std::isnan(value) ? 0 : value, position};
      ASSERT_TRUE(std::exchange(previous, rank) < rank) << name_of(x.type) << " at " << i << " of " << n;
    }
  }
}

Dense with_many_ties(DType type, const Shape& shape) {
  return visit(type, [&]<class T>(T) {
    std::mt19937_64 random(3);
    const std::vector<T> special = special_values<T>();
    std::vector<T> values(element_count(shape));
    for (auto&& x : values)
      x = random() % 2 == 0 ? T(special[random() % special.size()]) : random_value<T>(random);
    return dense_of(values, shape);
  });
}

TEST(Sort, IsStableWithNanLast) {
  for (const DType type : kDTypes) {
    for (const Shape& shape : {Shape{0, 2}, Shape{1, 3}, Shape{7, 50}, Shape{1000, 2}}) {
      expect_sorted(transposed(with_many_ties(type, shape)));
    }
  }
}

TEST(Sort, SplitsALongRow) {
  for (const DType type : {DType::Bool, DType::F32, DType::F64})
    expect_sorted(with_many_ties(type, {1, 150'001}));
}

TEST(Catalog, KeepsNothingForEachSizeOfImage) {
  const std::weak_ptr<const Operation> layer = find_operation("conv2d(3x8x9,4x3x3,s1x1,p1x1,d1x1,g1)");
  EXPECT_TRUE(layer.expired());
}

}  // namespace
}  // namespace tempe::catalog
