#include "compiler/text/text.h"

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

#include <cstring>

#include "base/settings.h"
#include "catalog/names.h"
#include "compiler/compile.h"
#include "compiler/export.h"
#include "compiler/passes.h"
#include "compiler/stage/planner.h"
#include "compiler/text/check.h"
#include "compiler/text/limits.h"

namespace tempe::compiler {
namespace {

using mlir::Operation;
using mlir::Value;

constexpr llvm::StringLiteral kAfter = "after";
constexpr llvm::StringLiteral kValues = "values";

/// How many passes have run after the named one.
size_t passes_done(std::string_view name) {
  const std::vector<std::string> names = pass_names();
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return found - names.begin();
  throw Error(ErrorKind::Name, fmt::format("unknown pass `{}`", name),
              fmt::format("in order, the choices are {}", fmt::join(names, ", ")));
}

std::string input_name(size_t number) { return fmt::format("arg{}", number); }

mlir::Attribute attribute_of(const Dense& elements, mlir::RankedTensorType type) {
  const unsigned width = type.getElementTypeBitWidth();
  llvm::SmallVector<llvm::APInt> all;
  for (int64_t i = 0; i < elements.size(); ++i) {
    int64_t offset = 0;
    for (int64_t axis = elements.rank(), rest = i; axis-- > 0; rest /= elements.shape[axis])
      offset += rest % elements.shape[axis] * elements.strides[axis];
    uint64_t bits = 0;
    std::memcpy(&bits, elements.data + (offset * size_of(elements.type)), size_of(elements.type));
    all.emplace_back(width, bits);
  }
  const mlir::ShapedType integers = type.clone(mlir::IntegerType::get(type.getContext(), width));
  return mlir::DenseElementsAttr::get(integers, all).bitcast(type.getElementType());
}

Dense elements_of(mlir::DenseElementsAttr attribute, Value input) {
  const Dense elements = Dense::allocate(ir::type_of(input), ir::shape_of(input));
  const auto integer =
      mlir::IntegerType::get(input.getContext(), attribute.getType().getElementTypeBitWidth());
  std::byte* out = elements.data;
  for (const llvm::APInt& element : attribute.bitcast(integer).getValues<llvm::APInt>()) {
    std::memcpy(out, element.getRawData(), size_of(elements.type));
    out += size_of(elements.type);
  }
  return elements;
}

/// A context whose first diagnostic becomes an `Error`, with its place in the text.
class Session {
 public:
  explicit Session(Location text = {}) : text_(std::move(text)) {
    context.loadDialect<ir::TempeDialect>();
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([this](mlir::Diagnostic& diagnostic) {
      if (!first_)
        first_.emplace(ErrorKind::Syntax, diagnostic.str(), "", place_of(diagnostic.getLocation()));
    });
  }

  void require(mlir::LogicalResult result) const {
    if (failed(result)) throw first_.value_or(Error(ErrorKind::Syntax, "the IR is not valid"));
  }

  [[noreturn]] void refuse(Operation* op, const std::string& message) const {
    throw Error(ErrorKind::Value, message, {}, place_of(op->getLoc()));
  }

  void run(ir::ProgramOp program, std::span<const PassRow> passes) const {
    for (const PassRow& pass : passes) {
      pass.run(program);
      require(mlir::verify(program));
    }
  }

  Location place_of(mlir::Location location) const {
    const auto place = location->findInstanceOf<mlir::FileLineColLoc>();
    if (!text_.source) return {};
    const std::string& all = text_.source->text;
    size_t at = text_.begin;
    for (unsigned line = 1; place && line < place.getLine() && at < text_.end; ++line)
      at = std::min(all.find('\n', at), all.size()) + 1;
    if (place && place.getColumn() > 0) at += place.getColumn() - 1;
    const auto caret = static_cast<uint32_t>(std::min<size_t>(at, text_.end));
    return {text_.source, caret, caret, caret};
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};

