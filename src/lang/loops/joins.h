#pragma once

#include "lang/loops/recorder.h"

namespace tempe::lang {

bool is_identical(const Value& a, const Value& b);

/// Variables or memory that hold values of one type and shape, wherever they come from.
class Recorder::Holder {
 public:
  /// With `in_place`, an array's own memory is the holder's.
  Holder(Recorder& recorder, const Value& like, bool in_place = false);

  /// Whether two values can share a holder.
  static bool fits(Recorder& recorder, const Value& a, const Value& b);

  /// The start of an array's holder, each of whose extents has had that loss so many times.
  Holder shrunk(const Shape& loss, loops::Term times) const;

  /// A value that has the holder's memory already is left as it is.
  void put(const Value& value) const;
  Value get() const;
  std::vector<loops::Term> variables() const;
  /// Copies the value if `put` on any of the holders could change it.
  static Value clear_of(Recorder& recorder, const Value& value, const Holder& own,
                        std::span<const Holder> all);

 private:
  bool is_storage(const Value& value) const;
  bool has_memory(int memory) const;

  Recorder* recorder_;
  Value like_;
  std::vector<loops::Term> variables_;
  Value storage_;
  std::vector<Holder> items_;
};

/// A place where paths meet.
struct Recorder::Join {
  struct Arrival {
    loops::Body* place;  ///< For the statements that move its values to their holders.
    std::vector<Value> state;
    std::vector<bool> can_copy;
  };

  int label = -1;
  int depth = 0;
  loops::Body* before = nullptr;
  std::vector<Arrival> arrivals;
  std::vector<Value> merged;
};

}  // namespace tempe::lang
