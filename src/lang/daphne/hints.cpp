#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "base/text.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/operands.h"
#include "lang/diagnostic.h"
#include "ops/extensions.h"

// What a script asks of extensions: their operations, and the kernel, format or device of one value.
namespace tempe::lang::daphne {
namespace {

/// DAPHNE's names for what a built-in does, other than its own name and "ew" with that name.
constexpr auto kMnemonics = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"+", "ewAdd ewConcat"},
    {"-", "ewSub"},
    {"*", "ewMul"},
    {"/", "ewDiv"},
    {"%", "ewMod"},
    {"^", "ewPow"},
    {"@", "matMul"},
    {"isNan", "ewIsnan"},
    {"rand", "randMatrix"},
    {"nrow", "numRows"},
    {"ncol", "numCols"},
    {"ncell", "numCells"},
    {"sum", "sumAll sumRow sumCol"},
    {"aggMin", "minAll minRow minCol"},
    {"aggMax", "maxAll maxRow maxCol"},
    {"mean", "meanAll meanRow meanCol"},
    {"var", "varAll varRow varCol"},
    {"stddev", "stddevAll stddevRow stddevCol"},
    {"idxMin", "idxminRow idxminCol"},
    {"idxMax", "idxmaxRow idxmaxCol"},
    {"cumSum", "sumCum"},
    {"cumProd", "prodCum"},
    {"cumMin", "minCum"},
    {"cumMax", "maxCum"},
    {"t", "transpose"},
    {"cbind", "colBind"},
    {"rbind", "rowBind"},
    {"eigen", "eigenCal"},
    {"lowerTri", "tri"},
    {"upperTri", "tri"},
    {"groupSum", "group"},
    {"readMatrix", "read"},
    {"readFrame", "read"},
    {"writeMatrix", "write"},
    {"writeFrame", "write"},
});

constexpr std::string_view kTypeWords =
    "DenseMatrix CSRMatrix Matrix Column List Frame Structure variadic bool char float double size t int8 "
    "int32 "
    "int64 uint8 uint32 uint64 std string void GroupEnum";

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

/// The mnemonic in one of DAPHNE's own kernel names, `_mnemonic__type__type...`; empty for any other name.
std::string_view mnemonic_in(std::string_view kernel) {
  const size_t end = kernel.find("__");
  if (!kernel.starts_with('_') || end == std::string_view::npos || end == 0) return {};
  const auto is_type = [](std::string_view word) { return word.empty() || is_one_of(word, kTypeWords); };
  return std::ranges::all_of(split(kernel.substr(end), "_"), is_type) ? kernel.substr(1, end - 1) : "";
}

bool has_mnemonic(const std::string& name, std::string_view mnemonic) {
  const auto* row = std::ranges::find_if(kMnemonics, [&](const auto& entry) { return entry.first == name; });
  if (row != kMnemonics.end()) return is_one_of(mnemonic, row->second);
  return mnemonic == name || mnemonic == fmt::format("ew{:c}{}", std::toupper(name[0]), name.substr(1));
}

Builtin with_hint(const Builtin& builtin, const std::string& kernel) {
  Builtin hinted = builtin;
  if (ops::has_kernel(kernel)) {
    hinted.run = [kernel, run = builtin.run](const Call& call) {
      Value result;
      ops::with_kernel(kernel, [&] { result = run(call); });
      return result;
    };
    return hinted;
  }
  const std::string_view mnemonic = mnemonic_in(kernel);
  if (mnemonic.empty()) {
    throw Error(ErrorKind::Name, fmt::format("unknown kernel `{}`", kernel),
                "`--kernel-ext FILE` loads the kernels of an extension");
  }
  if (!has_mnemonic(builtin.name, mnemonic)) {
    fail(ErrorKind::Name, "the kernel `{}` is not one of `{}`", kernel, builtin.name);
  }
  return hinted;  // Tempe's own kernel stands for DAPHNE's.
}

Value call_operation(const Call& call) {
  std::vector<Array> operands;
  operands.reserve(call.arguments.size());
  for (size_t i = 0; i < call.arguments.size(); ++i)
    operands.push_back(to_array(call[i], numeric_type(call, i)));
  std::vector<Value> results;
  for (Array& result : ops::call(call.builtin.name, operands))
    results.push_back(from_array(std::move(result)));
  if (results.empty()) return {};
  return results.size() == 1 ? std::move(results[0]) : Value(std::move(results));
}

std::optional<Builtin> find_operation(const std::string& name) {
  if (!ops::has_operation(name)) return std::nullopt;
  return Builtin{.parameters = "...", .run = call_operation, .results = -1, .name = name};
}

Value as_format(const Call& call) {
  return rearranged(call, 0, ops::as_format(tensor(call, 0), text(call, 1)));
}

Value on_device(const Call& call) {
  return rearranged(call, 0, ops::on_device(to_array(call[0], numeric_type(call, 0)), text(call, 1)));
}

}  // namespace

void add_hints(Language& language) {
  language.with_hint = with_hint;
  language.find_other = find_operation;
  language.add("asFormat", {"arg, format", as_format});
  language.add("formatOf", {"arg", [](const Call& call) { return Value(ops::format_of(tensor(call, 0))); }});
  language.add("onDevice", {"arg, device", on_device});
}

}  // namespace tempe::lang::daphne
