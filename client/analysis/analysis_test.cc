#include "client/analysis/analysis.h"

#include "absl/strings/str_cat.h"
#include "client/analysis/expectations.h"
#include "client/analysis/fake_run.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace hipvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Verdict, IsTheWorstHostsAndSetsTheExitCode) {
  FakeRun run;
  run.AddMany(3);
  run[0].Set(kPeer, {}, v1::OUTCOME_UNSUPPORTED, "needs 4 GPUs");
  EXPECT_EQ(run.Analyzed().exit_code(), 0);
  run[1].MakeUnreachable();
  EXPECT_EQ(run.Analyzed().exit_code(), 3);
  run[2].Set(kOrder, 1, v1::OUTCOME_TIMEOUT, "no answer");
  const v1::Report report = run.Analyzed();
  EXPECT_EQ(report.exit_code(), 1);
  EXPECT_EQ(report.verdict(), v1::VERDICT_NONCONFORMANT);
  EXPECT_EQ(report.hosts(0).verdict(), v1::VERDICT_CONFORMANT);
  EXPECT_THAT(report.hosts(1).reason(), HasSubstr("refused"));
  EXPECT_EQ(report.hosts(2).reason(), "timeout stream/order: no answer");
  EXPECT_THAT(report.areas(), ElementsAre("worker", "memcpy", "stream"));
  EXPECT_THAT(report.hosts(2).areas(),
              ElementsAre(v1::OUTCOME_PASS, v1::OUTCOME_PASS, v1::OUTCOME_TIMEOUT));
  EXPECT_EQ(JudgeHost(run.run(), run.plans().data(), run[0].record), v1::VERDICT_CONFORMANT);
  EXPECT_EQ(JudgeHost(run.run(), nullptr, run[0].record), v1::VERDICT_INCONCLUSIVE);
  EXPECT_EQ(FakeRun().Analyzed().exit_code(), 3);
}

TEST(Verdict, APassIsEarned) {
  const std::pair<std::string_view, void (*)(FakeHost&)> ways[] = {
      {"has not ended",
       [](FakeHost& h) { h.record.mutable_job()->set_state(v1::JOB_STATE_RUNNING); }},
      {"no job", [](FakeHost& h) { h.record.clear_job(); }},
      {"plan of its job", [](FakeHost& h) { h.record.mutable_job()->set_plan_hash("other"); }},
      {"10 of 11", [](FakeHost& h) { h.record.mutable_results(0)->mutable_cases()->RemoveLast(); }},
      {"no outcome for memcpy/peer",
       [](FakeHost& h) { h.record.mutable_results(2)->set_cases(0, 1); }},
      {"no outcome for memcpy/round_trip:bytes=1 on GPU 0000:c2:00.0",
       [](FakeHost& h) { h.record.mutable_results(1)->set_cases(1, 2); }},
      {"not in its plan", [](FakeHost& h) { h.record.mutable_results(0)->add_cases(99); }},
      {"error stream/order", [](FakeHost& h) { h.Set(kOrder, 0, static_cast<v1::Outcome>(42)); }},
      {"of a later kind",
       [](FakeHost& h) { h.Find("new", "of a later kind", v1::VERDICT_UNSPECIFIED); }},
      {"its daemon",
       [](FakeHost& h) { h.record.mutable_job()->set_verdict(v1::VERDICT_INCONCLUSIVE); }},
      {"--allow-simulated",
       [](FakeHost& h) { h.host().mutable_runtime()->set_platform(v1::PLATFORM_SIMULATED); }},
      {"fault-injected",
       [](FakeHost& h) { h.host().mutable_runtime()->set_injected_fault("hang"); }},
      {"no case passed",
       [](FakeHost& h) {
         h.Set(kPeer, {}, v1::OUTCOME_UNSUPPORTED);
         for (const auto name : {kSmall, kLarge, kOrder}) {
           for (const int gpu : {0, 1}) h.Set(name, gpu, v1::OUTCOME_UNSUPPORTED);
         }
       }},
  };
  for (const auto& [reason, spoil] : ways) {
    FakeRun run;
    spoil(run.Add("gpu1"));
    const v1::Report report = run.Analyzed();
    EXPECT_EQ(report.exit_code(), 3) << reason;
    EXPECT_THAT(report.hosts(0).reason(), HasSubstr(reason));
  }
}

