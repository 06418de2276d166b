#include "server/host/workload_filter.h"

#include <deque>
#include <random>

#include "gmock/gmock.h"

namespace hipvet::host {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// A container's view: our processes have small numbers here, and the driver gives others.
class InContainer : public testing::Test {
 protected:
  void StartOurs(uint32_t pid) { now_.processes[pid] = {.ours = true}; }

  // Looks five times a second, and returns all that was ever reported.
  std::set<Holder> WatchFor(absl::Duration duration) {
    std::set<Holder> reported;
    for (const absl::Duration end = now_.time + duration; now_.time < end;) {
      now_.time += absl::Milliseconds(200);
      reported.merge(filter_.DuringCases(now_));
    }
    return reported;
  }

  WorkloadFilter filter_{/*host_namespace=*/false};
  Sighting now_;
};

TEST_F(InContainer, BeforeCasesAnIdleWorkerAccountsForNothing) {
  StartOurs(7);
  now_.holders = {{"a", 9001}};
  EXPECT_THAT(filter_.BeforeCases(now_), ElementsAre(Holder{"a", 9001}));
  now_.holders.insert({"a", 9002});
  EXPECT_THAT(WatchFor(absl::Minutes(1)), ElementsAre(Holder{"a", 9001}));
  now_.holders.erase({"a", 9001});
  EXPECT_THAT(WatchFor(absl::Minutes(1)), IsEmpty());
}

TEST_F(InContainer, AWorkloadIsFoundOnItsOwnGpuWithinASecond) {
  StartOurs(7);
  StartOurs(8);
  now_.holders = {{"a", 9001}, {"b", 9002}};
  EXPECT_THAT(WatchFor(absl::Seconds(1)), IsEmpty());
  now_.holders.insert({"b", 8000});
  EXPECT_THAT(WatchFor(absl::Milliseconds(600)), ElementsAre(Holder{"b", 8000}));
}

TEST_F(InContainer, ALateWorkerDoesNotTakeTheBlame) {
  StartOurs(7);
  StartOurs(8);
  now_.holders = {{"b", 9002}};
  EXPECT_THAT(WatchFor(absl::Seconds(1)), IsEmpty());
  now_.holders.insert({"b", 8000});
  EXPECT_THAT(WatchFor(absl::Seconds(1)), IsEmpty());
  now_.holders.insert({"a", 9001});
  EXPECT_THAT(WatchFor(absl::Seconds(1)), ElementsAre(Holder{"b", 8000}));
}

TEST_F(InContainer, AStreamOfShortWorkersDoesNotHideAWorkload) {
  std::set<Holder> reported;
  for (uint32_t attempt = 0; attempt < 18; ++attempt) {
    now_ = {.holders = {{"a", 9000 + attempt}}, .time = now_.time};
    StartOurs(7 + attempt);
    if (attempt >= 5) now_.holders.insert({"a", 8000});
    reported.merge(WatchFor(absl::Seconds(1)));
  }
  EXPECT_THAT(reported, ElementsAre(Holder{"a", 8000}));
}

TEST_F(InContainer, OneWorkerMayBeOnEveryGpu) {
  StartOurs(7);
  now_.holders = {{"a", 9001}, {"b", 9001}, {"c", 9001}};
  EXPECT_THAT(WatchFor(absl::Minutes(1)), IsEmpty());
}

TEST_F(InContainer, TheDriverMayTranslateNumbers) {
  StartOurs(7);
  now_.holders = {{"a", 7}};
  EXPECT_THAT(WatchFor(absl::Seconds(1)), IsEmpty());
  now_.holders.insert({"a", 30});
  EXPECT_THAT(WatchFor(absl::Seconds(1)), ElementsAre(Holder{"a", 30}));
}

// Workers and children come and go, and the driver lists them late and drops them later still.
TEST_F(InContainer, OurOwnComingsAndGoingsAreNeverAWorkload) {
  struct Life {
    int born, listed, died, dropped;
    Holder holder;
  };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose.
  const auto up_to = [&](int ticks) { return static_cast<int>(random() % (ticks + 1)); };
  std::deque<Life> lives;
  for (int tick = 0; tick < 20'000; ++tick) {
    if (up_to(15) == 0) {
      const int listed = tick + up_to(3);
      const int died = listed + 1 + up_to(up_to(9) == 0 ? 500 : 20);
      const std::string gpu(1, static_cast<char>('a' + up_to(3)));
      lives.push_back({tick, listed, died, died + up_to(45), {gpu, 100'000U + tick}});
    }
    std::erase_if(lives, [&](const Life& life) { return life.dropped < tick; });
    now_ = {.time = now_.time};
    for (const Life& life : lives) {
      if (tick < life.died) StartOurs(life.born + 2);
      if (tick >= life.listed) now_.holders.insert(life.holder);
    }
    ASSERT_THAT(WatchFor(absl::Milliseconds(200)), IsEmpty()) << tick;
  }
}

}  // namespace
}  // namespace hipvet::host
