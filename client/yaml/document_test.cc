#include "client/yaml/document.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hipvet {
namespace {

using ::testing::HasSubstr;

std::string Show(const YamlNode& node) {
  if (node.kind == YamlNode::kNull) return "NULL";
  std::string text = node.text;
  for (const YamlNode* item : node.items) absl::StrAppend(&text, "[", Show(*item), "]");
  for (const auto& [key, value] : node.entries) {
    absl::StrAppend(&text, "{", key.text, " ", Show(value), "}");
  }
  return text;
}

// The last document, or else the error.
std::string Last(std::string_view text) {
  const absl::StatusOr<YamlFile> file = YamlFile::Parse(text);
  return file.ok() ? Show(*file->documents().back()) : std::string(file.status().message());
}

TEST(Yaml, KeepsScalarsAsTheyWereWritten) {
  EXPECT_EQ(Last("a: [6.10, 010, no, ~, 'null']\nnull:"),
            "{a [6.10][010][no][NULL][null]}{null NULL}");
  EXPECT_EQ(Last("# Z\xfcrich\na: \xfc\n"), "{a \ufffd}");
  EXPECT_EQ(Last("a\n---\nb"), "b");
}

TEST(Yaml, OwnKeysWinAndThenTheFirstMerged) {
  EXPECT_THAT(Last("- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {<<: [*x, *y], a: 3}"),
              testing::EndsWith("[{b 1}{c 2}{a 3}]"));
  EXPECT_EQ(Last("a: 1\n<<: 2"), "line 2: '<<' merges only maps");
}

TEST(Yaml, NamesTheBadLine) {
  EXPECT_THAT(Last("a: 1\nb: c: d\n"), HasSubstr("line 2: bad YAML"));
  EXPECT_THAT(Last("a: 1\n\nb: \x1b\n"), HasSubstr("line 3: bad YAML"));
  EXPECT_THAT(Last("a:\n\tb: 1\n"), HasSubstr("line 2: indent YAML with spaces"));
}

TEST(Yaml, RefusesWhatHasNoEnd) {
  EXPECT_THAT(Last("a: &x\n  b: *x\n"), HasSubstr("line 2: no anchor 'x'"));
  EXPECT_THAT(Last(std::string(1'000'000, '[')), HasSubstr("nested too deeply"));
  std::string doubling = "- &a0 x\n";
  for (int i = 0; i < 60; ++i)
    absl::StrAppend(&doubling, "- &a", i + 1, " [*a", i, ", *a", i, "]\n");
  EXPECT_THAT(Last(doubling), HasSubstr("aliases stand for too much"));
}

}  // namespace
}  // namespace hipvet
