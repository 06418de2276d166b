#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/analysis/fake_run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hipvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Comparison : public ::testing::Test {
 protected:
  void AddHosts(int count, int gpus = 2) {
    before.AddMany(count, gpus);
    now.AddMany(count, gpus);
  }

  v1::Report Compare(Gate gate = {.regressions_only = true}) {
    return now.Analyzed({.baseline = &before, .gate = gate});
  }

  std::vector<std::string> Changes() {
    std::vector<std::string> lines;
    const v1::Report report = Compare();
    for (const v1::Change& change : report.diff().changes()) {
      lines.push_back(absl::StrCat(v1::Change::Kind_Name(change.kind()).substr(5), " ",
                                   change.subject(), " ", absl::StrJoin(change.hosts(), ",")));
    }
    return lines;
  }

  // Each reading is 50 GB/s times `factor(host)`, with noise from run to run that is far wider than
  // the spread within a run, and has long tails.
  template <typename Factor>
  void Measure(FakeRun& run, int gpus, double noise, Factor factor) {
    std::student_t_distribution<double> deviation(8);
    for (int host = 0; host < std::ssize(run.hosts()); ++host) {
      for (int gpu = 0; gpu < gpus; ++gpu) {
        run[host].Measure(kLarge, gpu, 50 * factor(host) * std::exp(noise * deviation(random)),
                          0.1);
      }
    }
  }
  static double Healthy(int) { return 1; }

  FakeRun before{"before"};
  FakeRun now;
  std::mt19937 random{3};  // NOLINT(bugprone-random-generator-seed)
};

TEST_F(Comparison, SaysWhatChangedBesideWhatWasRolledOut) {
  AddHosts(7);
  now[0].Corrupt(kSmall, 0);
  now[0].host().set_driver("6.12");
  before[1].Corrupt(kOrder, 1);
  now[2].Set(kOrder, 0, v1::OUTCOME_UNSUPPORTED, "no such call");
  now[3].MakeUnreachable();
  before[4].Corrupt(kPeer, {});
  now[4].Corrupt(kPeer, {});
  now[5].Set(kSmall, 1, v1::OUTCOME_NOT_RUN, "busy");
  now[6].Find("gpu_quarantined", "stuck", v1::VERDICT_NONCONFORMANT);
  now.Add("fresh").Corrupt(kOrder, 0);
  EXPECT_THAT(Changes(),
              ElementsAre("REGRESSED memcpy/round_trip gpu1", "REGRESSED gpu_quarantined gpu7",
                          "NEW_FAILURE stream/order fresh", "LOST_CAPABILITY stream/order gpu3",
                          "VANISHED_HOST  gpu4", "UNJUDGED  gpu6", "FIXED stream/order gpu2"));
  const v1::Report report = Compare();
  EXPECT_EQ(report.diff().changes(0).fact_changes(0).after(), "6.12");
  EXPECT_EQ(report.failures(0).passed_in_baseline(), 1);
  std::vector<int> codes;
  for (const v1::HostSummary& host : report.hosts()) codes.push_back(host.exit_code());
  EXPECT_THAT(codes, ElementsAre(1, 0, 1, 3, 0, 3, 1, 1));
}

TEST_F(Comparison, CoversOnlyWhatWasAskedFor) {
  before.AddMany(2);
  FakeRun narrow("narrow", {kSmall, kPeer});
  narrow.mutable_run().mutable_spec()->add_devices("0");
  narrow.Add("gpu1", 1).Set(kPeer, {}, v1::OUTCOME_UNSUPPORTED, "needs 2 GPUs");
  const v1::Report report = narrow.Analyzed({.baseline = &before});
  EXPECT_THAT(report.diff().changes(), IsEmpty());
  EXPECT_EQ(report.diff().unasked_hosts(), 1);
  EXPECT_EQ(report.exit_code(), 0);
}

TEST_F(Comparison, RunsWithNoCaseInCommonShowNothing) {
  before.AddMany(1);
  FakeRun other("other", {"device/set_get"});
  other.AddMany(1);
  EXPECT_EQ(other.Analyzed({.baseline = &before, .gate = {.regressions_only = true}}).exit_code(),
            3);
}

TEST_F(Comparison, FollowsGpusThoughTheirOrdinalsShift) {
  before.Add("gpu1", 2).Corrupt(kSmall, 1);
  FakeHost& host = now.Add("gpu1", 1);
  *host.host().mutable_gpus(0) = before[0].host().gpus(1);
  v1::Device& device = *host.host().mutable_runtime()->mutable_devices(0);
  device = before[0].host().runtime().devices(1);
  device.set_ordinal(0);
  host.Corrupt(kSmall, 0);
  EXPECT_THAT(Changes(), ElementsAre("LOST_GPU  gpu1"));
  EXPECT_EQ(Compare().diff().changes(0).detail(), "0000:c1:00.0 AMD Instinct MI300X");
  EXPECT_EQ(Compare().exit_code(), 1);
}

