#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "file_test.h"
#include "io/file.h"

namespace tempe::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class MatrixFile : public FileTest {
 protected:
  static Dense doubles(const Shape& shape, const std::vector<double>& values) {
    Dense array = Dense::allocate(DType::F64, shape);
    std::ranges::copy(values, array.as<double>());
    return array;
  }

  fs::path put_npy(std::string_view header, std::string_view data = "", char version = 1) const {
    const auto length = static_cast<uint32_t>(header.size());
    const std::string_view length_bytes(reinterpret_cast<const char*>(&length), version == 1 ? 2 : 4);
    return put("x.npy", fmt::format("\x93NUMPY{}{}{}{}{}", version, '\0', length_bytes, header, data));
  }
};

TEST_F(MatrixFile, WhatIsNoMatrixFileIsNamed) {
  fs::create_directory(folder / "folder.csv");
  ASSERT_EQ(mkfifo((folder / "pipe.csv").c_str(), 0600), 0);
  fs::create_symlink("loop.csv", folder / "loop.csv");
  for (const auto& [name, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {"none/x.csv", "none/x.csv: No such file or directory"},
           {"x.txt", "the extension \".txt\" is unknown\nthe formats are .csv, .tsv, .npy"},
           {"x", "it has no extension"},
           {"folder.csv", "it is a folder"},
           {"pipe.csv", "it is a pipe"},
           {"loop.csv", "symbolic links"},
           {"a\0.csv"s, "holds a NUL"},
       }) {
    EXPECT_TRUE(mentions(outcome(folder / name), cause));
    EXPECT_TRUE(mentions(error_of([&] { write_matrix(Dense::of(1.0), folder / name); }), cause));
  }
}

TEST_F(MatrixFile, AChangeAfterOpeningIsAnErrorButAReplacementIsNot) {
  const InputFile replaced(put("x.csv", "1,2\n"));
  write_matrix(Dense::of(7.0), folder / "x.csv");
  replaced.check_unchanged();
  EXPECT_EQ(replaced.read(0, 9), "1,2\n");
  EXPECT_EQ(outcome(folder / "x.csv"), "7");

  const InputFile cut(folder / "x.csv");
  fs::resize_file(folder / "x.csv", 1);
  EXPECT_TRUE(mentions(error_of([&] { cut.read(0, 2); }), "x.csv changed while it was being read"));
  EXPECT_TRUE(mentions(error_of([&] { cut.check_unchanged(); }), "changed"));
}

TEST_F(MatrixFile, TextIsTheShortestThatReadsBack) {
  const double inf = std::numeric_limits<double>::infinity();
  write_matrix(doubles({2, 3}, {0.1, -0.0, 3, 1e300, -inf, std::nan("")}), folder / "x.csv", {.meta = true});
  EXPECT_EQ(contents("x.csv"), "0.1,-0,3\n1e+300,-inf,nan\n");
  EXPECT_EQ(contents("x.csv.meta"), R"({"numCols":3,"numRows":2,"valueType":"f64"})");

  write_matrix(doubles({2}, {1, 2}), folder / "y.tsv");
  EXPECT_EQ(contents("y.tsv"), "1\n2\n");
  EXPECT_FALSE(fs::exists(folder / "y.tsv.meta"));

  write_matrix(doubles({2, 3}, {0, 1, 2, 0.5, 0.5, 0.5}), folder / "y.csv");
  EXPECT_EQ(outcome(folder / "y.csv"), "0 1 2; 0.5 0.5 0.5");
  EXPECT_TRUE(mentions(error_of([&] { write_matrix(doubles({1, 1, 1}, {1}), folder / "y.csv"); }),
                       "at most two axes"));
}

TEST_F(MatrixFile, AnExistingMetaIsKeptTrue) {
  write_matrix(doubles({1, 2}, {1, 2}), folder / "x.csv", {.meta = true});
  for (const Shape& shape : {Shape{3, 1}, Shape{0, 4}, Shape{4, 0}}) {
    write_matrix(random_array(DType::I32, shape), folder / "x.csv");
    const Dense back = read_matrix(folder / "x.csv");
    EXPECT_EQ(back.shape, shape);
    EXPECT_EQ(back.type, DType::I32);
  }
}

TEST_F(MatrixFile, AnyStridesAreWritten) {
  Dense view = random_array(DType::I32, {300, 400});
  view.data += 399 * size_of(view.type);
  view.shape = {200, 300};
  for (const Strides& strides : {Strides{-2, 400}, Strides{0, -1}}) {
    view.strides = strides;
    for (const char* name : {"x.csv", "x.NPY"}) {
      write_matrix(view, folder / name, {.meta = true});
      EXPECT_TRUE(elements_of(read_matrix(folder / name)) == elements_of(view)) << name;
    }
  }
}

