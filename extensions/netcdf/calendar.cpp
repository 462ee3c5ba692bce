#include "calendar.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <map>
#include <numeric>
#include <tuple>

#include "tempe/base/text.h"

namespace tempe::netcdf {
namespace {

constexpr double kDay = 86400;

int64_t floor_div(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

/// Counted from some day that is fixed for each calendar.
std::optional<int64_t> day_number(int64_t year, int month, int day, const std::string& calendar) {
  constexpr std::array kLengths = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (month < 1 || month > 12) return {};
  if (calendar == "360_day") return (year * 360) + (int64_t{month - 1} * 30) + day;
  const bool is_mixed = calendar == "standard";
  if ((is_mixed || calendar == "julian") && year < 0) ++year;  // They have no year 0.
  const int64_t days =
      (year * 365) + std::accumulate(kLengths.begin(), kLengths.begin() + month - 1, 0) + day;
  const int64_t last = month > 2 ? year : year - 1;  // The last year whose February is over.
  if (calendar == "noleap") return days;
  if (calendar == "all_leap") return days + last;
  if (calendar == "julian" || (is_mixed && std::tuple(year, month, day) < std::tuple(1582, 10, 15)))
    return days + floor_div(last, 4) - 2;
  if (is_mixed || calendar == "proleptic_gregorian")
    return days + floor_div(last, 4) - floor_div(last, 100) + floor_div(last, 400);
  return {};
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool done() { return skip_spaces().empty(); }

  bool accept(std::string_view word) {
    const bool found = skip_spaces().starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }

  /// One without a sign. `value` stays as it is if there is none.
  template <class T>
  bool number(T& value) {
    if (done() || std::isdigit(static_cast<unsigned char>(rest_[0])) == 0) return false;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(end - rest_.data());
    return error == std::errc();
  }

 private:
  std::string_view skip_spaces() {
    return rest_ = rest_.substr(std::min(rest_.size(), rest_.find_first_not_of(' ')));
  }

  std::string_view rest_;
};

/// "1850-1-1", "1900-01-01t00:00:00z" or "1992-10-8 15:15:42.5 -6:00", in seconds.
std::optional<double> parse_origin(std::string_view text, const std::string& calendar) {
  Scanner scanner(text);
  const int sign = scanner.accept("-") ? -1 : 1;
  int year = 0;
  int month = 1;
  int day = 1;
  if (!scanner.number(year)) return {};
  if (scanner.accept("-") && scanner.number(month) && scanner.accept("-")) scanner.number(day);
  scanner.accept("t");
  std::array<double, 3> clock{};
  for (double& part : clock) {
    if (!scanner.number(part) || !scanner.accept(":")) break;
  }
  for (const char* word : {"z", "utc", "gmt"}) scanner.accept(word);
  const bool is_west = scanner.accept("-");
  int hours = 0;
  int minutes = 0;
  if ((is_west || scanner.accept("+")) && scanner.number(hours) && scanner.accept(":"))
    scanner.number(minutes);
  const int zone = hours >= 100 ? (hours / 100 * 60) + (hours % 100) : (hours * 60) + minutes;
  const std::optional<int64_t> days = day_number(int64_t{sign} * year, month, day, calendar);
  if (!days || !scanner.done()) return {};
  return (static_cast<double>(*days) * kDay) + (clock[0] * 3600) +
         ((clock[1] + (is_west ? zone : -zone)) * 60) + clock[2];
}

/// The length of the unit, and its origin, in seconds.
std::optional<Conversion> parse_units(const std::string& units, const std::string& calendar) {
  const std::map<std::string, double> lengths = {{"nanosecond", 1e-9},
                                                 {"microsecond", 1e-6},
                                                 {"millisecond", 1e-3},
                                                 {"second", 1},
                                                 {"sec", 1},
                                                 {"", 1},
                                                 {"minute", 60},
                                                 {"min", 60},
                                                 {"hour", 3600},
                                                 {"hr", 3600},
                                                 {"h", 3600},
                                                 {"day", kDay},
                                                 {"d", kDay}};
  constexpr std::string_view kSince = " since ";
  const std::string text = lower_case(units);
  const size_t since = text.find(kSince);
  if (since == std::string::npos) return {};
  std::string unit = text.substr(0, since);
  if (unit.ends_with('s')) unit.pop_back();
  const std::optional<double> origin =
      parse_origin(std::string_view(text).substr(since + kSince.size()), calendar);
  if (origin && unit == "month" && calendar == "360_day") return Conversion{30 * kDay, *origin};
  if (!origin || !lengths.contains(unit)) return {};
  return Conversion{lengths.at(unit), *origin};
}

}  // namespace

std::string calendar_of(const Attributes& attrs) {
  const std::map<std::string, std::string> spellings = {
      {"", "standard"}, {"gregorian", "standard"}, {"365_day", "noleap"}, {"366_day", "all_leap"}};
  const std::string given = lower_case(text_of(attrs, "calendar"));
  return spellings.contains(given) ? spellings.at(given) : given;
}

bool is_time(const std::string& name, const Attributes& attrs) {
  return lower_case(text_of(attrs, "units")).find(" since ") != std::string::npos ||
         text_of(attrs, "axis") == "T" || lower_case(name) == "time" || name == "time_counter";
}

std::optional<Conversion> convert_time(const std::string& from, const std::string& to,
                                       const std::string& calendar) {
  if (from == to) return Conversion{};
  const std::optional<Conversion> source = parse_units(from, calendar);
  const std::optional<Conversion> target = parse_units(to, calendar);
  if (!source || !target) return {};
  return Conversion{source->scale / target->scale, (source->offset - target->offset) / target->scale};
}

}  // namespace tempe::netcdf
