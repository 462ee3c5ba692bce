#include "lang/loops/joins.h"

#include <algorithm>

#include "prim/index_map.h"

namespace tempe::lang {
namespace {

using loops::Symbol;
using loops::Unrecordable;

bool is_numeric(const Value& value) {
  return value.number() != nullptr || Recorder::symbol(value) != nullptr;
}

bool outlives(const Value& value, int depth) {
  if (value.items() != nullptr)
    return std::ranges::all_of(*value.items(), [&](const Value& item) { return outlives(item, depth); });
  return value.object<Symbolic>() == nullptr || value.object<Symbolic>()->depth <= depth;
}

int count_holders(std::span<const Value> values, int memory) {
  int count = 0;
  for (const Value& value : values) {
    if (value.items() != nullptr) count += count_holders(*value.items(), memory);
    if (const Symbol* held = Recorder::symbol(value)) count += held->memory == memory ? 1 : 0;
  }
  return count;
}

}  // namespace

bool is_identical(const Value& a, const Value& b) {
  if (a.marked != b.marked) return false;
  if (a.items() != nullptr && b.items() != nullptr)
    return std::ranges::equal(*a.items(), *b.items(), is_identical);
  if (a.number() != nullptr && b.number() != nullptr) return *a.number() == *b.number();
  if (a.text() != nullptr && b.text() != nullptr) return *a.text() == *b.text();
  const auto* x = a.object<Object>();
  const auto* y = b.object<Object>();
  if (x != nullptr && y != nullptr)
    return x == y || (x->identity() != nullptr && x->identity() == y->identity());
  return (a.is_nothing() && b.is_nothing()) || (a.function() != nullptr && a.function() == b.function());
}

bool Recorder::is_exclusive(const Value& value) const {
  const Symbol* x = symbol(value);
  if (x == nullptr || !x->is_whole || shared_.contains(x->memory)) return false;
  const bool is_on_stack = std::ranges::any_of(stack_, [&](const Value& held) { return &held == &value; });
  return count_holders(stack_, x->memory) == (is_on_stack ? 1 : 0);
}

/// Where names share arrays, a copy would show if the array has another name.
bool Recorder::can_copy(const Value& value, std::span<const Value> state) const {
  if (value.items() != nullptr)
    return std::ranges::all_of(*value.items(), [&](const Value& item) { return can_copy(item, state); });
  const Symbol* x = symbol(value);
  if (x == nullptr || x->memory < 0 || recording_.share == nullptr) return true;
  return !shared_.contains(x->memory) &&
         count_holders(std::span(stack_).first(frame_), x->memory) + count_holders(state, x->memory) == 1;
}

Recorder::Holder::Holder(Recorder& recorder, const Value& like, bool in_place)
    : recorder_(&recorder), like_(like) {
  loops::ArrayBuilder& b = recorder.builder;
  for (size_t i = 0; like.items() != nullptr && i < like.items()->size(); ++i)
    items_.emplace_back(recorder, (*like.items())[i]);
  if (!is_numeric(like)) return;
  const Symbol x = recorder.as_symbol(like);
  if (in_place) {
    storage_ = like;
  } else if (x.rank() == 0 || (b.is_single(x) && recorder.recording_.share == nullptr && x.memory < 0)) {
    for (int part = 0; part < x.parts(); ++part)
      variables_.push_back(b.declare(b.constant(Scalar(0).to(real_type(x.type)))));
  } else if (b.shape_of(x)) {
    storage_ = recorder.value_of(b.new_array(x.type, x.extents), like.marked);
  } else {
    throw Unrecordable("a variable holds arrays of changing shapes");
  }
}

bool Recorder::Holder::fits(Recorder& recorder, const Value& a, const Value& b) {
  if (a.items() != nullptr && b.items() != nullptr)
    return std::ranges::equal(*a.items(), *b.items(),
                              [&](const Value& x, const Value& y) { return fits(recorder, x, y); });
  if (!is_numeric(a) || !is_numeric(b)) return is_identical(a, b);
  const Symbol x = recorder.as_symbol(a);
  const Symbol y = recorder.as_symbol(b);
  return a.marked == b.marked && x.type == y.type && x.extents == y.extents;
}

Recorder::Holder Recorder::Holder::shrunk(const Shape& loss, loops::Term times) const {
  loops::ArrayBuilder& b = recorder_->builder;
  Symbol x = *symbol(storage_);
  for (const int axis : all_axes(x.rank()))
    x = b.slice(x, axis, b.number(0), b.sub(x.extents[axis], b.mul(times, b.number(loss[axis]))),
                b.number(1));
  Holder part = *this;
  part.like_ = part.storage_ = recorder_->value_of(std::move(x), like_.marked);
  return part;
}

bool Recorder::Holder::is_storage(const Value& value) const {
  const Symbol* x = symbol(value);
  return x != nullptr && x->is_whole && !storage_.is_nothing() && x->memory == symbol(storage_)->memory;
}

bool Recorder::Holder::has_memory(int memory) const {
  return (!storage_.is_nothing() && symbol(storage_)->memory == memory) ||
         std::ranges::any_of(items_, [&](const Holder& item) { return item.has_memory(memory); });
}

void Recorder::Holder::put(const Value& value) const {
  for (size_t i = 0; i < items_.size(); ++i) items_[i].put((*value.items())[i]);
  if (!is_numeric(like_) || is_storage(value)) return;
  loops::ArrayBuilder& b = recorder_->builder;
  const Symbol x = recorder_->as_symbol(value);
  for (const int part : all_axes(variables_.size())) b.assign(variables_[part], b.first_element(x, part));
  if (!storage_.is_nothing()) b.fill(*symbol(storage_), x);
}

Value Recorder::Holder::get() const {
  if (!storage_.is_nothing()) return storage_;
  if (like_.items() != nullptr) {
    std::vector<Value> items;
    items.reserve(items_.size());
    for (const Holder& item : items_) items.push_back(item.get());
    Value tuple(std::move(items));
    tuple.marked = like_.marked;
    return tuple;
  }
  if (variables_.empty()) return like_;
  // A copy, since the next `put` must not change it.
  loops::ArrayBuilder& b = recorder_->builder;
  const Symbol x = recorder_->as_symbol(like_);
  std::vector<loops::Term> parts;
  parts.reserve(variables_.size());
  for (const loops::Term variable : variables_) parts.push_back(b.declare(variable));
  return recorder_->value_of(b.single(x.type, std::move(parts), x.rank()), like_.marked);
}

std::vector<loops::Term> Recorder::Holder::variables() const {
  std::vector<loops::Term> all = variables_;
  for (const Holder& item : items_) std::ranges::copy(item.variables(), std::back_inserter(all));
  return all;
}

Value Recorder::Holder::clear_of(Recorder& recorder, const Value& value, const Holder& own,
                                 std::span<const Holder> all) {
  if (value.items() != nullptr) {
    std::vector<Value> items;
    items.reserve(own.items_.size());
    for (size_t i = 0; i < own.items_.size(); ++i)
      items.push_back(clear_of(recorder, (*value.items())[i], own.items_[i], all));
    return Value(std::move(items));
  }
  const Symbol* x = symbol(value);
  const bool is_exposed =
      x != nullptr && x->memory >= 0 && !own.is_storage(value) &&
      std::ranges::any_of(all, [&](const Holder& holder) { return holder.has_memory(x->memory); });
  return is_exposed ? recorder.value_of(recorder.builder.copy(*x), value.marked) : value;
}

void Recorder::arrive(Join& point, std::vector<Value> state) {
  Join::Arrival arrival{.place = &builder.hole(), .state = std::move(state)};
  for (const Value& value : arrival.state) arrival.can_copy.push_back(can_copy(value, arrival.state));
  point.arrivals.push_back(std::move(arrival));
  builder.exit(point.label);
}

void Recorder::arrive(Join& point) {
  const auto frame = std::span(stack_).subspan(frame_, slots_);
  arrive(point, {frame.begin(), frame.end()});
}

Value Recorder::merge(Join& point, size_t slot) {
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(point.arrivals,
                               [&](const Join::Arrival& arrival) { return holds(arrival.state[slot]); });
  };
  Value first = point.arrivals[0].state[slot];
  if (all([&](const Value& value) { return is_identical(value, first); }) && outlives(first, point.depth))
    return first;