TEST_F(MatrixFile, WritingFollowsLinksAndKeepsPermissions) {
  constexpr auto kMode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::create_symlink("target", folder / "x.csv");
  write_matrix(Dense::of(1.0), folder / "x.csv");
  fs::permissions(folder / "target", kMode);
  write_matrix(Dense::of(2.0), folder / "x.csv");
  EXPECT_TRUE(fs::is_symlink(folder / "x.csv"));
  EXPECT_EQ(contents("target"), "2\n");
  EXPECT_EQ(fs::status(folder / "target").permissions(), kMode);
}

TEST_F(MatrixFile, AWriteThatRunsOutOfSpaceLosesNothing) {
  write_matrix(Dense::of(1.0), folder / "x.csv", {.meta = true});
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error =
      error_of([&] { write_matrix(random_array(DType::F64, {100, 100}), folder / "x.csv"); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(mentions(error, "cannot write x.csv: File too large"));
  EXPECT_EQ(outcome(folder / "x.csv"), "1");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

TEST_F(MatrixFile, NpyKeepsEveryTypeAndRank) {
  for (const DType type : kDTypes) {
    for (const Shape& shape : {Shape{}, Shape{5}, Shape{0, 3}, Shape{2, 3, 4}}) {
      const Dense array = random_array(type, shape);
      write_matrix(array, folder / "x.npy");
      const Dense back = read_matrix(folder / "x.npy");
      EXPECT_EQ(back.shape, shape);
      EXPECT_TRUE(elements_of(back) == elements_of(array)) << name_of(type);
    }
  }
  const Dense large = random_array(DType::U64, {600000});
  write_matrix(large, folder / "x.npy");
  EXPECT_EQ(std::memcmp(read_matrix(folder / "x.npy").data, large.data, large.size() * 8), 0);
}

TEST_F(MatrixFile, NpyIsWrittenAsNumPyWritesIt) {
  write_matrix(Dense::of(int16_t{258}), folder / "x.npy");
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (), }";
  EXPECT_EQ(contents("x.npy"), "\x93NUMPY\1\0v\0"s + fmt::format("{:<117}\n\2\1", header));
}

TEST_F(MatrixFile, NpyIsReadInEveryVersionAndOrder) {
  for (const char version : {1, 2, 3}) {
    const auto path = put_npy("{\"shape\": (2L, 3L), 'fortran_order': True, 'descr': '>i2'}  \n",
                              "\0\1\0\4\0\2\0\5\0\3\1\0"s, version);
    EXPECT_EQ(outcome(path), "1 2 3; 4 5 256");
  }
  const auto path = put_npy("{'descr': '|b1', 'fortran_order': False, 'shape': (2,)}", "\0\7"s);
  EXPECT_EQ(elements_of(read_matrix(path))[1], Scalar(true));
  EXPECT_TRUE(mentions(outcome(path, {.type = DType::F64}), "x.npy holds bool, not float64"));
  EXPECT_TRUE(mentions(outcome(path, {.header = true}), "is not text"));
}

TEST_F(MatrixFile, AMalformedNpyIsNamed) {
  const auto with = [&](std::string_view type, std::string_view shape) {
    return outcome(put_npy(fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}}}", type, shape),
                           "12345678"));
  };
  EXPECT_TRUE(mentions(with("'<f8'", "(1000000000000,)"), "take 8000000000000 bytes, but 8 bytes follow"));
  EXPECT_TRUE(mentions(with("'<f4'", "(1,)"), "take 4 bytes, but 8 bytes follow"));
  EXPECT_TRUE(mentions(with("'<f8'", "(4294967296, 4294967296)"), "x.npy: "));
  EXPECT_TRUE(mentions(with("'<f8'", "(-1,)"), "expected an extent"));
  EXPECT_TRUE(mentions(with("'|O'", "(1,)"), "element type \"|O\""));
  EXPECT_TRUE(mentions(with("[('a', '<f8')]", "(1,)"), "structured array"));
  EXPECT_TRUE(mentions(outcome(put_npy("{'descr': '<f8'}")), "lacks \"fortran_order\""));
  EXPECT_TRUE(mentions(outcome(put_npy("{}", "", 4)), "version 4.0"));
  EXPECT_TRUE(mentions(outcome(put("x.npy", "\x93NUMPY\2\0\xff\xff\xff\xff"s)), "over the limit"));

  write_matrix(doubles({2}, {1, 2}), folder / "x.npy");
  const std::string whole = contents("x.npy");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(mentions(outcome(put("x.npy", whole.substr(0, size))), "x.npy: ")) << size;
  }
}

}  // namespace
}  // namespace tempe::io
