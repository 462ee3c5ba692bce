#include "load.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "io/file.h"
#include "lang/console.h"
#include "lang/daphne/parser.h"
#include "lang/physl/lower.h"
#include "lang/physl/syntax.h"
#include "lang/physl_form.h"
#include "lang/print_tree.h"
#include "lang/rules.h"
#include "lang/source_file.h"
#include "mistakes.h"

namespace tempe::cli {
namespace {

void show(const Options& options, std::span<const lang::Expr> tree) {
  if (options.prints_code) lang::console::write_output(lang::to_code(tree));
  if (!options.dot_file) return;
  io::OutputFile file(*options.dot_file);
  file.append(lang::to_dot(tree));
  file.close();
  file.commit();
}

lang::Program parse_script(const std::string& path, lang::daphne::ScriptArguments& arguments,
                           const lang::daphne::ImportPaths& paths) {
  try {
    return lang::daphne::parse(lang::read_source(path), arguments, paths);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::File) refuse_other_file(path);
    throw;
  }
}

}  // namespace

bool is_physl(const Options& options) {
  return equals_in_any_case(std::filesystem::path(options.program).extension().string(), ".physl");
}

lang::Program load_physl(const Options& options) {
  std::vector<lang::Expr> tree = lang::physl::parse(lang::read_source(options.program));
  if (options.rules) {
    lang::Rules rules(*options.rules);
    for (lang::Expr& expression : tree) rules.apply(expression);
  }
  show(options, tree);
  return lang::physl::lower(tree, options.arguments, options.prints_result);
}

lang::Program load_daphne(const Options& options, const lang::daphne::ImportPaths& paths) {
  if (options.prints_result)
    throw Error(ErrorKind::Value, "`--print` is for PhySL, whose files end in .physl",
                "DaphneDSL has `print(x);`");
  lang::daphne::ScriptArguments arguments;
  for (const std::string& argument : options.arguments) arguments.add(argument);
  lang::Program program = parse_script(options.program, arguments, paths);
  for (const std::string& warning : arguments.warnings()) lang::console::write_error(warning);
  if (options.rules) lang::Rules(*options.rules).apply(program.main.body);
  if (options.prints_code || options.dot_file) show(options, lang::as_physl(program.main.body));
  return program;
}

}  // namespace tempe::cli
