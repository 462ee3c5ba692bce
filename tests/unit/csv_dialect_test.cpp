#include "file_test.h"

namespace tempe::io {
namespace {

using namespace std::string_view_literals;

struct Case {
  std::string_view text;
  std::string_view expected;
  ReadOptions options;
};

class CsvDialect : public FileTest {
 protected:
  void expect_values(std::initializer_list<Case> cases, const std::string& name = "x.csv") const {
    for (const Case& c : cases) EXPECT_EQ(outcome(put(name, c.text), c.options), c.expected) << c.text;
  }

  void expect_errors(std::initializer_list<Case> cases) const {
    for (const Case& c : cases)
      EXPECT_TRUE(mentions(outcome(put("x.csv", c.text), c.options), c.expected)) << c.text;
  }
};

TEST_F(CsvDialect, FilesAsPeopleSaveThemGiveTheCleanResult) {
  for (const std::string_view text : {
           "1.5,-2\n3,40\n",
           "1.5,-2\n3,40",
           "1.5,-2\r\n3,40\r\n",
           "1.5,-2\r3,40\r",
           "1.5,-2\r\r\n3,40\n",
           "\ufeff1.5,-2\n3,40\n",
           "1.5;-2\n3;40\n",
           "1.5\t-2\n3\t40\n",
           "1.5|-2\n3|40\n",
           "1,5;-2\n3;40\n",
           "1,5\t-2\n3\t40\n",
           "\"1,5\",-2\n3,40\n",
           "sep=;\n1.5;-2\n3;40\n",
           "\xef\xbb\xbf\"sep=:\"\r\na:b\r\n1.5:-2\r\n3:40\r\n",
           "sep= \n1.5 -2\n3 40\n",
           "\"1.5\",\"-2\"\n\"3\", \" 40 \"\n",
           " 1.5 , -2 \n3,\t40\xc2\xa0\n",
           "1.5,\t-2\n3,\t40\n",
           "\n\n1.5,-2\n\n  \n3,40\n\n\n",
           "1.5,-2\n3,40\n,\n , \n",
           "1.5,-2,\n3,40,\n",
           "a;b;;\n1,5;-2;;\n3;40;;\n",
           "a,b\n1.5,-2,\n3,40\n",
           "a,b\n1.5,-2\n3,40\n",
           "x1,x2\n\n1.5,-2\n3,40\n",
           "inf,2nd try\n1.5,-2\n3,40\n",
           "\"a, \"\"b\"\"\",\"two\nlines\"\n1.5,-2\n3,40\n",
           "price, net;größe\n1,5;-2\n3;40\n",
           "温度,湿度\n1.5,-2\n3,40\n",
           "2024 report\n\na,b\n1.5,-2\n3,40\n",
           "Sales; all of them,\n,\na,b\n1.5,-2\n3,40\n",
           "Sales of 5\" disks\n1.5,-2\n3,40\n",
           "Source,Lab\n\na,b\n1.5,-2\n3,40\n",
           "# made: \"today\n# 1,2,3\na,b\n1.5,-2\n3,40\n",
           "# a,b\n1.5,-2\n3,40\n",
           ",a,b\n0,1.5,-2\n1,3,40\n",
           ",0,1\n0,1.5,-2\n1,3,40\n",
           "\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",3,40\n",
           "15E-1,\u22122\n+3.,.4e+02\n",
       }) {
    EXPECT_EQ(outcome(put("x.csv", text)), "1.5 -2; 3 40") << text;
  }
}

TEST_F(CsvDialect, SpecialValues) {
  expect_values({
      {"nan,NaN,inf,-Inf,+infinity\n", "nan nan inf -inf inf"},
      {"1,,NA,#N/A,null,\"\",2\n", "1 nan nan nan nan nan 2"},
      {"#N/A,1\n2,3\n", "nan 1; 2 3"},
      {"NA,NA\n1,2\n", "nan nan; 1 2"},
      {"1,2,\n3,4,5\n", "1 2 nan; 3 4 5"},
      {"a,b\n1,\n2,\n", "1 nan; 2 nan"},
      {"a,b\n1,2\n\"\",\n,\n", "1 2; nan nan"},
      {"a\n1\n\"\"\n\n2\n", "1; nan; 2"},
      {"True,FALSE\n-0,1e-999\n", "1 0; -0 0"},
  });
}

TEST_F(CsvDialect, ARowThatMayBeDataIsNeverPassedOver) {
  expect_errors({
      {"1,x,3\n4,5,6\n", "x.csv: line 1, column 2: \"x\" is not a number"},
      {"id,2019,2020\n4,5,6\n", "say that there is a header"},
      {"1.2.3\n4\n", "line 1, column 1: \"1.2.3\""},
      {"about 12.5\n4\n", "line 1, column 1: \"about 12.5\""},
      {"１２\n4\n", "line 1, column 1: \"１２\""},
      {"12x,3y\n4,5\n", "line 1, column 1: \"12x\""},
      {"#DIV/0!,1\n4,5\n", "line 1, column 1: \"#DIV/0!\""},
      {"7\n1,2,3\n4,5,6\n", "line 2: \"1,2,3\" has 3 fields, but line 1 has 1"},
      {"a,b\nfoo,bar\n1,2\n", "line 2, column 1: \"foo\""},
      {"a\nfoo\n1\n", "line 2, column 1: \"foo\""},
      {"a,b\n1,2,3\n", "line 2: \"1,2,3\" has 3 fields, but line 1 has 2"},
      {"a,b,c\n1,2\n", "line 2: \"1,2\" has 2 fields, but line 1 has 3"},
      {"a,b\n1,2\nTotal,2\n", "line 3, column 1: \"Total\""},
  });
}

TEST_F(CsvDialect, AmbiguityIsAnErrorThatOptionsResolve) {
  expect_errors({
      {"1,234;5\n", "line 1, column 1: \"1,234\" is ambiguous"},
      {"a;b\n5;1.234\n", "line 2, column 2: \"1.234\" is ambiguous"},
      {"5,\"1,234\"\n", "\"1,234\" is ambiguous"},
      {"1,5;1.234\n", "the decimal mark here is ','"},
      {"1.5,\"1,234\"\n", "the decimal mark here is '.'"},
      {"1,\"1,234.5\"\n", "without thousands separators"},
      {"1,5;1.234,5\n", "without thousands separators"},
      {"price\n1,5\n2,25\n", "its comma may be part of a number"},
      {"0,1,2\n0.5,1.5,2.0\n", "the column numbers that pandas writes"},
      {",a\n3,1.5\n7,2.5\n", "line 1, column 1: the column has no name"},
  });
  expect_values({
      {"1,234;5\n", "1.234 5", {.decimal = ','}},
      {"1.234;5\n", "1.234 5", {.decimal = '.'}},
      {"1,234;0,125\n", "1.234 0.125"},
      {"1.234\t5\n", "1.234 5"},
      {"price\n1,5\n2,25\n", "1.5; 2.25", {.decimal = ','}},
      {"1,5\n2,25\n", "1.5; 2.25", {.separator = ';'}},
      {"0,1,2\n0.5,1.5,2.0\n", "0.5 1.5 2", {.header = true}},
      {"0,1,2\n0.5,1.5,2.0\n", "0 1 2; 0.5 1.5 2", {.header = false}},
      {"0,1,2\n3,4,5\n", "0 1 2; 3 4 5"},
      {",a\n3,1.5\n7,2.5\n", "3 1.5; 7 2.5", {.header = true}},
      {"Title\nid,2019\n1,2\n", "1 2", {.header = true}},
      {"# a,b\n1,2\n3,4\n", "1 2; 3 4", {.header = true}},
      {"a,b\n", "", {.header = true}},
  });
  expect_values({{"1,5\n2\n", "1.5; 2"}, {"a,b\n1,5\n", "1 5"}}, "x.TSV");
}

TEST_F(CsvDialect, ErrorsNameThePlaceAndTheCause) {
  expect_errors({
      {"", "x.csv is empty"},
      {"\n \n,,\n", "x.csv is empty"},
      {"hello\n", "line 1: the row is not numeric"},
      {"a,b\nc,d\n", "line 2, column 1: \"c\" is not a number"},
      {"a,b\n1,2\n", "line 1, column 1: \"a\"", {.header = false}},
      {"1,2\r\n\r\n3\r\n", "x.csv: line 3: \"3\" has 1 field, but line 1 has 2"},
      {"1,2\r3,x\r4\r", "line 2, column 2"},
      {"\"a\nb\",c\n1,--2\n", "line 3, column 2: \"--2\""},
      {"1,2\n\"3,4\n5,6\n", "a quote is misplaced or never closed"},
      {"1,2\n3,\x1b[1m\xff\n", R"("\x1b[1m\xff" is not)"},
      {"1\n2\nabcdefghijabcdefghijabcdefghijabcdefghijabc\n", "ghijabcdefghij\"... is not"},
      {"1,1e999\n", "\"1e999\" is out of the range of float64"},
      {"1,1e+39\n", "out of the range of float32", {.type = DType::F32}},
      {"1 2\n3 4\n", "if spaces part the columns"},
      {"1.5e+00 -2.0e-01\n3.0e+00 4.0e+01\n", "if spaces part the columns"},
      {"\xff\xfe"
       "1\0"sv,
       "x.csv is UTF-16 text"},
      {"PK\3\4\0\0"sv, "so it is not text"},
      {"1\n", "'5' cannot be a separator", {.separator = '5'}},
      {"1\n", "the decimal mark must be", {.decimal = 'x'}},
  });
}

TEST_F(CsvDialect, IntegersAreNeverRounded) {
  expect_values({
      {"9223372036854775807,-9223372036854775808,9007199254740993.0,1.5e3,120e-1\n",
       "9223372036854775807 -9223372036854775808 9007199254740993 1500 12",
       {.type = DType::I64}},
      {"18446744073709551615,-0\n", "18446744073709551615 0", {.type = DType::U64}},
      {"1,0,true\n", "1 0 1", {.type = DType::Bool}},
  });
  expect_errors({
      {"1,2.5\n", "\"2.5\" is not a whole number, as int64 needs", {.type = DType::I64}},
      {"1,1.00000000000000000001\n", "not a whole number", {.type = DType::I64}},
      {"1,,2\n", "column 2: \"\" is a missing value", {.type = DType::I32}},
      {"nan\n", "is a missing value", {.type = DType::I32}},
      {"9223372036854775808\n", "out of the range of int64", {.type = DType::I64}},
      {"18446744073709551616\n", "out of the range of uint64", {.type = DType::U64}},
      {"-1\n", "out of the range of uint8", {.type = DType::U8}},
      {"-129\n", "out of the range of int8", {.type = DType::I8}},
      {"2\n", "out of the range of bool", {.type = DType::Bool}},
  });
}

TEST_F(CsvDialect, MetaGivesTheType) {
  const auto path = put("x.csv", "1,2\n3,4\n");
  const auto type_under = [&](std::string_view keys) {
    put("x.csv.meta", fmt::format(R"({{"numRows": 2, "numCols": 2{}}})", keys));
    return read_matrix(path).type;
  };
  EXPECT_EQ(read_matrix(path).type, DType::F64);
  EXPECT_EQ(type_under(""), DType::F64);
  EXPECT_EQ(type_under(R"(, "valueType": "ui8", "numNonZeros": 4)"), DType::U8);
  EXPECT_EQ(
      type_under(R"(, "valueType": "f32", "schema": [{"label": "a", "valueType": ""}, {"label": "b"}])"),
      DType::F32);
  EXPECT_EQ(type_under(R"(, "schema": [{"valueType": "si64"}, {"valueType": "f32"}])"), DType::F64);
  EXPECT_EQ(read_matrix(path, {.type = DType::I8}).type, DType::I8);
}

TEST_F(CsvDialect, MetaSettlesWhatTheTextLeavesOpen) {
  put("x.csv.meta", R"({"numRows": 2, "numCols": 3, "valueType": "f64"})");
  expect_values({
      {"0,1,2\n0.5,1.5,2.5\n", "0 1 2; 0.5 1.5 2.5"},
      {"0,1,2\n3,4,5\n6,7,8\n", "3 4 5; 6 7 8"},
      {"1,2,\n3,4,\n", "1 2 nan; 3 4 nan"},
      {",a,b,c\nx,1,2,3\ny,4,5,6\n", "1 2 3; 4 5 6"},
  });
  expect_errors({{"1,2,3\n", "x.csv holds 1x3 values, but x.csv.meta says 2x3"}, {"", "holds 0x0 values"}});
}

TEST_F(CsvDialect, AMalformedMetaIsNamed) {
  const std::string deep(100000, '[');
  for (const Case& c : std::initializer_list<Case>{
           {"{\n\"numRows\": }", "x.csv.meta: line 2: this is not valid JSON"},
           {"[]", "x.csv.meta lacks \"numRows\""},
           {R"({"numRows": -1, "numCols": 1})", "\"numRows\" must be a count, not \"-1\""},
           {R"({"numRows": 1e999})", "too large"},
           {R"({"numRows": 1, "numCols": 1, "valueType": "str"})",
            "the value type \"str\" is not a type of number"},
           {R"({"numRows": 1, "numCols": 1, "schema": []})", "one object for each of the 1 columns"},
           {deep, "nested more than"},
       }) {
    put("x.csv.meta", c.text);
    EXPECT_TRUE(mentions(outcome(put("x.csv", "1\n")), c.expected));
  }
}

}  // namespace
}  // namespace tempe::io