TEST_F(Comparison, ALostGpuFailsAHostThatOtherwiseConforms) {
  before.Add("gpu1", 2);
  now.Add("gpu1", 1);
  EXPECT_EQ(Compare({}).verdict(), v1::VERDICT_CONFORMANT);
  EXPECT_EQ(Compare({}).exit_code(), 1);
  EXPECT_EQ(Compare({.min_conformant_percent = 50}).exit_code(), 1);
}

TEST_F(Comparison, ReplacedOrRepartitionedGpusAreNotLost) {
  before.Add("gpu1", 2).host().mutable_runtime()->mutable_devices(1)->set_pci_address(
      "0000:c1:00.1");
  before[0].host().mutable_gpus()->RemoveLast();
  now.Add("gpu1", 1);
  before.Add("gpu2", 1);
  v1::Device& other = *now.Add("gpu2", 1).host().mutable_runtime()->mutable_devices(0);
  other.set_uuid("GPU-other");
  other.set_pci_address("0001:00:00.0");
  EXPECT_THAT(Changes(), IsEmpty());
}

TEST_F(Comparison, AWaiverCoversARegression) {
  AddHosts(1);
  now[0].Corrupt(kSmall, 0);
  now[0].Set(kLarge, 0, v1::OUTCOME_UNSUPPORTED);
  const auto waivers =
      ParseWaivers("- {selector: memcpy, reason: known, expires: 2027-01-01}", absl::UnixEpoch());
  const v1::Report report = now.Analyzed({.baseline = &before, .waivers = *waivers});
  EXPECT_EQ(report.exit_code(), 0);
  EXPECT_TRUE(report.diff().changes(0).waived());
  EXPECT_EQ(report.waivers(0).count(), 2);
}

TEST_F(Comparison, GatesLetAHostInRepairThrough) {
  AddHosts(10);
  for (FakeRun* run : {&before, &now}) {
    (*run)[0].Corrupt(kSmall, 0);
    (*run)[1].MakeUnreachable();
  }
  EXPECT_EQ(Compare({}).exit_code(), 1);
  EXPECT_EQ(Compare().exit_code(), 0);
  EXPECT_EQ(now.Analyzed({.gate = {.min_conformant_percent = 80}}).exit_code(), 0);
  EXPECT_EQ(now.Analyzed({.gate = {.min_conformant_percent = 80.1}}).exit_code(), 1);
  now[2].MakeUnreachable();
  EXPECT_EQ(Compare().exit_code(), 3);
  EXPECT_EQ(Compare({.regressions_only = true, .min_conformant_percent = 70}).exit_code(), 0);
  now[0].Corrupt(kSmall, 1);
  EXPECT_EQ(Compare({.regressions_only = true, .min_conformant_percent = 70}).exit_code(), 1);
}

TEST_F(Comparison, GatesNeverPassAFleetThatShowedNothing) {
  before.Add("gpu1").MakeUnreachable();
  now.Add("gpu1").MakeUnreachable();
  EXPECT_EQ(Compare().exit_code(), 3);
  EXPECT_EQ(Compare({.min_conformant_percent = 1}).exit_code(), 3);
  EXPECT_FALSE(CheckOptions({.gate = {.regressions_only = true}}).ok());
  EXPECT_FALSE(CheckOptions({.gate = {.max_slowdown_percent = 5}}).ok());
  EXPECT_FALSE(CheckOptions({.gate = {.min_conformant_percent = 0}}).ok());
}

TEST_F(Comparison, ASlowdownGateThatComparedNoSpeedIsNoPass) {
  AddHosts(1, 1);
  now[0].Measure(kLarge, 0, 50);
  EXPECT_EQ(Compare({.max_slowdown_percent = 10}).exit_code(), 3);
  before[0].Measure(kLarge, 0, 50);
  EXPECT_EQ(Compare({.max_slowdown_percent = 10}).exit_code(), 0);
}

TEST_F(Comparison, TheOldDriverIsNeverCertified) {
  AddHosts(4);
  now.mutable_run().mutable_expectations()->set_driver("6.12");
  EXPECT_EQ(Compare().exit_code(), 1);
}

