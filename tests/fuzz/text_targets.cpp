// Programs, models and short strings. Programs are checked but not run, since they may rightly do anything.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "array/ir_text.h"
#include "base/error.h"
#include "base/settings.h"
#include "catalog/kernel_list.h"
#include "io/csv/moment.h"
#include "io/csv/number.h"
#include "io/partitions.h"
#include "jit/disk_cache.h"
#include "lang/console.h"
#include "lang/daphne/configuration.h"
#include "lang/daphne/parser.h"
#include "lang/daphne/sql/query.h"
#include "lang/daphne/strings.h"
#include "lang/physl/lower.h"
#include "lang/physl/syntax.h"
#include "lang/physl_form.h"
#include "lang/prepare.h"
#include "lang/print_tree.h"
#include "lang/rules.h"
#include "lang/session.h"
#include "loops/polyhedral.h"
#include "ops/subscripts.h"
#include "target.h"
#include "throughput/answer.h"

namespace tempe::fuzz {
namespace {

std::shared_ptr<const Source> source_of(std::string_view text) {
  return std::make_shared<const Source>(scratch("input").string(), std::string(text));
}

lang::Program parse_daphne(std::string_view text) {
  // Nothing outside the scratch folder is to be read.
  if (const size_t at = text.find("import"); text.find('/', at) != std::string_view::npos)
    fail(ErrorKind::File, "this may import from another folder");
  lang::daphne::ScriptArguments arguments;
  arguments.add("n=3");
  return lang::daphne::parse(source_of(text), arguments);
}

void print(std::span<const lang::Expr> tree) {
  lang::to_code(tree);
  lang::to_dot(tree);
}

/// A script, and one that it may import.
void daphne(std::string_view input) {
  const std::vector parts = parts_of(input, 2);
  if (parts[1].find('/') == std::string_view::npos && !parts[1].empty()) file_of("other.daphne", parts[1]);
  lang::Program program = parse_daphne(parts[0]);
  print(lang::as_physl(program.main.body));
  lang::prepare(program);
}

void daphne_sql(std::string_view input) { lang::daphne::sql::parse_query(source_of(input)); }

void physl(std::string_view input) {
  const std::vector<lang::Expr> tree = lang::physl::parse(source_of(input));
  print(tree);
  lang::physl::lower(tree, {}, true);
}

/// The rules, PhySL and DaphneDSL.
void rules(std::string_view input) {
  const std::vector parts = parts_of(input, 3);
  lang::Rules rules(file_of("rules", parts[0]));
  std::vector<lang::Expr> tree = lang::physl::parse(source_of(parts[1]));
  for (lang::Expr& expression : tree) rules.apply(expression);
  lang::physl::lower(tree, {}, false);
  lang::Program program = parse_daphne(parts[2]);
  rules.apply(program.main.body);
  lang::prepare(program);
}

void ir(std::string_view input) { IrProgram(source_of(input), 1).describe(); }

double run_nest() {
  lang::Program program = parse_daphne(R"(
      A = reshape(seq(1.0, 144.0, 1.0), 12, 12);
      B = A * 2.0;
      for (i in 1:8) for (j in i:10) { A[i, j] = A[i - 1, j + 1] * 0.5 + B[j, i]; B[i, 0] = B[i, 0] + 1.0; }
      total = sum(A * B);)");
  lang::Session session(*program.language, {});
  session.run(std::move(program));
  const lang::Value& total = session.variables().at("total");
  return (total.array() != nullptr ? total.array()->item() : *total.number()).as<double>();
}

/// Schedules for that nest. With no input, it prints the nest's own.
void openscop(std::string_view input) {
  static const double expected = run_nest();
  const loops::ScopExchange exchange(input.empty() ? nullptr : source_of(input));
  expect(run_nest() == expected, "a schedule that is accepted to change no result");
  if (input.empty()) lang::console::write_output(exchange.sections);
}

void model(std::string_view input) {
  const throughput::Model model = throughput::from_yaml(source_of(input));
  to_yaml(model);
  const throughput::Answer answer = solve(model, 2);
  to_text(model, answer);
  to_json(model, answer);
  to_svg(to_diagram(model, answer));
  to_dot(to_diagram(model, answer));
}

/// The first byte picks the parser.
void small_files(std::string_view input) {
  if (input.empty()) return;
  const std::string_view text = input.substr(1);
  if (input[0] == 'c') lang::daphne::read_configuration(file_of("configuration.json", text));
  if (input[0] == 'l') catalog::read_kernel_list(file_of("kernels.json", text));
  if (input[0] != 'k') return;
  setenv("XDG_CACHE_HOME", scratch("cache").c_str(), 1);
  const std::string name = jit::entry_name("key");
  file_of("cache/tempe/kernels/" + name, text);
  expect(!jit::read_entry(name), "a cached kernel with the wrong checksum to be a miss");
  jit::write_entry(name, text);
  expect(jit::read_entry(name).value_or("") == text, "a cached kernel to come back");
}

void einsum(std::string_view text, std::string_view digits) {
  std::vector<int> ranks;
  for (const char digit : digits.substr(0, 8)) ranks.push_back(digit & 7);
  ops::parse_subscripts(text, ranks);
}

void number(std::string_view text, std::string_view type) {
  Scalar value;
  for (const char decimal : {'.', ','}) {
    const DType element = parse_column_type(type).element;
    const io::csv::Fault fault = io::csv::parse_number(text, decimal, element, value);
    if (fault != io::csv::Fault::None) io::csv::explain(fault, text, decimal, element);
  }
}

void date(std::string_view text, std::string_view format) {
  io::csv::parse_iso_date(text);
  io::csv::parse_moment(text, io::csv::DateOrder::DayFirst);
  io::csv::parse_moment(text, io::csv::DateOrder::MonthFirst);
  io::csv::check_date_format(format);
  io::csv::parse_moment(text, format);
}

void folders(std::string_view first, std::string_view second) {
  for (const std::string_view name : {first, second}) {
    if (name.size() < 200 && name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos)
      file_of(fmt::format("table/k{}/x.csv", name), "");
  }
  io::find_tables(std::array{scratch("table")}, {});
}

/// The first byte picks the parser, which takes up to three parts.
void strings(std::string_view input) {
  if (input.empty()) return;
  // Copies of their exact size, so that a read past the end of any is seen.
  std::vector<std::vector<char>> copies;
  std::vector<std::string_view> parts;
  for (const std::string_view part : parts_of(input.substr(1), 3))
    parts.emplace_back(copies.emplace_back(part.begin(), part.end()).data(), part.size());
  if (input[0] == 'a') lang::daphne::ScriptArguments().add(parts[0]);
  if (input[0] == 'b') parse_bytes(parts[0]);
  if (input[0] == 'd') date(parts[0], parts[1]);
  if (input[0] == 'e') einsum(parts[0], parts[1]);
  if (input[0] == 'f') folders(parts[0], parts[1]);
  if (input[0] == 'n') number(parts[0], parts[1]);
  if (input[0] == 's') lang::daphne::parse_number(std::string(parts[0]));
  if (input[0] == 't') time_units(std::string(parts[0]), std::string(parts[1]), std::string(parts[2]));
}

constexpr auto kTargets = std::to_array<Target>({{"daphne", daphne},
                                                 {"daphne_sql", daphne_sql},
                                                 {"physl", physl},
                                                 {"rules", rules},
                                                 {"ir", ir},
                                                 {"openscop", openscop},
                                                 {"model", model},
                                                 {"small_files", small_files},
                                                 {"strings", strings}});

}  // namespace

std::span<const Target> text_targets() { return kTargets; }

}  // namespace tempe::fuzz
