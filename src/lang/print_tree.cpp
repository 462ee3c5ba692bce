#include "lang/print_tree.h"

#include <algorithm>

#include "base/text.h"
#include "lang/physl/syntax.h"
#include "lang/physl/values.h"

namespace tempe::lang {
namespace {

constexpr int64_t kWidth = 100;
constexpr int kUnary = 7;  // Binds more tightly than any binary operator.

std::string head_of(const Expr& e) {
  return e.kind == Expr::Kind::Constant ? physl::to_text(e.constant, true) : e.name;
}

/// What is left of `room` after about the expression on one line. It stops once that is negative.
int64_t room_after(const Expr& e, int64_t room) {
  room -= std::ssize(head_of(e)) + 2;
  for (size_t i = 0; i < e.operands.size() && room >= 0; ++i) room = room_after(e.operands[i], room);
  return room;
}

/// An operator that binds less tightly than `lowest` gets brackets.
void write_code(const Expr& e, int lowest, int64_t indent, std::string& text) {
  const bool is_call = e.kind == Expr::Kind::Call;
  const physl::Operator* op = is_call && e.operands.size() == 2 ? physl::find_operator(e.name) : nullptr;
  if (op != nullptr) {
    if (op->precedence < lowest) text += '(';
    write_code(e.operands[0], op->precedence, indent, text);
    ((text += ' ') += op->symbol) += ' ';
    write_code(e.operands[1], op->precedence + 1, indent, text);
    if (op->precedence < lowest) text += ')';
    return;
  }
  if (e.operands.size() == 1 && (e.name == "__minus" || e.name == "__not")) {
    text += e.name == "__not" ? '!' : '-';
    return write_code(e.operands[0], kUnary, indent, text);
  }
  text += head_of(e);
  if (!is_call) return;
  const bool breaks = indent < kWidth && room_after(e, kWidth - indent) < 0;
  text += '(';
  for (const Expr& operand : e.operands) {
    const bool is_first = &operand == e.operands.data();
    if (!is_first) text += ',';
    if (breaks && operand.kind == Expr::Kind::Call) {
      (text += '\n').append(indent + 2, ' ');
    } else if (!is_first) {
      text += ' ';
    }
    write_code(operand, 0, indent + 2, text);
  }
  text += ')';
}

/// Graphviz gives a meaning to backslashes and to HTML's entities, even in quotes.
std::string label_of(std::string text) {
  constexpr size_t kLongest = 60;
  if (text.size() > kLongest) {
    size_t end = kLongest;
    while (end > 0 && !starts_character(text[end])) --end;
    text = text.substr(0, end) + "...";
  }
  std::string label;
  for (const char c : text) {
    if (c == '"' || c == '\\') label += '\\';
    label += c == '&' ? "&amp;" : std::string(1, c);
  }
  return label;
}

class Drawing {
 public:
  int add(const Expr& e) {
    const int node = nodes_++;
    add_node(e, node);
    for (const Expr& operand : e.operands) add_edge(node, add(operand));
    return node;
  }

  std::string text;

 private:
  void add_node(const Expr& e, int node) {
    text += fmt::format(R"(  n{} [label="{}{}"{}];)", node, label_of(head_of(e)), line(e.location),
                        e.kind == Expr::Kind::Call ? ", shape=box" : "") +
            '\n';
  }

  void add_edge(int from, int to) { text += fmt::format("  n{} -> n{};\n", from, to); }

  /// Counting anew for each node would take quadratic time.
  std::string line(const Location& location) {
    if (!location.source) return {};
    const auto [entry, is_new] = line_ends_.try_emplace(location.source.get());
    std::vector<size_t>& ends = entry->second;
    for (size_t i = 0; is_new && i < location.source->text.size(); ++i) {
      if (location.source->text[i] == '\n') ends.push_back(i);
    }
    return fmt::format("\\nline {}",
                       1 + (std::ranges::lower_bound(ends, size_t{location.caret}) - ends.begin()));
  }

  int nodes_ = 0;
  std::map<const Source*, std::vector<size_t>> line_ends_;
};

}  // namespace

std::string to_code(std::span<const Expr> expressions) {
  std::string text;
  for (const Expr& e : expressions) {
    std::string line;
    write_code(e, 0, 0, line);
    // Either would continue the expression before.
    const bool continues = !text.empty() && (line.starts_with('-') || line.starts_with('('));
    text += continues ? fmt::format("block({})\n", line) : line + '\n';
  }
  return text;
}

std::string to_dot(std::span<const Expr> expressions) {
  Drawing drawing;
  for (const Expr& e : expressions) drawing.add(e);
  return fmt::format("digraph program {{\n  ordering=out;\n{}}}\n", drawing.text);
}

}  // namespace tempe::lang
