#include <algorithm>

#include "language.h"
#include "loans.h"
#include "numbers.h"
#include "numpy.h"
#include "ops/operand.h"
#include "shortcuts.h"

namespace tempe::python::jit {
namespace {

using enum ScalarOp;

/// A call's operands are the function, the names of the keywords, and the arguments.
constexpr size_t kFirstArgument = 2;

Value call_function(const Call& call) {
  std::vector<nb::object> objects;
  std::vector<PyObject*> arguments;
  objects.reserve(call.arguments.size());
  arguments.reserve(call.arguments.size());
  for (const Value& argument : call.arguments.subspan(kFirstArgument)) {
    // Python's own functions and containers get a pending number as a number.
    const bool settles = !call.builtin.pure && argument.array() != nullptr;
    arguments.push_back(
        objects.emplace_back(to_object(settles ? Value(argument.array()->item()) : argument)).ptr());
  }
  const nb::object keywords = to_object(call[1]);
  const size_t named = nb::len(keywords);
  if (!call.builtin.pure) {
    for (const nb::object& object : objects) Loans::current().watch(object);
  }
  const nb::object function = to_object(call[0]);
  nb::object result = call.builtin.pure ? try_shortcut(function, arguments, keywords) : nb::object();
  if (!result) {
    result = checked(PyObject_Vectorcall(function.ptr(), arguments.data(), arguments.size() - named,
                                         named > 0 ? keywords.ptr() : nullptr));
  }
  // `np.where` gives an array of no axes for numbers.
  const bool is_number = is_plain_numpy(result) && rank_of(result) == 0 && call.builtin.name == "elementwise";
  return to_value(is_number ? nb::object(result[nb::tuple()]) : result);
}

/// A call of a method `append`. A list's needs no call of Python's.
Value append(const Call& call) {
  const std::span<const Value> operands = call.arguments.subspan(kFirstArgument);
  const auto* list = operands[0].object<Host>();
  if (list == nullptr || !PyList_CheckExact(list->object.ptr()) || operands.size() != 2 ||
      operands[1].number() == nullptr || !call[1].items()->empty())
    return call_function(call);
  if (PyList_Append(list->object.ptr(), to_object(operands[1]).ptr()) < 0) throw nb::python_error();
  return {};
}

Value record_effect(Recorder& /*recorder*/, const Call& /*call*/) {
  throw Unrecordable("a call has an effect");
}

bool is_known(std::span<const Value> values) {
  return std::ranges::none_of(values, [](const Value& value) {
    return Recorder::symbol(value) != nullptr || (value.items() != nullptr && !is_known(*value.items()));
  });
}

Value record_elementwise(Recorder& recorder, const Call& call) {
  adopt_types(recorder, call.arguments.subspan(kFirstArgument));
  return recorder.trace(call);
}

/// A function that gives one of Python's numbers. Its attribute `lazy` does the same with arrays.
Value record_number(Recorder& recorder, const Call& call) {
  if (is_known(call.arguments)) return recorder.trace(call);
  loops::ArrayBuilder& b = recorder.builder;
  const nb::object function = to_object(call[0]);
  std::vector<Term> arguments;
  for (Value& argument : call.arguments.subspan(kFirstArgument)) {
    arguments.push_back(b.let(term_of(recorder, argument)));
    argument = recorder.value_of(b.single(arguments.back()), argument.marked);
  }
  call[0] = to_value(function.attr("lazy"));
  Term result = b.let(term_of(recorder, recorder.trace(call)));
  if (nb::cast<bool>(function.attr("gives_integer"))) result = python_integer(b, result);
  if (nb::cast<bool>(function.attr("checks_domain"))) check_math(b, result, arguments);
  return recorder.value_of(b.single(result), true);
}

Value record_abs(Recorder& recorder, const Call& call) {
  Value result = recorder.trace(call);
  result.marked = call[kFirstArgument].marked;
  return result;
}

/// Python keeps the first of its arguments unless a later one beats it, whatever NaN may be.
template <bool kIsMax>
Value record_extreme(Recorder& recorder, const Call& call) {
  if (is_known(call.arguments)) return recorder.trace(call);
  const std::span<Value> numbers = call.arguments.subspan(kFirstArgument);
  if (numbers.size() < 2 || !call[1].items()->empty()) throw Unrecordable("it searches a sequence");
  loops::ArrayBuilder& b = recorder.builder;
  const bool is_python = std::ranges::all_of(numbers, &Value::marked);
  DType type = DType::Bool;
  for (const Value& number : numbers) {
    const DType own = b.type_of(term_of(recorder, number));
    const bool adopts = number.marked && !is_python && (is_inexact(type) || is_integer(own));
    if (!adopts) type = ops::promote(type, own);
  }
  if (type == DType::Bool) type = DType::I64;
  Term best = b.let(b.first_element(converted(recorder, numbers[0], type)));
  for (const Value& number : numbers.subspan(1)) {
    const Term other = b.let(b.first_element(converted(recorder, number, type)));
    const Term beats = kIsMax ? b.map(Lt, {best, other}) : b.map(Lt, {other, best});
    best = b.let(is_float(type) ? b.map(Select, {beats, other, best})
                                : b.map(kIsMax ? Max : Min, {best, other}));
  }
  return recorder.value_of(b.single(best), is_python);
}

Value record_read_only(Recorder& recorder, const Call& call) {
  const Value result = recorder.trace(call);
  Symbol view = recorder.as_symbol(result);
  view.is_read_only = view.memory >= 0;
  return recorder.value_of(std::move(view));
}

/// Stand-ins count as row-major, but `ravel` copies elements that are not adjacent.
Value record_ravel(Recorder& recorder, const Call& call) {
  loops::ArrayBuilder& b = recorder.builder;
  const Symbol* x = call.arguments.size() > kFirstArgument ? Recorder::symbol(call[kFirstArgument]) : nullptr;
  if (x == nullptr || x->memory < 0) return recorder.trace(call);
  const auto is_long = [&](Term extent) { return b.known(extent) != 1; };
  if (std::ranges::count_if(x->extents, is_long) != 1) return recorder.trace(call);
  const auto address = [&](int64_t position) {
    std::vector<Term> point;
    point.reserve(x->extents.size());
    for (const Term extent : x->extents) point.push_back(b.number(is_long(extent) ? position : 0));
    const std::vector<Term> place = b.program[x->element(point, 0)].operands;
    Term sum = b.number(0);
    for (size_t axis = 0; axis < place.size(); ++axis)
      sum = b.add(sum, b.mul(place[axis], b.number(b.program.memories[x->memory].strides[axis])));
    return sum;
  };
  const auto [step, most] = b.ranges.interval(b.sub(address(1), address(0)));
  if (step != most) throw Unrecordable("`ravel` may give a view or a copy");
  if (step != x->parts()) call[kFirstArgument] = recorder.value_of(loops::ArrayBuilder::formula(*x));
  return recorder.trace(call);
}

/// `item in container`.
Value record_contains(Recorder& recorder, const Call& call) {
  const std::span<const Value> operands = call.arguments.subspan(kFirstArgument);
  if (is_known(operands)) return recorder.trace(call);
  if (operands[1].items() == nullptr) throw Unrecordable("it searches something other than a tuple");
  loops::ArrayBuilder& b = recorder.builder;
  Term found = b.constant(false);
  for (const Value& item : *operands[1].items())
    found = b.map(Or, {found, term_of(recorder, record_operator(recorder, call, "==", operands[0], item))});
  return recorder.value_of(b.single(b.let(found)), true);
}

/// (the exception's class, no keywords, its arguments). The code after it is never reached.
Value record_raise(Recorder& recorder, const Call& call) {
  if (!is_known(call.arguments)) throw Unrecordable("it raises an error with values of its own");
  const nb::object error = to_object(call_function(call));
  if (!nb::hasattr(nb::module_::import_("builtins"), error.type().attr("__name__")))
    throw Unrecordable("it raises an error of its own class");
  std::string message = fmt::format("{}: ", nb::type_name(error.type()).c_str());
  for (const char c : std::string_view(nb::str(error).c_str()))
    message.append(c == '{' || c == '}' ? 2 : 1, c);
  recorder.builder.check(recorder.builder.constant(false), ErrorKind::Value, std::move(message));
  return {};
}

Value raise(const Call& call) {
  const nb::object error = to_object(call_function(call));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

}  // namespace

void add_calls(Builtins& builtins) {
  builtins.add("call", call_function);
  builtins.add("elementwise", call_function, record_elementwise);
  builtins.add("number", call_function, record_number);
  builtins.add("abs", call_function, record_abs);
  builtins.add("min", call_function, record_extreme<false>);
  builtins.add("max", call_function, record_extreme<true>);
  builtins.add("read-only", call_function, record_read_only);
  builtins.add("ravel", call_function, record_ravel);
  builtins.add("in", call_function, record_contains);
  builtins.add("raise", raise, record_raise, false);
  builtins.add("effect", call_function, record_effect, false);
  builtins.add("append", append, record_effect, false);
}

}  // namespace tempe::python::jit
