#include "io/csv/moment.h"

#include <array>
#include <chrono>

#include "base/error.h"
#include "base/text.h"

namespace tempe::io::csv {
namespace {

constexpr std::string_view kFormatFields = "YymdebBhaAHIMSfpzFT%";
constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                      "may",       "june",     "july",     "august",
                                                      "september", "october",  "november", "december"};

std::optional<int32_t> days_of(int year, int month, int day) {
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return static_cast<int32_t>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// Takes the parts of a moment off the front of a text. Each step says whether it found its part.
class MomentReader {
 public:
  explicit MomentReader(std::string_view text) : rest_(text) {}

  bool usual_date(DateOrder order) {
    if (month_name()) return take_any(" -") && number(day_, 1, 2) && gap_before_year() && number(year_, 4, 4);
    const size_t length = rest_.size();
    int first = 0;
    if (!number(first, 1, 4) || rest_.empty()) return false;
    const size_t digits = length - rest_.size();
    const std::string_view mark = rest_.substr(0, 1);
    if (digits == 3 || !take_any("-/. ")) return false;
    if (digits == 4) {
      year_ = first;
      return ((mark != " " && number(month_, 1, 2)) || month_name()) && take(mark) && number(day_, 1, 2);
    }
    day_ = first;
    if (month_name()) return take(mark) && long_or_short_year();
    if (mark == " " || !number(month_, 1, 2) || !take(mark)) return false;
    if (mark != "/") return swap_if(mark == "-" && order == DateOrder::MonthFirst) && number(year_, 4, 4);
    return swap_if(order == DateOrder::MonthFirst) && long_or_short_year();
  }

  bool usual_time() {
    if (rest_.empty()) return true;
    take(",");
    if (!take_any("T ") || !hour() || !take(":") || !number(minute_, 2, 2)) return false;
    if (take(":") && (!number(second_, 2, 2) || (take_any(".,") && !fraction()))) return false;
    take(" ");
    if (!rest_.empty() && contains("ap", to_lower(rest_.front())) && !half_of_day()) return false;
    take(" ");
    return rest_.empty() || zone();
  }

  bool formatted(std::string_view format) {
    for (size_t i = 0; i < format.size(); ++i) {
      if (format[i] == '%' ? !field(format[++i]) : !take(format.substr(i, 1))) return false;
      while (format[i] == ' ' && format.substr(i + 1, 1) != " " && take(" ")) continue;
    }
    return true;
  }

  std::optional<Moment> finish() {
    const std::optional<int32_t> days = days_of(year_, month_, day_);
    if (!rest_.empty() || !days || hour_ > 23 || minute_ > 59 || second_ > 59) return std::nullopt;
    if (afternoon_) {
      if (hour_ < 1 || hour_ > 12) return std::nullopt;
      hour_ = hour_ % 12 + (*afternoon_ ? 12 : 0);
    }
    moment_.seconds = *days * kSecondsPerDay + (int64_t{hour_} * 60 + minute_ - zone_minutes_) * 60 + second_;
    return moment_;
  }

 private:
  bool field(char letter) {
    switch (letter) {
      case 'Y': return number(year_, 4, 4);
      case 'y': return short_year();
      case 'm': return number(month_, 1, 2);
      case 'd':
      case 'e': return number(day_, 1, 2);
      case 'b':
      case 'B':
      case 'h': return month_name();
      case 'a':
      case 'A': return !word().empty();
      case 'H':
      case 'I': return hour();
      case 'M': return number(minute_, 1, 2);
      case 'S': return number(second_, 1, 2);
      case 'f': return fraction();
      case 'p': return half_of_day();
      case 'z': return zone();
      case 'F': return formatted("%Y-%m-%d");
      case 'T': return formatted("%H:%M:%S");
      default: return take("%");
    }
  }

  bool take(std::string_view text) { return consume(rest_, text); }

  bool take_any(std::string_view characters) {
    if (rest_.empty() || std::ranges::find(characters, rest_.front()) == characters.end()) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool number(int& value, size_t fewest, size_t most) {
    size_t digits = 0;
    int found = 0;
    for (; digits < most && digits < rest_.size() && is_digit(rest_[digits]); ++digits)
      found = 10 * found + (rest_[digits] - '0');
    if (digits < fewest) return false;
    value = found;
    rest_.remove_prefix(digits);
    return true;
  }

  std::string_view word() {
    const std::string_view letters(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
    rest_.remove_prefix(letters.size());
    return letters;
  }

  /// Takes nothing if there is none.
  bool month_name() {
    if (rest_.empty() || is_digit(rest_.front())) return false;
    const std::string_view before = rest_;
    const std::string_view name = word();
    for (size_t i = 0; i < kMonths.size() && name.size() >= 3; ++i) {
      if (!equals_in_any_case(name, kMonths[i].substr(0, name.size()))) continue;
      month_ = static_cast<int>(i) + 1;
      return true;
    }
    rest_ = before;
    return false;
  }

  bool swap_if(bool month_first) {
    if (month_first) std::swap(day_, month_);
    return true;
  }

  bool gap_before_year() { return take(", ") || take_any(" -"); }
  bool long_or_short_year() { return number(year_, 4, 4) || short_year(); }

  bool short_year() {
    if (!number(year_, 2, 2)) return false;
    year_ += year_ < 69 ? 2000 : 1900;
    return true;
  }

  bool hour() {
    moment_.has_time = true;
    return number(hour_, 1, 2);
  }

  bool fraction() {
    constexpr size_t kDigits = 9;
    const size_t length = rest_.size();
    if (!number(moment_.nanos, 1, kDigits)) return false;
    for (size_t digits = length - rest_.size(); digits < kDigits; ++digits) moment_.nanos *= 10;
    return true;
  }

  bool half_of_day() {
    const std::string_view half = word();
    afternoon_ = equals_in_any_case(half, "pm");
    return *afternoon_ || equals_in_any_case(half, "am");
  }

  bool zone() {
    moment_.has_zone = true;
    if (take("Z") || take("UTC") || take("GMT")) return true;
    const int sign = rest_.starts_with('-') ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    if (!take_any("+-") || !number(hours, 2, 2)) return false;
    const bool colon = take(":");
    if (!number(minutes, 2, 2) && colon) return false;
    zone_minutes_ = sign * (60 * hours + minutes);
    return hours < 24 && minutes < 60;
  }

  std::string_view rest_;
  Moment moment_;
  int year_ = 1970;
  int month_ = 1;
  int day_ = 1;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  int zone_minutes_ = 0;
  std::optional<bool> afternoon_;
};

}  // namespace

bool is_year_first(std::string_view cell) {
  return cell.size() > 4 && std::ranges::all_of(cell.substr(0, 4), is_digit);
}

std::optional<int32_t> parse_iso_date(std::string_view cell) {
  if (cell.size() != sizeof "YYYY-MM-DD" - 1 || cell[4] != '-' || cell[7] != '-') return std::nullopt;
  bool all_digits = true;
  const auto pair = [&](size_t at) {
    all_digits &= is_digit(cell[at]) && is_digit(cell[at + 1]);
    return 10 * (cell[at] - '0') + (cell[at + 1] - '0');
  };
  const int year = 100 * pair(0) + pair(2);
  const int month = pair(5);
  const int day = pair(8);
  return all_digits ? days_of(year, month, day) : std::nullopt;
}

std::optional<Moment> parse_moment(std::string_view cell, DateOrder order) {
  MomentReader reader(cell);
  return reader.usual_date(order) && reader.usual_time() ? reader.finish() : std::nullopt;
}

std::optional<Moment> parse_moment(std::string_view cell, std::string_view format) {
  MomentReader reader(cell);
  return reader.formatted(format) ? reader.finish() : std::nullopt;
}

void check_date_format(std::string_view format) {
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 2)) {
    if (at + 1 < format.size() && contains(kFormatFields, format[at + 1])) continue;
    throw Error(ErrorKind::Value,
                fmt::format("the date format {:?} has the unknown field {:?}", format, format.substr(at, 2)),
                "the fields are %Y %y %m %b %B %d %e %a %A %H %I %M %S %f %p %z %F %T and %%");
  }
  if (!format.empty() && !contains(format, '%')) {
    throw Error(ErrorKind::Value, fmt::format("the date format {:?} has no field", format),
                "write it as for strptime, such as \"%d/%m/%Y\"");
  }
}

}  // namespace tempe::io::csv