TEST(Expectations, MatchWholeComponentsAndNeverTheUnknown) {
  FakeRun run;
  v1::Host& host = run.Add("gpu1").host();
  v1::Expectations& expected = *run.mutable_run().mutable_expectations();
  expected.set_gpus(2);
  expected.set_driver("6.10");
  expected.set_runtime("6.3.42134");
  expected.set_kernel("6.8.0-45");
  expected.set_firmware("113-M3000100-102");
  EXPECT_EQ(run.Analyzed().exit_code(), 0);
  host.clear_kernel();
  EXPECT_EQ(run.Analyzed().exit_code(), 3);
  expected.set_driver("6.1");
  EXPECT_EQ(run.Analyzed().exit_code(), 1);
  EXPECT_EQ(run.Analyzed().hosts(0).reason(), "expected driver 6.1, but it is 6.10.5");
  host.mutable_gpus(1)->set_firmware("old");
  EXPECT_EQ(CheckExpectations(expected, host).back().gpu(), "0000:c2:00.0");
}

TEST(Expectations, GpusThatCouldNotBeCountedAreNotMissing) {
  v1::Expectations expected;
  expected.set_gpus(8);
  v1::Host host;
  EXPECT_EQ(CheckExpectations(expected, host).at(0).verdict(), v1::VERDICT_INCONCLUSIVE);
  host.set_kernel("6.8.0");
  EXPECT_EQ(CheckExpectations(expected, host).at(0).verdict(), v1::VERDICT_NONCONFORMANT);
}

TEST(Expectations, APartitionDoesNotStandInForALostGpu) {
  FakeRun run;
  v1::Host& host = run.Add("gpu1").host();
  host.mutable_runtime()->mutable_devices(1)->set_pci_address("0000:c1:00.1");
  run.mutable_run().mutable_expectations()->set_gpus(2);
  EXPECT_EQ(run.Analyzed().hosts(0).reason(), "expected 2 GPUs, but the runtime shows 1");
}

TEST(Failures, AreGroupedBySignature) {
  FakeRun run;
  run.AddMany(4);
  run[0].Corrupt(kSmall, 0).mutable_evidence()->mutable_damage()->set_shape("zeros");
  run[1].Corrupt(kLarge, 1);
  run[2].Corrupt(kSmall, 0);
  run[2].Set(kOrder, 0, v1::OUTCOME_CRASH, "worker 123 died of SIGSEGV");
  run[3].Set(kOrder, 1, v1::OUTCOME_CRASH, "worker 456 died of SIGSEGV");
  const v1::Report report = run.Analyzed();
  ASSERT_EQ(report.failures_size(), 3);
  EXPECT_THAT(report.failures(0).hosts(), ElementsAre("gpu2", "gpu3"));
  EXPECT_THAT(report.failures(0).cases(), ElementsAre(kSmall, kLarge));
  EXPECT_EQ(report.failures(0).rule(), "The rule of memcpy/round_trip holds.");
  EXPECT_THAT(report.failures(1).hosts(), ElementsAre("gpu3", "gpu4"));
  EXPECT_THAT(report.failures(2).hosts(), ElementsAre("gpu1"));
}

TEST(Failures, APassInAnotherAttemptMakesThemIntermittent) {
  FakeRun run;
  run.mutable_run().mutable_spec()->set_repeat(3);
  run.mutable_run().mutable_spec()->set_drained(true);
  FakeHost& host = run.Add("gpu1");
  host.record.set_address("[::1]:7000");
  host.Corrupt(kLarge, 1, 2);
  for (const int attempt : {1, 2, 3}) host.Corrupt(kPeer, {}, attempt);
  const v1::Report report = run.Analyzed();
  EXPECT_EQ(report.exit_code(), 1);
  EXPECT_EQ(report.failures(0).intermittent(), 1);
  EXPECT_EQ(report.failures(1).intermittent(), 0);
  EXPECT_EQ(
      report.failures(0).reproduce(),
      "hipvet run memcpy/round_trip:bytes=4097 --hosts 'gpu1=[::1]:7000' --devices 0000:c2:00.0 "
      "--seed 8 --drained");
  EXPECT_EQ(report.hosts(0).reproduce(), report.failures(0).reproduce());
}