TEST_F(Comparison, TenThousandNoisyGpusRaiseNoAlarmButASlowOneDoes) {
  AddHosts(1250, 8);
  Measure(before, 8, 0.05, Healthy);
  Measure(now, 8, 0.05, Healthy);
  const v1::Measurement healthy = Compare().measurements(0);
  EXPECT_THAT(healthy.outliers(), IsEmpty());
  EXPECT_THAT(healthy.slowed(), IsEmpty());
  EXPECT_EQ(healthy.now().count(), 10000);
  EXPECT_NEAR(healthy.now().median(), 50, 0.5);

  now[600].Measure(kLarge, 3, 18);
  const v1::Measurement found = Compare().measurements(0);
  ASSERT_EQ(found.slowed_size(), 1);
  EXPECT_EQ(found.slowed(0).host(), "gpu601");
  EXPECT_EQ(found.outliers(0).gpu(), "0000:c4:00.0");
  EXPECT_EQ(Compare().exit_code(), 0);
  EXPECT_EQ(Compare({.max_slowdown_percent = 70}).exit_code(), 0);
  EXPECT_EQ(Compare({.max_slowdown_percent = 30}).exit_code(), 1);
}

TEST_F(Comparison, NoiseThatOnlySlowsMakesNoOutliers) {
  now.AddMany(10000, 1);
  std::exponential_distribution<double> delay(20);
  Measure(now, 1, 0, [&](int) { return std::exp(-delay(random)); });
  EXPECT_LE(now.Analyzed().measurements(0).outliers_size(), 1);
}

TEST_F(Comparison, AFleetThatSlowsTogetherIsFoundWithinTheNoise) {
  AddHosts(100);
  Measure(before, 2, 0.05, Healthy);
  Measure(now, 2, 0.05, [](int) { return 0.85; });
  EXPECT_EQ(Compare({.max_slowdown_percent = 10}).exit_code(), 1);
  EXPECT_EQ(Compare({.max_slowdown_percent = 50}).exit_code(), 0);
}

TEST_F(Comparison, HalfAFleetDoesNotHideItself) {
  AddHosts(100);
  Measure(before, 2, 0.01, Healthy);
  Measure(now, 2, 0.01, [](int host) { return host % 2 == 0 ? 0.6 : 1; });
  EXPECT_EQ(Compare().measurements(0).slowed_size(), 50);
}

TEST_F(Comparison, OneGpuIsJudgedByItsOwnSpread) {
  AddHosts(1, 1);
  before[0].Measure(kLarge, 0, 50, 8);
  now[0].Measure(kLarge, 0, 40, 8);
  EXPECT_EQ(Compare({.max_slowdown_percent = 5}).exit_code(), 0);
  before[0].Measure(kLarge, 0, 50, 0.1).set_better(v1::Observation::BETTER_LOWER);
  now[0].Measure(kLarge, 0, 54, 0.1).set_better(v1::Observation::BETTER_LOWER);
  EXPECT_EQ(Compare({.max_slowdown_percent = 5}).exit_code(), 1);
  EXPECT_THAT(Compare().measurements(0).slowed(), IsEmpty());
}

TEST_F(Comparison, OnlySeveralHostsOutvoteAWideSpread) {
  AddHosts(6, 8);
  const auto slow_down = [&](int host) {
    for (int gpu = 0; gpu < 8; ++gpu) {
      before[host].Measure(kLarge, gpu, 10, 2.5);
      now[host].Measure(kLarge, gpu, 7, 1.75);
    }
  };
  slow_down(0);
  EXPECT_EQ(Compare({.max_slowdown_percent = 10}).exit_code(), 0);
  for (int host = 1; host < 6; ++host) slow_down(host);
  EXPECT_EQ(Compare({.max_slowdown_percent = 10}).exit_code(), 1);
  EXPECT_EQ(Compare().measurements(0).slowed_size(), 6);
}

TEST_F(Comparison, OutliersAreAmongTheirOwnModel) {
  now.AddMany(10, 1);
  Measure(now, 1, 0.01, [](int host) { return host == 0 ? 0.5 : 1; });
  EXPECT_EQ(now.Analyzed().measurements(0).outliers_size(), 1);
  now[0].host().mutable_runtime()->mutable_devices(0)->set_model("older");
  const v1::Report report = now.Analyzed();
  ASSERT_EQ(report.measurements_size(), 2);
  EXPECT_EQ(report.measurements(0).outliers_size() + report.measurements(1).outliers_size(), 0);
}

TEST_F(Comparison, AnObservationThatDiffersIsOnlyReported) {
  AddHosts(1, 1);
  before[0].Measure(kOrder, 0, 0).set_text("hipErrorInvalidValue");
  now[0].Measure(kOrder, 0, 0).set_text("hipErrorInvalidDevice");
  EXPECT_EQ(Compare().diff().changes(0).detail(), "hipErrorInvalidValue -> hipErrorInvalidDevice");
  EXPECT_EQ(Compare().exit_code(), 0);
}

}  // namespace
}  // namespace hipvet::test
