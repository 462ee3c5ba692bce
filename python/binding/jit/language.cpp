#include "language.h"

#include <algorithm>

#include "lang/diagnostic.h"
#include "numbers.h"
#include "ops/operand.h"

namespace tempe::python::jit {
namespace {

using enum ScalarOp;

thread_local int recordings = 0;  ///< Of built-ins, under way.

bool truth(lang::Evaluator& /*evaluator*/, Value& condition) {
  if (condition.number() != nullptr) return condition.number()->as<bool>();
  const int holds = PyObject_IsTrue(to_object(condition).ptr());
  if (holds < 0) throw nb::python_error();
  return holds != 0;
}

Term record_truth(Recorder& recorder, Value& condition) {
  loops::ArrayBuilder& b = recorder.builder;
  if (condition.is_nothing()) return b.constant(false);
  if (condition.items() != nullptr) return b.constant(!condition.items()->empty());
  const Symbol x = recorder.as_symbol(condition);
  if (!b.is_single(x) || x.parts() > 1) throw Unrecordable("a condition is not one real number");
  return b.cast(b.first_element(x), DType::Bool);
}

Range counter(lang::Evaluator& /*evaluator*/, std::span<Value> bounds) {
  const auto bound = [&](size_t i) {
    const Py_ssize_t number = PyNumber_AsSsize_t(to_object(bounds[i]).ptr(), PyExc_OverflowError);
    if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return loops::Wide{number};
  };
  const loops::Wide first = bound(0);
  const loops::Wide step = bound(2);
  if (step == 0) fail(ErrorKind::Value, "range() arg 3 must not be zero");
  const loops::Wide count = (bound(1) - first + step + (step > 0 ? -1 : 1)) / step;
  return {static_cast<int64_t>(first), static_cast<int64_t>(std::clamp<loops::Wide>(count, 0, INT64_MAX)),
          static_cast<int64_t>(step)};
}

lang::Count record_counter(Recorder& recorder, std::span<Value> bounds) {
  loops::ArrayBuilder& b = recorder.builder;
  const auto bound = [&](size_t i) {
    const Term number = term_of(recorder, bounds[i]);
    if (is_float(b.type_of(number))) throw Unrecordable("a bound of a range is not an integer");
    return b.let(b.cast(number, DType::I64));
  };
  const Term first = bound(0);
  const Term end = bound(1);
  const Term step = bound(2);
  b.check(b.map(Ne, {step, b.number(0)}), ErrorKind::Value, "range() arg 3 must not be zero");
  if (b.known(step) == -1) return {first, b.sub(first, end), step};
  const Term towards = b.map(Select, {b.map(Lt, {step, b.number(0)}), b.number(1), b.number(-1)});
  return {first, b.let(b.map(FloorDiv, {b.add(b.add(b.sub(end, first), step), towards), step})), step};
}

int kind_of(DType type) { return is_complex(type) ? 3 : (is_float(type) ? 2 : int{type != DType::Bool}); }

/// A Python number takes the type of whatever it meets, so it may as well have that type already.
Value unify(Recorder& recorder, const Value& value, const Value& like) {
  const auto is_number = [](const Value& v) {
    return v.number() != nullptr || (Recorder::symbol(v) != nullptr && Recorder::symbol(v)->rank() == 0);
  };
  if (!value.marked || !is_number(value) || !is_number(like)) return {};
  loops::ArrayBuilder& b = recorder.builder;
  const Symbol x = recorder.as_symbol(value);
  const DType type = recorder.as_symbol(like).type;
  if (kind_of(x.type) > kind_of(type) || (x.type == DType::Bool && type != DType::Bool)) return {};
  const DType part = real_type(type);
  if (x.type == DType::I64) {
    const loops::Wide exact = loops::Wide{1} << (part == DType::F32 ? 24 : 53);
    const loops::Interval room = is_float(part) ? loops::Interval{-exact, exact} : loops::Interval::of(part);
    if (!b.ranges.interval(b.first_element(x)).is_within(room)) return {};
  } else if (part == DType::F32) {
    if (value.number() == nullptr || value.number()->to(part).to(x.type) != *value.number()) return {};
  }
  return recorder.value_of(b.fixed(converted(recorder, value, type)), like.marked);
}

}  // namespace

void Builtins::add(const std::string& name, Run run, Record record, bool pure) {
  const auto with_line = [run = std::move(run)](const Call& call) {
    try {
      return run(call);
    } catch (nb::python_error& error) {
      // Tracing looks for extents that must be equal when shapes do not fit.
      if (recordings > 0 && error.matches(PyExc_ValueError))
        throw Error(ErrorKind::Shape, nb::str(error.value()).c_str());
      const std::string place =
          lang::format_error(Error(ErrorKind::Value, "raised here", "", LocationScope::current()));
      if (LocationScope::current().source && error.matches(PyExc_Exception))
        error.value().attr("add_note")(decode(std::string_view(place).substr(0, place.size() - 1)));
      throw;
    }
  };
  language.add(name, {.parameters = "...", .run = with_line, .pure = pure});
  recording.builtins[name] = [record = std::move(record)](Recorder& recorder, const Call& call) {
    ++recordings;
    const std::unique_ptr<int, void (*)(int*)> done(&recordings, [](int* count) { --*count; });
    try {
      return record ? record(recorder, call) : recorder.trace(call);
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      throw Unrecordable(nb::str(error.value()).c_str());
    }
  };
}

Term term_of(Recorder& recorder, const Value& value) {
  const Symbol x = recorder.as_symbol(value);
  if (x.rank() > 0 || x.parts() > 1)
    throw Unrecordable("an array or a complex number stands where a real one must");
  return recorder.builder.first_element(x);
}

Symbol converted(Recorder& recorder, const Value& value, DType type) {
  loops::ArrayBuilder& b = recorder.builder;
  Symbol x = recorder.as_symbol(value);
  if (x.type == type) return x;
  if (is_complex(x.type) && !is_complex(type)) throw Unrecordable("it makes a complex number real");
  if (value.marked && x.type == DType::I64 && is_integer(type)) {
    const Term number = b.let(b.first_element(x));
    const loops::Interval room = loops::Interval::of(type);
    const Term least = b.number(static_cast<int64_t>(room.least));
    const Term most = b.number(static_cast<int64_t>(std::min<loops::Wide>(room.most, INT64_MAX)));
    b.check(b.map(And, {b.map(Le, {least, number}), b.map(Le, {number, most})}), ErrorKind::Overflow,
            fmt::format("Python integer {{0}} out of bounds for {}", name_of(type)), {number});
    x = b.single(number);
  }
  Symbol result = loops::ArrayBuilder::formula(x);
  result.type = type;
  result.is_fixed = false;
  result.element = [&b, x, to = real_type(type)](loops::Point point, int part) {
    return part < x.parts() ? b.cast(x.element(point, part), to) : b.constant(Scalar(0).to(to));
  };
  return result;
}

bool is_checked_store(DType number, bool is_python, DType target) {
  if (!is_integer(target) || is_complex(number) || ops::promote(number, target) == target) return false;
  return !is_unsigned(target) || (is_python && target != DType::U64);
}

Symbol assigned(Recorder& recorder, const Value& value, DType type) {
  loops::ArrayBuilder& b = recorder.builder;
  const Symbol x = recorder.as_symbol(value);
  if (x.rank() > 0 || !is_checked_store(x.type, value.marked, type)) return converted(recorder, value, type);
  return converted(recorder, recorder.value_of(b.single(python_integer(b, b.first_element(x))), true), type);
}

void adopt_types(Recorder& recorder, std::span<Value> values) {
  std::optional<DType> strong;
  for (const Value& value : values) {
    if (value.marked || (value.number() == nullptr && Recorder::symbol(value) == nullptr)) continue;
    const DType type = recorder.as_symbol(value).type;
    strong = strong ? ops::promote(*strong, type) : type;
  }
  for (Value& value : values) {
    if (!strong || !value.marked || Recorder::symbol(value) == nullptr) continue;
    const DType own = Recorder::symbol(value)->type;
    DType type = kind_of(own) <= kind_of(*strong) ? *strong : own;
    if (is_complex(own) && is_float(*strong)) type = complex_type(*strong);
    value = recorder.value_of(converted(recorder, value, type));
  }
}

const lang::Language& language() {
  static const Builtins* const builtins = [] {
    auto* made = new Builtins{.language = {.truth = truth,
                                           .counter = counter,
                                           .describe = [](const Value&) { return std::string("a value"); }},
                              .recording = {.truth = record_truth,
                                            .counter = record_counter,
                                            .share = share,
                                            .unify = unify,
                                            .around =
                                                [](const std::function<void()>& run) {
                                                  const Unlocked unlocked;
                                                  run();
                                                },
                                            .is_eager = true}};
    made->language.recording = &made->recording;
    for (const auto add : {add_operators, add_indexing, add_calls, add_backlog}) add(*made);
    return made;
  }();
  return builtins->language;
}

}  // namespace tempe::python::jit
