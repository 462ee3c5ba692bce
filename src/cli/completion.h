#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Completion in shells. Their scripts know no flags: they ask `tempe complete WORD...` at each Tab.
namespace tempe::cli {

std::vector<std::string> shell_names();

std::string_view completion_script(std::string_view shell);

/// What the last of the words after `tempe` may become: a line for each word, perhaps with a tab and its
/// meaning. It is the one line ":files" if the shell should offer files.
std::string complete(std::vector<std::string> words);

}  // namespace tempe::cli
