#include "array/loops/trace.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "array/loops/stand_ins.h"
#include "array/node.h"
#include "array/primitives.h"
#include "prim/box.h"

namespace tempe::loops {
namespace {

using enum ScalarOp;
using Kind = Primitive::Kind;

class Placeholder : public BlockSource {
 public:
  Placeholder(ArrayType type, Symbol symbol) : symbol(std::move(symbol)), type_(std::move(type)) {}

  ArrayType type() const override { return type_; }
  Dense read(std::span<const Range> /*ranges*/) const override {
    throw Unrecordable("it needs a value that is known only when the loop runs");
  }

  Symbol symbol;

 private:
  ArrayType type_;
};

/// One part of a symbol, as a real one.
Symbol part_of(const Symbol& x, int part) {
  if (!is_complex(x.type)) return x;
  Symbol real = x;
  real.type = real_type(x.type);
  real.is_whole = false;
  real.element = [element = x.element, part](Point point, int) { return element(point, part); };
  return real;
}

Array placeholder(const Symbol& x, const Shape& shape) {
  const auto of_part = [&](int part) {
    return record_read(std::make_shared<Placeholder>(ArrayType{real_type(x.type), shape}, part_of(x, part)),
                       whole_box(shape));
  };
  return is_complex(x.type) ? prim::complex(of_part(0), of_part(1)) : of_part(0);
}

[[noreturn]] void recordings_differ() { throw Unrecordable("it depends on an extent that changes"); }

/// Walks the graphs of both recordings side by side. With no extents that change, they are the same graph.
class Translator {
 public:
  Translator(ArrayBuilder& builder, const StandIns& stand_ins) : b_(builder), stand_ins_(stand_ins) {}

  Symbol translate(const Array& first, const Array& second) {
    if (first.type() != second.type()) recordings_differ();
    if (const auto known = known_.find(first.node()); known != known_.end()) {
      if (known->second.is_costly) known->second = b_.fixed(known->second);
      return known->second;
    }
    return known_[first.node()] = is_complex(first.type()) ? of_parts(first, second) : of_node(first, second);
  }

 private:
  Symbol of_parts(const Array& first, const Array& second) {
    const std::array parts = {translate(prim::real(first), prim::real(second)),
                              translate(prim::imag(first), prim::imag(second))};
    Symbol z = parts[0];
    z.type = first.type();
    z.element = [parts](Point point, int part) { return parts[part].element(point, 0); };
    z.memory = parts[0].memory == parts[1].memory ? z.memory : -1;
    z.is_fixed &= parts[1].is_fixed;
    z.is_costly |= parts[1].is_costly;
    return z;
  }

  Symbol of_node(const Array& first, const Array& second) {
    std::vector<Term> extents = stand_ins_.extents(first.shape(), second.shape());
    if (first.is_computed() != second.is_computed() || first.node()->sparse) recordings_differ();
    if (first.is_computed()) return constant(first.elements(), second.elements(), std::move(extents));
    const Recipe& one = *first.node()->recipe;
    const Recipe& two = *second.node()->recipe;
    const Primitive& p = one.primitive;
    if (one.source) {
      const auto* source = dynamic_cast<const Placeholder*>(one.source.get());
      if (source == nullptr) throw Unrecordable("it reads a file");
      return source->symbol;
    }
    if (p.kind != two.primitive.kind || p.op != two.primitive.op || p.axes != two.primitive.axes ||
        one.operands.size() != two.operands.size()) {
      recordings_differ();
    }
    std::vector<Symbol> in;
    in.reserve(one.operands.size());
    for (size_t i = 0; i < one.operands.size(); ++i)
      in.push_back(translate(Array(one.operands[i]), Array(two.operands[i])));

    Symbol result{.type = first.type(), .extents = std::move(extents)};
    switch (p.kind) {
      case Kind::Map: return map(std::move(result), p.op, std::move(in));
      case Kind::View: return view(in[0], std::move(result.extents), p.map, two.primitive.map);
      case Kind::Reshape: return reshape(in[0], result.extents);
      case Kind::Concat: return concatenate(result, in, p.axes[0]);
      case Kind::Gather: return b_.gather(in[0], 0, {in.begin() + 1, in.end()});
      case Kind::Reduce: return reduce(std::move(result), p.reduction, in[0], p.axes);
      case Kind::Contract: return contract(std::move(result), in[0], in[1]);
      case Kind::Iota: result.element = [](Point point, int) { return point[0]; }; return result;
      default: throw Unrecordable("it is computed by a library");
    }
  }

