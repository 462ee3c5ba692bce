#include <gtest/gtest.h>

#include <random>

#include "lang/daphne/parser.h"
#include "lang/diagnostic.h"
#include "lang/prepare.h"

namespace tempe::lang {
namespace {

constexpr std::string_view kScript = R"(
def f(a: matrix<f64>, b, ) -> f64, si64 { if (b) return sum(a), 1; else { return 0.5e-3, -2; } }
def g(x) { return x ^ 2; }  // A comment.
X = rand($rows ?? 1_000, 3, 0.0, 1.0f, 1, seed=7); /* Another. */ s = "a\n\"b";
for (i in 1:10:2) { u, X[i, 1:] = f(X[[X[, 0] > 0, ]], b=i % 2 == 0 && true); }
do X = map(X, g) @ t([1, 2, 3](1, )); while (as.scalar<f64>(X[:1, -1]) < inf ? 1u : 0);
while (nan | 0) { print(s + 1, false); }
)";

Program prepared(std::string_view text) {
  daphne::ScriptArguments arguments;
  Program program = daphne::parse(std::make_shared<const Source>("test", std::string(text)), arguments);
  prepare(program);
  return program;
}

TEST(DaphneParser, MutatedScriptsAreAcceptedOrRefusedWithAPlace) {
  EXPECT_NO_THROW(prepared(kScript));
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text(kScript);
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t at = random() % (text.size() + 1);
      switch (random() % 8) {
        case 0: text.resize(at); break;
        case 1: text.insert(at, 1, static_cast<char>(random())); break;
        case 2:
        case 3:
        case 4: text.erase(at, 1 + random() % 6); break;
        default: text.insert(at, kScript.substr(random() % kScript.size(), 1 + random() % 12));
      }
    }
    try {
      prepared(text);
    } catch (const Error& error) {
      ASSERT_TRUE(format_error(error).starts_with("test:")) << text;
    }
  }
}

TEST(Invariants, TheLargestUnchangedExpressionBelongsToTheOutermostLoop) {
  const Program program = prepared("X = [1]; w = X; for (i in 1:2) for (j in 1:2) w = t(X) @ X @ w;");
  const Statement& outer = program.main.body.statements[2];
  const Expr& product = outer.blocks[0].statements[0].blocks[0].statements[0].expressions[0];
  ASSERT_EQ(product.operands[0].kind, Expr::Kind::Invariant);
  EXPECT_EQ(product.operands[0].operands[0].name, "@");
  EXPECT_EQ(outer.loop.invariants, std::vector{product.operands[0].slot});
  EXPECT_EQ(outer.loop.carried, std::vector{product.operands[1].slot});
  EXPECT_TRUE(product.operands[1].last_use);
}

}  // namespace
}  // namespace tempe::lang
