#include "common/plan.h"

#include <random>

#include "common/selector.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"

namespace hipvet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

v1::Catalog SmallCatalog() {
  v1::Catalog catalog;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
    scenarios { name: "memcpy/copy" } scenarios { name: "memcpy/copy_large" }
    scenarios { name: "groups/hang" }
    cases { name: "worker/start" suite: SUITE_QUICK scope: SCOPE_WORKER }
    cases { name: "memcpy/copy:bytes=1,host=pinned" suite: SUITE_QUICK }
    cases { name: "memcpy/copy:bytes=16,host=pinned" suite: SUITE_STANDARD }
    cases { name: "memcpy/copy_large:bytes=4G" suite: SUITE_STANDARD }
    cases { name: "memcpy/copy_large:bytes=8G" suite: SUITE_SOAK }
    cases { name: "groups/hang" })",
                                                            &catalog));
  return catalog;
}

absl::StatusOr<v1::Plan> Resolve(const std::string& text) {
  v1::Selection selection;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &selection));
  return ResolvePlan(SmallCatalog(), selection);
}

// Without the worker's start, which every plan has.
std::vector<std::string> Names(const std::string& selection) {
  const v1::Plan plan = Resolve(selection).value();
  EXPECT_EQ(plan.cases(0).name(), kWorkerStart);
  std::vector<std::string> names;
  for (int i = 1; i < plan.cases_size(); ++i) names.emplace_back(plan.cases(i).name());
  return names;
}

TEST(Plan, SuitesNestAndNoneHasTheCasesThatMustBeNamed) {
  EXPECT_THAT(Names(""), ElementsAre("memcpy/copy:bytes=1,host=pinned"));
  EXPECT_EQ(Names("suite: SUITE_STANDARD").size(), 3);
  EXPECT_EQ(Names("suite: SUITE_SOAK").size(), 4);
  EXPECT_THAT(Resolve("selectors: 'groups' suite: SUITE_SOAK").status().message(),
              HasSubstr("outside the suite"));
}

TEST(Plan, ANamedScenarioReachesPastTheSuiteOnlyWhenItMust) {
  EXPECT_THAT(Names("selectors: 'memcpy/copy'"), ElementsAre("memcpy/copy:bytes=1,host=pinned"));
  EXPECT_THAT(Names("selectors: 'memcpy/copy_large'"), ElementsAre("memcpy/copy_large:bytes=4G"));
  EXPECT_THAT(Names("selectors: 'groups/hang'"), ElementsAre("groups/hang"));
  EXPECT_THAT(Resolve("selectors: 'groups/hang'")->named(), ElementsAre(1));
  EXPECT_THAT(Resolve("selectors: 'memcpy'")->named(), ElementsAre());
}

TEST(Plan, ParametersMatchWholeAndInAnyOrder) {
  EXPECT_THAT(Names("selectors: 'memcpy/:host=pinned,bytes=1' suite: SUITE_SOAK"),
              ElementsAre("memcpy/copy:bytes=1,host=pinned"));
}

TEST(Plan, ExcludesWin) {
  EXPECT_THAT(Names("excludes: 'memcpy:host=pinned' suite: SUITE_STANDARD"),
              ElementsAre("memcpy/copy_large:bytes=4G"));
  EXPECT_THAT(Resolve("selectors: 'memcpy' excludes: 'memcpy'").status().message(),
              HasSubstr("excluded"));
}

TEST(Plan, AMissSuggestsWhatExists) {
  EXPECT_THAT(Resolve("selectors: 'memcyp/copy'").status().message(),
              HasSubstr("did you mean memcpy/copy?"));
  EXPECT_THAT(Resolve("excludes: 'memcpy/copy:host=mapped'").status().message(),
              HasSubstr("bytes=1|16 host=pinned"));
}

TEST(Plan, TheHashNamesTheCases) {
  EXPECT_EQ(Resolve("")->hash(), Resolve("selectors: 'memcpy'")->hash());
  EXPECT_NE(Resolve("")->hash(), Resolve("suite: SUITE_STANDARD")->hash());
}

TEST(Selector, RandomTextIsRefusedOrSelectsItself) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  int accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text = "a/b";
    for (size_t n = random() % 9; n > 0; --n) text += "ab:=,\x1b"[random() % 6];
    const absl::StatusOr<Selector> selector = Selector::Parse(text);
    accepted += selector.ok();
    if (selector.ok()) {
      EXPECT_TRUE(selector->Matches(text)) << text;
    } else {
      EXPECT_THAT(selector.status().message(), testing::Not(HasSubstr("\x1b")));
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace hipvet
