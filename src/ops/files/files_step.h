#pragma once

#include <memory>
#include <vector>

#include "array/frame/step.h"
#include "io/partitions.h"

namespace tempe::ops {

/// Files that are read as one table.
class FilesStep : public Step {
 public:
  explicit FilesStep(const io::TableFiles& found);

  /// Tests the parts of the condition that need only the folders' names.
  std::shared_ptr<const Step> narrowed(const Expression& condition) const final;

 protected:
  virtual std::shared_ptr<FilesStep> copy() const = 0;

  const std::vector<int64_t>& chosen() const { return chosen_; }
  const Frame& partitions() const { return partitions_; }

 private:
  void find_tests(const Expression& condition, std::vector<Expression>& tests) const;

  Frame partitions_;
  std::vector<int64_t> chosen_;
};

}  // namespace tempe::ops
