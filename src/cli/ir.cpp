#include "ir.h"

#include <map>
#include <utility>

#include "array/ir_text.h"
#include "array/primitives.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "io/matrix_file.h"
#include "lang/console.h"
#include "lang/source_file.h"

namespace tempe::cli {
namespace {

struct Arguments {
  explicit Arguments(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      if (!add(word)) {
        throw Error(ErrorKind::Value, fmt::format("cannot use the argument `{}`", word),
                    "IR takes arg0=FILE or NUMBER, result0=FILE and program=NUMBER, each once");
      }
    }
  }

  bool add(std::string_view word) {
    const size_t equals = word.find('=');
    if (equals == std::string_view::npos) return false;
    const std::string_view name = word.substr(0, equals);
    const std::string_view value = word.substr(equals + 1);
    if (name == "program") return !program && (program = parse_all<int64_t>(value));
    const std::string_view stem = name.starts_with("arg") ? "arg" : "result";
    const auto number = name.starts_with(stem) ? parse_all<size_t>(name.substr(stem.size())) : std::nullopt;
    return number && (stem == "arg" ? inputs : results).try_emplace(*number, value).second;
  }

  std::optional<int64_t> program;
  std::map<size_t, std::string> inputs;
  std::map<size_t, std::string> results;
};

/// A number, or else the name of a file.
Array input_value(const IrProgram& program, size_t number, const std::string& text) {
  const std::vector<ArrayType> types = program.input_types();
  if (number >= types.size()) fail(ErrorKind::Value, "the program has no input arg{}", number);
  if (!parse_all<double>(text)) return program.read_input(number, text);
  const auto& [type, shape] = types[number];
  return visit(type, [&]<class T>(T) {
    const auto value = parse_all<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(text);
    if (!value) fail(ErrorKind::Value, "arg{} is {}, which cannot hold {}", number, name_of(type), text);
    return prim::broadcast(Array(Scalar(static_cast<T>(*value))), shape);
  });
}

/// Floats have as many digits as it takes to read the same bits back.
void print(size_t number, const Array& result) {
  const Dense x = result.row_major();
  std::string text = fmt::format("result{}: {} {}\n", number, to_string(x.shape), name_of(x.type));
  const int64_t row = x.shape.empty() ? 1 : x.shape.back();
  visit(x.type, [&]<class T>(T) {
    for (int64_t i = 0, count = x.size(); i < count; ++i) {
      fmt::format_to(std::back_inserter(text), "{}{}", +x.as<T>()[i], (i + 1) % row == 0 ? '\n' : ' ');
      if (text.size() < (1 << 16)) continue;
      check_interrupt();
      lang::console::write_output(std::exchange(text, {}));
    }
  });
  lang::console::write_output(text);
}

}  // namespace

bool is_ir(const Options& options) { return options.program.ends_with(".mlir"); }

void run_ir(const Options& options) {
  if (options.after)
    fail(ErrorKind::Value, "--after shows the IR of a script, and {} is IR already", options.program);
  const Arguments arguments(options.arguments);
  const IrProgram program(lang::read_source(options.program), arguments.program);
  if (options.command == Command::Explain) return lang::console::write_output(program.describe());
  if (const auto last = arguments.results.rbegin();
      !arguments.results.empty() && last->first >= program.result_count())
    fail(ErrorKind::Value, "the program has no result{}", last->first);

  std::vector<std::optional<Array>> inputs(program.input_types().size());
  for (const auto& [number, text] : arguments.inputs) {
    Array value = input_value(program, number, text);
    inputs[number] = std::move(value);
  }
  const std::vector<Array> results = program.run(inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    const auto file = arguments.results.find(i);
    if (file == arguments.results.end()) {
      print(i, results[i]);
    } else {
      io::write_matrix(results[i].elements(), file->second);
    }
  }
}

}  // namespace tempe::cli
