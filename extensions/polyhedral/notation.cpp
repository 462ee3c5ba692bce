#include "notation.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "tempe/loops/affine.h"

namespace tempe::polyhedral {

using loops::Expression;
using enum ScalarOp;

Notation::Notation(const Program& program, const Statement& loop) : program_(program) {
  for_each_within(loop, [&](const Statement& s) {
    if (s.kind == Kind::For) counters_.insert(s.id);
    if (s.kind == Kind::Declare) definitions_[s.id] = s.terms[0];
    if (s.kind == Kind::Assign || s.kind == Kind::Fold) changed_.insert(s.id);
    if (s.kind == Kind::Store) written_groups_.insert(program.memories[program[s.terms[1]].id].group);
  });
}

std::optional<std::string> Notation::affine(Term term) {
  if (program_[term].type != DType::I64) return std::nullopt;
  const loops::Affine form = loops::Affine::of(program_, term);
  std::string text = fmt::format("({}", form.constant);
  for (const auto& [atom, factor] : form.factors) {
    const Expression& e = program_[atom];
    std::optional<std::string> part;
    if (e.kind == Expression::Kind::Variable && !changed_.contains(e.id)) {
      const auto definition = definitions_.find(e.id);
      if (definition == definitions_.end() && !counters_.contains(e.id)) parameters_.insert(e.id);
      part = definition == definitions_.end() ? fmt::format("v{}", e.id) : affine(definition->second);
    } else if (e.kind == Expression::Kind::Map &&
               (e.op == Min || e.op == Max || e.op == FloorDiv || e.op == Mod)) {
      const std::optional<std::string> x = affine(e.operands[0]);
      const std::optional<std::string> y = affine(e.operands[1]);
      const int64_t divisor = program_.constant(e.operands[1]).value_or(Scalar(0)).as<int64_t>();
      if (x && y && (e.op == Min || e.op == Max)) part = fmt::format("{}({}, {})", info(e.op).name, *x, *y);
      if (x && e.op == FloorDiv && divisor > 0) part = fmt::format("floor({}/{})", *x, divisor);
      if (x && e.op == FloorDiv && divisor < 0)
        part = fmt::format("floor((-{})/{})", *x, -static_cast<uint64_t>(divisor));
      if (x && e.op == Mod && divisor > 0) part = fmt::format("{0} - {1}*floor({0}/{1})", *x, divisor);
    }
    if (!part) return std::nullopt;
    text += fmt::format(" {} {}*({})", factor < 0 ? '-' : '+',
                        factor < 0 ? -static_cast<uint64_t>(factor) : factor, *part);
  }
  return text + ")";
}

std::optional<std::string> Notation::condition(Term term) {
  const Expression& e = program_[term];
  if (e.kind == Expression::Kind::Variable && definitions_.contains(e.id) && !changed_.contains(e.id))
    return condition(definitions_.at(e.id));
  if (e.kind != Expression::Kind::Map) return std::nullopt;
  static const std::map<ScalarOp, const char*> kForms = {
      {Lt, "({} < {})"},    {Le, "({} <= {})"}, {Eq, "({} = {})"}, {Ne, "({} != {})"},
      {And, "({} and {})"}, {Or, "({} or {})"}, {Not, "(not {})"}};
  const auto form = kForms.find(e.op);
  if (form == kForms.end()) return std::nullopt;
  const auto operand = [&](Term part) {
    return info(e.op).result == ScalarOpInfo::Result::Bool ? affine(part) : condition(part);
  };
  const std::optional<std::string> x = operand(e.operands.front());
  const std::optional<std::string> y = e.op == Not ? x : operand(e.operands.back());
  return x && y ? std::optional(fmt::format(fmt::runtime(form->second), *x, *y)) : std::nullopt;
}

std::optional<std::string> Notation::bounds(const Statement& loop) {
  const std::optional<std::string> first = affine(loop.terms[0]);
  const std::optional<std::string> end = affine(loop.terms[1]);
  if (!counters_.contains(loop.id)) parameters_.insert(loop.id);
  return first && end ? std::optional(fmt::format("{} <= v{} < {}", *first, loop.id, *end)) : std::nullopt;
}

std::string Notation::piece(const Points& points, const std::string& target) {
  std::string text = target.empty() ? points.tuple : fmt::format("{} -> {}", points.tuple, target);
  if (points.constraints.empty()) return text;
  const std::string all = fmt::to_string(fmt::join(points.constraints, " and "));
  return points.hidden.empty()
             ? fmt::format("{} : {}", text, all)
             : fmt::format("{} : exists ({} : {})", text, fmt::join(points.hidden, ", "), all);
}

std::string Notation::whole(const std::vector<std::string>& pieces) const {
  std::vector<std::string> names;
  names.reserve(parameters_.size());
  for (const int variable : parameters_) names.push_back(fmt::format("v{}", variable));
  return fmt::format("[{}] -> {{ {} }}", fmt::join(names, ", "), fmt::join(pieces, "; "));
}

void Notation::add_access(Term load, const Points& points, bool writes) {
  const Expression& e = program_[load];
  const int group = program_.memories[e.id].group;
  if ((!notes_all && !written_groups_.contains(group)) || ignored_memories.contains(e.id)) return;
  // Of memories that overlap in some way, any element may be any other. So may one at a computed position.
  const bool is_alone = std::ranges::count(program_.memories, group, &loops::Memory::group) == 1;
  if (!is_alone) inexact = "its arrays overlap";
  Access& access =
      accesses_.emplace_back(Access{.points = points, .array = fmt::format("m{}", group), .writes = writes});
  for (size_t axis = 0; is_alone && axis < e.operands.size(); ++axis) {
    access.element.push_back(fmt::format("e{}", axis));
    if (const std::optional<std::string> subscript = affine(e.operands[axis])) {
      access.points.constraints.push_back(fmt::format("e{} = {}", axis, *subscript));
    } else {
      inexact = "an index is computed from data, or is not linear";
    }
  }
}

void Notation::add_accesses(const Statement& statement, Points points) {
  const auto add_variable = [&](int id, bool writes) {
    if (shared_variables.contains(id)) accesses_.push_back({points, fmt::format("s{}", id), {}, writes});
  };
  std::vector<Term> read = statement.terms;
  if (statement.kind == Kind::Store) {
    add_access(read[1], points, true);
    read = program_[read[1]].operands;
    read.push_back(statement.terms[0]);
  }
  for (const Term term : loops::parts_of(program_, read)) {
    if (program_[term].kind == Expression::Kind::Load) add_access(term, points, false);
    if (program_[term].kind == Expression::Kind::Variable) add_variable(program_[term].id, false);
  }
  if (statement.kind == Kind::Fold) add_variable(statement.id, false);
  if (statement.kind == Kind::Declare || statement.kind == Kind::Assign || statement.kind == Kind::Fold)
    add_variable(statement.id, true);

  std::optional<std::string> holds;
  if (statement.kind == Kind::For) {
    points.hidden.push_back(fmt::format("v{}", statement.id));
    holds = bounds(statement);
    if (!holds) inexact = "a bound is computed from data, or is not linear";
  } else if (statement.kind == Kind::If) {
    holds = condition(statement.terms[0]);
    if (!holds) inexact = "a condition is computed from data, or is not linear";
  }
  if (holds) points.constraints.push_back(*holds);
  for (const Statement& inner : statement.body) add_accesses(inner, points);
  if (holds) points.constraints.back() = fmt::format("(not {})", *holds);
  for (const Statement& inner : statement.otherwise) add_accesses(inner, points);
}

Relation Notation::conflicts(const Context& context, std::string_view array) const {
  const auto relation = [&](bool only_writes) {
    std::set<std::string> pieces;
    for (const auto& [points, name, element, writes] : accesses_) {
      if ((writes || !only_writes) && (array.empty() || name == array))
        pieces.insert(piece(points, fmt::format("{}[{}]", name, fmt::join(element, ", "))));
    }
    return context.relation(whole({pieces.begin(), pieces.end()})).release();
  };
  const Relation pairs(isl_union_map_apply_range(relation(true), isl_union_map_reverse(relation(false))));
  return Relation(isl_union_map_union(isl_union_map_reverse(copy(pairs)), copy(pairs)));
}

}  // namespace tempe::polyhedral
