#pragma once

#include <span>
#include <string>

#include "commands.h"

/// Errors in a command line, each with the likeliest fix.
namespace tempe::cli {

/// Such as "`tempe run --help` says more".
std::string see_help(const CommandRow& row);

/// For a word that the command does not take.
[[noreturn]] void refuse_word(const CommandRow& row, const std::string& word);

/// For a positional word that is not among `words`.
[[noreturn]] void refuse_missing(const CommandRow& row, const Flag& wanted,
                                 std::span<const std::string> words);

/// For a program that did not parse, if its name shows that it is something else.
void refuse_other_file(const std::string& path);

}  // namespace tempe::cli
