#include "from_ast.h"

#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/val.h>

namespace tempe::polyhedral {
namespace {

using enum ScalarOp;
using Node = Owned<isl_ast_node, isl_ast_node_free>;
using Expr = Owned<isl_ast_expr, isl_ast_expr_free>;

Expr argument(const Expr& operation, int position) {
  return Expr(isl_ast_expr_op_get_arg(operation.get(), position));
}

std::string name_in(const Expr& identifier) {
  const Owned<isl_id, isl_id_free> id(isl_ast_expr_id_get_id(identifier.get()));
  return isl_id_get_name(id.get());
}

class AstWriter {
 public:
  AstWriter(loops::Builder& builder, const WritePiece& write_piece)
      : b_(builder), write_piece_(write_piece) {}

  void write(const Node& node) {
    switch (isl_ast_node_get_type(node.get())) {
      case isl_ast_node_for: return write_for(node);
      case isl_ast_node_if:
        return b_.branch(
            truth(Expr(isl_ast_node_if_get_cond(node.get()))),
            [&] { write(Node(isl_ast_node_if_get_then_node(node.get()))); },
            [&] {
              if (isl_ast_node_if_has_else_node(node.get()) == isl_bool_true)
                write(Node(isl_ast_node_if_get_else_node(node.get())));
            });
      case isl_ast_node_block: {
        const Owned<isl_ast_node_list, isl_ast_node_list_free> children(
            isl_ast_node_block_get_children(node.get()));
        for (int i = 0; i < isl_ast_node_list_size(children.get()); ++i)
          write(Node(isl_ast_node_list_get_at(children.get(), i)));
        return;
      }
      default: break;
    }
    const Expr call(isl_ast_node_user_get_expr(node.get()));
    std::vector<Term> counters;
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(call.get()); ++i)
      counters.push_back(term(argument(call, i)));
    write_piece_(std::stoul(name_in(argument(call, 0)).substr(1)), counters);
  }

 private:
  /// isl's condition is one upper bound of the counter.
  void write_for(const Node& node) {
    const std::string name = name_in(Expr(isl_ast_node_for_get_iterator(node.get())));
    const Term first = b_.let(term(Expr(isl_ast_node_for_get_init(node.get()))));
    const auto write_body = [&](Term counter) {
      counters_[name] = counter;
      write(Node(isl_ast_node_for_get_body(node.get())));
    };
    if (isl_ast_node_for_is_degenerate(node.get()) == isl_bool_true) return write_body(first);
    const Expr condition(isl_ast_node_for_get_cond(node.get()));
    const bool is_inclusive = isl_ast_expr_op_get_type(condition.get()) == isl_ast_expr_op_le;
    const Term end = b_.add(term(argument(condition, 1)), b_.number(is_inclusive ? 1 : 0));
    const Term step = term(Expr(isl_ast_node_for_get_inc(node.get())));
    if (b_.known(step) == 1) return b_.loop(first, end, false, write_body);
    const Term count = b_.map(FloorDiv, {b_.add(b_.sub(end, first), b_.sub(step, b_.number(1))), step});
    b_.loop(b_.number(0), count, false, [&](Term round) { write_body(b_.add(first, b_.mul(round, step))); });
  }

  Term truth(const Expr& e) { return b_.cast(term(e), DType::Bool); }

  Term term(const Expr& e) {
    if (isl_ast_expr_get_type(e.get()) == isl_ast_expr_int)
      return b_.number(
          isl_val_get_num_si(Owned<isl_val, isl_val_free>(isl_ast_expr_int_get_val(e.get())).get()));
    if (isl_ast_expr_get_type(e.get()) == isl_ast_expr_id) {
      const std::string name = name_in(e);
      if (counters_.contains(name)) return counters_.at(name);
      return b_.program.add({.kind = loops::Expression::Kind::Variable, .id = std::stoi(name.substr(1))});
    }
    static const std::map<isl_ast_expr_op_type, ScalarOp> kOperations = {{isl_ast_expr_op_and, And},
                                                                         {isl_ast_expr_op_and_then, And},
                                                                         {isl_ast_expr_op_or, Or},
                                                                         {isl_ast_expr_op_or_else, Or},
                                                                         {isl_ast_expr_op_max, Max},
                                                                         {isl_ast_expr_op_min, Min},
                                                                         {isl_ast_expr_op_add, Add},
                                                                         {isl_ast_expr_op_sub, Sub},
                                                                         {isl_ast_expr_op_mul, Mul},
                                                                         {isl_ast_expr_op_div, FloorDiv},
                                                                         {isl_ast_expr_op_fdiv_q, FloorDiv},
                                                                         {isl_ast_expr_op_pdiv_q, FloorDiv},
                                                                         {isl_ast_expr_op_pdiv_r, Mod},
                                                                         {isl_ast_expr_op_zdiv_r, Mod},
                                                                         {isl_ast_expr_op_eq, Eq},
                                                                         {isl_ast_expr_op_le, Le},
                                                                         {isl_ast_expr_op_lt, Lt},
                                                                         {isl_ast_expr_op_ge, Le},
                                                                         {isl_ast_expr_op_gt, Lt}};
    const isl_ast_expr_op_type type = isl_ast_expr_op_get_type(e.get());
    if (type == isl_ast_expr_op_minus) return b_.sub(b_.number(0), term(argument(e, 0)));
    if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select)
      return b_.map(Select, {truth(argument(e, 0)), term(argument(e, 1)), term(argument(e, 2))});
    const ScalarOp op = kOperations.at(type);
    const auto operand = [&](int i) {
      return op == And || op == Or ? truth(argument(e, i)) : term(argument(e, i));
    };
    if (type == isl_ast_expr_op_ge || type == isl_ast_expr_op_gt) return b_.map(op, {operand(1), operand(0)});
    Term result = operand(0);
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(e.get()); ++i) result = b_.map(op, {result, operand(i)});
    return result;
  }

  loops::Builder& b_;
  const WritePiece& write_piece_;
  std::map<std::string, Term> counters_;
};

}  // namespace

bool write_schedule(loops::Builder& builder, Schedule schedule, const WritePiece& write_piece) {
  if (!schedule) return false;
  isl_ctx* context = isl_schedule_get_ctx(schedule.get());
  isl_options_set_ast_build_atomic_upper_bound(context, 1);
  const Owned<isl_ast_build, isl_ast_build_free> build(isl_ast_build_alloc(context));
  const Node root(isl_ast_build_node_from_schedule(build.get(), schedule.release()));
  if (!root) return false;
  isl_ctx_set_max_operations(context, 0);  // Reading the tree must not fail halfway.
  isl_ctx_reset_error(context);
  AstWriter(builder, write_piece).write(root);
  return isl_ctx_last_error(context) == isl_error_none;  // It gives 0 for a number past 64 bits.
}

}  // namespace tempe::polyhedral
