#include "server/daemon/api/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>

#include <map>
#include <mutex>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "common/selector.h"
#include "common/status_macros.h"
#include "common/verdict.h"
#include "common/version.h"
#include "google/protobuf/util/time_util.h"
#include "server/daemon/log.h"

namespace hipvet::daemon {
namespace {

using google::protobuf::util::TimeUtil;

constexpr uint32_t kJobsReadBack = 32;
constexpr size_t kMaxGpus = 256;

// What one job adds to the metrics.
struct Summary {
  std::optional<v1::Host> host;
  std::map<std::string, Tally> gpus;                                 // By PCI address.
  std::map<std::pair<std::string, v1::Outcome>, uint64_t> outcomes;  // By area.
};

absl::StatusOr<Summary> Summarize(Journal& journal, const v1::Job& job) {
  ASSIGN_OR_RETURN(const v1::ListCasesResponse cases, journal.PlanOf(job.id()));
  const v1::Plan& plan = cases.plan();
  Summary summary;
  std::map<uint32_t, std::string> addresses;
  std::vector<v1::Finding> findings;
  RETURN_IF_ERROR(journal.Replay(job.id(), [&](const v1::Event& event) {
    if (event.has_started()) summary.host = event.started().host();
    for (const uint32_t gpu : event.started().gpus()) {
      addresses[gpu] = summary.host->runtime().devices(static_cast<int>(gpu)).pci_address();
    }
    if (event.has_finding()) findings.push_back(event.finding());
    for (const v1::Result& result : event.results().results()) {
      for (const auto& [gpu, address] : addresses) {
        if (!result.has_gpu() || result.gpu() == gpu) summary.gpus[address].Add(plan, result);
      }
      for (const uint32_t index : result.cases()) {
        ++summary.outcomes[{std::string(AreaOf(plan.cases(index).name())), result.outcome()}];
      }
    }
  }));
  // GPUs that ran nothing have a verdict too, if that is the finding.
  if (summary.host && !summary.host->has_runtime()) {
    for (const v1::Gpu& gpu : summary.host->gpus()) summary.gpus[gpu.pci_address()];
  }
  for (const v1::Finding& finding : findings) {
    if (!finding.gpu().empty() && finding.verdict() != v1::VERDICT_CONFORMANT) {
      summary.gpus[finding.gpu()];
    }
  }
  for (const v1::Finding& finding : findings) {
    for (auto& [address, tally] : summary.gpus) {
      if (finding.gpu().empty() || finding.gpu() == address) tally.Add(finding);
    }
  }
  return summary;
}

class Collector final : public prometheus::Collectable {
 public:
  Collector(const Backend& backend, Quarantine& quarantine)
      : backend_(backend), quarantine_(quarantine) {}

