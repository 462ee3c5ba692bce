#pragma once

#include "lang/loops/recorder.h"
#include "values.h"

/// Python as a language of the evaluator. Its built-ins are syntax: operators, indexing and calls. Outside
/// compiled loops they apply Tempe's arrays as Python would. Inside them, they have a form for symbols.
namespace tempe::python::jit {

using lang::Call;
using lang::Recorder;
using loops::Symbol;
using loops::Term;
using loops::Unrecordable;

class Builtins {
 public:
  using Run = std::function<Value(const Call&)>;
  using Record = std::function<Value(Recorder&, const Call&)>;

  /// Python's errors get the user's line. With no `record`, it is traced.
  void add(const std::string& name, Run run, Record record = {}, bool pure = true);

  lang::Language language;
  lang::Recording recording;
};

const lang::Language& language();

void add_operators(Builtins& builtins);
void add_indexing(Builtins& builtins);
void add_calls(Builtins& builtins);
void add_backlog(Builtins& builtins);

/// A binary operator on symbolic values.
Value record_operator(Recorder& recorder, const Call& call, std::string_view symbol, Value x, Value y);
/// `target op= y`, for a view.
void record_in_place(Recorder& recorder, const Call& call, std::string_view symbol, const Symbol& target,
                     const Value& y);
/// `x op= y` in the evaluator.
Value run_in_place(std::string_view symbol, const Value& x, const Value& y);

/// Casts the Python numbers that are symbolic to the types that they take beside the other values.
void adopt_types(Recorder& recorder, std::span<Value> values);
/// Casts each element. A Python integer must fit.
Symbol converted(Recorder& recorder, const Value& value, DType type);
/// Whether NumPy makes a number a Python integer before it stores it, so that it must fit.
bool is_checked_store(DType number, bool is_python, DType target);
/// Converts as an assignment does.
Symbol assigned(Recorder& recorder, const Value& value, DType type);
/// A real number as one term.
Term term_of(Recorder& recorder, const Value& value);

}  // namespace tempe::python::jit