  Symbol constant(const Dense& first, const Dense& second, std::vector<Term> extents) {
    if (stand_ins_.unknowns().empty()) return b_.constant_array(first);
    Symbol x = b_.constant_array(first);
    if (!x.is_fixed) {
      const Dense one = Array(first).row_major();
      const Dense two = Array(second).row_major();
      if (one.shape != two.shape ||
          !std::equal(one.data, one.data + (one.size() * size_of(one.type)), two.data))
        recordings_differ();
      return x;
    }
    if (!b_.constant_array(second).is_fixed) recordings_differ();
    const std::array values = {Scalar::load(first.type, first.data), Scalar::load(first.type, second.data)};
    if (values[0] != values[1]) {
      const auto whole = [](Scalar value) {
        const auto number = value.as<double>();
        if (!(std::abs(number) < 0x1p53) || number != std::trunc(number)) recordings_differ();
        return static_cast<int64_t>(number);
      };
      x = b_.single(b_.let(b_.cast(stand_ins_.term({whole(values[0]), whole(values[1])}), first.type)));
    }
    x.extents = std::move(extents);
    return x;
  }

  Symbol map(Symbol result, ScalarOp op, std::vector<Symbol> in) {
    result.is_costly = std::ranges::any_of(in, &Symbol::is_costly);
    if (!b_.is_single(result)) b_.charge(2);
    // A formula may use a part of itself many times over.
    auto known = std::make_shared<std::map<std::vector<Term>, Term>>();
    result.element = [&b = b_, op, type = result.type, in = std::move(in), known](Point point, int) {
      const auto [entry, is_new] = known->try_emplace({point.begin(), point.end()});
      if (!is_new) return entry->second;
      std::vector<Term> operands;
      operands.reserve(in.size());
      for (const Symbol& operand : in) operands.push_back(operand.element(point, 0));
      return entry->second = op == Cast ? b.cast(operands[0], type) : b.map(op, std::move(operands));
    };
    return settled(result);
  }

  /// A single element is computed where it is written, and not wherever it is used.
  Symbol settled(const Symbol& x) {
    return b_.is_single(x) ? b_.single(x.type, {b_.first_element(x)}, x.rank()) : x;
  }

  Symbol view(const Symbol& x, std::vector<Term> extents, const IndexMap& map, const IndexMap& other) {
    std::vector<Term> offsets;
    bool repeats = false;
    for (const int loop : all_axes(map.loops())) {
      repeats |= (map.used_loops() & loop_bit(loop)) == 0 && b_.known(extents[loop]) != 1;
      for (const int axis : all_axes(map.axes())) {
        if (map.coefficient(axis, loop) != other.coefficient(axis, loop)) recordings_differ();
      }
    }
    for (const int axis : all_axes(map.axes())) {
      offsets.push_back(stand_ins_.term({map.offset(axis), other.offset(axis)}));
      const auto runs_along = [&](int loop) {
        return map.coefficient(axis, loop) != 0 && !b_.known(extents[loop]);
      };
      // A position that the primes have, the real extent may lack.
      if (!b_.known(x.extents[axis]) && std::ranges::none_of(all_axes(map.loops()), runs_along))
        recordings_differ();
    }
    const bool is_made_once = repeats && (b_.is_single(x) || x.memory < 0);
    return ArrayBuilder::rearranged(
        is_made_once ? b_.fixed(x) : x, std::move(extents), [&b = b_, map, offsets](Point point) {
          std::vector<Term> place = offsets;
          for (const int axis : all_axes(map.axes())) {
            for (const int loop : all_axes(map.loops()))
              place[axis] = b.add(place[axis], b.mul(point[loop], b.number(map.coefficient(axis, loop))));
          }
          return place;
        });
  }

