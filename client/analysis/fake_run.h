#ifndef HIPVET_CLIENT_ANALYSIS_FAKE_RUN_H_
#define HIPVET_CLIENT_ANALYSIS_FAKE_RUN_H_

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/analysis.h"

namespace hipvet::test {

inline constexpr std::string_view kSmall = "memcpy/round_trip:bytes=1";
inline constexpr std::string_view kLarge = "memcpy/round_trip:bytes=4097";
inline constexpr std::string_view kPeer = "memcpy/peer";  // It takes the whole host.
inline constexpr std::string_view kOrder = "stream/order";

// A host of a made-up run, on which every case passes until it is told otherwise.
class FakeHost {
 public:
  FakeHost(const v1::Run& run, const v1::Plan& plan, std::string_view name, int gpus);

  // Gives the case a result of its own.
  v1::Result& Set(std::string_view case_name, std::optional<int> gpu, v1::Outcome outcome,
                  std::string_view reason = "", int attempt = 1);
  // Wrong data, with all the evidence that there can be.
  v1::Result& Corrupt(std::string_view case_name, std::optional<int> gpu, int attempt = 1);
  v1::Observation& Measure(std::string_view case_name, int gpu, double bandwidth,
                           double spread = 0);
  void Find(std::string_view kind, std::string_view message, v1::Verdict verdict);
  void MakeUnreachable();
  void SetFirmware(std::string_view version);

  v1::Host& host() { return *record.mutable_host(); }

  v1::HostRecord record;

 private:
  const v1::Plan& plan_;
};

class FakeRun : public RunSource {
 public:
  explicit FakeRun(std::string_view id = "now",
                   const std::vector<std::string_view>& cases = {kSmall, kLarge, kPeer, kOrder});

  FakeHost& Add(std::string_view name, int gpus = 2);
  // gpu1, gpu2 and so on, from the next free number.
  void AddMany(int count, int gpus = 2);
  FakeHost& operator[](int index) { return fakes_[index]; }
  v1::Run& mutable_run() { return run_; }

  // Ends the program if the analysis gives an error.
  v1::Report Analyzed(const AnalysisOptions& options = {}) {
    return Analyze(*this, options).value();
  }

  const v1::Run& run() const override { return run_; }
  const std::vector<v1::RunPlan>& plans() const override { return plans_; }
  const std::vector<std::string>& hosts() const override { return names_; }
  absl::Status ReadHost(size_t index, v1::HostRecord& record) override;

 private:
  v1::Run run_;
  std::vector<v1::RunPlan> plans_{1};
  std::vector<std::string> names_;
  std::deque<FakeHost> fakes_;
};

}  // namespace hipvet::test

#endif  // HIPVET_CLIENT_ANALYSIS_FAKE_RUN_H_
