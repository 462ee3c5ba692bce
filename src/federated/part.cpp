#include "federated/part.h"

#include <unistd.h>

#include <bit>
#include <cstring>
#include <deque>
#include <system_error>

#include "array/portable.h"
#include "array/read.h"
#include "base/mutex.h"
#include "base/settings.h"
#include "ops/frame_arrays.h"
#include "ops/frame_files.h"
#include "ops/relational.h"

namespace tempe::federated {
namespace {

void check_unchanged(const Part& part) {
  if (stamp_of(part) != part.stamp)
    fail(ErrorKind::File, "{:?} has changed since the program opened it", part.path);
}

Array read_anew(const Part& part) {
  if (!part.is_table) return read_array(part.path, part.variable);
  std::optional<Array> matrix;
  with_frame(part, [&](const Frame& frame) { matrix = ops::to_matrix(frame); });
  return *matrix;
}

}  // namespace

Term Term::of(const Expression& expression) {
  Term term{expression.kind(), expression.name(), expression.value().index()};
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::string>) term.text = value;
        if constexpr (std::is_arithmetic_v<T>) std::memcpy(&term.bits, &value, sizeof value);
      },
      expression.value());
  std::ranges::transform(expression.arguments(), std::back_inserter(term.arguments), of);
  return term;
}

Expression Term::expression() const {
  if (kind == Expression::Kind::Column) return Expression::column(text);
  if (kind == Expression::Kind::Literal) {
    const std::array<Cell, std::variant_size_v<Cell>> cells = {
        std::monostate(), bits != 0, std::bit_cast<int64_t>(bits), bits, std::bit_cast<double>(bits), text};
    return Expression::literal(cells[which]);
  }
  std::vector<Expression> operands;
  std::ranges::transform(arguments, std::back_inserter(operands), &Term::expression);
  return Expression::call(text, std::move(operands));
}

TableStep TableStep::of(Kind kind, std::span<const NamedExpression> columns, size_t keys) {
  TableStep step{.kind = kind, .keys = keys};
  for (const auto& [name, value] : columns) {
    step.names.push_back(name);
    step.values.push_back(Term::of(value));
  }
  return step;
}

Frame TableStep::apply(const Frame& frame) const {
  std::vector<NamedExpression> columns;
  columns.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) columns.push_back({names[i], values[i].expression()});
  if (kind == Kind::Select) return ops::select(frame, columns);
  if (kind == Kind::Filter) return ops::filter(frame, columns[0].value);
  return ops::aggregate(frame, std::span(columns).first(keys), std::span(columns).subspan(keys));
}

std::string name_of(const Part& part) { return fmt::format("{:?} at site {}", part.path, part.site); }

void refuse(const std::string& cause) {
  throw Error(
      ErrorKind::Value, "federated rows stay at their sites, and " + cause,
      "only aggregates of min_rows rows or more leave a site, unless it is opened with allow_rows=True");
}

void refuse_few(const Part& part, std::string_view what) {
  refuse(fmt::format("{} has fewer than {} rows of {}", what, part.rules.min_rows, name_of(part)));
}

uint64_t stamp_of(const Part& part) {
  std::string stamps;
  const auto add = [&](const std::filesystem::path& file) {
    if (access(file.c_str(), R_OK) != 0)
      fail(ErrorKind::File, "cannot open {:?}: {}", file.string(), std::generic_category().message(errno));
    stamps += cluster::encode(FileStamp::of(file));
  };
  std::ranges::for_each(io::matching_files(part.path), add);
  return std::hash<std::string>()(stamps);
}

Array open_array(const Part& part) {
  constexpr size_t kMostOpen = 32;
  struct Opened {
    ForkSafeMutex mutex;
    std::deque<std::pair<std::string, Array>> arrays;  ///< The one that was used last comes first.
  };
  static Opened& opened = *new Opened;
  check_unchanged(part);
  const std::string key = fmt::format("{} {:?} {} {} ", part.stamp, part.variable, part.separator.value_or(0),
                                      part.header ? int{*part.header} : -1) +
                          cluster::encode(part.types) + cluster::encode(part.steps);
  std::unique_lock<std::mutex> lock(opened.mutex);
  const auto known = std::ranges::find(opened.arrays, key, &std::pair<std::string, Array>::first);
  if (known != opened.arrays.end()) {
    std::rotate(opened.arrays.begin(), known, known + 1);
    return opened.arrays.front().second;
  }
  while (!opened.arrays.empty() &&
         (opened.arrays.size() >= kMostOpen || memory_use().current > settings().memory / 2))
    opened.arrays.pop_back();
  lock.unlock();
  Array x = read_anew(part);
  x.set_labels(nullptr);
  lock.lock();
  opened.arrays.emplace_front(key, x);
  return x;
}

void with_frame(const Part& part, const std::function<void(const Frame&)>& work) {
  check_unchanged(part);
  TableOptions options{.separator = part.separator, .header = part.header};
  for (const auto& [name, type] : part.types) options.types[name] = type;
  keeping_errors(part, [&] {
    const std::filesystem::path path = part.path;
    Frame frame = ops::read_frame({&path, 1}, options);
    for (const TableStep& step : part.steps) frame = step.apply(frame);
    work(frame);
  });
}

void keeping_errors(const Part& part, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (part.rules.allows_rows || error.kind == ErrorKind::Memory) throw;
    fmt::print(stderr, "tempe: {:?}: {}\n", part.path, error.what());
    throw Error(error.kind, fmt::format("the work on {:?} has failed", part.path),
                "the cause may quote a row, so it has gone to that worker's standard error");
  }
}

cluster::Turn take_turn() {
  std::shared_ptr<cluster::Cluster> cluster = cluster::Cluster::current();
  if (!cluster) {
    throw Error(ErrorKind::Value, "federated data lies on a Dask cluster, and this process is on none",
                "call tp.config(cluster=client) first");
  }
  return cluster::Turn(std::move(cluster));
}

}  // namespace tempe::federated