TEST(Failures, ReproduceLocallyAndQuoteWhatAHostWrote) {
  FakeRun run("now", {"a/b:x=$(reboot)'"});
  run.mutable_run().add_local_flags("--local");
  FakeHost& host = run.Add("local");
  host.host().mutable_runtime()->mutable_devices(1)->set_pci_address("0000:c1:00.0");
  host.Corrupt("a/b:x=$(reboot)'", 1);
  EXPECT_EQ(run.Analyzed().failures(0).reproduce(),
            R"(hipvet run 'a/b:x=$(reboot)'\''' --local --devices 1 --seed 7)");
}

// Of `hosts`, the first `failing` fail and the first `updated` have other firmware.
v1::FailureGroup WithNewFirmware(int hosts, int failing, int updated) {
  FakeRun run;
  run.AddMany(hosts, 1);
  for (int i = 0; i < failing; ++i) run[i].Corrupt(kPeer, {});
  for (int i = 0; i < updated; ++i) run[i].SetFirmware("104");
  for (int i = 0; i < hosts; i += 2)
    run[i].host().set_kernel(hosts > 100 ? "other" : run[i].host().kernel());
  return run.Analyzed().failures(0);
}

TEST(Lead, IsOfferedOnlyWhenTheCountsSupportIt) {
  const v1::FailureGroup::Lead lead = WithNewFirmware(1000, 2, 5).lead();
  EXPECT_EQ(absl::StrCat(lead.fact(), " ", lead.value(), " ", lead.failing_with(), "/",
                         lead.failing(), " ", lead.passing_with(), "/", lead.passing()),
            "firmware 104 2/2 3/998");
  EXPECT_TRUE(WithNewFirmware(8, 2, 2).has_lead());
  EXPECT_FALSE(WithNewFirmware(3, 2, 2).has_lead());
  EXPECT_FALSE(WithNewFirmware(1000, 1, 1).has_lead());
  EXPECT_FALSE(WithNewFirmware(1000, 2, 500).has_lead());
  EXPECT_FALSE(WithNewFirmware(1000, 40, 10).has_lead());
  EXPECT_FALSE(WithNewFirmware(20, 20, 20).has_lead());
}

TEST(Lead, AHostThatFailsAnotherCaseOfTheGroupIsNotAmongThoseThatPass) {
  FakeRun run;
  run.AddMany(20, 1);
  for (int i = 0; i < 3; ++i) {
    run[i].Corrupt(i == 0 ? kSmall : kLarge, 0);
    run[i].SetFirmware("104");
  }
  const v1::FailureGroup::Lead lead = run.Analyzed().failures(0).lead();
  EXPECT_EQ(lead.passing(), 17);
  EXPECT_EQ(lead.passing_with(), 0);
}

TEST(Drift, ListsEachVersionWithItsHosts) {
  FakeRun run;
  run.AddMany(4);
  run[0].host().set_driver("6.8");
  run[3].MakeUnreachable();
  const v1::Fact driver = run.Analyzed().facts(0);
  ASSERT_EQ(driver.values_size(), 2);
  EXPECT_THAT(driver.values(0).hosts(), ElementsAre("gpu2", "gpu3"));
  EXPECT_EQ(driver.values(1).value(), "6.8");
}

absl::StatusOr<std::vector<Waiver>> Waivers(const std::string& text) {
  return ParseWaivers(text,
                      absl::FromCivil(absl::CivilSecond(2027, 1, 15, 23, 59), absl::UTCTimeZone()));
}

