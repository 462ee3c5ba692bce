#include "lang/daphne/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <string>

#include "base/text.h"
#include "lang/diagnostic.h"

namespace tempe::lang::daphne {
namespace {

using namespace std::string_view_literals;

constexpr std::array kKeywords = {"if"sv, "else"sv, "while"sv, "do"sv,     "for"sv,
                                  "in"sv, "as"sv,   "def"sv,   "return"sv, "import"sv};
constexpr std::array kPairs = {"=="sv, "!="sv, "<="sv, ">="sv, "&&"sv, "||"sv, "::"sv, "->"sv, "??"sv};
constexpr std::string_view kSingles = "+-*/%^@<>=&|?:;,.$()[]{}";

std::optional<Scalar> named_literal(std::string_view word) {
  if (word == "true" || word == "false") return Scalar(word == "true");
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (word == "nanf") return std::numeric_limits<float>::quiet_NaN();
  if (word == "inf") return std::numeric_limits<double>::infinity();
  if (word == "inff") return std::numeric_limits<float>::infinity();
  return std::nullopt;
}

class Lexer {
 public:
  explicit Lexer(const std::shared_ptr<const Source>& source) : source_(source), text_(source->text) {}

  std::vector<Token> run() {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    take(kByteOrderMark);
    std::vector<size_t> open;
    while (skip_blanks()) {
      scan();
      if (tokens_.back().is("[")) open.push_back(tokens_.size() - 1);
      if (tokens_.back().is("]") && !open.empty()) {
        tokens_[open.back()].closer = tokens_.size() - 1;
        open.pop_back();
      }
    }
    tokens_.push_back({.begin = tokens_.empty() ? 0 : tokens_.back().end()});
    return std::move(tokens_);
  }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view scanned() const { return text_.substr(begin_, at_ - begin_); }

  bool take(std::string_view expected) {
    if (!text_.substr(at_).starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  [[noreturn]] void refuse(const std::string& message, const std::string& help = {}) const {
    const auto begin = static_cast<uint32_t>(begin_);
    throw Error(ErrorKind::Syntax, message, help, {source_, begin, begin, static_cast<uint32_t>(at_)});
  }

  void add(Token::Kind kind, Value literal = {}) {
    tokens_.push_back({kind, scanned(), static_cast<uint32_t>(begin_), std::move(literal)});
  }

  /// Whether a token follows.
  bool skip_blanks() {
    for (begin_ = at_; at_ < text_.size(); begin_ = at_) {
      if (" \t\r\n"sv.find(peek()) != std::string_view::npos) {
        ++at_;
      } else if (take("#") || take("//")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (take("/*")) {
        at_ = std::min(text_.find("*/", at_), text_.size());
        if (!take("*/")) refuse("this comment has no closing `*/`");
      } else {
        return true;
      }
    }
    return false;
  }

  void scan() {
    if (is_digit(peek())) return add(Token::Kind::Literal, scan_number());
    if (is_letter(peek()) || peek() == '_') return scan_word();
    if (take("\"")) return scan_string();
    if (std::ranges::any_of(kPairs, [&](std::string_view pair) { return take(pair); })) {
      return add(Token::Kind::Symbol);
    }
    const char c = text_[at_++];
    if (c == '.' && is_digit(peek())) refuse("a number cannot start with `.`", "write 0.5 for .5");
    if (kSingles.find(c) != std::string_view::npos) return add(Token::Kind::Symbol);
    if (c == '!') refuse("unexpected character `!`", "write `x == 0` for the negation of x");
    if (c == '\'') refuse("unexpected character `'`", "a string takes double quotes, and t(X) transposes");
    if (c > ' ' && c <= '~') refuse(fmt::format("unexpected character `{}`", c));
    refuse(fmt::format("unexpected byte 0x{:02X}", static_cast<unsigned char>(c)));
  }

  void scan_word() {
    while (is_in_name(peek())) ++at_;
    if (const auto literal = named_literal(scanned())) return add(Token::Kind::Literal, *literal);
    add(std::ranges::count(kKeywords, scanned()) > 0 ? Token::Kind::Symbol : Token::Kind::Name);
  }

  void scan_string() {
    constexpr std::string_view kEscapes = "bfnrt\"\\";
    constexpr std::string_view kEscaped = "\b\f\n\r\t\"\\";
    std::string value;
    while (!take("\"")) {
      if (at_ == text_.size()) refuse("this string has no closing quote");
      if (!take("\\")) {
        value += text_[at_++];
        continue;
      }
      const size_t escape = kEscapes.find(peek());
      if (escape == std::string_view::npos) {
        begin_ = at_ - 1;
        refuse("unknown escape in a string", R"(the escapes are \b \f \n \r \t \" and \\)");
      }
      value += kEscaped[escape];
      ++at_;
    }
    add(Token::Kind::Literal, Value(std::move(value)));
  }

  /// Appends the digits that follow, without the separators between them.
  void scan_digits(std::string& digits) {
    while (is_digit(peek())) {
      digits += text_[at_++];
      if ((peek() == '_' || peek() == '\'') && is_digit(peek(1))) ++at_;
    }
  }

  Scalar scan_number() {
    std::string digits;
    scan_digits(digits);
    const size_t whole = digits.size();
    if (peek() == '.' && is_digit(peek(1))) {
      digits += text_[at_++];
      scan_digits(digits);
    }
    if (const size_t marks = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
        (peek() == 'e' || peek() == 'E') && is_digit(peek(marks))) {
      digits += text_.substr(at_, marks);
      at_ += marks;
      scan_digits(digits);
    }
    const size_t suffix_begin = at_;
    while (is_in_name(peek()) || peek() == '.' || peek() == '\'') ++at_;
    const std::string_view suffix = text_.substr(suffix_begin, at_ - suffix_begin);

    const std::string malformed = fmt::format("malformed number `{:.40}`", scanned());
    if (whole > 1 && digits[0] == '0') refuse(malformed, "drop the leading zero");
    if (digits.size() > whole) {
      if (suffix.empty()) return convert<double>(digits, "f64");
      if (suffix == "f") return convert<float>(digits, "f32");
    } else {
      // The least integer has no positive twin. Negating it leaves it as it is.
      const bool is_negated = !tokens_.empty() && tokens_.back().is("-");
      if (suffix.empty() && is_negated && digits == "9223372036854775808") return INT64_MIN;
      if (suffix.empty() || suffix == "l") return convert<int64_t>(digits, "si64");
      if (suffix == "u" || suffix == "ull" || suffix == "z") return convert<uint64_t>(digits, "ui64");
    }
    refuse(malformed, suffix == "." ? "a digit must follow the point" : "");
  }

  template <class T>
  Scalar convert(const std::string& digits, std::string_view type) const {
    T value{};
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      refuse(fmt::format("`{:.40}` is out of the range of {}", scanned(), type));
    }
    return value;
  }

  const std::shared_ptr<const Source>& source_;
  std::string_view text_;
  size_t begin_ = 0;
  size_t at_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const std::shared_ptr<const Source>& source) { return Lexer(source).run(); }

}  // namespace tempe::lang::daphne
