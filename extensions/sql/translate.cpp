#include "translate.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "early_groups.h"
#include "fractions.h"
#include "syntax.h"
#include "tempe/base/error.h"
#include "tempe/base/text.h"

namespace tempe::sql {
namespace {

using Order = catalog::Translation::Order;

/// Their results differ from run to run.
constexpr std::string_view kVolatile =
    "random uuid uuidv4 uuidv7 gen_random_uuid setseed nextval currval now today get_current_timestamp "
    "transaction_timestamp get_current_time current_date current_time current_timestamp localtime "
    "localtimestamp "
    "current_localtime current_localtimestamp age ago pg_conf_load_time pg_postmaster_start_time "
    "txid_current current_connection_id current_query_id current_transaction_id";

/// Aggregates and window functions whose results depend on the order of equal rows.
constexpr std::string_view kSeeOrder =
    "first last arbitrary any_value list array_agg string_agg group_concat listagg mode arg_min argmin "
    "min_by "
    "arg_max argmax max_by arg_min_null arg_max_null arg_min_nulls_last arg_max_nulls_last approx_quantile "
    "reservoir_quantile approx_top_k json_group_array json_group_object row_number lag lead first_value "
    "last_value nth_value ntile fill json_group_structure";

const Tree* find_modifier(const Tree& node, std::string_view part_of_type) {
  for (const Tree& modifier : node["modifiers"]) {
    if (text_at(modifier, "type").find(part_of_type) != std::string_view::npos) return &modifier;
  }
  return nullptr;
}

bool groups(const Tree& node) {
  return !node.value("group_expressions", Tree()).empty() ||
         text_at(node, "aggregate_handling") == "FORCE_AGGREGATES";
}

/// What a query does anywhere within it.
struct Traits {
  bool shuffles = false;    ///< Rows lose their order, in a way that depends on the threads.
  bool sees_order = false;  ///< Other than by a final LIMIT.
  bool sorts_within = false;
  bool nests = false;
  bool is_volatile = false;
  bool has_window = false;
  bool shows_whole_rows = false;  ///< It would see a column that is added to its table.
  bool multiplies_rows = false;
  std::set<std::string> tables;
  std::set<std::string> columns;

  explicit Traits(Tree& top) {
    walk(top, [&](Tree& node) {
      if (node.contains("modifiers") && node.contains("cte_map")) note_query(node, &node == &top);
      if (node.contains("class")) note_expression(node);
      const std::string_view type = text_at(node, "type");
      if (type == "BASE_TABLE" && text_at(node, "schema_name").empty())
        tables.insert(folded(text_at(node, "table_name")));
      if (type == "COLUMN_REF") columns.insert(folded(node["column_names"].back().get<std::string>()));
      for (const Tree& name : node.value("using_columns", Tree::array()))
        columns.insert(folded(name.get<std::string>()));
      shuffles |= (type == "JOIN" && node["ref_type"] != "POSITIONAL") || type == "PIVOT";
      sees_order |= text_at(node, "ref_type") == "POSITIONAL" || text_at(node, "ref_type") == "ASOF" ||
                    !node.value("sample", Tree()).is_null();
      return true;
    });
  }

 private:
  void note_query(const Tree& node, bool is_top) {
    const Tree* const distinct = find_modifier(node, "DISTINCT");
    const bool appends = node.value("setop_all", false) && text_at(node, "setop_type").starts_with("UNION");
    shuffles |= groups(node) || distinct != nullptr || (node["type"] != "SELECT_NODE" && !appends);
    sees_order |= distinct != nullptr && !(*distinct)["distinct_on_targets"].empty();
    if (is_top) return;
    nests = true;
    sees_order |= find_modifier(node, "LIMIT") != nullptr;
    sorts_within |= find_modifier(node, "ORDER") != nullptr;
  }

