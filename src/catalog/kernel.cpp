#include "catalog/kernel_choice.h"
#include "catalog/names.h"
#include "catalog/table.h"
#include "prim/reduction.h"

namespace tempe::catalog {
namespace {

using Types = std::span<const ArrayType>;

thread_local KernelHint* current_hint = nullptr;

Table<KernelRow>& table() {
  static auto* const rows = new Table<KernelRow>;
  return *rows;
}

std::string to_text(Types types) {
  std::vector<std::string> parts;
  for (const ArrayType& type : types)
    parts.push_back(fmt::format("{} {}", to_string(type.shape), name_of(type.type)));
  return fmt::to_string(fmt::join(parts, " and "));
}

void require(bool fit, Types operands) {
  if (!fit) fail(ErrorKind::Type, "the kernel cannot take {}", to_text(operands));
}

Operation like_map(ScalarOp op) {
  return {.result_types =
              [op](Types in) {
                require(std::ssize(in) == info(op).arity && in.front() == in.back(), in);
                return std::vector<ArrayType>{{info(op).result_type(in[0].type), in[0].shape}};
              },
          .splits =
              [](Types in) {
                std::vector<Split> splits;
                splits.reserve(std::ssize(in[0].shape));
                for (int axis = 0; axis < std::ssize(in[0].shape); ++axis)
                  splits.push_back({axis, Axes(in.size(), axis)});
                return splits;
              }};
}

Operation like_reduction(Reduction kind) {
  return {.result_types =
              [kind](Types in) {
                require(in.size() == 1 && in[0].shape.size() == 2, in);
                return std::vector<ArrayType>{{result_type(kind, in[0].type), {in[0].shape[0]}}};
              },
          .splits = [](Types) { return std::vector<Split>{{0, {0}}}; }};
}

Operation like_product() {
  return {.result_types =
              [](Types in) {
                require(in.size() == 2 && in[0].shape.size() >= 2 && !in[1].shape.empty(), in);
                ArrayType result = in[0];
                ArrayType right = in[0];
                right.shape.end()[-2] = in[0].shape.back();
                right.shape.back() = result.shape.back() = in[1].shape.back();
                require(in[1] == right, in);
                return std::vector{result};
              },
          .splits =
              [](Types in) {
                const int rows = static_cast<int>(in[0].shape.size()) - 2;
                std::vector<Split> splits;
                for (int axis = 0; axis <= rows; ++axis)
                  splits.push_back({axis, {axis, axis < rows ? axis : -1}});
                return splits;
              }};
}

/// The shape rule and the splits of what a kernel computes.
Operation rules_of(const std::string& operation) {
  if (operation == "matmul") return like_product();
  if (const std::optional<Reduction> kind = reduction_named(operation)) return like_reduction(*kind);
  for (size_t i = 0; i < kScalarOps.size(); ++i) {
    const auto op = static_cast<ScalarOp>(i);
    const bool moves = op == ScalarOp::Copy || op == ScalarOp::Cast || op == ScalarOp::Select;
    if (!moves && operation_name(op) == operation) return like_map(op);
  }
  return *find_operation(operation);
}

}  // namespace

std::atomic<bool> has_overrides = false;

std::string_view operation_name(ScalarOp op) {
  if (op == ScalarOp::Min) return "minimum";
  return op == ScalarOp::Max ? "maximum" : info(op).name;
}

void add(Kernel kernel) {
  check_row("kernel", kernel.name, kernel.suits && kernel.run);
  Operation operation = rules_of(kernel.operation);
  operation.name = fmt::format("{}::{}", kernel.operation, kernel.name);
  // Kernels for different types may share a name.
  const auto same_name = [&](const KernelRow* row) { return row->name == kernel.name; };
  if (const auto earlier = std::ranges::count_if(kernels(), same_name))
    operation.name += fmt::format(".{}", earlier);
  operation.result_types = [rule = operation.result_types, suits = kernel.suits](Types operands) {
    std::vector<ArrayType> results = rule(operands);
    require(suits(operands), operands);
    return results;
  };
  operation.run = kernel.run;
  operation.row_major = kernel.row_major;
  add(operation);
  table().add({kernel.name, std::move(kernel), operation.name});
  has_overrides = true;
}

std::vector<const KernelRow*> kernels() { return table().rows(); }

const KernelRow* choose_kernel(std::string_view operation, Types operands) {
  const KernelRow* best = nullptr;
  for (const KernelRow* row : kernels()) {
    if (row->kernel.operation != operation) continue;
    if (current_hint != nullptr && current_hint->row_->name == row->name) {
      if (row->kernel.suits(operands)) {
        current_hint->taken_ = true;
        return row;
      }
      current_hint->refused_ = to_text(operands);
    } else if (*row->priority > (best != nullptr ? best->priority->load() : 0) &&
               row->kernel.suits(operands)) {
      best = row;
    }
  }
  return best;
}

KernelHint::KernelHint(std::string_view name) : row_(table().find(name)), outer_(current_hint) {
  if (row_ == nullptr) refuse_name("kernel", name, names_of(kernels()));
  current_hint = this;
}

KernelHint::~KernelHint() { current_hint = outer_; }

void KernelHint::check_taken() const {
  if (taken_) return;
  if (!refused_.empty()) fail(ErrorKind::Type, "the kernel `{}` does not take {}", row_->name, refused_);
  fail(ErrorKind::Value, "the kernel `{}` computes `{}`, which is not done here", row_->name,
       row_->kernel.operation);
}

}  // namespace tempe::catalog