  void Add(const v1::Job& job, bool is_new) {
    const absl::StatusOr<Summary> summary = Summarize(backend_.journal, job);
    if (!summary.ok()) {
      return Log(Level::kWarning, "job_not_counted", {{"message", summary.status().message()}});
    }
    const std::lock_guard lock(mutex_);
    if (is_new) {
      for (const auto& [key, count] : summary->outcomes) {
        outcomes_.Add({{"area", key.first}, {"outcome", std::string(Name(key.second))}})
            .Increment(count);
      }
      durations_.Observe(TimeUtil::DurationToMicroseconds(job.end_time() - job.create_time()) /
                         1e6);
    }
    if (!summary->host) return;  // It never left the queue.
    host_ = *summary->host;
    const int64_t time = job.end_time().seconds();
    last_ = {job.verdict(), time};
    if (job.spec().devices().empty() || last_by_gpu_.size() > kMaxGpus) last_by_gpu_.clear();
    for (const auto& [gpu, tally] : summary->gpus) last_by_gpu_[gpu] = {tally.verdict(), time};
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry now;
    const auto set = [&](const std::string& name, const std::string& help,
                         const prometheus::Labels& labels, double value) {
      prometheus::BuildGauge().Name(name).Help(help).Register(now).Add(labels).Set(value);
    };
    const auto set_verdict = [&](const std::string& name, prometheus::Labels labels, Last last) {
      set(name + "_timestamp_seconds", "When the last verdict was given.", labels, last.time);
      for (const v1::Verdict verdict :
           {v1::VERDICT_CONFORMANT, v1::VERDICT_INCONCLUSIVE, v1::VERDICT_NONCONFORMANT}) {
        labels["verdict"] = Name(verdict);
        set(name, "1 for the last verdict.", labels, verdict == last.verdict);
      }
    };

    const Jobs::Load load = backend_.jobs.load();
    set("hipvet_jobs", "Jobs that have not ended.", {{"state", "running"}}, load.running);
    set("hipvet_jobs", "Jobs that have not ended.", {{"state", "queued"}}, load.queued);
    for (const auto& [pid, place] : quarantine_.List()) {
      if (place == Quarantine::kProbe) continue;
      set("hipvet_gpu_quarantined", "A worker that cannot be killed is on it.", {{"gpu", place}},
          1);
    }
    if (backend_.credentials != nullptr) {
      set("hipvet_certificate_expiry_timestamp_seconds", "When the host's certificate expires.", {},
          absl::ToUnixSeconds(backend_.credentials->Expiry()));
    }

    const std::lock_guard lock(mutex_);
    if (last_) set_verdict("hipvet_verdict", {}, *last_);
    for (const auto& [gpu, last] : last_by_gpu_) {
      set_verdict("hipvet_gpu_verdict", {{"gpu", gpu}}, last);
    }
    const std::map<v1::Platform, std::string> platforms = {{v1::PLATFORM_AMD, "amd"},
                                                           {v1::PLATFORM_NVIDIA, "nvidia"},
                                                           {v1::PLATFORM_SIMULATED, "simulated"}};
    const auto platform = platforms.find(host_.runtime().platform());
    set("hipvet_info", "Versions, as the last job found them.",
        {{"version", std::string(kVersion)},
         {"platform", platform == platforms.end() ? "" : platform->second},
         {"runtime", host_.runtime().version()},
         {"driver", host_.driver()},
         {"kernel", host_.kernel()}},
        1);

    std::vector<prometheus::MetricFamily> families = now.Collect();
    std::ranges::move(totals_.Collect(), std::back_inserter(families));
    return families;
  }

 private:
  struct Last {
    v1::Verdict verdict;
    int64_t time;
  };

  const Backend backend_;
  Quarantine& quarantine_;
  mutable std::mutex mutex_;
  v1::Host host_;
  std::optional<Last> last_;
  std::map<std::string, Last> last_by_gpu_;
  prometheus::Registry totals_;
  prometheus::Family<prometheus::Counter>& outcomes_ = prometheus::BuildCounter()
                                                           .Name("hipvet_outcomes_total")
                                                           .Help("Outcomes of cases.")
                                                           .Register(totals_);
  prometheus::Histogram& durations_ =
      prometheus::BuildHistogram()
          .Name("hipvet_job_duration_seconds")
          .Help("From a job's creation to its end.")
          .Register(totals_)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.5, 1, 2, 5, 15, 60, 300, 1800, 7200});
};

class ExposedMetrics final : public Metrics {
 public:
  ExposedMetrics(const std::string& address, std::shared_ptr<Collector> collector)
      : collector_(std::move(collector)), exposer_(address) {
    exposer_.RegisterCollectable(collector_);
  }

  int port() const override { return exposer_.GetListeningPorts().front(); }
  void Count(const v1::Job& job) override { collector_->Add(job, /*is_new=*/true); }

 private:
  const std::shared_ptr<Collector> collector_;
  prometheus::Exposer exposer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Start(const Backend& backend,
                                                        Quarantine& quarantine) {
  auto collector = std::make_shared<Collector>(backend, quarantine);
  v1::ListJobsRequest request;
  request.set_page_size(kJobsReadBack);
  const v1::ListJobsResponse recent =
      backend.journal.List(request).value_or(v1::ListJobsResponse());
  for (const v1::Job& job : recent.jobs() | std::views::reverse) {
    if (job.has_end_time()) collector->Add(job, /*is_new=*/false);
  }
  const std::string& address = backend.settings.metrics_address;
  try {
    return std::make_unique<ExposedMetrics>(address, std::move(collector));
  } catch (const std::exception&) {
    return absl::UnavailableError(absl::StrCat("cannot serve metrics on ", address,
                                               ": is it in use, or not this host's address?"));
  }
}

}  // namespace hipvet::daemon