  /// A copy is stored under its new shape, in the old one's order, since that needs no division.
  Symbol reshape(const Symbol& x, const std::vector<Term>& extents) {
    const Symbol flat = b_.new_array(x.type, {count_of(x.extents)});
    const auto shaped = [&](const std::vector<Term>& shape) {
      return ArrayBuilder::rearranged(flat, shape, [&b = b_, shape](Point point) {
        Term position = b.number(0);
        for (size_t axis = 0; axis < shape.size(); ++axis)
          position = b.add(b.mul(position, shape[axis]), point[axis]);
        return std::vector{position};
      });
    };
    b_.fill(shaped(x.extents), x);
    return ArrayBuilder::formula(shaped(extents));
  }

  Term count_of(Point extents) {
    Term count = b_.number(1);
    for (const Term extent : extents) count = b_.mul(count, extent);
    return b_.let(count);
  }

  Symbol concatenate(const Symbol& like, const std::vector<Symbol>& parts, int axis) {
    const Symbol result = b_.new_array(like.type, like.extents);
    Term first = b_.number(0);
    for (const Symbol& part : parts) {
      b_.fill(b_.slice(result, axis, first, part.extents[axis], b_.number(1)), part);
      first = b_.add(first, part.extents[axis]);
    }
    return result;
  }

  static Term fold(ArrayBuilder& b, ScalarOp op, DType type, Point extents,
                   const std::function<Term(Point)>& term) {
    const Term total = b.declare(b.constant(identity(op, type)));
    b.nest(extents, all_axes(extents.size()), true,
           [&](Point point) { b.fold(total, op, b.cast(term(point), type)); });
    return total;
  }

  /// Variances and positions take a second nest, as in a pipeline.
  static Term fold(ArrayBuilder& b, Reduction kind, DType operand, Point extents, Term count,
                   const std::function<Term(Point)>& term) {
    const DType type = finds_position(kind) ? operand : result_type(kind, operand);
    const Term folded = fold(b, combiner(kind), type, extents, term);
    if (kind == Reduction::Deviations) {
      const Term mean = b.let(b.map(Div, {folded, b.cast(count, type)}));
      return fold(b, Add, type, extents, [&](Point point) {
        const Term deviation = b.sub(b.cast(term(point), type), mean);
        return b.mul(deviation, deviation);
      });
    }
    if (!finds_position(kind)) return folded;
    return fold(b, Min, DType::I64, extents, [&](Point point) {
      Term position = b.number(0);
      for (size_t axis = 0; axis < point.size(); ++axis)
        position = b.add(b.mul(position, extents[axis]), point[axis]);
      const Term x = term(point);
      return b.map(Select, {b.map(Or, {b.map(Eq, {x, folded}), b.map(Ne, {x, x})}), position, count});
    });
  }

  void note_sum(Point results, Point terms) {
    constexpr double kFewResults = 16;
    if (b_.typical_size(results) < kFewResults)
      b_.sizes.single_sum = std::max(b_.sizes.single_sum, b_.typical_size(terms));
  }

  Symbol reduce(Symbol result, Reduction kind, const Symbol& x, const Axes& axes) {
    std::vector<Term> extents;
    for (const int axis : axes) extents.push_back(x.extents[axis]);
    const Term count = count_of(extents);
    if (combiner(kind) == Min || combiner(kind) == Max) {
      // "All" and "any" of nothing are the identities.
      if (x.type != DType::Bool || finds_position(kind))
        b_.check(b_.map(Lt, {b_.number(0), count}), ErrorKind::Value, "an empty array has no extreme value");
    }
    note_sum(result.extents, x.extents);
    result.is_costly = true;
    result.element = [&b = b_, kind, x, axes, extents, count](Point kept, int) {
      return fold(b, kind, x.type, extents, count, [&](Point point) {
        std::vector<Term> place(kept.begin(), kept.end());
        for (size_t i = 0; i < axes.size(); ++i) place.insert(place.begin() + axes[i], point[i]);
        return x.element(place, 0);
      });
    };
    return settled(result);
  }

