#include "emit/loop_nest.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "tempe/loops/within.h"

namespace tempe::device {
namespace {

using loops::Expression;
using loops::Statement;
using Kind = Statement::Kind;

constexpr int kRounds = 4;  // That one thread takes. They load together, and neighbouring rows share loads.
constexpr int64_t kSmall = 8;
constexpr double kUnknownRounds = 1024;

std::set<int> variables_made_in(const Statement& statement) {
  std::set<int> variables;
  for_each_within(statement, [&](const Statement& s) {
    if (s.kind == Kind::Declare || s.kind == Kind::For) variables.insert(s.id);
  });
  return variables;
}

double rounds_of(const Statement& loop) { return loop.rounds > 0 ? loop.rounds : kUnknownRounds; }

class NestEmitter {
 public:
  NestEmitter(const loops::Program& program, const Statement& statement, const Traits& traits)
      : program_(program),
        statement_(statement),
        traits_(traits),
        source_(traits),
        own_(variables_made_in(statement)) {}

  LoopNest run() {
    for (const Statement* s = &statement_; s != nullptr && is_level(*s);
         s = s->body.size() == 1 ? &s->body.front() : nullptr) {
      nest_.levels.push_back({s});
      nest_.points *= rounds_of(*s);
    }
    for_each_within(statement_, [&](const Statement& s) { nest_.has_checks |= s.kind == Kind::Check; });
    if (nest_.has_checks) source_.line("if (*{} != 0) return;", status());
    for (const int variable : own_)
      source_.line("{} v{};", source_.type(program_.variables[variable]), variable);
    int threads = 1;
    if (nest_.levels.empty()) {
      emit(statement_);
    } else {
      threads = emit_levels();
    }
    nest_.launch = source_.finish(1, threads);
    return std::move(nest_);
  }

 private:
  /// Whether its rounds are independent, and the host can say which they are.
  bool is_level(const Statement& s) const {
    return s.kind == Kind::For && s.independent &&
           std::ranges::none_of(parts_of(program_, s.terms), [&](loops::Term term) {
             const Expression& e = program_[term];
             return e.kind == Expression::Kind::Load ||
                    (e.kind == Expression::Kind::Variable && own_.contains(e.id));
           });
  }

  std::string status() {
    if (!traits_.has_wide_atomics) throw Declined("it cannot report an index that is out of range");
    return source_.pointer(LoopNest::kStatusBuffer, DType::I64, true);
  }

  int emit_levels() {
    LoopNest::Level& repeated = nest_.levels[nest_.levels.size() - std::min<size_t>(nest_.levels.size(), 2)];
    const bool is_inner = &repeated == &nest_.levels.back();
    const int rounds =
        nest_.points >= 1024.0 * kRounds && rounds_of(*repeated.loop) >= 4 * kRounds ? kRounds : 1;
    std::vector<std::string> inside;
    int threads = 1;
    int step = 1;
    source_.line("u32 group = GROUP;");
    for (LoopNest::Level& level : std::views::reverse(nest_.levels)) {
      const auto wanted = std::bit_ceil(static_cast<uint64_t>(rounds_of(*level.loop)));
      const int most =
          threads == 1 && !is_inner ? std::max(1, traits_.threads / 2) : traits_.threads / threads;
      const auto lanes = static_cast<int>(std::min<uint64_t>(wanted, most));
      const int own = &level == &repeated ? rounds : 1;
      if (&level == &repeated && is_inner) step = lanes;
      level.tile = lanes * own;
      level.numbers = source_.next_number();
      const std::string begin = source_.number(0);
      const std::string end = source_.number(0);
      const std::string tiles = source_.number(0);
      const int id = level.loop->id;
      source_.line("v{} = {} + (i64)(group % (u32){}) * {} + THREAD / {} % {} * {};", id, begin, tiles,
                   level.tile, threads, lanes, is_inner ? 1 : own);
      source_.line("group /= (u32){};", tiles);
      source_.line("const i64 end{} = {};", id, end);
      source_.line("if (v{0} >= end{0}) return;", id);
      threads *= lanes;
    }
    const loops::Body& body = nest_.levels.back().loop->body;
    const int id = repeated.loop->id;
    if (rounds > 1) {
      source_.open("if (v{0} + {1} < end{0})", id, (rounds - 1) * step);
      source_.open("UNROLL for (int round = 0; round < {}; ++round, v{} += {})", rounds, id, step);
      emit(body);
      source_.close();
      source_.line("return;");
      source_.close();
      source_.open("ROLLED for (; v{0} < end{0}; v{0} += {1})", id, step);
    }
    emit(body);
    source_.close(rounds > 1 ? 1 : 0);
    return threads;
  }

