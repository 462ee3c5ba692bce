#pragma once

#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace tempe {

/// The value of a variable of the environment; empty if it is not set.
inline std::string_view environment_variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// Gives `use(value)`, and puts the variable's name in front of any error that it raises.
template <class Use>
auto with_environment_variable(const char* name, const Use& use) {
  try {
    return use(environment_variable(name));
  } catch (const Error& error) {
    throw Error(error.kind, fmt::format("{}: {}", name, error.what()), error.help);
  }
}

}  // namespace tempe
