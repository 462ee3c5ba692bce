#include "loans.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <unordered_set>
#include <utility>

#include "array/in_place.h"
#include "array/primitives.h"
#include "array/resident.h"
#include "base/error.h"
#include "base/parallel.h"
#include "data/overlap.h"
#include "numpy.h"

namespace tempe::python::jit {
namespace {

constexpr int kDeepestResult = 32;

thread_local Loans* innermost = nullptr;

/// The caller's memory. Unlike borrowed memory, it may be written to.
struct Lent : Buffer {
  Lent(std::byte* data, nb::handle owner, bool is_writable)
      : Buffer(data, !is_writable), owner(keep_alive(nb::borrow(owner))) {}

  std::shared_ptr<void> owner;
};

bool is_container(nb::handle object) {
  return PyList_Check(object.ptr()) || PyDict_Check(object.ptr()) ||
         std::string_view(Py_TYPE(object.ptr())->tp_name) == "collections.deque";
}

/// Applies a function to each Tempe array in an object. Containers change in place, and tuples are made anew.
class ArrayMapper {
 public:
  explicit ArrayMapper(std::function<nb::object(nb::handle)> change) : change_(std::move(change)) {}

  nb::object operator()(nb::handle object, int depth = 0) {
    if (as_variable(object) != nullptr) return change_(object);
    const bool is_tuple = PyTuple_CheckExact(object.ptr());
    if (depth == kDeepestResult || !(is_tuple || (is_container(object) && seen_.insert(object.ptr()).second)))
      return nb::borrow(object);
    const bool is_dict = PyDict_Check(object.ptr());
    nb::list items(is_dict ? object.attr("values")() : nb::borrow(object));
    nb::object keys;
    bool has_changed = false;
    for (size_t i = 0; i < items.size(); ++i) {
      const nb::handle item = PyList_GET_ITEM(items.ptr(), i);
      const nb::object changed = (*this)(item, depth + 1);
      if (changed.is(item)) continue;
      if (!std::exchange(has_changed, true) && is_dict) keys = nb::list(object);
      items[i] = changed;
      if (!is_tuple) object[is_dict ? nb::object(keys[i]) : nb::object(nb::int_(i))] = changed;
    }
    return is_tuple && has_changed ? nb::tuple(items) : nb::borrow(object);
  }

