// Writes before.json and after.json: made-up runs of a fleet around a rollout that went partly
// wrong, for looking at reports and for timing them. Usage: sample_fleet HOSTS quick|standard
// FOLDER

#include <iostream>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/analysis/fake_run.h"
#include "client/report/files.h"

namespace hipvet::test {
namespace {

constexpr int kGpus = 8;
constexpr int kMeasurements = 60;
constexpr int kUnsupported = 36;

std::string Measured(int i) {
  return absl::StrCat("memcpy/bandwidth:bytes=", 1 << (12 + i % 15), ",path=", i / 15);
}

std::string Unsupported(int i) { return absl::StrCat("groups/scan_", i % 6, ":size=", i); }

std::vector<std::string> CaseNames(bool standard) {
  std::vector<std::string> names = {std::string(kSmall), std::string(kLarge), std::string(kPeer),
                                    std::string(kOrder)};
  for (const char* area : {"memcpy", "stream", "device", "groups"}) {
    for (int i = 0; i < 72; ++i) names.push_back(absl::StrCat(area, "/rule_", i / 6, ":size=", i));
  }
  for (int i = 0; i < kUnsupported; ++i) names.push_back(Unsupported(i));
  for (int i = 0; standard && i < kMeasurements; ++i) names.push_back(Measured(i));
  return names;
}

// Makes each host when it is asked for, as a store would read it.
class SampleFleet : public FakeRun {
 public:
  SampleFleet(int hosts, bool standard, bool after, const std::vector<std::string>& cases)
      : FakeRun(after ? "after" : "before", {cases.begin(), cases.end()}),
        standard_(standard),
        after_(after) {
    mutable_run().mutable_spec()->set_label(after ? "made-up rollout" : "made-up baseline");
    for (int i = 0; i < hosts; ++i)
      names_.push_back(absl::StrFormat("rack%02d-gpu%02d", i / 40 + 1, i % 40 + 1));
  }

  const std::vector<std::string>& hosts() const override { return names_; }

  absl::Status ReadHost(size_t index, v1::HostRecord& record) override {
    FakeHost host(run(), plans()[0].plan(), names_[index], kGpus);
    std::mt19937 random(2 * index + (after_ ? 1 : 0));
    std::lognormal_distribution<double> noise(0, 0.02);
    for (int gpu = 0; gpu < kGpus; ++gpu) {
      for (int i = 0; i < kUnsupported; ++i) {
        host.Set(Unsupported(i), gpu, v1::OUTCOME_UNSUPPORTED,
                 absl::StrCat("needs ROCm 7.", i % 3));
      }
      for (int i = 0; standard_ && i < kMeasurements; ++i) {
        const double health = after_ && index % 300 == 2 && gpu == 3 && i > 56 ? 0.5 : 1;
        const double shift = after_ && i == 7 ? 0.85 : 1;
        host.Measure(Measured(i), gpu, (1 + i % 15 * 3.7) * health * shift * noise(random), 0.04);
      }
    }
    if (after_) Break(index, host);
    if (!after_ && index % 900 == 5) host.Corrupt(kSmall, 1);
    record = std::move(host.record);
    return absl::OkStatus();
  }

 private:
  static void Break(size_t index, FakeHost& host) {
    if (index % 500 != 77) host.host().set_driver("6.12.12");
    if (index % 170 == 1 || index % 400 == 9) host.SetFirmware("113-M3000100-104");
    if (index % 170 == 1) host.Corrupt(kPeer, std::nullopt);
    if (index % 700 == 23) {
      host.Set(kOrder, 5, v1::OUTCOME_CRASH, "the worker died of SIGABRT")
          .mutable_evidence()
          ->set_output(
              "Memory access fault by GPU node-7 on address 0x7f3a00000000.\n"
              "</script><script>document.title='injected'</script><img src=x>\x1b[31m\n");
    }
    if (index % 330 == 2) {
      host.Find("pcie_narrowed", "GPU 0000:c4:00.0 has a PCIe link of x8, not x16",
                v1::VERDICT_CONFORMANT);
    }
    if (index % 800 == 41) host.Set(kLarge, 2, v1::OUTCOME_NOT_RUN, "busy with python3 (pid 4121)");
    if (index % 1000 == 612) host.MakeUnreachable();
  }

  const bool standard_;
  const bool after_;
  std::vector<std::string> names_;
};

}  // namespace
}  // namespace hipvet::test

int main(int argc, char** argv) {
  int hosts = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[1], &hosts)) {
    std::cerr << "usage: sample_fleet HOSTS quick|standard FOLDER\n";
    return hipvet::kExitUsage;
  }
  const bool standard = std::string_view(argv[2]) == "standard";
  for (const bool after : {false, true}) {
    hipvet::test::SampleFleet fleet(hosts, standard, after, hipvet::test::CaseNames(standard));
    const std::string path = absl::StrCat(argv[3], "/", fleet.run().id(), ".json");
    if (const absl::Status status = hipvet::WriteReports(fleet.Analyzed(), fleet, {.json = path});
        !status.ok()) {
      std::cerr << status.message() << "\n";
      return hipvet::kExitUsage;
    }
  }
}
