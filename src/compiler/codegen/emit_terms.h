#pragma once

#include <map>
#include <unordered_map>

#include "compiler/codegen/vector_builder.h"
#include "loops/code.h"
#include "loops/lanes.h"

namespace tempe::compiler {

/// The values of a loop's terms within one function, and its variables and memories.
class TermEmitter {
 public:
  /// While a loop runs in vectors.
  struct Vectors {
    loops::Lanes* lanes = nullptr;
    int counter = -1;  ///< Its variable holds the first lane's value.
    int width = 0;
    llvm::Value* mask = nullptr;
    std::unordered_map<loops::Term, llvm::Value*> loaded;  ///< Loads that this round has made already.
  };

  /// The builder is at the start of a function whose first parameter is the code's arguments.
  TermEmitter(const loops::Code& code, VectorBuilder& builder);

  /// Terms are evaluated anew in each statement.
  void begin_statement() { values_.clear(); }

  bool varies(loops::Term term) const { return vectors.lanes != nullptr && vectors.lanes->varies(term); }
  /// A vector if the term varies, and else a scalar.
  llvm::Value* value(loops::Term term);
  llvm::Value* vector(loops::Term term);

  /// Gives a variable a new place, of the value's type, and the value.
  void declare(int variable, llvm::Value* value);
  llvm::Value* get(int variable);
  void set(int variable, llvm::Value* value);
  llvm::AllocaInst* place(llvm::Type* type);

  /// Whether the load's place follows from the loop's counter, and from what is known before the loop.
  bool is_placed_before(loops::Term load, const loops::Statement& loop) const;
  /// Of the first lane, along the axes whose subscripts grow evenly.
  llvm::Value* address(const loops::Expression& load);
  void store(loops::Term target, loops::Term term);
  llvm::Value* argument_address(int position);

  Vectors vectors;
  std::unordered_map<int, llvm::AllocaInst*> variables;

 private:
  llvm::Value* compute(loops::Term term);
  llvm::Value* load(loops::Term term);
  llvm::Value* first_lane(loops::Term term);
  llvm::Value* lane_stride(const loops::Expression& load);
  /// Tells LLVM which memory the loads and stores that `emit` writes are of.
  void access(int memory, llvm::function_ref<void()> emit);

  const loops::Program& program_;
  VectorBuilder& b_;
  llvm::Function& function_;
  std::unordered_map<loops::Term, llvm::Value*> values_;
  std::vector<llvm::Value*> addresses_;
  std::vector<std::vector<llvm::Value*>> strides_;
};

}  // namespace tempe::compiler