v1::Report Waived(FakeRun& run, std::string_view scope, std::string_view expires = "2027-01-15") {
  return run.Analyzed(
      {.waivers = Waivers(absl::StrCat("- selector: memcpy:bytes=1\n  reason: known\n  expires: ",
                                       expires, "\n  scope: ", scope))
                      .value()});
}

TEST(Waiver, ExcusesOnlyItsCasesScopeAndTime) {
  FakeRun run;
  run.AddMany(2);
  EXPECT_EQ(Waived(run, "all").waivers(0).state(), v1::WaiverUse::STATE_NEEDLESS);
  EXPECT_EQ(Waived(run, "{hosts: other}").waivers(0).state(), v1::WaiverUse::STATE_UNMATCHED);
  run[1].Corrupt(kSmall, 1);
  run[1].record.set_address("10.0.0.2:7000");
  run[1].record.mutable_job()->set_verdict(v1::VERDICT_NONCONFORMANT);
  for (const char* scope :
       {"all", "{hosts: 'GPU[2-9]'}", "{hosts: 10.0.0.2}", "{driver: 6.10, model: mi300x}",
        "{gpus: 'c2:00.0'}", "{runtime: [6.2, 6.3]}"}) {
    const v1::Report report = Waived(run, scope);
    EXPECT_EQ(report.exit_code(), 0) << scope;
    EXPECT_EQ(report.counts().fail(), 1);
    EXPECT_EQ(report.failures(0).waiver(), "known");
    EXPECT_EQ(report.waivers(0).state(), v1::WaiverUse::STATE_APPLIED);
  }
  for (const char* scope :
       {"{hosts: gpu1}", "{driver: 6.1}", "{gpus: 0}", "{hosts: gpu2, model: H100}"}) {
    EXPECT_EQ(Waived(run, scope).exit_code(), 1) << scope;
  }
  EXPECT_EQ(Waived(run, "all", "2027-01-14").exit_code(), 1);
  EXPECT_EQ(Waived(run, "all", "2027-01-14").waivers(0).state(), v1::WaiverUse::STATE_EXPIRED);
  run[1].Corrupt(kLarge, 1);
  EXPECT_EQ(Waived(run, "all").exit_code(), 1);
}

TEST(Waiver, ACrashTakesTheWorkersExitWithIt) {
  FakeRun run;
  run.Add("gpu1").Set("worker/exit", 0, v1::OUTCOME_NOT_RUN, "the last worker was lost");
  EXPECT_EQ(Waived(run, "all").exit_code(), 3);
  run[0].Set(kSmall, 0, v1::OUTCOME_CRASH);
  EXPECT_EQ(Waived(run, "all").exit_code(), 0);
}

TEST(Waiver, ABadFileNamesItsLine) {
  const std::string good = "- selector: memcpy\n  reason: known\n  expires: 2027-02-01\n";
  EXPECT_EQ(Waivers("waivers:\n" + good + good)->size(), 2);
  EXPECT_EQ(Waivers("# none\n")->size(), 0);
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {good + "- selector: a\n  reason: b\n", "line 4: this waiver lacks 'expires'"},
           {good + "  hosts: gpu1\n", "line 4: a waiver has a selector"},
           {good + "  selector: stream\n", "line 4: 'selector' is given twice"},
           {good + "  scope:\n", "line 4: a scope is"},
           {good + "  scope:\n    gpus: 0\n    gpus: 1\n", "line 6: 'gpus' is given twice"},
           {good + "  scope:\n    host: gpu1\n", "line 5: a scope has"},
           {good + "  scope:\n    hosts: []\n", "line 5: 'hosts' needs one value"},
           {good + "  scope:\n    hosts: gpu[2-1]\n", "line 5: range"},
           {"- expires: 01/02/2027", "line 1: '01/02/2027' is not a date"},
           {"- expires: 01-02-03", "is not a date"},
           {"- expires: 2027-02-30", "is not a date"},
           {"- selector: 'memcpy:x'", "line 1: selector"},
           {"memcpy", "line 1: expected a list"},
           {"- a: [", "bad YAML"},
       }) {
    EXPECT_THAT(Waivers(text).status().message(), HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace hipvet::test
