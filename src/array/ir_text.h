#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "array/array.h"
#include "base/location.h"

namespace tempe {

struct Program;

/// The IR of what `compute` would run, after the named pass, or before any for "input". It holds the values
/// of its small inputs. If there is a `folder`, the others are saved there, and the text names their files.
std::string print_ir(std::span<const Array> arrays, const std::string& after, const std::string& folder = {});

/// While it lives, it notes the IR of every distinct program that this thread runs.
class IrLog {
 public:
  explicit IrLog(std::string after, std::string folder = {});
  ~IrLog();
  IrLog(const IrLog&) = delete;
  IrLog& operator=(const IrLog&) = delete;

  /// The programs in order, with `// -----` between them.
  const std::string& report() const { return report_; }

  static bool is_listening();
  static void note(const Program& program, std::span<const Dense> inputs);

 private:
  std::string after_;
  std::string folder_;
  std::string report_;
  std::set<std::string> keys_;
  IrLog* outer_;
};

/// A program in IR, from after any pass, that has been checked and compiled.
class IrProgram {
 public:
  /// `number` counts from 1, and picks one if the text has several.
  explicit IrProgram(const std::shared_ptr<const Source>& source, std::optional<int64_t> number = {});

  std::vector<ArrayType> input_types() const;
  size_t result_count() const;

  /// An input that is absent takes the value in the text. The others must have the right element type, and
  /// the right shape but for axes of extent 1. An index that is out of bounds is an error.
  std::vector<Array> run(std::span<const std::optional<Array>> inputs) const;

  /// An input's value from a file, as `io::read_matrix` reads it.
  Array read_input(size_t number, const std::filesystem::path& file) const;

  /// As `explain`.
  std::string describe() const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace tempe