  void note_expression(const Tree& node) {
    const std::string_view kind = text_at(node, "class");
    const std::string_view function = text_at(node, "function_name");
    is_volatile |= is_one_of(function, kVolatile) ||
                   (kind == "COLUMN_REF" && node["column_names"].size() == 1 &&
                    is_one_of(folded(node["column_names"][0].get<std::string>()),
                              "current_date current_time current_timestamp localtime localtimestamp"));
    sees_order |= is_one_of(function, kSeeOrder) || text_at(node, "start").ends_with("ROWS") ||
                  text_at(node, "end").ends_with("ROWS");
    has_window |= kind == "WINDOW";
    shuffles |= kind == "WINDOW" || kind == "SUBQUERY";
    multiplies_rows |= is_one_of(function, "unnest unlist generate_subscripts regexp_split_to_table");
    shows_whole_rows |= kind == "POSITIONAL_REFERENCE" ||
                        (kind == "STAR" && (node["columns"] == true || !node["expr"].is_null()));
  }
};

void bind_parameters(Session& session, Tree& node, const catalog::UserQuery& query) {
  std::vector<Tree*> places;
  std::vector<std::string> values;
  std::set<std::string> used;
  walk(node, [&](Tree& part) {
    if (text_at(part, "class") == "CONSTANT" && part["value"]["type"]["id"] == "DOUBLE") {
      // It would come back from the tree as a decimal.
      values.push_back(fmt::format("'{}'::DOUBLE", part["value"]["value"].get<double>()));
      places.push_back(&part);
    } else if (text_at(part, "class") == "PARAMETER") {
      const std::string name = folded(text_at(part, "identifier"));
      const auto given =
          std::ranges::find(query.parameters, name, [](const auto& pair) { return folded(pair.first); });
      if (given == query.parameters.end()) {
        throw Error(ErrorKind::Value, fmt::format("the query's parameter ${} has no value", name),
                    query.tables.contains(name)
                        ? fmt::format("several values are a table, as in: x IN (FROM {})", name)
                        : "");
      }
      used.insert(given->first);
      values.push_back(given->second);
      places.push_back(&part);
    }
    return true;
  });
  for (const auto& [name, value] : query.parameters) {
    if (!used.contains(name)) fail(ErrorKind::Value, "the query has no parameter ${}", name);
  }
  std::vector<Tree> parsed = parse_expressions(session, values);
  for (size_t i = 0; i < places.size(); ++i) replace(*places[i], std::move(parsed[i]));
}

/// The engine would take the first of the columns whose names differ only in case.
void check_unambiguous(const Schema& schema, const Traits& traits) {
  std::map<std::string, std::string> seen;
  for (const Field& field : schema) {
    const auto [first, is_new] = seen.emplace(folded(field.name), field.name);
    if (is_new || !traits.columns.contains(first->first)) continue;
    throw Error(ErrorKind::Value,
                fmt::format("SQL cannot tell the column {:?} from {:?}", field.name, first->second),
                "rename one of them");
  }
}

/// "WITH t AS (...)" for the tables, with no rows.
std::string stand_ins(const catalog::UserQuery& query, const std::vector<std::string>& tables,
                      bool numbered) {
  std::string text;
  for (const std::string& name : tables) {
    Schema schema = query.tables.at(name);
    if (numbered) schema.push_back({std::string(catalog::kRowColumn), ColumnType::number(DType::I64)});
    text += fmt::format(
        "{} {} AS ({})", text.empty() ? "WITH" : ",", catalog::sql_name(name),
        catalog::sql_stand_in(schema, [&](size_t i) { return catalog::sql_name(schema[i].name); }));
  }
  return text;
}

/// The query's columns. `text` stands for it, but an error is shown in the user's own words if they have it
/// too.
Schema describe(Session& session, const catalog::UserQuery& query, const std::vector<std::string>& tables,
                const std::string& text) {
  const std::string before = stand_ins(query, tables, false) + " SELECT * FROM (\n";
  try {
    return session.describe(before + text + "\n)");
  } catch (const Error& error) {
    const std::string original = query.text.substr(0, query.text.find_last_not_of("; \t\r\n") + 1);
    try {
      session.describe(before + original + "\n)", std::ranges::count(before, '\n'));
    } catch (const Error& own) {
      if (own.kind == error.kind) throw;
    }
    throw;
  }
}

Tree column_named(std::string_view name) {
  return {
      {"class", "COLUMN_REF"}, {"type", "COLUMN_REF"}, {"alias", ""}, {"column_names", Tree::array({name})}};
}

Tree position(size_t column) {
  const Tree type = {{"id", "INTEGER"}, {"type_info", nullptr}};
  return {{"class", "CONSTANT"},
          {"type", "VALUE_CONSTANT"},
          {"alias", ""},
          {"value", {{"type", type}, {"is_null", false}, {"value", column + 1}}}};
}

/// Adds the last key of ORDER BY, and the clause if need be.
void order_by(Tree& node, Tree key) {
  Tree& modifiers = node["modifiers"];
  if (find_modifier(node, "ORDER") == nullptr) {
    const int before = find_modifier(node, "DISTINCT") != nullptr ? 1 : 0;
    modifiers.insert(modifiers.begin() + before, Tree{{"type", "ORDER_MODIFIER"}, {"orders", Tree::array()}});
  }
  for (Tree& modifier : modifiers) {
    if (modifier["type"] != "ORDER_MODIFIER") continue;
    Tree& orders = modifier["orders"];
    if (orders.size() == 1 && orders[0]["expression"]["class"] == "STAR") return;  // ORDER BY ALL
    orders.push_back({{"type", "ORDER_DEFAULT"}, {"null_order", "ORDER_DEFAULT"}, {"expression", key}});
  }
}

/// Whether each row of the result comes from one row of one frame, unless it aggregates them all.
bool maps_one_table(Tree& node, const Traits& traits, const std::vector<std::string>& tables) {
  if (node["type"] != "SELECT_NODE" || tables.size() != 1 || traits.nests || traits.shows_whole_rows ||
      traits.multiplies_rows || groups(node) || find_modifier(node, "DISTINCT") != nullptr)
    return false;
  const Tree& from = node["from_table"];
  if (from["type"] != "BASE_TABLE" || !from["column_name_alias"].empty()) return false;
  const std::string name = folded(text_at(from, text_at(from, "alias").empty() ? "table_name" : "alias"));
  bool names_row = false;
  walk(node, [&](Tree& part) {
    names_row |= text_at(part, "class") == "COLUMN_REF" &&
                 folded(part["column_names"].back().get<std::string>()) == name;
    return true;
  });
  return !names_row;
}

/// For a query that `maps_one_table`. False if it aggregates.
bool order_by_row(Session& session, const catalog::UserQuery& query, Tree node, const Traits& traits,
                  catalog::Translation& result) {
  const bool sorts = find_modifier(node, "ORDER") != nullptr || find_modifier(node, "LIMIT") != nullptr;
  if (sorts && !traits.has_window && find_modifier(node, "ORDER") == nullptr) return false;
  walk(node["select_list"], [](Tree& part) {
    if (text_at(part, "class") == "STAR") part["exclude_list"].push_back(catalog::kRowColumn);
    return true;
  });
  if (sorts)
    order_by(node, column_named(catalog::kRowColumn));
  else
    node["select_list"].push_back(column_named(catalog::kRowColumn));
  std::string text = to_text(session, node);
  try {
    session.describe(fmt::format("{} SELECT * FROM ({})", stand_ins(query, result.tables, true), text));
  } catch (const Error&) {
    return false;
  }
  result.text = std::move(text);
  result.numbers_rows = true;
  const bool repeats =
      !traits.has_window && !traits.is_volatile && !traits.sees_order && query.database.empty();
  result.order = sorts ? Order::Sorted : (repeats ? Order::RowWise : Order::Numbered);
  return true;
}

/// All columns, but first those that are plain names: in a grouped result they are keys, and have no
/// rounding.
std::vector<int> sort_columns(const Tree& node, const Schema& schema) {
  const Tree items = node.value("select_list", Tree::array());
  const bool lines_up = groups(node) && items.size() == schema.size();
  std::vector<int> columns(schema.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_partition(columns, [&](int i) {
    return !lines_up || items[i]["class"] == "COLUMN_REF" || !is_float(schema[i].type.element);
  });
  return columns;
}

}  // namespace

catalog::Translation translate(Session& session, const catalog::UserQuery& query) {
  Tree node = parse(session, query.text);
  bind_parameters(session, node, query);
  const Traits traits(node);

  catalog::Translation result;
  std::set<std::string> seen;
  for (const auto& [name, schema] : query.tables) {
    if (!traits.tables.contains(folded(name))) continue;
    if (!seen.insert(folded(name)).second)
      fail(ErrorKind::Value, "SQL cannot tell the table {:?} from one that differs only in case", name);
    check_unambiguous(schema, traits);
    result.tables.push_back(name);
  }
  result.text = to_text(session, node);
  try {
    result.schema = describe(session, query, result.tables, result.text);
  } catch (Error& error) {
    if (error.kind != ErrorKind::Name || !std::string_view(error.what()).starts_with("Table with")) throw;
    std::string message = error.what();
    // DuckDB would suggest one of its own tables.
    if (const size_t hint = message.find("\nDid you mean");
        hint != std::string::npos && query.database.empty())
      message.erase(hint, message.find('\n', hint + 1) - hint);
    std::string given;
    for (const auto& [name, schema] : query.tables)
      given += (given.empty() ? "the tables are " : ", ") + name;
    throw Error(error.kind, message, given);
  }
  check_quoted_fractions(
      session, node,
      fmt::format("{} SELECT * FROM ({})", stand_ins(query, result.tables, false), result.text));

  const bool sorts = find_modifier(node, "ORDER") != nullptr;
  const bool limits = find_modifier(node, "LIMIT") != nullptr;
  const bool keeps_inner_order = traits.sorts_within && !sorts;
  result.one_thread = traits.sees_order || keeps_inner_order;
  if (maps_one_table(node, traits, result.tables) && order_by_row(session, query, node, traits, result))
    return result;

  const bool shuffles_last =
      node["type"] != "SELECT_NODE" || groups(node) || node["from_table"]["type"] == "JOIN";
  if (!sorts && (!traits.shuffles || (keeps_inner_order && !shuffles_last))) {
    result.order = Order::AsRead;
    return result;
  }
  const bool regrouped = !traits.nests && !traits.has_window && !traits.is_volatile && !traits.sees_order &&
                         group_early(session, query, node, result);
  result.sort_columns = sort_columns(node, result.schema);
  if (sorts || limits) {
    for (const int column : std::exchange(result.sort_columns, {})) order_by(node, position(column));
    result.order = Order::Sorted;
  }
  if (regrouped || sorts || limits) result.text = to_text(session, node);
  return result;
}

}  // namespace tempe::sql
