#include "array/ir_text.h"

#include <algorithm>
#include <utility>

#include "array/complex.h"
#include "array/node.h"
#include "array/primitives.h"
#include "array/push_slices.h"
#include "array/snapshot.h"
#include "base/error.h"
#include "compiler/text/text.h"
#include "data/residence.h"
#include "io/matrix_file.h"
#include "runtime/describe.h"

namespace tempe {
namespace {

using Kind = Primitive::Kind;

constexpr std::string_view kSeparator = "// -----";
constexpr int64_t kMostPrinted = 1024;  // Elements.

thread_local IrLog* current_log = nullptr;

/// Where each program of a text starts, and then where the last one ends.
std::vector<size_t> boundaries(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::vector<size_t> all = {text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0};
  const std::string line = fmt::format("\n{}", kSeparator);
  for (size_t at = text.find(line); at != std::string_view::npos; at = text.find(line, at + 1))
    all.push_back(at + 1);
  all.push_back(text.size());
  return all;
}

int64_t extreme(Reduction kind, const Array& x) {
  return prim::reduce(kind, x, all_axes(x.rank())).item().as<int64_t>();
}

void check_range(const Array& indices, int64_t extent, const Location& place) {
  for (const Reduction kind : {Reduction::Min, Reduction::Max}) {
    if (const int64_t index = extreme(kind, indices); index < 0 || index >= extent)
      throw Error(ErrorKind::Index, fmt::format("index {} is out of bounds for an axis of {}", index, extent),
                  {}, place);
  }
}

void check_offsets(const Array& offsets, int64_t length, const Location& place) {
  const std::span<const int64_t> all(offsets.elements().as<int64_t>(), offsets.size());
  if (all.front() != 0 || all.back() != length || !std::ranges::is_sorted(all))
    throw Error(ErrorKind::Index, fmt::format("the offsets must rise from 0 to {}", length), {}, place);
}

bool takes_indices(Kind kind) {
  return kind == Kind::Gather || kind == Kind::FoldInto || kind == Kind::FoldRuns;
}

/// Generated code trusts its indices, so they are computed and checked beforehand, the innermost first.
void check_indices(const compiler::ReadProgram& read, std::span<const Array> inputs) {
  const std::vector<Program::Value>& values = read.program.values;
  std::vector<bool> needed(values.size());
  for (size_t i = values.size(); i-- > 0;) {
    for (size_t k = 0; k < values[i].operands.size(); ++k) {
      if (needed[i] || (k > 0 && takes_indices(values[i].primitive.kind)))
        needed[values[i].operands[k]] = true;
    }
  }
  std::vector<std::optional<Array>> arrays(inputs.begin(), inputs.end());
  arrays.resize(values.size());
  for (size_t i = inputs.size(); i < values.size(); ++i) {
    const auto& [primitive, type, operands] = values[i];
    const LocationScope scope(read.places[i]);
    const auto operand = [&](size_t k) { return arrays[operands[k]].value_or(Array(Scalar())); };
    for (size_t k = 1; k < operands.size() && takes_indices(primitive.kind); ++k) {
      const Shape& source = values[operands[0]].type.shape;
      if (primitive.kind == Kind::FoldRuns) {
        check_offsets(operand(k), source[0], read.places[i]);
      } else {
        check_range(operand(k), primitive.kind == Kind::Gather ? source[k - 1] : type.shape[0],
                    read.places[i]);
      }
    }
    if (!needed[i]) continue;
    std::vector<Array> sources;
    sources.reserve(operands.size());
    for (size_t k = 0; k < operands.size(); ++k) sources.push_back(operand(k));
    arrays[i] = record(type, primitive, sources);
  }
}

/// Inputs that are not computed are large, and then there is no folder.
std::string print(const Program& program, std::span<const Dense> computed, const std::string& after,
                  const std::filesystem::path& folder, size_t number) {
  std::ranges::for_each(computed, to_host);
  std::vector<compiler::PrintedInput> inputs;
  auto next = computed.begin();
  for (const Program::Value& value : program.values) {
    if (value.primitive.kind != Kind::Input) continue;
    compiler::PrintedInput& input = inputs.emplace_back();
    const Dense& elements = *next++;
    if (element_count(value.type.shape) <= kMostPrinted) {
      input = elements;
    } else if (!folder.empty()) {
      std::error_code shown_by_the_write;
      std::filesystem::create_directories(folder, shown_by_the_write);
      const std::filesystem::path file =
          folder / fmt::format("program{}-arg{}.npy", number, inputs.size() - 1);
      io::write_matrix(elements, file);
      input = file.string();
    }
  }
  return compiler::print_program(program, inputs, after);
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

std::string print_ir(std::span<const Array> arrays, const std::string& after, const std::string& folder) {
  compiler::check_pass_name(after);
  std::vector<Array> reals;
  for (const Array& x : arrays) reals.push_back(is_complex(x.type()) ? prim::as_reals(x) : x);
  push_slices(reals, false);
  for (const std::shared_ptr<Node>& unread : take_snapshot(reals, {.will_run = false}).unread) {
    if (!folder.empty() || unread->elements.size() <= kMostPrinted) Array(unread).elements();
  }
  const Snapshot snapshot = take_snapshot(reals, {.will_run = false});
  if (snapshot.results.empty()) return "// No program: the values are computed already.\n";
  return print(snapshot.program, snapshot.inputs, after, folder, 1);
}

IrLog::IrLog(std::string after, std::string folder)
    : after_(std::move(after)), folder_(std::move(folder)), outer_(current_log) {
  compiler::check_pass_name(after_);
  current_log = this;
}

IrLog::~IrLog() { current_log = outer_; }

bool IrLog::is_listening() { return current_log != nullptr; }

void IrLog::note(const Program& program, std::span<const Dense> inputs) {
  IrLog* log = current_log;
  if (log == nullptr || !log->keys_.insert(program.key()).second) return;
  if (log->keys_.size() > 1) log->report_ += fmt::format("{}\n", kSeparator);
  log->report_ += fmt::format("// Program {}", log->keys_.size());
  if (const Location at = LocationScope::current(); at.source) {
    const std::string_view before = std::string_view(at.source->text).substr(0, at.caret);
    log->report_ +=
        fmt::format(", for line {} of {:?}", std::ranges::count(before, '\n') + 1, at.source->name);
  }
  log->report_ += "\n" + print(program, inputs, log->after_, log->folder_, log->keys_.size());
}

struct IrProgram::Parts : compiler::ReadProgram {};

IrProgram::IrProgram(const std::shared_ptr<const Source>& source, std::optional<int64_t> number) {
  constexpr size_t kMostBytes = 16 << 20;
  if (source->text.size() > kMostBytes)
    fail(ErrorKind::Limit, "the IR is over the limit of {}", format_bytes(kMostBytes));
  const std::vector<size_t> cuts = boundaries(source->text);
  const int64_t count = std::ssize(cuts) - 1;
  const int64_t chosen = number.value_or(count == 1 ? 1 : 0);
  if (chosen < 1 || chosen > count) {
    throw Error(ErrorKind::Value,
                fmt::format("{} has {} program{}", source->name, count, count == 1 ? "" : "s"),
                fmt::format("pick one by its number, as in program={}", count));
  }
  parts_ = std::make_shared<Parts>(compiler::read_program(source, cuts[chosen - 1], cuts[chosen]));
}

std::vector<ArrayType> IrProgram::input_types() const {
  const runtime::Plan& plan = parts_->executable.plan;
  return {plan.slots.begin(), plan.slots.begin() + plan.inputs};
}

size_t IrProgram::result_count() const {
  const runtime::Plan& plan = parts_->executable.plan;
  return plan.results.size() - (plan.guarded ? 1 : 0);
}

std::vector<Array> IrProgram::run(std::span<const std::optional<Array>> inputs) const {
  const std::vector<ArrayType> types = input_types();
  if (inputs.size() > types.size())
    fail(ErrorKind::Value, "the program has no input arg{}", inputs.size() - 1);
  std::vector<Dense> elements;
  for (size_t i = 0; i < types.size(); ++i) {
    std::optional<Array> input = i < inputs.size() ? inputs[i] : std::nullopt;
    if (const auto* held = std::get_if<Dense>(&parts_->inputs[i]); held && !input) input.emplace(*held);
    if (const auto* file = std::get_if<std::string>(&parts_->inputs[i]); file && !input)
      input = read_input(i, *file);
    const std::string wanted =
        fmt::format("arg{} needs a value: {} {}", i, to_string(types[i].shape), name_of(types[i].type));
    if (!input) throw Error(ErrorKind::Value, wanted, {}, parts_->places[i]);
    if (input->type() != types[i].type || squeezed(input->shape()) != squeezed(types[i].shape)) {
      throw Error(ErrorKind::Shape,
                  fmt::format("{}, not {} {}", wanted, to_string(input->shape()), name_of(input->type())), {},
                  parts_->places[i]);
    }
    Dense& plain = elements.emplace_back(input->row_major());
    plain.shape = types[i].shape;
    plain.strides = row_major_strides(plain.shape);
  }
  try {
    check_indices(*parts_, std::vector<Array>(elements.begin(), elements.end()));
    const std::vector<Dense> results = runtime::run(parts_->executable, elements, parts_->sites);
    return {results.begin(), results.end()};
  } catch (const InternalError& error) {
    fail(ErrorKind::Value, "a call in the IR has operands that do not agree ({})", error.what());
  }
}

Array IrProgram::read_input(size_t number, const std::filesystem::path& file) const {
  return Array(io::read_matrix(file, {.type = input_types().at(number).type}));
}

std::string IrProgram::describe() const { return runtime::describe(parts_->executable.plan); }

}  // namespace tempe
