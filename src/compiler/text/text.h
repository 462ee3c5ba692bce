#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/location.h"
#include "prim/program.h"
#include "runtime/run.h"

/// Programs as text, which a user may read, edit and run.
namespace tempe::compiler {

/// What the text says of an input's value: nothing, its elements, or the file that holds them.
using PrintedInput = std::variant<std::monostate, Dense, std::string>;

/// "input", and then the passes in their order.
std::vector<std::string> pass_names();

/// Raises an error unless it is one of those.
void check_pass_name(std::string_view name);

/// The IR after a pass.
std::string print_program(const Program& program, std::span<const PrintedInput> inputs,
                          std::string_view after);

struct ReadProgram {
  Program program;               ///< What it computes, with no pipelines.
  std::vector<Location> places;  ///< Of each of those values.
  std::vector<PrintedInput> inputs;
  std::vector<Location> sites;
  runtime::Executable executable;  ///< For row-major inputs, whose indices are within bounds.
};

/// Parses the IR between two offsets of `source`, checks it, and runs the passes that remain.
ReadProgram read_program(const std::shared_ptr<const Source>& source, size_t begin, size_t end);

}  // namespace tempe::compiler