 private:
  std::function<nb::object(nb::handle)> change_;
  std::unordered_set<PyObject*> seen_;
};

[[noreturn]] void refuse_overlap() {
  throw Error(ErrorKind::Value, "two of the function's arrays overlap, and it writes to arrays",
              "pass the array that holds them both, or pass them as arguments of their own");
}

bool shares_memory(nb::handle x, nb::handle y) {
  return nb::cast<bool>(nb::module_::import_("numpy").attr("shares_memory")(x, y));
}

/// In bytes.
uintptr_t span_of(const Dense& x) {
  int64_t elements = 1;
  for (int axis = 0; axis < x.rank(); ++axis)
    elements += std::abs(x.strides[axis]) * std::max<int64_t>(x.shape[axis] - 1, 0);
  return elements * size_of(x.type);
}

void copy_bytes(const Dense& source, const Dense& target) {
  constexpr int64_t kChunk = int64_t{1} << 20;
  const int64_t bytes = source.size() * size_of(source.type);
  const InterruptPause pause;
  parallel_for(ceil_div(bytes, kChunk), [&](int64_t chunk) {
    const int64_t start = chunk * kChunk;
    std::memcpy(target.data + start, source.data + start, std::min(kChunk, bytes - start));
  });
}

bool is_at(const Array& x, const Dense& memory) {
  return x.is_computed() && placed_elements(x).data == memory.data &&
         placed_elements(x).strides == memory.strides;
}

}  // namespace

Loans::Loans(bool writes) : outer_(std::exchange(innermost, this)), writes_(writes) {}

Loans::~Loans() { innermost = outer_; }

Loans& Loans::current() {
  tempe::expect(innermost != nullptr, "a call under way");
  return *innermost;
}

void Loans::expect(nb::handle arguments) {
  for (const nb::handle argument : arguments) {
    if (PyTuple_CheckExact(argument.ptr())) expect(argument);
    if (as_variable(argument) != nullptr) tempe_arguments_.push_back(nb::borrow(argument));
    if (is_container(argument))
      ArrayMapper([&](nb::handle x) { return tempe_arguments_.emplace_back(nb::borrow(x)); })(argument);
    bool is_writable = false;
    std::optional<Dense> memory =
        writes_ && is_plain_numpy(argument) ? memory_of(argument, is_writable) : std::nullopt;
    if (!memory) continue;
    for (const auto& [other, place] : given_) {
      if (!other.is(argument) && may_overlap(*memory, place))
        overlapping_.insert(overlapping_.end(), {other, argument});
    }
    given_.emplace_back(argument, std::move(*memory));
  }
}

void Loans::allow_writes() {
  if (std::exchange(writes_, true)) return;
  for (const Loan& loan : loans_) {
    for (const Loan* other : loans_near(loan.is_copy ? std::nullopt : std::optional(loan.memory))) {
      if (other != &loan && shares_memory(loan.original, other->original)) refuse_overlap();
    }
  }
}

void Loans::watch(nb::handle object) {
  if (!is_container(object) || !watched_.try_emplace(object.ptr(), nb::borrow(object)).second) return;
  if (watched_.size() < watch_limit_) return;
  std::erase_if(watched_, [](const auto& entry) { return Py_REFCNT(entry.first) == 1; });
  watch_limit_ = 2 * watched_.size();
}

/// Those that may share elements with the memory; all if it is unknown.
std::vector<const Loans::Loan*> Loans::loans_near(const std::optional<Dense>& memory) const {
  const uintptr_t address = memory ? reinterpret_cast<uintptr_t>(memory->data) : 0;
  const uintptr_t reach = memory ? widest_ + span_of(*memory) : UINTPTR_MAX;
  std::vector<const Loan*> near;
  const auto take = [&](uintptr_t first, uintptr_t last) {
    for (auto at = by_address_.lower_bound(first); at != by_address_.end() && at->first <= last; ++at)
      near.push_back(at->second);
  };
  take(0, 0);
  take(address > reach ? address - reach : 1, address + reach);
  return near;
}

/// An array that NumPy has made during the call, and that nobody else holds, need not be given back.
void Loans::drop_temporaries() {
  constexpr ptrdiff_t kRecent = 16;
  const auto is_temporary = [](const Loan& loan) {
    const bool is_held = Py_REFCNT(loan.original.ptr()) > (loan.lent.expired() ? 1 : 2);
    return !is_held && loan.original.attr("base").is_none();
  };
  for (auto loan = std::prev(loans_.end(), std::min(kRecent, std::ssize(loans_))); loan != loans_.end();) {
    if (!is_temporary(*loan)) {
      ++loan;
      continue;
    }
    auto entry = by_address_.lower_bound(loan->address());
    while (entry->second != &*loan) ++entry;
    by_address_.erase(entry);
    loan = loans_.erase(loan);
  }
}

nb::object Loans::lend(nb::handle array) {
  Loan loan{.original = nb::borrow(array)};
  std::optional<Dense> memory = memory_of(array, loan.is_writable);
  drop_temporaries();
  const std::vector<const Loan*> near = loans_near(memory);
  for (const Loan* other : near) {
    if (other->original.is(array)) return other->array;
  }
  if (std::ranges::any_of(overlapping_, [&](nb::handle other) { return other.is(array); })) {
    const nb::module_ views = nb::module_::import_("tempe._jit.overlap");
    const nb::object base = views.attr("base_of")(array);
    if (!base.is(array)) return views.attr("as_view")(lend(base), base, array);
  }
  for (const Loan* other : near) {
    const bool may_meet = !memory || other->is_copy || may_overlap(*memory, other->memory);
    if (!writes_ || !may_meet || !shares_memory(array, other->original)) continue;
    // An object may give a new view of the same elements each time, as a structured array does of a field.
    if (array.attr("__array_interface__").equal(other->original.attr("__array_interface__")))
      return other->array;
    refuse_overlap();
  }
  loan.is_copy = !memory;
  Dense elements = memory ? *memory : from_numpy(array).elements();
  loan.memory = elements;
  loan.memory.buffer = nullptr;
  // A copy counts as borrowed, so that a write to it shows.
  elements.buffer = memory ? std::make_shared<Lent>(elements.data, array, loan.is_writable)
                           : Buffer::borrow(elements.data, elements.buffer);
  if (!loan.is_copy) loan.lent = elements.buffer;
  loan.array = wrap(Array(std::move(elements)));
  if (!loan.memory.is_row_major()) {  // Its strides decide whether `reshape` gives a view.
    Variable& whole = *as_variable(loan.array);
    loan.array = wrap(whole, ops::View(whole.view().shape(), loan.memory.strides));
  }
  widest_ = std::max(widest_, span_of(loan.memory));
  const Loan& added = loans_.emplace_back(std::move(loan));
  by_address_.emplace(added.address(), &added);
  return added.array;
}

const Loans::Loan* Loans::loan_of(const Variable& array) const {
  const auto found = std::ranges::find_if(
      loans_, [&](const Loan& loan) { return as_variable(loan.array)->shares_cell(array); });
  return found == loans_.end() ? nullptr : &*found;
}

void Loans::detach(Variable& array, bool for_writing) const {
  array.write(false, [&](Array& cell, const ops::View&) {
    if (dynamic_cast<const Lent*>(placed_elements(cell).buffer.get()) != nullptr) {
      cell = Array(Dense(prim::map(ScalarOp::Copy, cell).elements()));
    } else if (for_writing) {
      prim::make_private(cell);
    }
  });
}

/// Afterwards the array lies in the caller's memory again, so that views of it are views of the caller's.
void Loans::write_back(Loan& loan) const {
  Variable& array = *as_variable(loan.array);
  const Dense elements = array.value().elements();
  std::optional<Dense> memory = memory_of(loan.original, loan.is_writable);
  if (memory && loan.is_writable && memory->is_row_major() && elements.is_row_major()) {
    copy_bytes(elements, *memory);
  } else {
    nb::module_::import_("numpy").attr("copyto")(loan.original, to_numpy(elements));
  }
  if (!memory) return;
  memory->buffer = std::make_shared<Lent>(memory->data, loan.original, loan.is_writable);
  array.write(false, [&](Array& cell, const ops::View&) { cell = Array(std::move(*memory)); });
}

nb::object Loans::deliver(nb::handle object) const {
  Variable& array = *as_variable(object);
  const Loan* loan = loan_of(array);
  if (loan != nullptr && loan->array.is(object)) return loan->original;
  const bool is_writable = (loan == nullptr || loan->is_writable) && !array.view().is_read_only();
  const nb::object result = to_numpy(array.value().elements(), is_writable);
  return array.shape().empty() ? result[nb::tuple()] : result;
}

nb::object Loans::settle(nb::object result) {
  const bool gives_numpy = tempe_arguments_.empty();
  if (!gives_numpy && loans_.empty()) return result;
  std::vector<nb::object> arrays = tempe_arguments_;
  std::erase_if(watched_, [](const auto& entry) { return Py_REFCNT(entry.first) == 1; });
  const auto map_arrays = [&](ArrayMapper mapper) {
    for (const auto& [address, container] : watched_) mapper(container);
    return mapper(result);
  };
  map_arrays(ArrayMapper([&](nb::handle x) {
    if (loan_of(*as_variable(x)) == nullptr) arrays.push_back(nb::borrow(x));
    return nb::borrow(x);
  }));
  std::vector<Loan*> changed;
  for (Loan& loan : loans_) {
    if (loan.memory.size() == 0 || is_at(as_variable(loan.array)->value(), loan.memory)) continue;
    changed.push_back(&loan);
    arrays.push_back(loan.array);
  }

  // All that still reads the caller's memory is computed before that changes.
  if (!arrays.empty()) {
    std::vector<Array> values;
    values.reserve(arrays.size());
    for (const nb::object& array : arrays) values.push_back(as_variable(array)->value());
    const Unlocked unlocked(!std::ranges::all_of(values, &Array::is_computed));
    compute(values);
  }
  for (size_t i = 0; i < arrays.size(); ++i)
    detach(*as_variable(arrays[i]), gives_numpy && i < arrays.size() - changed.size());
  for (Loan* loan : changed) write_back(*loan);
  if (gives_numpy) return map_arrays(ArrayMapper([&](nb::handle x) { return deliver(x); }));
  for (const Loan& loan : loans_) {
    Variable& array = *as_variable(loan.array);
    if (array.is_shared() || Py_REFCNT(loan.array.ptr()) > 1) detach(array, false);
  }
  return result;
}

}  // namespace tempe::python::jit
