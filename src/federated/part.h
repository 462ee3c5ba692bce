#pragma once

#include <functional>
#include <map>

#include "array/array.h"
#include "array/expression.h"
#include "array/frame.h"
#include "array/outline.h"
#include "cluster/cluster.h"

namespace tempe::federated {

/// What may leave a site.
struct Rules {
  int64_t min_rows = 1;  ///< That an aggregate covers.
  bool allows_rows = false;
};

/// An `Expression` as plain data.
struct Term {
  static Term of(const Expression& expression);
  Expression expression() const;

  Expression::Kind kind = Expression::Kind::Literal;
  std::string text;   ///< A name, or a literal string.
  size_t which = 0;   ///< Of the types in a `Cell`...
  uint64_t bits = 0;  ///< ...and the number.
  std::vector<Term> arguments;
};

/// A relational operation as plain data.
struct TableStep {
  enum class Kind : uint8_t { Select, Filter, Aggregate };

  static TableStep of(Kind kind, std::span<const NamedExpression> columns, size_t keys = 0);
  Frame apply(const Frame& frame) const;

  Kind kind = Kind::Select;
  std::vector<std::string> names;
  std::vector<Term> values;
  size_t keys = 0;  ///< How many of those come before the aggregates.
};

/// A file at a site.
struct Part {
  std::string site;
  std::string path;
  Rules rules;
  std::string variable;

  Schema types;  ///< These three as in `TableOptions`.
  std::optional<char> separator;
  std::optional<bool> header;

  uint64_t stamp = 0;  ///< Of the file when it was opened.
  bool is_table = false;
  std::vector<TableStep> steps;
};

/// `"x.npy" at site a`.
std::string name_of(const Part& part);

/// Raises the error for something that the rules forbid.
[[noreturn]] void refuse(const std::string& cause);
[[noreturn]] void refuse_few(const Part& part, std::string_view what);

/// These three run at the site. The last few arrays stay open.
uint64_t stamp_of(const Part& part);
Array open_array(const Part& part);
void with_frame(const Part& part, const std::function<void(const Frame&)>& work);

/// An error in `work` may quote a value, so its message goes to the site's log instead of the program.
void keeping_errors(const Part& part, const std::function<void()>& work);

/// Waits for the turn. It is an error if there is no cluster.
cluster::Turn take_turn();

template <class Job>
struct JobList {
  auto run(cluster::Workplace& /*workplace*/) const {
    std::vector<decltype(jobs[0].run())> replies;
    replies.reserve(jobs.size());
    for (const Job& job : jobs) replies.push_back(job.run());
    return replies;
  }

  std::vector<Job> jobs;
};

/// Runs each job at its site and nowhere else, in one round, and gives their replies.
template <class Job>
auto ask(std::vector<std::pair<std::string, Job>> jobs) {
  using Replies = std::vector<decltype(jobs[0].second.run())>;
  std::map<std::string, JobList<Job>> lists;
  for (auto& [site, job] : jobs) lists[site].jobs.push_back(std::move(job));
  const cluster::Turn turn = take_turn();
  std::vector<cluster::Task> tasks;
  for (const auto& [site, list] : lists) tasks.emplace_back(turn.transport().site_named(site)).assign(list);
  std::vector<Replies> answers = turn.run<Replies>(tasks);
  std::vector<size_t> taken(lists.size());
  Replies replies;
  for (const auto& job : jobs) {
    const auto site = std::distance(lists.begin(), lists.find(job.first));
    replies.push_back(std::move(answers[site][taken[site]++]));
  }
  return replies;
}

/// Likewise, with a `Job{part}` for each.
template <class Job>
auto ask_each(std::span<const Part> parts) {
  std::vector<std::pair<std::string, Job>> jobs;
  for (const Part& part : parts) jobs.emplace_back(part.site, Job{part});
  return ask(std::move(jobs));
}

}  // namespace tempe::federated