  Value like = first;
  for (size_t other = 0; !all([&](const Value& value) { return Holder::fits(*this, value, like); });
       ++other) {
    if (other == point.arrivals.size() || recording_.unify == nullptr)
      return Value(std::make_shared<Unset>());
    like = point.arrivals[other].state[slot];
    for (Join::Arrival& arrival : point.arrivals) {
      builder.at(*arrival.place, [&] {
        Value unified = recording_.unify(*this, arrival.state[slot], like);
        if (!unified.is_nothing()) arrival.state[slot] = std::move(unified);
      });
    }
  }
  if (!std::ranges::all_of(point.arrivals,
                           [&](const Join::Arrival& arrival) { return arrival.can_copy[slot]; }))
    return Value(std::make_shared<Unset>());

  // An array that only this variable has, on any path, takes the others' values and is not copied itself.
  const auto is_own = [&](const Value& value) {
    const Symbol* x = symbol(value);
    const auto has_it_alone = [&](const Join::Arrival& arrival) {
      return count_holders(arrival.state, x->memory) == count_holders({&arrival.state[slot], 1}, x->memory);
    };
    return x != nullptr && x->is_whole && outlives(value, point.depth) && !shared_.contains(x->memory) &&
           !constant_.contains(x->memory) && count_holders(std::span(stack_).first(frame_), x->memory) == 0 &&
           std::ranges::all_of(point.arrivals, has_it_alone);
  };
  const auto own =
      std::ranges::find_if(point.arrivals, [&](const Join::Arrival& a) { return is_own(a.state[slot]); });
  const bool in_place = own != point.arrivals.end();
  std::optional<Holder> holder;
  builder.at(*point.before, [&] { holder.emplace(*this, in_place ? own->state[slot] : like, in_place); });
  for (const Join::Arrival& arrival : point.arrivals)
    builder.at(*arrival.place, [&] { holder->put(arrival.state[slot]); });
  return holder->get();
}

bool Recorder::join(Join& point, const std::function<void()>& body) {
  point.depth = depth_;
  point.before = &builder.hole();
  builder.block([&](int label) {
    point.label = label;
    body();
  });
  if (point.arrivals.empty()) return false;
  for (size_t slot = 0; slot < point.arrivals[0].state.size(); ++slot)
    point.merged.push_back(merge(point, slot));
  return true;
}

}  // namespace tempe::lang
