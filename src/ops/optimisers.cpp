#include "ops/optimisers.h"

#include <cmath>
#include <map>
#include <tuple>

#include "array/labelled.h"
#include "array/primitives.h"
#include "array/resident.h"
#include "array/routine.h"
#include "array/tape.h"
#include "base/error.h"
#include "ops/creation.h"
#include "ops/elementwise.h"
#include "ops/manipulation.h"
#include "ops/sparse.h"

namespace tempe::ops {
namespace {

using Slots = std::vector<std::vector<Array>>;

constexpr int64_t kSmallWeight = 1 << 16;  // Elements.
constexpr size_t kLargestGroup = 128;

void check_range(std::string_view name, double value, double limit = HUGE_VAL) {
  if (value >= 0 && value < limit) return;
  fail(ErrorKind::Value, "{} must be at least 0 and below {}, but is {}", name, limit, value);
}

/// A method's step as a formula, whose structure follows from `key`. It takes a group's weights and slots,
/// which it replaces, the gradient, and the numbers.
struct Rule {
  KeyWriter key;
  std::vector<double> numbers;
  std::function<void(std::span<Array> state, Array g, std::span<const Array> numbers)> advance;
};

Rule rule_of(const Sgd& sgd, int64_t /*step*/) {
  check_range("the momentum", sgd.momentum, 1);
  const bool decays = sgd.weight_decay != 0;
  const bool has_momentum = sgd.momentum != 0;
  return {key_of("sgd", decays, has_momentum, sgd.nesterov),
          {sgd.learning_rate, sgd.momentum, sgd.weight_decay},
          [=, nesterov = sgd.nesterov](std::span<Array> state, Array g, std::span<const Array> n) {
            const auto [weights, velocity] = std::tie(state[0], state[1]);
            const auto [rate, momentum, decay] = std::tie(n[0], n[1], n[2]);
            if (decays) g = g + (weights * decay);
            if (has_momentum) {
              velocity = (velocity * momentum) + g;
              g = nesterov ? g + (velocity * momentum) : velocity;
            }
            weights = weights - (g * rate);
          }};
}

Rule rule_of(const Adam& adam, int64_t step) {
  check_range("beta1", adam.beta1, 1);
  check_range("beta2", adam.beta2, 1);
  check_range("eps", adam.eps);
  // The corrections for starting from zero go into the two constants.
  const double root = std::sqrt(1 - std::pow(adam.beta2, step));
  const double corrected = adam.learning_rate * root / (1 - std::pow(adam.beta1, step));
  const bool decays = adam.weight_decay != 0;
  std::vector numbers = {adam.beta1, 1 - adam.beta1, adam.beta2, 1 - adam.beta2, corrected, adam.eps * root};
  if (decays) numbers.push_back(1 - (adam.learning_rate * adam.weight_decay));
  return {key_of("adam", decays), std::move(numbers),
          [decays](std::span<Array> state, const Array& g, std::span<const Array> n) {
            const auto [weights, means, squares] = std::tie(state[0], state[1], state[2]);
            const auto [beta1, rest1, beta2, rest2, rate, eps] = std::tie(n[0], n[1], n[2], n[3], n[4], n[5]);
            means = (means * beta1) + (g * rest1);
            squares = (squares * beta2) + (square(g) * rest2);
            if (decays) weights = weights * n.back();
            weights = weights - (means * rate / (sqrt(squares) + eps));
          }};
}

/// The members of a group as one array of that type.
Array joined_as(DType type, std::span<const Array> members) {
  std::vector<Array> parts;
  parts.reserve(members.size());
  for (const Array& member : members) {
    const Array part = astype(labelled::without_labels(member), type);
    parts.push_back(members.size() == 1 ? part : flatten(part));
  }
  return parts.size() == 1 ? parts[0] : concat(parts);
}

/// The elements of a vector from `start` on, in that shape.
Array part_of(const Array& vector, int64_t start, const Shape& shape) {
  IndexMap map(static_cast<int>(shape.size()), 1);
  map.offset(0) = start;
  for (int64_t loop = std::ssize(shape), stride = 1; loop-- > 0; stride *= shape[loop])
    map.coefficient(0, static_cast<int>(loop)) = shape[loop] == 1 ? 0 : stride;
  return prim::view(vector, shape, std::move(map));
}

/// A group's next weights and slots. The operands are its weights, its slots, and its members' gradients.
std::vector<Array> advance(const Rule& rule, std::vector<Array> operands, size_t members) {
  const DType type = operands[0].type();
  const size_t kept = operands.size() - members;
  // One vector is less to record and to look up than as many scalars.
  const Dense vector = Dense::allocate(type, {std::ssize(rule.numbers)});
  for (size_t i = 0; i < rule.numbers.size(); ++i)
    Scalar(rule.numbers[i]).to(type).store(vector.data + (i * size_of(type)));
  operands.emplace_back(vector);
  KeyWriter key = rule.key;
  key.add(members);
  const auto formula = [&](std::span<const Array> x) {
    std::vector<Array> state(x.begin(), x.begin() + static_cast<int64_t>(kept));
    std::vector<Array> numbers;
    numbers.reserve(rule.numbers.size());
    for (int64_t i = 0; i < vector.size(); ++i) numbers.push_back(part_of(x.back(), i, {}));
    rule.advance(state, joined_as(type, x.subspan(kept, members)), numbers);
    return state;
  };
  return by_routine(std::move(key), operands, std::ref(formula));
}

void check_alike(std::span<const Array> arrays, std::span<const ArrayType> weights) {
  if (arrays.size() != weights.size())
    fail(ErrorKind::Value, "{} weights need as many arrays, not {}", weights.size(), arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].shape() != weights[i].shape)
      fail(ErrorKind::Shape, "weight {} is {}, not {}", i, to_string(weights[i].shape),
           to_string(arrays[i].shape()));
  }
}