  Symbol contract(Symbol result, Symbol x, Symbol y) {
    const int m = result.rank() - 2;
    const auto is_long = [&](int axis) { return b_.known(result.extents[axis]) != 1; };
    if (is_long(m + 1) && x.memory < 0) x = b_.fixed(x);
    if (is_long(m) && y.memory < 0) y = b_.fixed(y);
    const Term terms = x.extents.back();
    note_sum(result.extents, is_long(m) ? x.extents : y.extents);
    if (is_long(m) && is_long(m + 1))
      b_.sizes.product =
          std::max(b_.sizes.product, b_.typical_size(result.extents) * b_.typical_size({&terms, 1}));
    result.is_costly = true;
    result.element = [&b = b_, x, y, m, terms](Point point, int) {
      return fold(b, Add, x.type, {&terms, 1}, [&](Point k) {
        std::vector<Term> left(point.begin(), point.end());
        std::vector<Term> right = left;
        left[m + 1] = right[m] = k[0];
        const Term factor = x.element(left, 0);
        return b.mul(factor, y.element(right, 0));
      });
    };
    return settled(result);
  }

  ArrayBuilder& b_;
  const StandIns& stand_ins_;
  std::map<std::shared_ptr<Node>, Symbol> known_;
};

using Function = std::function<std::vector<Array>(std::span<const Array>)>;
using Recordings = std::array<std::vector<Array>, 2>;

Recordings record_both(const StandIns& stand_ins, std::span<const Symbol> operands,
                       const Function& function) {
  Recordings results;
  for (const int recording : {0, 1}) {
    std::vector<Array> arrays;
    arrays.reserve(operands.size());
    for (const Symbol& operand : operands)
      arrays.push_back(placeholder(operand, stand_ins.shape(operand, recording)));
    results[recording] = recording == 1 && stand_ins.unknowns().empty() ? results[0] : function(arrays);
  }
  return results;
}

/// Finds two extents that the function needs equal although their terms differ, and has the loop check them.
bool equate_extents(ArrayBuilder& b, std::vector<Symbol>& operands, const Function& function) {
  std::vector<Term> all;
  for (const Symbol& operand : operands)
    all.insert(all.end(), operand.extents.begin(), operand.extents.end());
  const StandIns stand_ins(b, operands);
  for (const Term unknown : stand_ins.unknowns()) {
    for (const Term other : all) {
      if (other == unknown || b.known(other) == 1) continue;
      std::vector<Symbol> changed = operands;
      for (Symbol& operand : changed) std::ranges::replace(operand.extents, unknown, other);
      try {
        record_both(StandIns(b, changed), changed, function);
      } catch (const Error&) {
        continue;
      }
      b.check(b.map(Eq, {unknown, other}), ErrorKind::Shape, "an extent of {0} does not fit one of {1}",
              {unknown, other});
      operands = std::move(changed);
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Symbol> trace(ArrayBuilder& builder, std::vector<Symbol> operands, const Function& function) {
  const StandIns stand_ins(builder, operands);
  Recordings results;
  try {
    results = record_both(stand_ins, operands, function);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Shape || !equate_extents(builder, operands, function)) throw;
    return trace(builder, std::move(operands), function);
  }
  if (results[0].size() != results[1].size()) recordings_differ();
  Translator translator(builder, stand_ins);
  std::vector<Symbol> symbols;
  symbols.reserve(results[0].size());
  for (size_t i = 0; i < results[0].size(); ++i)
    symbols.push_back(translator.translate(results[0][i], results[1][i]));
  return symbols;
}

}  // namespace tempe::loops
