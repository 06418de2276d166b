#include "server/daemon/job/lane.h"

#include <gtest/gtest.h>

namespace hipvet::daemon {
namespace {

TEST(CaseLimit, GrowsWithTheScaleThePairsOfGpusAndTheDuration) {
  v1::JobSpec spec;
  v1::Case c;
  c.set_deadline_seconds(10);
  c.set_scope(v1::SCOPE_GPU_ALONE);
  EXPECT_EQ(CaseLimit({.deadline_scale = 3}, spec, c, 64), absl::Seconds(30));

  c.set_scope(v1::SCOPE_HOST);
  EXPECT_EQ(CaseLimit({}, spec, c, 1), absl::Seconds(10));
  EXPECT_EQ(CaseLimit({}, spec, c, 8), absl::Seconds(10));
  EXPECT_EQ(CaseLimit({}, spec, c, 64), absl::Seconds(720));

  c.set_open_ended(true);
  EXPECT_EQ(CaseLimit({}, spec, c, 1), absl::Seconds(610));
  spec.mutable_duration()->set_seconds(100);
  EXPECT_EQ(CaseLimit({.deadline_scale = 2}, spec, c, 1), absl::Seconds(220));
  EXPECT_EQ(CaseLimit({.deadline_scale = 0.5}, spec, c, 1), absl::Seconds(105));
}

}  // namespace
}  // namespace hipvet::daemon