 private:
  Location text_;
  std::optional<Error> first_;
};

/// Also numbers the calls, whatever the text has for their sites.
void flatten(ir::ProgramOp root, const Session& session, ReadProgram& read) {
  llvm::DenseMap<Value, int> numbers;
  const auto add = [&](Value value, Primitive primitive, mlir::ValueRange operands) {
    std::vector<int> positions;
    for (const Value operand : operands) positions.push_back(numbers.at(operand));
    numbers[value] = static_cast<int>(read.program.values.size());
    read.program.values.push_back(
        {std::move(primitive), {ir::type_of(value), ir::shape_of(value)}, positions});
    read.places.push_back(session.place_of(value.getLoc()));
  };
  for (const Value input : root.getBody()->getArguments()) add(input, {}, {});
  root.getBody()->walk([&](Operation* op) {
    if (auto pipeline = mlir::dyn_cast<ir::PipelineOp>(op)) {
      for (const auto [outer, inner] : llvm::zip(op->getResults(), pipeline.getBody()->back().getOperands()))
        numbers.try_emplace(outer, numbers.lookup(inner));
    } else if (!mlir::isa<ir::YieldOp>(op)) {
      add(op->getResult(0), primitive_of(op), op->getOperands());
    }
    if (auto call = mlir::dyn_cast<ir::CallOp>(op)) {
      call.setSite(read.sites.size());
      read.sites.push_back(read.places.back());
    }
  });
}

std::vector<PrintedInput> values_in(ir::ProgramOp root, const Session& session) {
  std::vector<PrintedInput> values(root.getBody()->getNumArguments());
  if (!root->hasAttr(kValues)) return values;
  const auto given = root->getAttrOfType<mlir::DictionaryAttr>(kValues);
  if (!given)
    session.refuse(root, "`values` must be like {arg0 = dense<1.0> : tensor<f64>, arg1 = \"x.npy\"}");
  size_t found = 0;
  for (const mlir::BlockArgument input : root.getBody()->getArguments()) {
    const std::string name = input_name(input.getArgNumber());
    if (!given.contains(name)) continue;
    const auto elements = given.getAs<mlir::DenseElementsAttr>(name);
    if (const auto file = given.getAs<mlir::StringAttr>(name)) {
      values[input.getArgNumber()] = file.str();
    } else if (elements && elements.getType() == input.getType()) {
      values[input.getArgNumber()] = elements_of(elements, input);
    } else {
      session.refuse(root,
                     fmt::format("the value of {} is neither a file nor dense elements of its type", name));
    }
    ++found;
  }
  if (found < given.size()) session.refuse(root, "the program has a value for an argument that it lacks");
  return values;
}

/// Runs the passes from `first` on, on a copy.
runtime::Executable finish(ir::ProgramOp root, size_t first, const Session& session) {
  const mlir::OwningOpRef<ir::ProgramOp> copy = root.clone();
  try {
    session.run(*copy, all_passes().subspan(first));
    return load_plan(plan_program(*copy, host_target()));
  } catch (const InternalError& error) {
    session.refuse(root, fmt::format("the IR cannot be run as it is fused ({})", error.what()));
  }
}

}  // namespace

std::vector<std::string> pass_names() {
  std::vector<std::string> names = {"input"};
  for (const PassRow& pass : all_passes()) names.push_back(pass.name.str());
  return names;
}

void check_pass_name(std::string_view name) { passes_done(name); }

std::string print_program(const Program& program, std::span<const PrintedInput> inputs,
                          std::string_view after) {
  Session session;
  const mlir::OwningOpRef<ir::ProgramOp> root = ir::import_program(session.context, program);
  const size_t done = passes_done(after);
  session.run(*root, all_passes().first(done).subspan(program.optimise || done == 0 ? 0 : 1));

  mlir::Builder builder(&session.context);
  mlir::NamedAttrList values;
  for (const auto [input, value] : llvm::zip(root.get().getBody()->getArguments(), inputs)) {
    const std::string name = input_name(input.getArgNumber());
    if (const auto* file = std::get_if<std::string>(&value))
      values.append(name, builder.getStringAttr(*file));
    if (const auto* elements = std::get_if<Dense>(&value))
      values.append(name, attribute_of(*elements, mlir::cast<mlir::RankedTensorType>(input.getType())));
  }
  root.get()->setAttr(kAfter, builder.getStringAttr(after));
  if (!values.empty()) root.get()->setAttr(kValues, values.getDictionary(&session.context));

  std::string text;
  llvm::raw_string_ostream stream(text);
  root.get()->print(stream, mlir::OpPrintingFlags().useLocalScope());
  return text + "\n";
}

ReadProgram read_program(const std::shared_ptr<const Source>& source, size_t begin, size_t end) {
  const Location span = {source, static_cast<uint32_t>(begin), static_cast<uint32_t>(begin),
                         static_cast<uint32_t>(end)};
  check_nesting(span);
  Session session(span);
  mlir::Block top;
  const mlir::ParserConfig unverified(&session.context, false);
  session.require(mlir::parseSourceString(source->text.substr(begin, end - begin), &top, unverified));
  auto root = llvm::hasSingleElement(top) ? mlir::dyn_cast<ir::ProgramOp>(top.front()) : nullptr;
  if (!root)
    throw Error(ErrorKind::Syntax, "expected one tempe.program", {},
                {source, span.begin, span.begin, span.begin});
  root.removeStridesAttr();
  session.require(check_outline(root));
  session.require(mlir::verify(root));

  const auto after = root->getAttrOfType<mlir::StringAttr>(kAfter);
  size_t done = after ? passes_done(after.getValue()) : 0;
  const bool is_fused = done >= passes_done("fuse");
  session.require(check_structure(root, is_fused));
  if (done == 0 && root.getGuarded()) session.refuse(root, "a program cannot be guarded before any pass");

  ReadProgram read{.inputs = values_in(root, session)};
  flatten(root, session, read);
  // An edit may have undone what simplifying and anchoring promise to fusion, so they run again.
  if (!is_fused) done = std::min<size_t>(done, 1);
  read.executable = finish(root, done == 0 && !settings().optimise ? 1 : done, session);
  if (done == 0 && read.executable.plan.guarded) {
    read.executable.as_written = [plain = std::make_shared<runtime::Executable>(finish(root, 1, session))] {
      return plain;
    };
  } else {
    read.executable.as_written =
        [place = session.place_of(root.getLoc())]() -> std::shared_ptr<runtime::Executable> {
      throw Error(ErrorKind::Value, "the rewrites in this program do not hold for these inputs",
                  "they need finite values; run the IR from after `input`", place);
    };
  }
  return read;
}

}  // namespace tempe::compiler
