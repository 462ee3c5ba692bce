#pragma once

#include <map>

#include "array/loops/symbol.h"
#include "lang/language.h"

/// What a language tells the loop compiler. Most of its built-ins need no entry: a pure one is traced, by
/// calling it on stand-ins for its arguments.
namespace tempe::lang {

class Recorder;

/// A value that is known only when the loop runs.
struct Symbolic : Object {
  Symbolic(loops::Symbol symbol, int depth) : symbol(std::move(symbol)), depth(depth) {}

  loops::Symbol symbol;
  int depth;  ///< How many loops were open when it was made.
};

/// An array that changes in place under all its names, as in Python.
struct SharedArray : Object {
  virtual Array value() const = 0;
  /// Makes a write to its elements show under every name of it and nowhere else. False if one of these arrays
  /// is such a name, but no strides lay it over those elements.
  virtual bool make_writable(std::span<const SharedArray* const> arrays) const = 0;
  /// Whether it is all of an array that has no other name, inside the program or outside.
  virtual bool is_exclusive() const = 0;
  /// Whether what a loop has written to it is of no account if that loop starts again.
  virtual bool is_scratch() const { return false; }
};

/// None unless the value is an array or a `SharedArray`.
std::optional<Array> held_array(const Value& value);

/// The counter of a `for` takes `count` values, or none if that is negative.
struct Count {
  loops::Term first = 0;
  loops::Term count = 0;
  loops::Term step = 0;
};

struct Recording {
  /// Built-ins that cannot be traced, by name. They may raise `loops::Unrecordable`.
  std::map<std::string, std::function<Value(Recorder&, const Call&)>, std::less<>> builtins;

  /// As their namesakes in `Language`. They get symbolic values, and known numbers too.
  loops::Term (*truth)(Recorder&, Value&) = nullptr;
  Count (*counter)(Recorder&, std::span<Value> bounds) = nullptr;

  /// Makes the value that holds an array, or a complex number. If it is set, that is a `SharedArray`, and
  /// names share arrays. If not, assignment copies.
  Value (*share)(Array) = nullptr;

  /// Where two paths give a variable numbers of different types: the value in the other's type, if no program
  /// can tell the difference; and else nothing. May be null.
  Value (*unify)(Recorder&, const Value& value, const Value& like) = nullptr;

  /// Is given the running of a loop's machine code, which touches no value of the language. May be null.
  void (*around)(const std::function<void()>& run) = nullptr;

  /// Whether a loop is compiled however short it is.
  bool is_eager = false;
};

}  // namespace tempe::lang
