#pragma once

#include <functional>
#include <span>

#include "loops/ranges.h"

namespace tempe::loops {

/// Says why a loop cannot be compiled. It is then interpreted.
class Unrecordable : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Writes a program, statement by statement. Integer terms are folded by what `Ranges` knows.
///
/// A term that holds a load means whatever the memory has when a statement uses it: `let` fixes its value.
class Builder {
 public:
  Builder() = default;
  /// Goes on with a program's terms, variables and memories. It must write no `block`.
  explicit Builder(Program earlier) : program(std::move(earlier)) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  Term constant(Scalar value);
  Term number(int64_t value) { return constant(value); }
  Term map(ScalarOp op, std::vector<Term> operands);
  Term add(Term a, Term b) { return map(ScalarOp::Add, {a, b}); }
  Term sub(Term a, Term b) { return map(ScalarOp::Sub, {a, b}); }
  Term mul(Term a, Term b) { return map(ScalarOp::Mul, {a, b}); }
  Term cast(Term x, DType type);
  Term load(int memory, std::vector<Term> subscripts);

  DType type_of(Term term) const { return program[term].type; }
  /// The value of an integer or bool term that is a constant.
  std::optional<int64_t> known(Term term) const;

  /// A variable that no statement has given a value yet.
  Term variable(DType type);
  Term input(DType type);
  int add_memory(Memory memory);

  /// Whether it is a constant, a variable or a sum of multiples of variables.
  bool is_plain(Term term) const;
  /// The term's present value, as a term that is cheap and keeps it.
  Term let(Term term);
  Term declare(Term initial);
  void assign(Term variable, Term value);
  void fold(Term variable, ScalarOp op, Term value);
  void store(Term target, Term value);
  /// Row-major.
  int allocate(DType type, const Shape& shape);
  /// The condition is known to hold afterwards.
  void check(Term condition, ErrorKind kind, std::string message, std::vector<Term> values = {});

  void branch(Term condition, const std::function<void()>& body, const std::function<void()>& otherwise);
  void loop(Term first, Term end, bool independent, const std::function<void(Term counter)>& body);
  /// A loop from 0 for each extent, in the given order of axes.
  void nest(std::span<const Term> extents, const Axes& order, bool independent,
            const std::function<void(std::span<const Term> point)>& body);
  void repeat(const std::function<void()>& body);
  void block(const std::function<void(int label)>& body);
  void exit(int label);
  /// Its body is written by `at`. The message is for a full stack.
  Statement& routine(std::string message);
  void recur(int label, std::vector<Term> changes);

  /// Counts towards the limit of a program's length, in statements.
  void charge(int statements);

  /// A place for statements that are written later, by `at`.
  Body& hole();
  /// What is assumed there is forgotten afterwards.
  void at(Body& place, const std::function<void()>& write);

  Program program;
  Ranges ranges{program};
  Location location;  ///< Of the statements that are written now.

 private:
  Statement& append(Statement statement);
  std::optional<Term> fold_integers(ScalarOp op, Term a, Term b);
  std::optional<Term> fold_logic(ScalarOp op, std::span<const Term> operands);

  Body* body_ = &program.body;
  int labels_ = 0;
  int statements_ = 0;
};

}  // namespace tempe::loops
