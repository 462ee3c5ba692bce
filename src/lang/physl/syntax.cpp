#include "lang/physl/syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "lang/diagnostic.h"
#include "lang/make_call.h"

namespace tempe::lang::physl {
namespace {

class Parser {
 public:
  explicit Parser(const std::shared_ptr<const Source>& source) : source_(source), text_(source->text) {
    if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF"))
      fail(ErrorKind::Syntax, "{} is UTF-16, but it must be saved as UTF-8", source->name);
    advance(text_.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }

  bool is_done() const { return at_ == text_.size(); }

  void require(std::string_view symbol) {
    if (!take(symbol)) expected(fmt::format("`{}`", symbol));
  }

  Expr expression(int lowest = 1) {
    const size_t begin = at_;
    Expr result = unary();
    while (true) {
      const auto* op =
          std::ranges::find_if(kOperators, [&](const Operator& o) { return rest().starts_with(o.symbol); });
      if (op == kOperators.end() || op->precedence < lowest) return result;
      const size_t caret = at_;
      advance(op->symbol.size());
      std::vector<Expr> operands = operands_of(std::move(result), expression(op->precedence + 1));
      result = call_of(std::string(op->name), std::move(operands), span(begin, caret));
    }
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

  Location span(size_t begin, size_t caret) const {
    return {source_, static_cast<uint32_t>(begin), static_cast<uint32_t>(caret),
            static_cast<uint32_t>(std::max(end_, caret))};
  }

  [[noreturn]] void refuse(size_t at, const std::string& message, ErrorKind kind = ErrorKind::Syntax) const {
    throw Error(kind, message, {}, span(at, at));
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (is_done()) refuse(end_, fmt::format("expected {}, but the file ends", what));
    const auto byte = static_cast<unsigned char>(peek());
    if (std::isgraph(byte) == 0) refuse(at_, fmt::format("expected {}, not the byte 0x{:02X}", what, byte));
    refuse(at_, fmt::format("expected {}, not `{}`", what, peek()));
  }

  /// Ends a token, and skips the space and the comments after it.
  void advance(size_t length) {
    end_ = at_ += length;
    while (true) {
      if (std::isspace(static_cast<unsigned char>(peek())) != 0) {
        ++at_;
      } else if (peek() == '#' || rest().starts_with("//")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (rest().starts_with("/*")) {
        const size_t close = text_.find("*/", at_ + 2);
        if (close == std::string_view::npos) refuse(at_, "this comment has no closing `*/`");
        at_ = close + 2;
      } else {
        return;
      }
    }
  }

  bool take(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    advance(symbol.size());
    return true;
  }

  Expr unary() {
    if (++depth_ > kMaxNesting)
      refuse(at_, fmt::format("expressions are nested more than {} deep", kMaxNesting), ErrorKind::Limit);
    const size_t begin = at_;
    Expr result;
    if (const char sign = peek(); take("-") || take("!")) {
      std::vector<Expr> operands = operands_of(unary());
      result = call_of(sign == '-' ? "__minus" : "__not", std::move(operands), span(begin, begin));
    } else {
      result = take("+") ? unary() : primary();
    }
    --depth_;
    return result;
  }

  Expr primary() {
    const size_t begin = at_;
    if (is_letter(peek()) || peek() == '_') return name_or_call();
    if (take("'")) return call("list", begin);
    if (take("(")) {
      Expr inner = expression();
      require(")");
      return inner;
    }
    if (peek() != '"' && peek() != '[' && !starts_number()) expected("an expression");
    Value constant = peek() == '"' ? Value(string()) : (peek() == '[' ? Value(array()) : Value(number()));
    return {.location = span(begin, begin), .constant = std::move(constant)};
  }

  std::string_view word() {
    const std::string_view found(rest().begin(), std::ranges::find_if_not(rest(), is_in_name));
    advance(found.size());
    return found;
  }

  Expr name_or_call() {
    const size_t begin = at_;
    std::string name(word());
    for (int tags = 0; tags < 2 && take("$"); ++tags) {
      take("-");
      if (!is_digit(peek())) expected("the number of a line or a column");
      word();
    }
    if (name == "nil") return {.location = span(begin, begin)};
    if (name == "true" || name == "false")
      return {.location = span(begin, begin), .constant = Scalar(name == "true")};
    if (peek() == '{') {
      const size_t length = rest().find('}');
      if (length == std::string_view::npos) refuse(at_, "this `{` has no closing `}`");
      advance(length + 1);
    } else if (peek() != '(') {
      return {.kind = Expr::Kind::Variable, .location = span(begin, begin), .name = std::move(name)};
    }
    return call(std::move(name), begin);
  }

  Expr call(std::string name, size_t begin) {
    const size_t open = at_;
    require("(");
    std::vector<Expr> operands;
    for (bool more = peek() != ')'; more && !is_done(); more = take(",")) operands.push_back(expression());
    if (is_done()) refuse(open, "this `(` has no closing `)`");
    if (!take(")")) expected("`,` or `)`");
    return call_of(std::move(name), std::move(operands), span(begin, begin));
  }

  bool starts_number() const { return is_digit(peek()) || (peek() == '.' && is_digit(peek(1))); }

  Scalar number() {
    const char* first = text_.data() + at_;
    const char* last = text_.data() + text_.size();
    double real = 0;
    int64_t whole = 0;
    const auto as_real = std::from_chars(first, last, real);
    const auto as_whole = std::from_chars(first, last, whole);
    const bool is_whole = as_whole.ptr == as_real.ptr;
    if ((is_whole ? as_whole.ec : as_real.ec) != std::errc())
      refuse(at_, fmt::format("this number does not fit in {}", is_whole ? "i64" : "f64"));
    const auto length = static_cast<size_t>(as_real.ptr - first);
    if (is_in_name(peek(length)) || peek(length) == '.') refuse(at_, "this is not a number");
    advance(length);
    return is_whole ? Scalar(whole) : Scalar(real);
  }

  std::string string() {
    constexpr std::string_view kLetters = "abfnrtv\\'\"";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
    std::string result;
    size_t i = 1;
    for (; peek(i) != '"'; ++i) {
      if (at_ + i >= text_.size()) refuse(at_, "this string has no closing `\"`");
      const size_t escape = peek(i) == '\\' ? kLetters.find(peek(i + 1)) : std::string_view::npos;
      if (escape != std::string_view::npos) {
        result += kMeanings[escape];
        ++i;
      } else if (peek(i) == '\\' && peek(i + 1) == 'x' &&
                 std::isxdigit(static_cast<unsigned char>(peek(i + 2))) != 0) {
        const std::string_view digits = rest().substr(i + 2, 2);
        uint8_t byte = 0;
        i += 1 + (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin());
        result += static_cast<char>(byte);
      } else if (peek(i) == '\\' && peek(i + 1) >= '0' && peek(i + 1) <= '7') {
        const std::string_view digits = rest().substr(i + 1, 3);
        int code = 0;
        i += std::from_chars(digits.begin(), digits.end(), code, 8).ptr - digits.begin();
        result += static_cast<char>(code);
      } else {
        result += peek(i);
      }
    }
    advance(i + 1);
    return result;
  }

  Scalar cell() {
    const bool negative = take("-");
    if (!negative) take("+");
    const size_t begin = at_;
    if (starts_number()) {
      const Scalar x = number();
      return !negative ? x : (x.type() == DType::I64 ? Scalar(-x.as<int64_t>()) : Scalar(-x.as<double>()));
    }
    const std::string_view name = word();
    if (name == "inf" || name == "ninf") return negative == (name == "inf") ? -HUGE_VAL : HUGE_VAL;
    if (name == "nan") return std::nan("");
    if (!negative && (name == "true" || name == "false")) return name == "true";
    throw Error(ErrorKind::Syntax, "expected a number", "`hstack(list(a, b))` makes a vector of expressions",
                span(begin, begin));
  }

  void row(size_t axis, Shape& shape, std::vector<Scalar>& cells) {
    const size_t begin = at_;
    require("[");
    int64_t count = 0;
    for (bool more = peek() != ']'; more; more = take(","), ++count) {
      axis + 1 < shape.size() ? row(axis + 1, shape, cells) : cells.push_back(cell());
    }
    if (!take("]")) expected("`,` or `]`");
    if (shape[axis] >= 0 && shape[axis] != count)
      refuse(begin,
             fmt::format("this row has {}, but the first has {}", count_of(count, "item"), shape[axis]));
    shape[axis] = count;
  }

  Array array() {
    const size_t begin = at_;
    Shape shape;
    while (take("[")) {
      shape.push_back(-1);
      if (shape.size() > kMaxRank)
        refuse(begin, fmt::format("an array has at most {} axes", kMaxRank), ErrorKind::Limit);
    }
    at_ = begin;
    std::vector<Scalar> cells;
    row(0, shape, cells);
    for (int64_t& extent : shape) extent = std::max<int64_t>(extent, 0);
    const DType type = cells.empty() ? DType::F64 : std::ranges::max(cells, {}, &Scalar::type).type();
    const Dense elements = Dense::allocate(type, shape);
    for (size_t i = 0; i < cells.size(); ++i) cells[i].to(type).store(elements.data + (i * size_of(type)));
    return Array(elements);
  }

  std::shared_ptr<const Source> source_;
  std::string_view text_;
  size_t at_ = 0;   ///< Where the next token starts...
  size_t end_ = 0;  ///< ...and where the last one ended.
  int depth_ = 0;
};

}  // namespace

const Operator* find_operator(std::string_view name) {
  const auto* found = std::ranges::find(kOperators, name, &Operator::name);
  return found != kOperators.end() ? found : nullptr;
}

bool is_chain(std::string_view name) {
  const Operator* op = find_operator(name);
  return op != nullptr && op->precedence != find_operator("__eq")->precedence &&
         op->precedence != find_operator("__lt")->precedence;
}

Expr call_of(std::string name, std::vector<Expr> operands, const Location& location) {
  if (operands.size() > 2 && is_chain(name)) {
    Expr result = std::move(operands[0]);
    for (size_t i = 1; i < operands.size(); ++i)
      result = call_of(name, operands_of(std::move(result), std::move(operands[i])), location);
    return result;
  }
  return make_call(std::move(name), std::move(operands), location);
}

std::vector<Expr> parse(const std::shared_ptr<const Source>& source) {
  std::vector<Expr> expressions;
  for (Parser parser(source); !parser.is_done();) expressions.push_back(parser.expression());
  return expressions;
}

std::vector<std::pair<Expr, Expr>> parse_pairs(const std::shared_ptr<const Source>& source) {
  std::vector<std::pair<Expr, Expr>> pairs;
  for (Parser parser(source); !parser.is_done();) {
    Expr left = parser.expression();
    parser.require(":");
    pairs.emplace_back(std::move(left), parser.expression());
  }
  return pairs;
}

}  // namespace tempe::lang::physl
