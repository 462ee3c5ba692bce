#include "ops/files/files_step.h"

#include <algorithm>
#include <numeric>

#include "ops/relational.h"

namespace tempe::ops {

FilesStep::FilesStep(const io::TableFiles& found) : chosen_(found.files.size()) {
  std::iota(chosen_.begin(), chosen_.end(), 0);
  std::vector<std::string> names;
  for (const Field& field : found.fields) names.push_back(field.name);
  partitions_ = Frame(names, found.values.columns);
}

std::shared_ptr<const Step> FilesStep::narrowed(const Expression& condition) const {
  std::vector<Expression> tests;
  find_tests(condition, tests);
  if (tests.empty()) return nullptr;
  const std::string number = unused_name(partitions_.schema(), "file");
  const Frame kept = filter(with_row_numbers(partitions_, number), Expression::call("and", std::move(tests)));
  const Column numbers = kept.column(find_column(kept.schema(), number));
  const std::shared_ptr<FilesStep> fewer = copy();
  fewer->chosen_.clear();
  std::ranges::set_intersection(chosen_, std::span(numbers.values.as<const int64_t>(), numbers.rows),
                                std::back_inserter(fewer->chosen_));
  return fewer;
}

void FilesStep::find_tests(const Expression& condition, std::vector<Expression>& tests) const {
  if (condition.kind() == Expression::Kind::Call && condition.name() == "and") {
    for (const Expression& part : condition.arguments()) find_tests(part, tests);
    return;
  }
  const std::vector<std::string> known = partitions_.names();
  const std::vector<std::string> read = condition.columns();
  if (!read.empty() &&
      std::ranges::all_of(read, [&](const std::string& name) { return std::ranges::count(known, name) > 0; }))
    tests.push_back(condition);
}

}  // namespace tempe::ops
