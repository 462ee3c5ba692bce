// tempe-opt PASS... < IR: runs compiler passes on the text of a program, for the lit tests.

#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "compiler/compile.h"

int main(int argc, char** argv) {
  try {
    const std::string text(std::istreambuf_iterator<char>(std::cin), {});
    const std::vector<std::string> passes(argv + 1, argv + argc);
    // As in MLIR's own tests, a line of dashes separates programs.
    constexpr std::string_view kSeparator = "\n// -----\n";
    int status = 0;
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + kSeparator.size()) {
      end = text.find(kSeparator, start);
      try {
        std::cout << tempe::compiler::run_passes(text.substr(start, end - start), passes);
      } catch (const std::runtime_error& error) {
        std::cout << "error: " << error.what();
        status = 1;
      }
    }
    return status;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
