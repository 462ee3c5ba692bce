#include "loops/builder.h"

#include <algorithm>
#include <utility>

#include "prim/index_map.h"

namespace tempe::loops {
namespace {

using enum ScalarOp;
using Kind = Statement::Kind;

/// Compile time grows faster than a program.
constexpr int kMostStatements = 4000;
constexpr int kStatementsOfLoop = 8;

}  // namespace

Term Builder::constant(Scalar value) { return program.add({.type = value.type(), .bits = value.bits()}); }

std::optional<int64_t> Builder::known(Term term) const {
  const std::optional<Scalar> value = program.constant(term);
  return value && !is_float(value->type()) ? std::optional(value->as<int64_t>()) : std::nullopt;
}

std::optional<Term> Builder::fold_integers(ScalarOp op, Term a, Term b) {
  const auto decide = [&](bool holds, bool fails) {
    return holds || fails ? std::optional(constant(holds)) : std::nullopt;
  };
  const std::optional<int64_t> x = known(a);
  const std::optional<int64_t> y = known(b);
  switch (op) {
    case Lt: return decide(ranges.proves(a, b, 1), ranges.proves(b, a));
    case Le: return decide(ranges.proves(a, b), ranges.proves(b, a, 1));
    case Eq: return decide(a == b, ranges.proves(a, b, 1) || ranges.proves(b, a, 1));
    case Ne: return decide(ranges.proves(a, b, 1) || ranges.proves(b, a, 1), a == b);
    case Min:
    case Max:
      if (ranges.proves(a, b)) return op == Min ? a : b;
      if (ranges.proves(b, a)) return op == Min ? b : a;
      break;
    case Div:
    case FloorDiv:
      if (y == 1) return a;
      if (x && y && *x >= 0 && *y > 0) return number(*x / *y);
      break;
    case Rem:
    case Mod:
      if (x && y && *x >= 0 && *y > 0) return number(*x % *y);
      if (ranges.proves(number(0), a) && ranges.proves(a, b, 1)) return a;
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<Term> Builder::fold_logic(ScalarOp op, std::span<const Term> operands) {
  if (op == Select && operands[1] == operands[2]) return operands[1];
  for (size_t side = 0; side < (op == And || op == Or ? 2 : 1); ++side) {
    const std::optional<int64_t> value = known(operands[side]);
    if (!value) continue;
    if (op == Select) return operands[*value != 0 ? 1 : 2];
    if (op == Not) return constant(*value == 0);
    if (op == And || op == Or) return operands[(*value != 0) == (op == Or) ? side : 1 - side];
  }
  return std::nullopt;
}

Term Builder::map(ScalarOp op, std::vector<Term> operands) {
  if (op == Copy) return operands[0];
  const DType type = type_of(operands.back());
  std::optional<Term> folded;
  if (type_of(operands[0]) == DType::Bool) {
    folded = fold_logic(op, operands);
  } else if (type == DType::I64 && operands.size() == 2) {
    folded = fold_integers(op, operands[0], operands[1]);
  }
  if (folded) return *folded;
  const Term term = program.add({.kind = Expression::Kind::Map,
                                 .type = info(op).result_type(type),
                                 .op = op,
                                 .operands = std::move(operands)});
  return type_of(term) == DType::I64 ? Affine::of(program, term).term(program) : term;
}

Term Builder::cast(Term x, DType type) {
  if (type_of(x) == type) return x;
  if (const std::optional<Scalar> value = program.constant(x);
      value && (!is_float(value->type()) || !is_integer(type)))
    return constant(value->to(type));
  // Languages whose comparisons give numbers go there and back.
  const Expression& e = program[x];
  if (e.kind == Expression::Kind::Map && e.op == Cast && type_of(e.operands[0]) == DType::Bool)
    return cast(e.operands[0], type);
  return program.add({.kind = Expression::Kind::Map, .type = type, .op = Cast, .operands = {x}});
}

Term Builder::load(int memory, std::vector<Term> subscripts) {
  return program.add({.kind = Expression::Kind::Load,
                      .type = program.memories[memory].type,
                      .id = memory,
                      .operands = std::move(subscripts)});
}

Term Builder::variable(DType type) {
  program.variables.push_back(type);
  return program.add({.kind = Expression::Kind::Variable,
                      .type = type,
                      .id = static_cast<int>(program.variables.size()) - 1});
}

Term Builder::input(DType type) {
  const Term term = variable(type);
  program.inputs.push_back(program[term].id);
  return term;
}

int Builder::add_memory(Memory memory) {
  memory.group = static_cast<int>(program.memories.size());
  return program.memories.emplace_back(std::move(memory)).group;
}

void Builder::charge(int statements) {
  statements_ += statements;
  if (statements_ > kMostStatements)
    throw Unrecordable(fmt::format("it has more than {} statements", kMostStatements));
}

Statement& Builder::append(Statement statement) {
  charge(statement.kind == Kind::For ? kStatementsOfLoop : 1);
  if (statement.site < 0) {
    statement.site = static_cast<int>(program.sites.size());
    program.sites.push_back({location});
  }
  return body_->emplace_back(std::move(statement));
}

bool Builder::is_plain(Term term) const {
  const auto is_leaf = [&](Term t) {
    return program[t].kind == Expression::Kind::Constant || program[t].kind == Expression::Kind::Variable;
  };
  return is_leaf(term) || (type_of(term) == DType::I64 &&
                           std::ranges::all_of(Affine::of(program, term).factors,
                                               [&](const auto& atom) { return is_leaf(atom.first); }));
}

Term Builder::let(Term term) {
  if (is_plain(term)) return term;
  const Term fixed = declare(term);
  if (!is_float(type_of(term))) ranges.set_like(fixed, term);
  return fixed;
}

Term Builder::declare(Term initial) {
  const Term term = variable(type_of(initial));
  append({.kind = Kind::Declare, .id = program[term].id, .terms = {initial}});
  return term;
}

void Builder::assign(Term variable, Term value) {
  expect(type_of(variable) == type_of(value), "a value of the variable's type");
  append({.kind = Kind::Assign, .id = program[variable].id, .terms = {value}});
}

void Builder::fold(Term variable, ScalarOp op, Term value) {
  append({.kind = Kind::Fold, .id = program[variable].id, .terms = {value}, .op = op});
}

void Builder::store(Term target, Term value) {
  expect(program[target].kind == Expression::Kind::Load && type_of(target) == type_of(value),
         "a place for the value");
  program.memories[program[target].id].is_written = true;
  append({.kind = Kind::Store, .terms = {value, target}});
}

int Builder::allocate(DType type, const Shape& shape) {
  const int memory = add_memory({.type = type, .shape = shape, .strides = row_major_strides(shape)});
  append({.kind = Kind::Allocate, .id = memory});
  return memory;
}

void Builder::check(Term condition, ErrorKind kind, std::string message, std::vector<Term> values) {
  if (known(condition) == 1) return;
  values.insert(values.begin(), condition);
  program.sites.push_back({location, kind, std::move(message)});
  append(
      {.kind = Kind::Check, .terms = std::move(values), .site = static_cast<int>(program.sites.size()) - 1});
  ranges.assume(condition, true);
}

void Builder::at(Body& place, const std::function<void()>& write) {
  struct Restore {
    Builder& builder;
    Body* outer;
    size_t facts;

    ~Restore() {
      builder.body_ = outer;
      builder.ranges.forget(facts);
    }
  };
  const Restore restore{*this, std::exchange(body_, &place), ranges.fact_count()};
  write();
}

Body& Builder::hole() { return body_->emplace_back().body; }

void Builder::branch(Term condition, const std::function<void()>& body,
                     const std::function<void()>& otherwise) {
  Statement& statement = append({.kind = Kind::If, .terms = {condition}});
  for (const bool holds : {true, false}) {
    at(holds ? statement.body : statement.otherwise, [&] {
      ranges.assume(condition, holds);
      (holds ? body : otherwise)();
    });
  }
}

void Builder::loop(Term first, Term end, bool independent, const std::function<void(Term)>& body) {
  first = let(first);
  end = let(end);
  const Term runs = map(Lt, {first, end});
  const Term counter = variable(DType::I64);
  ranges.set_counter(counter, first, end);
  Statement& statement = append({.kind = Kind::For,
                                 .id = program[counter].id,
                                 .terms = {first, end},
                                 .rounds = std::max(0.0, ranges.typical(sub(end, first)).value_or(0)),
                                 .independent = independent});
  at(statement.body, [&] {
    ranges.assume(runs, true);
    body(counter);
  });
}

void Builder::nest(std::span<const Term> extents, const Axes& order, bool independent,
                   const std::function<void(std::span<const Term>)>& body) {
  std::vector<Term> point(extents.size(), number(0));
  const std::function<void(size_t)> open = [&](size_t depth) {
    if (depth == order.size()) return body(point);
    const int axis = order[depth];
    if (known(extents[axis]) == 1) return open(depth + 1);
    loop(number(0), extents[axis], independent, [&](Term counter) {
      point[axis] = counter;
      open(depth + 1);
    });
  };
  open(0);
}

void Builder::repeat(const std::function<void()>& body) { at(append({.kind = Kind::Repeat}).body, body); }

void Builder::block(const std::function<void(int)>& body) {
  const int label = labels_++;
  at(append({.kind = Kind::Block, .id = label}).body, [&] { body(label); });
}

void Builder::exit(int label) { append({.kind = Kind::Exit, .id = label}); }

Statement& Builder::routine(std::string message) {
  program.sites.push_back({location, ErrorKind::Limit, std::move(message)});
  return append({.kind = Kind::Routine, .id = labels_++, .site = static_cast<int>(program.sites.size()) - 1});
}

void Builder::recur(int label, std::vector<Term> changes) {
  append({.kind = Kind::Recur, .id = label, .terms = std::move(changes)});
}

}  // namespace tempe::loops
