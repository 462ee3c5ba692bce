#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/settings.h"
#include "io/matrix_file.h"

namespace tempe::io {

/// A test with a folder of its own, on several threads.
class FileTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = std::filesystem::temp_directory_path() / "tempe-test-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    use_threads(3);
  }

  void TearDown() override {
    configure(saved_);
    std::filesystem::remove_all(folder);
  }

  void use_threads(int count) const {
    Settings changed = saved_;
    changed.num_threads = count;
    configure(changed);
  }

  std::filesystem::path put(const std::string& name, std::string_view bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  std::string contents(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder / name, std::ios::binary).rdbuf()).str();
  }

  /// The message and the help, without the folder.
  std::string error_of(const std::function<void()>& action) const {
    try {
      action();
    } catch (const Error& error) {
      std::string text = error.what() + ("\n" + error.help);
      const std::string prefix = folder.string() + "/";
      for (size_t at = text.find(prefix); at != std::string::npos; at = text.find(prefix))
        text.erase(at, prefix.size());
      return text;
    }
    return "no error";
  }

  /// What reading gives: the matrix as "1 2; 3 4", or the error.
  std::string outcome(const std::filesystem::path& path, const ReadOptions& options = {}) const {
    std::string text;
    const std::string error = error_of([&] {
      const Dense matrix = read_matrix(path, options);
      const std::vector<Scalar> values = elements_of(matrix);
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        if (i > 0) text += i % matrix.shape.back() == 0 ? "; " : " ";
        visit(matrix.type, [&]<class T>(T) { text += fmt::format("{}", +values[i].as<T>()); });
      }
    });
    return error == "no error" ? text : error;
  }

  /// In row-major order.
  static std::vector<Scalar> elements_of(const Dense& array) {
    std::vector<Scalar> values;
    for (int64_t i = 0, size = array.size(); i < size; ++i) {
      int64_t offset = 0;
      int64_t rest = i;
      for (int axis = array.rank(); axis-- > 0; rest /= array.shape[axis]) {
        offset += rest % array.shape[axis] * array.strides[axis];
      }
      values.push_back(Scalar::load(array.type, array.data + offset * size_of(array.type)));
    }
    return values;
  }

  /// Any bits of the type, but for NaNs, whose payloads text does not keep.
  Dense random_array(DType type, const Shape& shape) {
    Dense array = Dense::allocate(type, shape);
    for (int64_t i = 0, size = array.size(); i < size; ++i) {
      const uint64_t bits = type == DType::Bool ? random() % 2 : random();
      const Scalar value = Scalar::load(type, &bits);
      const bool is_nan = value.as<double>() != value.as<double>();
      (is_nan ? Scalar(-0.0).to(type) : value).store(array.data + i * size_of(type));
    }
    return array;
  }

  std::filesystem::path folder;
  std::mt19937_64 random{1};

 private:
  Settings saved_ = settings();
};

inline testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\n  expected: " << part << "\n  found: " << text;
}

}  // namespace tempe::io