  /// Sizes are arguments, so that arrays of other lengths share the kernel.
  std::string size(std::pair<int, int> key, int64_t value) {
    if (std::abs(value) <= kSmall) return std::to_string(value);
    const auto [entry, is_new] = sizes_.try_emplace(key);
    if (is_new) entry->second = source_.number(value);
    return entry->second;
  }

  static std::string name(loops::Term term) { return fmt::format("e{}", term); }

  std::string element(const Expression& load, bool writes) {
    const loops::Memory& memory = program_.memories[load.id];
    std::string position = "0";
    for (const int axis : std::views::iota(0, static_cast<int>(load.operands.size())))
      position +=
          fmt::format(" + {} * {}", name(load.operands[axis]), size({load.id, axis}, memory.strides[axis]));
    return fmt::format("{}[{}]", source_.pointer(load.id, memory.type, writes), position);
  }

  std::string formula(loops::Term term) {
    const Expression& e = program_[term];
    switch (e.kind) {
      case Expression::Kind::Constant:
        if (e.type == DType::I64 && static_cast<int64_t>(e.bits) > kSmall)
          return size({-1, term}, static_cast<int64_t>(e.bits));
        return source_.constant(Scalar::load(e.type, &e.bits));
      case Expression::Kind::Variable:
        return own_.contains(e.id) ? fmt::format("v{}", e.id) : source_.scalar(e.id, e.type);
      case Expression::Kind::Load: return element(e, false);
      case Expression::Kind::Map: break;
    }
    std::vector<std::string> operands;
    std::ranges::transform(e.operands, std::back_inserter(operands), name);
    return source_.apply(e.op, program_[e.operands.back()].type, e.type, operands);
  }

  void emit(const loops::Body& body) {
    for (const Statement& statement : body) emit(statement);
  }

  void emit(const Statement& s) {
    std::vector<loops::Term> needed = s.terms;
    if (s.kind == Kind::Store) {
      needed = program_[s.terms[1]].operands;
      needed.push_back(s.terms[0]);
    }
    source_.open("");
    for (const loops::Term term : parts_of(program_, needed))
      source_.line("const {} {} = {};", source_.type(program_[term].type), name(term), formula(term));
    emit_effect(s);
    source_.close();
  }

  void emit_effect(const Statement& s) {
    const auto given = [&](size_t i) { return i < s.terms.size() ? name(s.terms[i]) : "0"; };
    switch (s.kind) {
      case Kind::Store: return source_.line("{} = {};", element(program_[s.terms[1]], true), given(0));
      case Kind::Fold:
        return source_.line(
            "v{} = {};", s.id,
            source_.apply(s.op, program_.variables[s.id], fmt::format("v{}", s.id), given(0)));
      case Kind::Check:
        source_.open("if (!{})", given(0));
        source_.line("if (SWAP_IF_64({0}, (u64)0, (u64){1}) == 0) {{ {0}[1] = {2}; {0}[2] = {3}; }}",
                     status(), s.site + 1, given(1), given(2));
        source_.line("return;");
        return source_.close();
      case Kind::If:
        source_.open("if ({})", given(0));
        emit(s.body);
        source_.close();
        source_.open("else");
        emit(s.otherwise);
        return source_.close();
      case Kind::For:
        source_.open("for (v{0} = {1}; v{0} < {2}; ++v{0})", s.id, given(0), given(1));
        emit(s.body);
        return source_.close();
      case Kind::Block:
        labels_[s.id] = ++label_count_;
        emit(s.body);
        return source_.line("after{}:;", labels_[s.id]);
      case Kind::Exit: return source_.line("goto after{};", labels_.at(s.id));
      default: return source_.line("v{} = {};", s.id, given(0));
    }
  }

  const loops::Program& program_;
  const Statement& statement_;
  const Traits& traits_;
  Source source_;
  std::set<int> own_;
  LoopNest nest_;
  std::map<std::pair<int, int>, std::string> sizes_;
  std::map<int, int> labels_;
  int label_count_ = 0;
};

}  // namespace

bool can_be_kernel(const Statement& statement) {
  const std::set<int> variables = variables_made_in(statement);
  std::set<int> blocks;
  bool can = true;
  for_each_within(statement, [&](const Statement& s) {
    if (s.kind == Kind::Block) blocks.insert(s.id);
    if (s.kind == Kind::Assign || s.kind == Kind::Fold) can &= variables.contains(s.id);
    if (s.kind == Kind::Exit) can &= blocks.contains(s.id);
    can &= s.kind != Kind::Repeat && s.kind != Kind::Allocate && s.kind != Kind::Routine &&
           s.kind != Kind::Recur;
  });
  return can;
}

LoopNest emit_loop_nest(const loops::Program& program, const Statement& statement, const Traits& traits) {
  return NestEmitter(program, statement, traits).run();
}

}  // namespace tempe::device
