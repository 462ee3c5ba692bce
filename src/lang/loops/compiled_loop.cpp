#include "lang/loops/compiled_loop.h"

#include <algorithm>

#include "array/in_place.h"
#include "array/node.h"
#include "array/plan_log.h"
#include "array/resident.h"
#include "base/spans.h"
#include "cluster/loops.h"
#include "data/overlap.h"
#include "data/residence.h"
#include "loops/work.h"
#include "prim/index_map.h"
#include "prim/key_writer.h"

namespace tempe::lang {
namespace {

using loops::Symbol;
using loops::Unrecordable;

/// An integer input within this is known to be, so that sums and products of a few cannot wrap.
constexpr int64_t kModest = int64_t{1} << 31;

loops::Interval class_of(Scalar number) {
  if (number.type() != DType::I64)
    return loops::Interval::of(is_float(number.type()) ? DType::I64 : number.type());
  const auto value = number.as<int64_t>();
  if (value <= -kModest || value >= kModest) return {};
  return {value < 0 ? -kModest : 0, kModest};
}

Strides strides_of(const Array& x) {
  return x.is_computed() ? placed_elements(x).strides : row_major_strides(x.shape());
}

enum class Overlap : uint8_t { None, Some, Same };

Overlap overlap_of(const Array& a, const Array& b) {
  if (!a.is_computed() || !b.is_computed() || !may_overlap(placed_elements(a), placed_elements(b)))
    return Overlap::None;
  const Dense& x = placed_elements(a);
  const Dense& y = placed_elements(b);
  return x.data == y.data && x.type == y.type && x.shape == y.shape && x.strides == y.strides ? Overlap::Same
                                                                                              : Overlap::Some;
}

/// Pipelines fuse across statements, run large products on BLAS, and share any sum among the threads.
void leave_large_work(const loops::ArrayBuilder::Sizes& sizes) {
  if (sizes.product > 1 << 18 || sizes.single_sum > 1 << 18 ||
      (!sizes.assigns && sizes.temporary > kLargeTemporary))
    throw Unrecordable("it works on whole arrays, which pipelines do better");
}

}  // namespace

std::string signature_of(const LoopEntry& entry, std::vector<int64_t>& numbers) {
  KeyWriter key;
  key.add(entry.tests_first);
  const auto add_structure = [&](const auto& self, const Value& value) -> void {
    key.add(value.marked, value.items() != nullptr ? std::ssize(*value.items()) : -1);
    for (size_t i = 0; value.items() != nullptr && i < value.items()->size(); ++i)
      self(self, (*value.items())[i]);
  };
  for (const Slot slot : entry.slots) add_structure(add_structure, entry.frame[slot]);

  std::vector<Array> shared;
  for (const LoopEntry::Leaf& leaf : entry.leaves) {
    const Value& value = *leaf.value;
    numbers.push_back(0);
    if (const Scalar* number = value.number()) {
      key.add('n', number->type(), leaf.is_input);
      if (leaf.is_input) key.add(static_cast<int64_t>(class_of(*number).least));
      if (!leaf.is_input) numbers.back() = static_cast<int64_t>(number->bits());
    } else if (const std::optional<Array> x = held_array(value)) {
      key.add('a', x->type(), x->shape(), strides_of(*x), x->node()->sparse != nullptr);
      if (const auto* object = value.object<SharedArray>()) {
        key.add(leaf.is_assigned && object->is_exclusive());
        for (const Array& earlier : shared) key.add(overlap_of(*x, earlier));
        shared.push_back(*x);
      }
    } else if (value.text() != nullptr) {
      key.add('t', *value.text());
    } else {
      const auto* object = value.object<Object>();
      key.add(value.is_nothing(),
              reinterpret_cast<uintptr_t>(object != nullptr ? object->identity() : nullptr));
    }
  }
  return key.take();
}

CompiledLoop::CompiledLoop(const Language& language, const RunOptions& options, const LoopEntry& entry,
                           Location& where)
    : recording_(*language.recording) {
  Recorder recorder(language, options, entry.frame.size());
  loops::ArrayBuilder& b = recorder.builder;
  b.location = entry.loop.location;
  try {
    std::vector<Value> imported;
    for (const Slot slot : entry.slots)
      recorder.variable(slot) = import(recorder, entry, entry.frame[slot], imported);
    std::array<loops::Term, 3> range{};
    for (size_t i = 0; i < range.size(); ++i)
      range[i] = b.first_element(recorder.as_symbol(import(recorder, entry, entry.range[i], imported)));

    const loops::Term has_returned = b.declare(b.constant(false));
    b.program.outputs.push_back(b.program[has_returned].id);
    const auto ended = [&] {
      for (const Slot slot : assigned_slots(entry.loop))
        results_.emplace_back(slot, export_value(recorder, recorder.variable(slot), imported));
    };
    recorder.record(entry.loop, {range[0], range[1], range[2]}, entry.tests_first, ended,
                    [&](const Value& value) {
                      b.assign(has_returned, b.constant(true));
                      returned_ = export_value(recorder, value, imported);
                    });
    b.location = entry.loop.location;
    leave_large_work(b.sizes);
  } catch (const Error& error) {
    where = b.location;  // The evaluator raises it, if it gets there.
    throw Unrecordable(error.what());
  } catch (const Unrecordable&) {
    where = b.location;
    throw;
  }
  for (const int memory : memory_of_)
    is_written_.push_back(memory >= 0 && b.program.memories[memory].is_written);
  tables_ = std::move(b.tables);
  source_ = {std::make_shared<loops::Program>(b.program), kept_};
  const Span span(Activity::Compile, "analysing loops");
  executable_ = compiler::compile_loop(b.program, kept_);
  memories_ = b.program.memories.size();
  optimised_ = std::move(b.program);
}

Value CompiledLoop::import(Recorder& recorder, const LoopEntry& entry, const Value& value,
                           std::vector<Value>& imported) {
  Value result;  // No copy yet, which would count as another name.
  if (value.items() != nullptr) {
    std::vector<Value> items;
    for (const Value& item : *value.items()) items.push_back(import(recorder, entry, item, imported));
    result = Value(std::move(items));
    result.marked = value.marked;
    return result;
  }
  loops::ArrayBuilder& b = recorder.builder;
  const size_t leaf = imported.size();
  memory_of_.push_back(-1);
  if (entry.leaves[leaf].is_input) {
    const loops::Term input = b.input(value.number()->type());
    if (!is_float(b.type_of(input))) b.ranges.set(input, class_of(*value.number()));
    result = recorder.value_of(b.single(input), value.marked);
  } else if (held_array(value)) {
    result = import_array(recorder, entry, leaf, imported);
  } else if (value.function() != nullptr ||
             (value.object<Object>() != nullptr && value.object<Object>()->identity() == nullptr)) {
    throw Unrecordable(fmt::format("`{}` is neither a number nor an array", entry.leaves[leaf].name));
  } else {
    result = value;
  }
  return imported.emplace_back(std::move(result));
}

Value CompiledLoop::import_array(Recorder& recorder, const LoopEntry& entry, size_t leaf,
                                 std::span<const Value> imported) {
  loops::ArrayBuilder& b = recorder.builder;
  const auto& [value, is_assigned, is_input, name] = entry.leaves[leaf];
  const Array x = held_array(*value).value();
  if (x.node()->sparse) throw Unrecordable(fmt::format("`{}` is sparse", name));
  if (!x.is_computed() && !is_affordable(x.node()->elements))
    throw Unrecordable(fmt::format("`{}` is too large to store", name));

  const auto* shared = value->object<SharedArray>();
  std::vector<int> groups;
  for (size_t other = 0; shared != nullptr && other < leaf; ++other) {
    const auto* earlier = entry.leaves[other].value->object<SharedArray>();
    const Overlap overlap = earlier != nullptr ? overlap_of(x, earlier->value()) : Overlap::None;
    if (overlap == Overlap::Same) {
      memory_of_[leaf] = memory_of_[other];
      recorder.mark_shared(memory_of_[leaf]);
      return recorder.value_of(*Recorder::symbol(imported[other]), value->marked);
    }
    if (overlap == Overlap::Some) groups.push_back(b.program.memories[memory_of_[other]].group);
  }
  const Symbol array = b.input_array(std::string(name), x.type(), x.shape(), strides_of(x));
  memory_of_[leaf] = array.memory;
  for (loops::Memory& memory : b.program.memories) {
    if (std::ranges::count(groups, memory.group) > 0) memory.group = array.memory;
  }
  if (shared != nullptr && !(is_assigned && shared->is_exclusive())) recorder.mark_shared(array.memory);
  if (shared == nullptr && !is_assigned) recorder.mark_constant(array.memory);
  return recorder.value_of(x.rank() == 0 ? b.fixed(array) : array, value->marked);
}

CompiledLoop::Result CompiledLoop::export_value(Recorder& recorder, const Value& value,
                                                std::span<const Value> imported) {
  if (value.object<Recorder::Unset>() != nullptr)
    throw Unrecordable("a variable differs in kind between paths");
  Result result;
  result.known.marked = value.marked;
  if (value.items() != nullptr) {
    result.items.emplace();
    for (const Value& item : *value.items()) result.items->push_back(export_value(recorder, item, imported));
    return result;
  }
  if (Recorder::symbol(value) == nullptr) return {.known = value};
  loops::ArrayBuilder& b = recorder.builder;
  Symbol x = *Recorder::symbol(value);
  const std::optional<Shape> shape = b.shape_of(x);
  if (!shape) throw Unrecordable("it leaves an array whose shape is known only when it runs");
  result.type = {x.type, *shape};
  if (x.memory < 0 && b.is_single(x)) {
    result.output = static_cast<int>(b.program.outputs.size());
    for (int part = 0; part < x.parts(); ++part)
      b.program.outputs.push_back(b.program[b.declare(b.first_element(x, part))].id);
    return result;
  }
  const auto given = std::ranges::find(memory_of_, x.memory);
  if (x.is_whole && given != memory_of_.end()) {
    result.leaf = static_cast<int>(given - memory_of_.begin());
    return result;
  }
  if (recording_.share != nullptr && (!x.is_whole || std::ranges::count(kept_, x.memory) > 0))
    throw Unrecordable("it leaves a view of another array");
  if (!x.is_whole) x = b.copy(x);
  result.memory = kept_.emplace_back(x.memory);
  return result;
}

CompiledLoop::Readiness CompiledLoop::prepare(const LoopEntry& entry) const {
  std::vector<Array> lazy;
  std::vector<const SharedArray*> shared;
  for (const LoopEntry::Leaf& leaf : entry.leaves) {
    if (const auto* array = leaf.value->object<SharedArray>()) shared.push_back(array);
    if (std::optional<Array> x = held_array(*leaf.value); x && !x->is_computed())
      lazy.push_back(std::move(*x));
  }
  const bool is_unchanged = lazy.empty();
  compute(std::exchange(lazy, {}));

  // Making one array writable may move its views too.
  const auto places = [&] {
    std::vector<const std::byte*> all;
    for (const LoopEntry::Leaf& leaf : entry.leaves) {
      if (const std::optional<Array> x = held_array(*leaf.value); x && x->size() > 0)
        all.push_back(placed_elements(*x).data);
    }
    return all;
  };
  const std::vector<const std::byte*> before = places();
  for (size_t leaf = 0; leaf < is_written_.size(); ++leaf) {
    if (!is_written_[leaf]) continue;
    Value& value = *entry.leaves[leaf].value;
    if (value.array() != nullptr) {
      prim::make_exclusive(*value.array());
    } else if (!value.object<SharedArray>()->make_writable(shared)) {
      return Readiness::Apart;
    }
  }
  return is_unchanged && places() == before ? Readiness::Ready : Readiness::Changed;
}

Value CompiledLoop::fetch(const Result& result, const LoopEntry& entry, std::span<const Scalar> outputs,
                          std::span<Dense> memories) const {
  Value value = result.known;
  const auto& [type, shape] = result.type;
  const auto of_array = [&](Dense elements) {
    return recording_.share != nullptr ? recording_.share(Array(std::move(elements)))
                                       : Value(Array(std::move(elements)));
  };
  if (result.items) {
    std::vector<Value> items;
    for (const Result& item : *result.items) items.push_back(fetch(item, entry, outputs, memories));
    value = Value(std::move(items));
  } else if (result.leaf >= 0) {
    value = *entry.leaves[result.leaf].value;
  } else if (result.memory >= 0) {
    const Dense& stored = memories[result.memory];
    value = of_array({stored.buffer, stored.data, type, shape, row_major_strides(shape)});
  } else if (result.output >= 0 && shape.empty() && !is_complex(type)) {
    value = outputs[result.output];
  } else if (result.output >= 0) {
    Dense elements = Dense::allocate(type, shape);
    outputs[result.output].store(elements.data);
    if (is_complex(type)) outputs[result.output + 1].store(elements.data + size_of(real_type(type)));
    value = of_array(std::move(elements));
  }
  value.marked = result.known.marked;
  return value;
}

std::vector<Scalar> CompiledLoop::execute(std::span<const Scalar> inputs, std::span<Dense> memories) const {
  std::optional<Span> span;
  const auto starting = [&](const std::string& device) {
    span.emplace([&] {
      return Subject{
          .activity = Activity::Loop, .work = loops::count_run(*source_.program, inputs), .device = device};
    });
    if (!*span) return;
    for (const Dense& memory : memories) span->takes(memory.buffer, memory.size() * size_of(memory.type));
  };
  const auto finished = [&](std::vector<Scalar> outputs) {
    for (size_t i = 0; *span && i < source_.program->memories.size(); ++i) {
      if (source_.program->memories[i].is_written) span->gives(memories[i].buffer);
    }
    return outputs;
  };
  if (runtime::Accelerator* accelerator = runtime::chosen_accelerator()) {
    std::ranges::for_each(memories, leave_cluster);
    if (auto outputs = accelerator->run(source_, inputs, memories, std::ref(starting))) {
      if (is_profiling()) accelerator->wait();  // Or later work would get its time.
      return finished(std::move(*outputs));
    }
  }
  starting("");
  if (has_residents && runtime::chosen_accelerator() == nullptr) {
    std::string remark;
    std::optional<std::vector<Scalar>> outputs =
        cluster::run_loop(source_, optimised_, inputs, memories, remark);
    if (!remark.empty() && is_logging_plans()) note_in_plan_log(std::move(remark));
    if (outputs) return finished(std::move(*outputs));
  }
  for (size_t memory = 0; has_residents && memory < source_.program->memories.size(); ++memory)
    source_.program->memories[memory].is_written ? to_host_alone(memories[memory])
                                                 : to_host(memories[memory]);
  return finished(executable_.value().run(inputs, memories));
}

bool CompiledLoop::writes(const LoopEntry& entry) const {
  for (size_t leaf = 0; leaf < is_written_.size(); ++leaf) {
    const auto* shared = entry.leaves[leaf].value->object<SharedArray>();
    if (is_written_[leaf] && (shared == nullptr || !shared->is_scratch())) return true;
  }
  return false;
}

std::string CompiledLoop::description() const {
  runtime::Accelerator* accelerator = runtime::chosen_accelerator();
  if (accelerator == nullptr) return to_string(optimised_);
  const auto [device, remark] = accelerator->explain(source_);
  return fmt::format("on {}: {}\n{}", device, remark,
                     to_string(device == "cpu" ? optimised_ : *source_.program));
}

std::optional<Value> CompiledLoop::run(const LoopEntry& entry) const {
  std::vector<Scalar> inputs;
  std::vector<Dense> memories(memories_);
  for (size_t leaf = 0; leaf < entry.leaves.size(); ++leaf) {
    const Value& value = *entry.leaves[leaf].value;
    if (entry.leaves[leaf].is_input) inputs.push_back(*value.number());
    if (memory_of_[leaf] >= 0) memories[memory_of_[leaf]] = placed_elements(held_array(value).value());
  }
  for (const auto& [memory, elements] : tables_) memories[memory] = elements;
  std::vector<Scalar> outputs;
  const auto run = [&] {
    const LocationScope place(entry.loop.location);
    const std::vector<Dense> given = has_residents ? memories : std::vector<Dense>();
    const runtime::HomeScope home(given);
    outputs = execute(inputs, memories);
    home.pass_on(memories);
  };
  recording_.around != nullptr ? recording_.around(run) : run();
  if (outputs[0].as<bool>()) return fetch(returned_.value(), entry, outputs, memories);

  std::vector<Value> values;
  values.reserve(results_.size());
  for (const auto& [slot, result] : results_) values.push_back(fetch(result, entry, outputs, memories));
  for (size_t i = 0; i < values.size(); ++i) entry.frame[results_[i].first] = std::move(values[i]);
  return std::nullopt;
}

}  // namespace tempe::lang
