#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>

#include "data/dense.h"
#include "loops/builder.h"

namespace tempe::loops {

using Point = std::span<const Term>;

/// Gives a symbol's element. `part` is 1 for the imaginary part, and else 0. It may write statements where
/// the builder is. Copies share the function, which holds those of all the operands.
class Element {
 public:
  Element() = default;
  template <std::invocable<Point, int> F>
    requires(!std::same_as<F, Element>)
  Element(F function)  // NOLINT(google-explicit-constructor): it stands for a function.
      : function_(std::make_shared<const Function>(std::move(function))) {}

  Term operator()(Point point, int part) const { return (*function_)(point, part); }

 private:
  using Function = std::function<Term(Point, int)>;
  std::shared_ptr<const Function> function_;
};

/// An array or a number inside a loop that is being recorded: its extents, and how to get any one element. So
/// a formula of slices costs nothing until it is stored, and is then one nest.
struct Symbol {
  DType type = DType::F64;
  std::vector<Term> extents;
  Element element;

  int memory = -1;  ///< If it is a view: then each element is a load of this memory, and can be stored to.
  bool is_whole = false;    ///< A view of all of its memory, as it lies.
  bool is_fixed = false;    ///< It is one value throughout, which no store changes.
  bool is_costly = false;   ///< Each element takes a loop.
  bool may_repeat = false;  ///< It names elements of a memory by positions in arrays.
  bool is_read_only = false;

  int rank() const { return static_cast<int>(extents.size()); }
  int parts() const { return is_complex(type) ? 2 : 1; }
};

/// A builder of statements on whole symbols. Nothing is checked for the user unless it says so.
class ArrayBuilder : public Builder {
 public:
  /// Constant arrays that the program reads, with their memories.
  std::vector<std::pair<int, Dense>> tables;

  /// What the largest operations are like, in points. Whole-array pipelines are better at large ones.
  struct Sizes {
    double temporary = 0;
    double single_sum = 0;  ///< With too few results to share among threads.
    double product = 0;     ///< Of two matrices.
    bool assigns = false;
  } sizes;

  std::vector<Term> numbers(const Shape& shape);
  /// None unless the extents are constants.
  std::optional<Shape> shape_of(const Symbol& x) const;
  /// About how many elements there are.
  double typical_size(Point extents) const;
  bool is_single(const Symbol& x) const;

  /// A number, or an array of `rank` axes of extent 1, with one term for each part.
  Symbol single(DType type, std::vector<Term> parts, int rank = 0);
  Symbol single(Term term) { return single(type_of(term), {term}); }
  Term first_element(const Symbol& x, int part = 0);

  /// An array that the loop is given. Its memory has a last axis of 2 if it is complex.
  Symbol input_array(std::string name, DType type, const Shape& shape, const Strides& strides);
  Symbol constant_array(const Dense& elements);
  /// With any contents.
  Symbol new_array(DType type, std::vector<Term> extents);
  /// The present value, in terms if it is single, and else in a new array.
  Symbol fixed(const Symbol& x);
  Symbol copy(const Symbol& x);

  /// The same elements, but no view.
  static Symbol formula(Symbol x);
  /// `place` gives the point of `x` for each point of the result.
  static Symbol rearranged(const Symbol& x, std::vector<Term> extents,
                           std::function<std::vector<Term>(Point)> place);
  Symbol slice(const Symbol& x, int axis, Term first, Term count, Term step);
  /// Drops the axis.
  Symbol pick(const Symbol& x, int axis, Term position);
  /// int64 symbols of one shape index the axes from `axis` on, and their shape takes the place of those axes.
  Symbol gather(const Symbol& x, int axis, const std::vector<Symbol>& positions);
  /// As in NumPy. Extents that are not known yet must turn out equal, which is checked.
  Symbol broadcast(const Symbol& x, Point extents);

  /// An index that counts from the end if it is negative, checked. The message has it as {0}, the extent as
  /// {1}.
  Term position(Term index, Term extent, const std::string& message);
  /// Likewise for each element of an int64 symbol.
  Symbol positions(const Symbol& indices, Term extent, const std::string& message);

  /// Stores a value of the view's type and extents. It goes through a copy, unless it is sure not to read an
  /// element that is overwritten before.
  void assign_array(const Symbol& target, const Symbol& value);
  /// The same, where it is not the user who assigns.
  void fill(const Symbol& target, const Symbol& value);

 private:
  void write(const Symbol& target, const Symbol& value);
  Axes memory_order(const Symbol& view);
  /// Whether the statements might read what they have overwritten. Their variables start at `first`.
  bool overlaps(const Body& nest, int first, bool is_complex);
};

}  // namespace tempe::loops
