// A compiled loop cannot touch a list. So it keeps the numbers that it appends in two arrays, from which they
// are moved to the list when it ends. A loop that runs round by round appends at once. `_jit/lists.py` writes
// the calls.
#include <array>

#include "language.h"
#include "loans.h"

namespace tempe::python::jit {
namespace {

class Scratch : public PythonArray {
 public:
  Scratch(DType type, Shape shape, nb::object list)
      : PythonArray(wrap(Array(Dense::allocate(type, std::move(shape))))), list(std::move(list)) {}

  bool is_scratch() const override { return true; }

  nb::object list;
};

/// Row i of the first array has item i's kind and, unless that is a float, its value. The second has the
/// floats.
enum Column : uint8_t { kKind, kInteger };

int64_t kind_of(DType type, bool is_python) { return (2 * static_cast<int64_t>(type)) + (is_python ? 1 : 0); }

const Scratch& scratch(const Value& backlog, size_t which) {
  return *(*backlog.items())[which].object<Scratch>();
}

void append(const Value& backlog, const Value& item) {
  if (PyList_Append(scratch(backlog, 0).list.ptr(), to_object(item).ptr()) < 0) throw nb::python_error();
}

/// (list, room) gives a backlog.
Value open(const Call& call) {
  const nb::object list = to_object(call[0]);
  const auto room = call[1].number()->as<int64_t>();
  Loans::current().watch(list);
  return Value(std::vector{Value(std::make_shared<Scratch>(DType::I64, Shape{room, 2}, list)),
                           Value(std::make_shared<Scratch>(DType::F64, Shape{room}, list))});
}

/// (backlog, how many items it holds, item) gives how many it holds then.
Value add(const Call& call) {
  append(call[0], call[2].array() != nullptr ? Value(call[2].array()->item()) : call[2]);
  return call[1];
}

Value record_add(Recorder& recorder, const Call& call) {
  loops::ArrayBuilder& b = recorder.builder;
  const Symbol* symbol = Recorder::symbol(call[2]);
  if (call[2].number() == nullptr && (symbol == nullptr || symbol->rank() > 0 || symbol->parts() > 1))
    throw Unrecordable("it appends something other than a real number to a list");
  const Term item = b.let(term_of(recorder, call[2]));
  const Term row = b.let(term_of(recorder, call[1]));
  const auto place = [&](size_t which) {
    return b.pick(recorder.as_symbol((*call[0].items())[which]), 0, row);
  };
  b.assign_array(b.pick(place(0), 0, b.number(kKind)),
                 b.single(b.number(kind_of(b.type_of(item), call[2].marked))));
  if (is_float(b.type_of(item))) {
    b.assign_array(place(1), b.single(b.cast(item, DType::F64)));
  } else {
    b.assign_array(b.pick(place(0), 0, b.number(kInteger)), b.single(b.cast(item, DType::I64)));
  }
  return recorder.value_of(b.single(b.let(b.add(row, b.number(1)))), true);
}

/// (backlog, how many items it holds).
Value flush(const Call& call) {
  const std::array arrays = {scratch(call[0], 0).value(), scratch(call[0], 1).value()};
  const auto* row = arrays[0].elements().as<const int64_t>();
  const auto* floats = arrays[1].elements().as<const double>();
  for (int64_t i = 0, count = call[1].number()->as<int64_t>(); i < count; ++i, row += 2) {
    const auto type = static_cast<DType>(row[kKind] / 2);
    Value item((is_float(type) ? Scalar(floats[i]) : Scalar(row[kInteger])).to(type));
    item.marked = row[kKind] % 2 == 1;
    append(call[0], item);
  }
  return {};
}

}  // namespace

void add_backlog(Builtins& builtins) {
  const auto refuse = [](Recorder&, const Call&) -> Value {
    throw Unrecordable("it fills a list from the numbers that its inner loop has appended");
  };
  builtins.add("backlog", open, refuse, false);
  builtins.add("rounds", builtins.language.builtins.at("call").run, refuse, false);
  builtins.add("backlog+", add, record_add, false);
  builtins.add("flush", flush, refuse, false);
}

}  // namespace tempe::python::jit
