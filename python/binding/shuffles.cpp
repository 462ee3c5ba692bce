#include "shuffles.h"

#include <utility>

#include "ops/indexing.h"

namespace tempe::python {
namespace {

/// The pointers are only compared.
struct TakenRow {
  const Variable* array = nullptr;
  int64_t position = 0;
  const Variable* view = nullptr;  ///< Null once it is gone, since another array may take its address.
};

thread_local TakenRow earlier;
thread_local TakenRow latest;
/// What `latest` showed, between the two assignments of a swap.
thread_local std::optional<Array> set_aside;

const int64_t* position_in(ops::Key key) {
  return key.size() == 1 ? std::get_if<int64_t>(key.data()) : nullptr;
}

}  // namespace

void note_view(const Variable& x, ops::Key key, nb::handle view) {
  const int64_t* position = position_in(key);
  const TakenRow row = position != nullptr ? TakenRow{&x, *position, as_variable(view)} : TakenRow{};
  earlier = std::exchange(latest, row);
  set_aside.reset();
}

void forget_view(const Variable& view) {
  if (earlier.view == &view) earlier.view = nullptr;
  if (latest.view == &view) latest.view = nullptr;
}

std::optional<Array> swapped_row(Variable& x, ops::Key key, nb::handle value) {
  const int64_t* position = position_in(key);
  const auto is_from_x = [&](const TakenRow& row) { return row.array == &x; };
  if (position == nullptr || !is_from_x(earlier) || !is_from_x(latest) || Py_REFCNT(value.ptr()) > 1)
    return std::nullopt;
  const Variable* given = as_variable(value);
  if (given == nullptr || !given->shares_cell(x)) return std::nullopt;
  if (given == latest.view && *position == earlier.position) return std::exchange(set_aside, {});
  if (given != earlier.view || *position != latest.position ||
      !nb::cast<bool>(nb::module_::import_("tempe._shuffles").attr("is_shuffling")()))
    return std::nullopt;
  // Copies, since a view of the buffer would keep the write from being done in place.
  const auto copy_of = [&](int64_t row) {
    const Array copy = ops::take(x.value(), Array(row), 0);
    compute({&copy, 1});
    return copy;
  };
  set_aside = copy_of(latest.position);
  return copy_of(earlier.position);
}

}  // namespace tempe::python
