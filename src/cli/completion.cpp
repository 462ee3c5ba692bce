#include "completion.h"

#include <array>

#include "catalog/names.h"
#include "commands.h"

namespace tempe::cli {
namespace {

struct Shell {
  std::string_view name;
  std::string_view script;
};

constexpr auto kShells = std::to_array<Shell>({
    {"bash", R"bash(_tempe() {
  local line=${COMP_LINE:0:COMP_POINT} words word
  read -a words <<<"$line"
  [[ $line == *[^\\][[:space:]] ]] && words+=('')
  local kept=${words[-1]%"$2"} # Bash replaces only what follows an equals sign.
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    if [[ $word == :files ]]; then compopt -o default; else COMPREPLY+=("${word#"$kept"}"); fi
  done < <("$1" complete "${words[@]:1}" 2>/dev/null)
}
complete -F _tempe tempe
)bash"},
    {"zsh", R"zsh(#compdef tempe
_tempe() {
  local -a lines=(${(f)"$($words[1] complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if [[ $lines == :files ]]; then
    compset -P 1 '*='
    _files
  else
    lines=(${lines/$'\t'/:})
    _describe tempe lines
  fi
}
if [[ $funcstack[1] == _tempe ]]; then _tempe; else compdef _tempe tempe; fi
)zsh"},
    {"fish", R"fish(function __tempe_complete
    set -l words (commandline -opc)
    $words[1] complete $words[2..] (commandline -ct) 2>/dev/null
end
complete -c tempe -f -a '(__tempe_complete | string match -v :files)'
complete -c tempe -F -n 'contains :files (__tempe_complete)'
)fish"},
});

constexpr std::string_view kFiles = ":files\n";

std::string offer(std::string_view typed, std::string_view word, std::string_view meaning = {}) {
  if (!word.starts_with(typed)) return {};
  return fmt::format("{}{}{}\n", word, meaning.empty() ? "" : "\t", meaning);
}

/// `start` is the part of the word before the value.
std::string offer_values(const Flag* flag, std::string_view typed, const std::string& start = {}) {
  if (flag == nullptr) return {};
  if (flag->choices == nullptr) {
    const bool is_path = flag->is_positional() || flag->value.starts_with("FILE") || flag->value == "FOLDER";
    return std::string(is_path ? kFiles : "");
  }
  std::string lines;
  for (const std::string& choice : flag->choices()) lines += offer(typed, start + choice);
  return lines;
}

std::string offer_flags(const CommandRow& row, std::string_view typed) {
  std::string lines = offer(typed, "--help", "Show the help");
  if (row.words.empty()) lines += offer(typed, "--version", "Show the version");
  for (const Flag* flag : row.flags()) {
    if (!flag->is_positional()) lines += offer(typed, flag->spellings().front(), flag->help);
  }
  return lines;
}

/// What the word after these is for; null if the command takes no more.
const Flag* next_value(const CommandRow& row, const std::vector<std::string>& words) {
  size_t given = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const Flag* flag = row.find_flag(words[i]);
    if (flag != nullptr && !flag->value.empty()) {
      if (++i == words.size()) return flag;
    } else if (!words[i].starts_with('-')) {
      ++given;
    }
  }
  for (const Flag* flag : row.flags()) {
    if (flag->is_positional() && (flag->takes_many() || given-- == 0)) return flag;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> shell_names() {
  std::vector<std::string> names;
  names.reserve(kShells.size());
  for (const Shell& shell : kShells) names.emplace_back(shell.name);
  return names;
}

std::string_view completion_script(std::string_view shell) {
  const auto* const found = std::ranges::find(kShells, shell, &Shell::name);
  if (found == kShells.end()) catalog::refuse_name("shell", shell, shell_names());
  return found->script;
}

std::string complete(std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const std::string typed = words.back();
  words.pop_back();
  if (!words.empty() && words.front() == "help") words.erase(words.begin());
  const CommandRow& row = take_command(words);
  if (typed.starts_with('-')) {
    const size_t equals = typed.find('=');
    if (equals == std::string::npos) return offer_flags(row, typed);
    return offer_values(row.find_flag(typed.substr(0, equals)), typed, typed.substr(0, equals + 1));
  }
  if (row.command || !words.empty()) return offer_values(next_value(row, words), typed);
  std::string lines;
  for (const CommandRow* inner : row.subcommands()) lines += offer(typed, inner->name(), inner->help);
  return lines;
}

}  // namespace tempe::cli
