#include "compiler/codegen/sliding_loads.h"

#include <llvm/Analysis/VectorUtils.h>

#include <set>

#include "loops/affine.h"

namespace tempe::compiler {
namespace {

using llvm::Value;
using loops::Expression;
using loops::Statement;
using loops::Term;

constexpr int64_t kLineBytes = 64;
constexpr int64_t kMostRegisters = 20;

/// Loads are of one row if they differ in nothing but the constant of the subscript that moves.
using RowName = std::tuple<int, std::vector<Term>, std::map<Term, int64_t>>;

/// None unless one subscript alone moves, and the position by one element.
std::optional<std::pair<RowName, int64_t>> row_and_offset(const loops::Program& program, loops::Lanes& lanes,
                                                          Term load) {
  std::vector<Term> subscripts = program[load].operands;
  const auto moves = [&](Term subscript) { return lanes.varies(subscript); };
  if (lanes.stride(load) != 1 || std::ranges::count_if(subscripts, moves) != 1) return std::nullopt;
  Term& moving = *std::ranges::find_if(subscripts, moves);
  if (lanes.step(moving) != 1) return std::nullopt;
  const loops::Affine form = loops::Affine::of(program, std::exchange(moving, -1));
  return std::pair(RowName(program[load].id, subscripts, form.factors), form.constant);
}

}  // namespace

SlidingLoads::SlidingLoads(const loops::Program& program, const Statement& loop, loops::Lanes& lanes,
                           int width, const Statement* store, TermEmitter& terms, VectorBuilder& builder)
    : program_(program), width_(width), terms_(terms), b_(builder) {
  std::set<int> written;
  for (const Statement& s : loop.body) {
    using enum Statement::Kind;
    // After a check or in a branch, a load need not be within bounds for all rounds.
    if (s.kind != Declare && s.kind != Store && s.kind != Fold) return;
    if (s.kind == Store) written.insert(program.memories[program[s.terms[1]].id].group);
  }
  std::map<RowName, std::map<int64_t, Term>> rows;
  for (const Term term : loops::parts_of(program, loop.body)) {
    const Expression& e = program[term];
    if (e.kind != Expression::Kind::Load || size_of(e.type) * width != kLineBytes ||
        written.contains(program.memories[e.id].group) || !terms.is_placed_before(term, loop)) {
      continue;
    }
    if (const auto place = row_and_offset(program, lanes, term)) rows[place->first][place->second] = term;
  }
  const auto stored = store != nullptr ? row_and_offset(program, lanes, store->terms[1]) : std::nullopt;
  for (const auto& [name, by_offset] : rows)
    add_row(by_offset, stored ? std::optional(stored->second) : std::nullopt);
}

void SlidingLoads::add_row(const std::map<int64_t, Term>& by_offset, std::optional<int64_t> aligned) {
  const int64_t least = by_offset.begin()->first;
  const int64_t gap = (((least - aligned.value_or(least)) % width_) + width_) % width_;
  const int64_t kept = ceil_div(by_offset.rbegin()->first - least + gap, width_);
  if (std::ssize(by_offset) < std::max<int64_t>(2, kept) || registers_ + kept > kMostRegisters) return;
  registers_ += kept;
  Row& row = rows_.emplace_back();
  for (const auto& [offset, term] : by_offset) row.loads[offset - least + gap] = term;
  llvm::Type* element = b_.constant(program_[by_offset.begin()->second].type, 0)->getType();
  for (int64_t i = 0; i < kept; ++i)
    row.kept.push_back(terms_.place(llvm::FixedVectorType::get(element, width_)));
}

Value* SlidingLoads::load(const Row& row, int64_t distance) {
  const auto [gap, first] = *row.loads.begin();
  const Expression& e = program_[first];
  Value* address = b_.advance(e.type, terms_.address(e), b_.getInt64(distance - gap));
  return b_.load(e.type, address, b_.getInt64(1), width_, nullptr);
}

void SlidingLoads::start() {
  terms_.begin_statement();
  for (const Row& row : rows_) {
    // What lies before the first load may be outside the array, and no round uses it.
    const int64_t gap = row.loads.begin()->first;
    Value* first = load(row, gap);
    b_.CreateStore(b_.CreateShuffleVector(first, first, llvm::createSequentialMask(width_ - gap, width_, 0)),
                   row.kept[0]);
    for (int64_t i = 1; i < std::ssize(row.kept); ++i) b_.CreateStore(load(row, i * width_), row.kept[i]);
  }
}

void SlidingLoads::advance() {
  terms_.begin_statement();
  for (const Row& row : rows_) {
    std::vector<Value*> vectors;
    vectors.reserve(row.kept.size() + 1);
    for (llvm::AllocaInst* kept : row.kept) vectors.push_back(b_.CreateLoad(kept->getAllocatedType(), kept));
    vectors.push_back(load(row, std::ssize(row.kept) * width_));
    for (const auto& [distance, term] : row.loads) {
      const auto [whole, lane] = std::div(distance, int64_t{width_});
      terms_.vectors.loaded[term] = lane == 0
                                        ? vectors[whole]
                                        : b_.CreateShuffleVector(vectors[whole], vectors[whole + 1],
                                                                 llvm::createSequentialMask(lane, width_, 0));
    }
    for (const auto& [i, kept] : llvm::enumerate(row.kept)) b_.CreateStore(vectors[i + 1], kept);
  }
}

}  // namespace tempe::compiler
