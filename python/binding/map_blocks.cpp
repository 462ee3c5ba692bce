#include "map_blocks.h"

#include <cstring>

#include "array/call.h"
#include "base/error.h"
#include "base/parallel.h"
#include "convert.h"

namespace tempe::python {
namespace {

Dense rows_of(Dense x, int64_t first, int64_t count) {
  x.data += first * x.strides[0] * size_of(x.type);
  x.shape[0] = count;
  return x;
}

/// The function may keep its arguments, and scratch memory changes with the next tile.
Dense lasting(Dense block) {
  if (!block.buffer->borrowed()) return block;
  Dense copy = Dense::allocate(block.type, block.shape);
  std::memcpy(copy.data, block.data, block.size() * size_of(block.type));
  return copy;
}

/// Needs the GIL.
void run_block(nb::handle function, std::span<const Dense> operands, const Dense& result) {
  nb::list blocks;
  for (const Dense& operand : operands) blocks.append(to_numpy(operand));
  const nb::object answer = function(blocks);
  Py_buffer bytes;
  if (PyObject_GetBuffer(answer.ptr(), &bytes, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&bytes, PyBuffer_Release);
  expect(bytes.len == result.size() * size_of(result.type), "a block of the result's shape and type");
  std::memcpy(result.data, bytes.buf, bytes.len);
}

void run_blocks(nb::handle function, int64_t rows, std::span<const Dense> operands, const Dense& result) {
  for (int64_t first = 0; first < result.shape[0]; first += rows) {
    check_interrupt();
    const int64_t count = std::min(rows, result.shape[0] - first);
    std::vector<Dense> blocks;
    for (const Dense& operand : operands) blocks.push_back(lasting(rows_of(operand, first, count)));
    const Locked locked;
    try {
      run_block(function, blocks, rows_of(result, first, count));
    } catch (const nb::python_error&) {
      abandon_loops();  // It may be Ctrl-C, and the other threads' blocks may be long.
      throw;
    }
  }
}

}  // namespace

Array map_blocks(nb::object function, const std::vector<Array>& operands, const ArrayType& result,
                 int64_t rows) {
  const nb::handle handle = function;
  catalog::Operation operation = {
      .name = "map_blocks",
      .result_types = [result](std::span<const ArrayType>) { return std::vector{result}; },
      .run = [handle, rows, owner = keep_alive(std::move(function))](
                 std::span<const Dense> in,
                 std::span<const Dense> out) { run_blocks(handle, rows, in, out[0]); },
      .splits =
          [rows](std::span<const ArrayType> in) { return std::vector<Split>{{0, Axes(in.size()), rows}}; },
      // NumPy's rounding depends on the layout, which must not depend on fusion.
      .row_major = true};
  const Unlocked unlocked(has_large(operands));
  return prim::call(std::move(operation), operands)[0];
}

}  // namespace tempe::python