/// The members as one vector, if they lie end to end in one buffer, as those of the last step do.
std::optional<Array> adjoining(std::span<const Array> arrays, const Axes& members) {
  Dense whole{.shape = {0}, .strides = {1}};
  for (const int i : members) {
    if (!arrays[i].is_computed() || is_sparse(arrays[i]) || tape::is_traced(arrays[i])) return std::nullopt;
    const Dense& part = placed_elements(arrays[i]);
    if (i == members[0])
      std::tie(whole.buffer, whole.data, whole.type) = std::tie(part.buffer, part.data, part.type);
    if (part.buffer != whole.buffer || part.type != whole.type || !part.is_row_major() ||
        part.data != whole.data + (whole.shape[0] * size_of(whole.type)))
      return std::nullopt;
    whole.shape[0] += part.size();
  }
  return Array(std::move(whole));
}

}  // namespace

Optimiser::Optimiser(std::span<const Array> weights, int slots) {
  std::map<DType, size_t> filling;
  std::vector<Array> none;
  for (const Array& x : weights) {
    if (!is_float(x.type()))
      fail(ErrorKind::Type, "weights are float32 or float64, not {}", name_of(x.type()));
    size_t group = groups_.size();
    if (x.size() <= kSmallWeight) group = filling.try_emplace(x.type(), group).first->second;
    if (group == groups_.size()) groups_.emplace_back();
    groups_[group].push_back(static_cast<int>(types_.size()));
    if (groups_[group].size() == kLargestGroup) filling.erase(x.type());
    types_.push_back({x.type(), x.shape()});
    none.push_back(zeros(x.shape(), x.type()));
  }
  restore(0, std::vector(slots, none));
}

std::vector<Array> Optimiser::grouped(std::span<const Array> arrays) const {
  check_alike(arrays, types_);
  std::vector<Array> joined;
  for (const Axes& group : groups_) {
    if (const std::optional<Array> whole = group.size() == 1 ? std::nullopt : adjoining(arrays, group)) {
      joined.push_back(astype(*whole, types_[group[0]].type));
      continue;
    }
    std::vector<Array> members;
    for (const int i : group) members.push_back(arrays[i]);
    joined.push_back(joined_as(types_[group[0]].type, members));
  }
  return joined;
}

std::vector<Array> Optimiser::ungrouped(std::span<const Array> groups) const {
  std::vector<Array> arrays;
  if (!groups.empty()) arrays.assign(types_.size(), groups[0]);
  for (size_t g = 0; g < groups.size(); ++g) {
    int64_t start = 0;
    for (const int i : groups_[g]) {
      arrays[i] = groups_[g].size() == 1 ? groups[g] : part_of(groups[g], start, types_[i].shape);
      start += element_count(types_[i].shape);
    }
  }
  return arrays;
}

std::vector<Array> Optimiser::step(const std::variant<Sgd, Adam>& method, std::span<const Array> weights,
                                   std::span<const Array> gradients, std::span<const Array> also) {
  std::vector<Array> next = grouped(weights);
  const Rule rule = std::visit(
      [&](const auto& chosen) {
        expect(std::ssize(slots_) == chosen.kSlots, "the method's number of slots");
        check_range("the learning rate", chosen.learning_rate);
        check_range("the weight decay", chosen.weight_decay);
        return rule_of(chosen, steps_ + 1);
      },
      method);
  check_alike(gradients, types_);
  Slots slots(slots_.size());
  for (size_t g = 0; g < groups_.size(); ++g) {
    std::vector<Array> operands;
    operands.reserve(1 + slots_.size() + groups_[g].size() + 1);
    operands.push_back(next[g]);
    for (const std::vector<Array>& slot : slots_) operands.push_back(slot[g]);
    for (const int i : groups_[g]) operands.push_back(gradients[i]);
    const std::vector<Array> state = advance(rule, std::move(operands), groups_[g].size());
    next[g] = state[0];
    for (size_t s = 0; s < slots.size(); ++s) slots[s].push_back(state[s + 1]);
  }
  std::vector<Array> wanted = next;
  wanted.reserve((next.size() * (1 + slots.size())) + also.size());
  for (const std::vector<Array>& slot : slots) wanted.insert(wanted.end(), slot.begin(), slot.end());
  wanted.insert(wanted.end(), also.begin(), also.end());
  compute(wanted);
  slots_ = std::move(slots);
  ++steps_;
  return ungrouped(next);
}

std::vector<Array> Optimiser::state(int slot) const { return ungrouped(slots_.at(slot)); }

void Optimiser::restore(int64_t steps, std::span<const std::vector<Array>> slots) {
  if (steps < 0 || steps == INT64_MAX)
    fail(ErrorKind::Value, "an optimiser cannot have taken {} steps", steps);
  Slots restored;
  for (const std::vector<Array>& slot : slots) compute(restored.emplace_back(grouped(slot)));
  slots_ = std::move(restored);
  steps_ = steps;
}

}  // namespace tempe::ops
