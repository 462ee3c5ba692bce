#include "reorder.h"

#include <isl/aff.h>
#include <isl/schedule_node.h>
#include <isl/space.h>
#include <isl/val.h>

#include <utility>

#include "cost.h"
#include "independence.h"
#include "scop.h"
#include "tempe/loops/distribute.h"
#include "tempe/loops/tidy.h"

namespace tempe::polyhedral {
namespace {

constexpr int kTile = 32;
constexpr int kInnermostTile = 256;

/// Tiles a band whose loops may be interchanged. `user` points at which, counted from the last, goes
/// innermost.
isl_schedule_node* tile_band(isl_schedule_node* node, void* user) {
  if (isl_schedule_node_get_type(node) != isl_schedule_node_band ||
      isl_schedule_node_band_get_permutable(node) != isl_bool_true)
    return node;
  const int count = isl_schedule_node_band_n_member(node);
  if (count < 2) return node;
  const int innermost = std::max(0, count - 1 - *static_cast<int*>(user));
  isl_ctx* context = isl_schedule_node_get_ctx(node);
  isl_multi_val* sizes = isl_multi_val_zero(isl_schedule_node_band_get_space(node));
  for (int i = 0; i < count; ++i)
    sizes = isl_multi_val_set_val(sizes, i,
                                  isl_val_int_from_si(context, i == innermost ? kInnermostTile : kTile));
  node = isl_schedule_node_child(isl_schedule_node_band_tile(node, sizes), 0);

  isl_multi_union_pw_aff* points = isl_schedule_node_band_get_partial_schedule(node);
  isl_union_pw_aff* moved = isl_multi_union_pw_aff_get_at(points, innermost);
  for (int i = innermost; i + 1 < count; ++i) {
    isl_union_pw_aff* next = isl_multi_union_pw_aff_get_at(points, i + 1);
    points = isl_multi_union_pw_aff_set_at(points, i, next);
  }
  points = isl_multi_union_pw_aff_set_at(points, count - 1, moved);
  return isl_schedule_node_parent(
      isl_schedule_node_insert_partial_schedule(isl_schedule_node_delete(node), points));
}

}  // namespace

std::optional<Body> reorder(loops::Builder& builder, const Statement& loop) {
  constexpr size_t kMostPieces = 6;
  constexpr size_t kMostTries = 3;
  constexpr double kClearlyLess = 0.6;
  constexpr double kWorthIt =
      1 << 22;  // Of cost, for each pair of pieces: that is how the time of isl grows.
  const Program& program = builder.program;
  bool is_sized = true;
  for_each_within(loop, [&](const Statement& s) { is_sized &= s.kind != Kind::For || s.rounds > 0; });
  const double cost = is_sized ? cost_of(program, {loop}) : 0;
  const std::optional<Scop> scop = cost >= kWorthIt ? Scop::of(program, loop) : std::nullopt;
  const size_t pieces = scop ? scop->pieces().size() : 0;
  if (!scop || pieces > kMostPieces || cost < kWorthIt * static_cast<double>(pieces * pieces))
    return std::nullopt;
  size_t depth = 0;
  for (const Scop::Piece& piece : scop->pieces()) depth = std::max(depth, piece.loops.size());
  if (depth < 2) return std::nullopt;

  const Context context;
  isl_options_set_schedule_max_coefficient(context.get(), 4);
  isl_options_set_schedule_max_constant_term(context.get(), 16);
  isl_options_set_schedule_maximize_band_depth(context.get(), 1);
  isl_options_set_tile_scale_tile_loops(context.get(), 0);
  isl_options_set_tile_shift_point_loops(context.get(), 0);
  const Relation dependences = scop->dependences(context);
  isl_schedule_constraints* constraints = isl_schedule_constraints_on_domain(scop->domain(context).release());
  constraints = isl_schedule_constraints_set_validity(constraints, copy(dependences));
  constraints = isl_schedule_constraints_set_coincidence(constraints, copy(dependences));
  constraints = isl_schedule_constraints_set_proximity(constraints, copy(dependences));
  const Schedule found(isl_schedule_constraints_compute_schedule(constraints));

  std::optional<Body> best;
  double least = kClearlyLess * cost;
  for (int innermost = 0; found && std::cmp_less(innermost, std::min(depth, kMostTries)); ++innermost) {
    context.start_counting();
    std::optional<Body> body =
        scop->rewritten(builder, Schedule(isl_schedule_map_schedule_node_bottom_up(
                                     isl_schedule_copy(found.get()), tile_band, &innermost)));
    if (!body) break;
    loops::open_blocks(*body);
    find_independent_loops(program, *body);
    bool is_known = true;
    loops::for_each_statement(*body,
                              [&](const Statement& s) { is_known &= s.kind != Kind::For || s.rounds > 0; });
    if (const double own = cost_of(program, *body); is_known && own < least) {
      least = own;
      best = std::move(body);
    }
  }
  return best;
}

}  // namespace tempe::polyhedral
