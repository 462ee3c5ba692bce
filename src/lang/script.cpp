#include "lang/script.h"

#include "base/stack.h"
#include "lang/console.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/parser.h"
#include "lang/daphne/types.h"
#include "lang/diagnostic.h"
#include "lang/session.h"
#include "lang/source_file.h"

namespace tempe::lang {
namespace {

Value admitted(Value value) {
  const Array* x = value.array();
  return x != nullptr && (x->rank() == 1 || is_complex(x->type())) ? daphne::from_array(*x)
                                                                   : std::move(value);
}

std::string comment_above(const Location& location) {
  std::string_view text = std::string_view(location.source->text).substr(0, location.begin);
  std::string comment;
  for (size_t end = text.rfind('\n'); end != std::string_view::npos; end = text.rfind('\n')) {
    text = text.substr(0, end);
    std::string_view line = text.substr(text.rfind('\n') + 1);
    if (!line.starts_with('#') && !line.starts_with("//")) break;
    line.remove_prefix(std::min(line.find_first_not_of("#/"), line.size()));
    if (line.starts_with(' ')) line.remove_prefix(1);
    comment.insert(0, fmt::format("{}{}", line, comment.empty() ? "" : "\n"));
  }
  return comment;
}

}  // namespace

// Freeing a program's tree recurses as deep as parsing it.
Script::Script()
    : session_(new Session(daphne::language(), RunOptions{}),
               [](const Session* session) { with_ample_stack([&] { delete session; }); }) {}

Script::Script(const std::shared_ptr<const Source>& source, const Named& arguments) : Script() {
  daphne::ScriptArguments given;
  for (const auto& [name, value] : arguments) given.add(name, admitted(value));
  with_ample_stack([&] {
    Program program = daphne::parse(source, given);
    for (const std::string& warning : given.warnings()) console::write_error(warning);
    session_->run(std::move(program));
  });
}

Script Script::load(const std::filesystem::path& path, const Named& arguments) {
  return {read_source(path), arguments};
}

Script Script::standard(const std::string& name) {
  if (const auto source = daphne::standard_source(name)) return {source, {}};
  throw Error(ErrorKind::Name, fmt::format("the standard library has no module `{}`", name),
              did_you_mean(name, standard_names()));
}

std::vector<std::string> Script::standard_names() {
  std::vector<std::string> names;
  for (const daphne::StandardModule& module : daphne::standard_modules()) names.emplace_back(module.name);
  return names;
}

std::vector<Value> Script::call(const std::string& name, std::vector<Value> arguments,
                                const Named& keywords) const {
  std::vector<std::string> names;
  for (const auto& [keyword, value] : keywords) {
    names.push_back(keyword);
    arguments.push_back(value);
  }
  for (Value& argument : arguments) argument = admitted(std::move(argument));
  return session_->call(name, std::move(arguments), std::move(names));
}

std::vector<Script::Definition> Script::definitions() const {
  std::vector<Definition> result;
  for (const auto& [name, overloads] : session_->functions()) {
    for (const Function* function : overloads) {
      result.push_back({name, {}, function->results, comment_above(function->location)});
      for (const Parameter& parameter : function->parameters) {
        result.back().parameters.push_back(parameter.target.name);
      }
    }
  }
  return result;
}

const Script::Named& Script::variables() const { return session_->variables(); }

void assign_part(Value& matrix, std::vector<Value> key, Value part) {
  const Builtin& builtin = daphne::language().builtins.find("[]=")->second;
  key.resize(3 * std::max<size_t>(2, ceil_div(std::ssize(key), 3)));
  key.insert(key.begin(), std::move(part));
  for (Value& argument : key) argument = admitted(std::move(argument));
  key.push_back(admitted(std::move(matrix)));
  Evaluator evaluator(daphne::language(), {});
  try {
    matrix = builtin.run({evaluator, builtin, key});
  } catch (...) {
    matrix = std::move(key.back());
    throw;
  }
}

}  // namespace tempe::lang
