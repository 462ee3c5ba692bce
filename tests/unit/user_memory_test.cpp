#include "ops/user_memory.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "base/error.h"
#include "ops/indexing.h"
#include "ops/operators.h"

namespace tempe::ops {
namespace {

template <class Values>
concept CanBorrow = requires { borrow(std::declval<Values>()); };
static_assert(CanBorrow<std::vector<float>&> && !CanBorrow<std::vector<float>>);

TEST(UserMemory, ACopyIgnoresLaterChanges) {
  for (const size_t count : {0, 1, 6, 100'000}) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 1.0F);
    const std::vector<float> before = values;
    const Array x = asarray(values);
    std::ranges::fill(values, 0);
    EXPECT_EQ(x.type(), DType::F32);
    EXPECT_EQ(to_vector<float>(x), before);
  }
}

TEST(UserMemory, BorrowedElementsAreReadInPlaceAndNeverWritten) {
  std::vector<int32_t> values = {1, 2, 3, 4, 5, 6};
  Array x = borrow(values, {2, -1});
  EXPECT_EQ(x.row_major().as<int32_t>(), values.data());
  assign(x, {{0, 1}}, Array(Scalar(9)));
  EXPECT_EQ(to_vector<double>(matrix_transpose(x)), (std::vector<double>{1, 4, 9, 5, 3, 6}));
  EXPECT_EQ(values[1], 2);
}

TEST(UserMemory, ALazyResultKeepsTheOwner) {
  auto values = std::make_shared<std::vector<double>>(100'000, 2.0);
  const std::weak_ptr<void> watched = values;
  const Array doubled = borrow(*values, {-1}, values) * 2;
  values.reset();
  EXPECT_FALSE(watched.expired());
  EXPECT_EQ(to_vector<double>(doubled).back(), 4.0);
}

TEST(UserMemory, RefusesWhatDoesNotFit) {
  const std::array values = {1.0, 2.0, 3.0};
  EXPECT_THROW(asarray(values, {2, 2}), Error);
  EXPECT_THROW(asarray(values, {}), Error);
  EXPECT_THROW(borrow_elements(nullptr, DType::F64, 3), Error);
  EXPECT_THROW(borrow_elements(values.data(), DType::F64, -3), Error);
}

TEST(Operators, AgreeWithThoseOfIntegers) {
  const auto all_of = [](auto x, auto y) {
    std::vector<decltype(x)> results = {+x, ~x, x % y, x ^ y, x << y, x >> y, x == y, x != y, x && y, x || y};
    results.insert(results.end(),
                   {x += y, x *= y, x -= y, x <<= y, x ^= y, x |= 64, x >>= 1, x &= 1023, x %= 100, x /= 1});
    return results;
  };
  const std::vector<int64_t> expected = all_of(int64_t{22}, 3);
  const std::vector<Array> found = all_of(Array(Scalar(int64_t{22})), 3);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(found[i].item().as<int64_t>(), expected[i]) << i;
}

}  // namespace
}  // namespace tempe::ops
