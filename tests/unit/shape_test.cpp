#include "base/shape.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace tempe {
namespace {

TEST(Shape, ReshapeKeepsAViewWhenAxesAreEvenlySpaced) {
  EXPECT_EQ(reshaped_strides({4, 6}, {6, 1}, {2, 12}), Strides({12, 1}));
  EXPECT_EQ(reshaped_strides({4, 6}, {10, 1}, {2, 2, 3, 2}), Strides({20, 10, 2, 1}));
  EXPECT_EQ(reshaped_strides({4, 6}, {0, 0}, {24}), Strides({0}));
}

TEST(Shape, ReshapeNeedsACopyAcrossAGap) {
  EXPECT_FALSE(reshaped_strides({4, 6}, {10, 1}, {24}));
  EXPECT_FALSE(reshaped_strides({4, 6}, {1, 4}, {6, 4}));
}

TEST(Shape, TooManyElementsAreRefused) { EXPECT_THROW(check_shape({1LL << 40, 1LL << 40}), Error); }

}  // namespace
}  // namespace tempe
