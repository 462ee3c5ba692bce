#include <fmt/ranges.h>

#include "array/frame/step.h"
#include "base/error.h"
#include "ops/relational.h"

namespace tempe::ops {
namespace {

using Order = catalog::Translation::Order;

/// Whether `direct_source` will give one. It computes nothing.
bool has_direct_source(const Frame& frame) {
  const std::shared_ptr<const Step> step = pending_step(frame);
  if (!step || step->runs_once()) return true;
  return step->picks() ? has_direct_source(step->inputs()[0]) : step->source() != nullptr;
}

catalog::UserQuery with_types(catalog::UserQuery query, std::span<const std::string> names,
                              std::span<const Frame> frames) {
  query.tables.clear();
  for (size_t i = 0; i < names.size(); ++i) query.tables[names[i]] = frames[i].schema();
  return query;
}

class QueryStep : public Step {
 public:
  QueryStep(const catalog::UserQuery& query, catalog::Translation translation, std::vector<Frame> frames)
      : Step(std::move(frames)),
        query_(with_types(query, translation.tables, inputs())),
        translation_(std::move(translation)) {}

  Schema schema() const override { return translation().schema; }
  bool runs_once() const override { return translation_.order != Order::RowWise; }

  Select select(Planner& planner) const override {
    // Computing an input may widen its types, so all that must be computed is, before the text is chosen.
    Planner rehearsal;
    for (const Frame& frame : inputs()) read(rehearsal, frame);
    const catalog::Translation translated = translation();
    planner.statement.is_reusable = false;
    planner.statement.one_thread |= translated.one_thread;
    if (!query_.database.empty()) planner.statement.database = query_.database;

    Select result{.flow =
                      translated.order == Order::RowWise ? Select::Flow::Numbered : Select::Flow::Shuffled};
    std::string tables;
    for (size_t i = 0; i < inputs().size(); ++i) {
      const std::string& name = translation_.tables[i];
      const auto source = name == translated.grouped_table ? direct_source(inputs()[i]) : nullptr;
      const auto grouped = source ? partial_groups(source, translated.grouping) : nullptr;
      const Select from = grouped ? planner.scan(grouped) : read(planner, inputs()[i]);
      std::string columns;
      for (int c = 0; const Field& field : grouped ? grouped->schema() : inputs()[i].schema())
        columns += fmt::format(", t.c{} AS {}", c++, catalog::sql_name(field.name));
      if (translated.numbers_rows) columns += fmt::format(", o0 AS {}", catalog::kRowColumn);
      tables += fmt::format("{} {} AS NOT MATERIALIZED (SELECT{} FROM ({}) t)", i == 0 ? "WITH" : ",",
                            catalog::sql_name(name), columns.empty() ? " 0" : columns.substr(1), from.text);
      result.uses_top_bits = from.uses_top_bits;
    }

    const Schema& fields = translated.schema;
    std::vector<std::string> items;
    std::vector<std::string> names;
    for (size_t i = 0; i < fields.size(); ++i) {
      names.push_back(fmt::format("c{}", i));
      items.push_back(fmt::format("CAST(q.c{0} AS {1}) AS c{0}", i, catalog::sql_type(fields[i].type)));
    }
    const bool numbered = translated.order == Order::RowWise || translated.order == Order::Numbered;
    result.text = fmt::format("{0} SELECT {1}{2} FROM (\n{3}\n) q({4}{2})", tables, fmt::join(items, ", "),
                              numbered ? ", o0" : "", translated.text, fmt::join(names, ", "));
    if (!numbered) {
      result.keys.clear();
      for (const int i : translated.sort_columns)
        result.keys.push_back({fmt::format("c{}", i), fields[i].type});
      if (translated.order != Order::None) result.flow = Select::Flow::Sorted;
    }
    return result;
  }

 private:
  Select read(Planner& planner, const Frame& frame) const {
    if (translation_.order == Order::AsRead || translation_.one_thread) return planner.in_order(frame);
    return translation_.numbers_rows ? planner.numbered(frame) : planner.select(frame);
  }

  /// For the types that the inputs have now.
  catalog::Translation translation() const {
    const catalog::UserQuery now = with_types(query_, translation_.tables, inputs());
    return now.tables == query_.tables ? translation_ : catalog::query_engine().translate(now);
  }

  catalog::UserQuery query_;
  catalog::Translation translation_;
};

}  // namespace

Frame sql(const std::string& query, const SqlInputs& inputs) {
  catalog::UserQuery asked{.text = query};
  if (!inputs.database.empty()) asked.database = std::filesystem::absolute(inputs.database);
  for (const auto& [name, value] : inputs.parameters) asked.parameters[name] = to_sql(value, {});
  for (const auto& [name, frame] : inputs.tables) {
    asked.tables[name] = frame.schema();
    if (has_direct_source(frame)) asked.groupable.push_back(name);
  }
  catalog::Translation translation = catalog::query_engine().translate(asked);
  std::vector<Frame> frames;
  frames.reserve(translation.tables.size());
  for (const std::string& name : translation.tables) frames.push_back(inputs.tables.at(name));
  return record(std::make_shared<QueryStep>(asked, std::move(translation), std::move(frames)));
}

}  // namespace tempe::ops
