#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "file_test.h"

namespace tempe::io {
namespace {

/// Files of several chunks.
class CsvLarge : public FileTest {
 protected:
  static std::string repeat(std::string_view row, int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += row;
    return text;
  }

  std::string random_number(int max_digits, bool with_exponent) {
    std::string text(1 + random() % max_digits, '0');
    const size_t zeros = random() % 4 == 0 ? random() % text.size() : 0;
    for (size_t i = zeros; i < text.size(); ++i) text[i] = static_cast<char>('0' + random() % 10);
    if (random() % 4 != 0) text.insert(random() % (text.size() + 1), ".");
    if (with_exponent && random() % 2 == 0)
      text += fmt::format("e{:+03}", static_cast<int>(random() % 70) - 60);
    return random() % 2 == 0 ? text : "-" + text;
  }
};

TEST_F(CsvLarge, NumbersAreRoundedAsTheCLibraryRoundsThem) {
  std::vector<std::string> cells = {"9007199254740993", "16777217", "1.00000005960464477539062501",
                                    "18446744073709551616"};
  for (const int digits : {6, 11, 14, 20, 26}) {
    for (int i = 0; i < 20000; ++i) cells.push_back(random_number(digits, digits != 6 && digits != 14));
  }
  const auto path = put("x.csv", fmt::format("{}\n", fmt::join(cells, "\n")));
  const std::vector<Scalar> doubles = elements_of(read_matrix(path));
  const std::vector<Scalar> floats = elements_of(read_matrix(path, {.type = DType::F32}));
  ASSERT_EQ(doubles.size(), cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    ASSERT_EQ(doubles[i], Scalar(std::strtod(cells[i].c_str(), nullptr))) << cells[i];
    ASSERT_EQ(floats[i], Scalar(std::strtof(cells[i].c_str(), nullptr))) << cells[i];
  }
}

TEST_F(CsvLarge, ASpoiltNumberIsReadOnlyIfTheCLibraryReadsIt) {
  constexpr std::string_view kSpoilers = "..--+eE/:a\xb0";
  for (int i = 0; i < 600; ++i) {
    std::string cell = random_number(1 + i % 22, true);
    cell[random() % cell.size()] = kSpoilers[random() % kSpoilers.size()];
    char* end = nullptr;
    const double value = std::strtod(cell.c_str(), &end);
    const std::string found = outcome(put("x.csv", "1," + cell));
    if (*end == '\0' && std::isfinite(value)) {
      EXPECT_EQ(found, fmt::format("1 {}", value)) << cell;
    } else {
      EXPECT_TRUE(mentions(found, "line 1, column 2")) << cell;
    }
  }
}

TEST_F(CsvLarge, EveryTypeReadsBackToTheSameBits) {
  for (const DType type : kDTypes) {
    for (const Shape& shape : {Shape{10000, 7}, Shape{2, 9000}}) {
      const Dense matrix = random_array(type, shape);
      const auto path = folder / (shape[0] == 2 ? "x.tsv" : "x.csv");
      write_matrix(matrix, path, {.meta = true});
      const Dense back = read_matrix(path);
      EXPECT_EQ(back.shape, shape);
      EXPECT_TRUE(elements_of(back) == elements_of(matrix)) << name_of(type);
    }
  }
}

TEST_F(CsvLarge, AnyMixOfHabitsGivesTheSameRowsOnAnyNumberOfThreads) {
  for (const std::string_view separator : {",", ";"}) {
    std::string text = fmt::format("\"a\n\"{0}b{0}c\n", separator);
    std::vector<Scalar> expected;
    for (int row = 0; row < 30000; ++row) {
      for (int column = 0; column < 3; ++column) {
        const auto value = static_cast<int>(random() % 2000000) - 1000000;
        const std::string_view around = std::array{"", "", "\"", " "}[random() % 4];
        text += fmt::format("{0}{1}{2}{1}", column > 0 ? separator : "", around, value);
        expected.emplace_back(static_cast<double>(value));
      }
      if (random() % 50 == 0) text += separator;
      text += std::array{"\n", "\r\n", "\r", "\n\n", "\n \n"}[random() % 5];
    }
    for (const int threads : {1, 4}) {
      use_threads(threads);
      EXPECT_TRUE(elements_of(read_matrix(put("x.csv", text))) == expected);
    }
  }
}

TEST_F(CsvLarge, TheEndMayFallAnywhereAroundTheEdgeOfAChunk) {
  constexpr int kRows = (128 << 10) / 4 - 1;
  const std::string start = repeat("1,2\n", kRows);
  for (const std::string_view end :
       {"3,4", "3,4\n", "3,04", "3,4\r\n", "3,04\n", "3,004", "\"3\",\"4\"", "3,4\n\n\n"}) {
    const Dense matrix = read_matrix(put("x.csv", start + std::string(end)));
    ASSERT_EQ(matrix.shape, (Shape{kRows + 1, 2})) << end;
    EXPECT_EQ(matrix.as<double>()[matrix.size() - 1], 4);
  }
}

TEST_F(CsvLarge, TheFirstBadLineIsNamedOnAnyNumberOfThreads) {
  const std::string good = repeat("1,2\r\n", 100000);
  for (const int threads : {1, 4}) {
    use_threads(threads);
    EXPECT_TRUE(
        mentions(outcome(put("x.csv", good + "3,x\n" + repeat("4\n", 200000))), "line 100001, column 2"));
    EXPECT_TRUE(mentions(outcome(put("x.csv", good + "3,\"" + good + "\"\nx\n")), "line 100001, column 2"));
  }
}

TEST_F(CsvLarge, WhatShowsOnlyLateInTheFileStillCounts) {
  const auto last_row = [&](std::string_view row, std::string_view last, const ReadOptions& options = {}) {
    const std::string all = outcome(put("x.csv", repeat(row, 40000) + std::string(last)), options);
    return all.substr(all.rfind(';') + 1);
  };
  EXPECT_EQ(last_row("1,2\n", "3,4.5\n"), " 3 4.5");
  EXPECT_TRUE(mentions(last_row("1,2\n", "3,4.5\n", {.type = DType::I64}), "line 40001, column 2"));
  EXPECT_EQ(last_row("1,2,\n", "3,4,5\n"), " 3 4 5");
  EXPECT_EQ(last_row("1,234;2\n", "3,125;4,5\n"), " 3.125 4.5");
}

TEST_F(CsvLarge, ALongHeaderOverShortRowsAllocatesLittle) {
  const auto path = put("x.csv", repeat("a,", 50000) + "a\n" + repeat("1\n", 500000));
  reset_peak_memory();
  EXPECT_TRUE(mentions(outcome(path), "line 2: \"1\" has 1 field"));
  EXPECT_LT(memory_use().peak - memory_use().current, 16 << 20);
}

TEST_F(CsvLarge, AFileThatChangesGivesAnErrorOrOneVersion) {
  const std::array versions = {repeat("1,1\n", 200000), repeat("22,22\n", 150000)};
  const auto path = put("x.csv", versions[0]);
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (size_t turn = 0; !done; ++turn) put("x.csv", versions[turn % 2]);
  });
  for (int i = 0; i < 20; ++i) {
    error_of([&] {
      const Dense matrix = read_matrix(path);
      const double* values = matrix.as<double>();
      // A file that was opened half written may end inside its last number.
      EXPECT_GE(std::count(values, values + matrix.size(), values[0]), matrix.size() - 1);
    });
  }
  done = true;
  writer.join();
}

}  // namespace
}  // namespace tempe::io
