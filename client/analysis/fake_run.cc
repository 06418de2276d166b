#include "client/analysis/fake_run.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/digest.h"
#include "common/plan.h"
#include "common/version.h"

namespace hipvet::test {
namespace {

void AddGpu(std::string_view host_name, int ordinal, v1::Host& host) {
  v1::Device& device = *host.mutable_runtime()->add_devices();
  device.set_ordinal(ordinal);
  device.set_pci_address(absl::StrFormat("0000:%02x:00.0", 0xc1 + ordinal));
  device.set_uuid("GPU-" + Digest(absl::StrCat(host_name, "/", ordinal)));
  device.set_model("AMD Instinct MI300X");
  device.set_architecture("gfx942:sramecc+:xnack-");
  device.set_memory_bytes(uint64_t{192} << 30);
  device.set_wave_size(64);
  v1::Gpu& gpu = *host.add_gpus();
  gpu.set_pci_address(device.pci_address());
  gpu.set_uuid(device.uuid());
  gpu.set_vendor(v1::PLATFORM_AMD);
  gpu.set_model(device.model());
  gpu.set_architecture("gfx942");
  gpu.set_firmware("113-M3000100-102");
  gpu.set_partition("SPX/NPS1");
  gpu.set_fabric_links(7);
  gpu.mutable_pcie()->set_generation(5);
  gpu.mutable_pcie()->set_max_generation(5);
  gpu.mutable_pcie()->set_width(16);
  gpu.mutable_pcie()->set_max_width(16);
  gpu.mutable_errors()->set_correctable(0);
  gpu.mutable_errors()->set_uncorrectable(0);
}

}  // namespace

FakeHost::FakeHost(const v1::Run& run, const v1::Plan& plan, std::string_view name, int gpus)
    : plan_(plan) {
  record.set_name(name);
  record.set_address(name);
  v1::Job& job = *record.mutable_job();
  job.set_id(run.id());
  *job.mutable_spec() = run.spec();
  job.set_state(v1::JOB_STATE_DONE);
  job.set_plan_hash(plan.hash());
  *job.mutable_create_time() = run.start_time();
  *job.mutable_end_time() = run.end_time();
  host().set_hostname(name);
  host().set_kernel("6.8.0-45-generic");
  host().set_driver("6.10.5");
  host().mutable_runtime()->set_platform(v1::PLATFORM_AMD);
  host().mutable_runtime()->set_version("6.3.42134");
  for (int gpu = 0; gpu < gpus; ++gpu) AddGpu(name, gpu, host());
  *record.mutable_gpus_after() = host().gpus();

  for (uint32_t attempt = 1; attempt <= std::max(run.spec().repeat(), 1U); ++attempt) {
    for (int gpu = 0; gpu <= gpus; ++gpu) {
      v1::Result& passes = *record.add_results();
      if (gpu < gpus) passes.set_gpu(gpu);
      passes.set_attempt(attempt);
      passes.set_outcome(v1::OUTCOME_PASS);
      for (int i = 0; i < plan.cases_size(); ++i) {
        if ((plan.cases(i).scope() == v1::SCOPE_HOST) == (gpu == gpus)) passes.add_cases(i);
      }
      record.set_planned(record.planned() + passes.cases_size());
    }
  }
}

v1::Result& FakeHost::Set(std::string_view case_name, std::optional<int> gpu, v1::Outcome outcome,
                          std::string_view reason, int attempt) {
  uint32_t index = 0;
  while (plan_.cases().at(index).name() != case_name) ++index;
  for (v1::Result& result : *record.mutable_results()) {
    if (result.has_gpu() != gpu.has_value() || std::cmp_not_equal(result.gpu(), gpu.value_or(0)) ||
        std::cmp_not_equal(result.attempt(), attempt)) {
      continue;
    }
    auto& cases = *result.mutable_cases();
    cases.erase(std::remove(cases.begin(), cases.end(), index), cases.end());
  }
  v1::Result& result = *record.add_results();
  result.add_cases(index);
  if (gpu) result.set_gpu(*gpu);
  result.set_attempt(attempt);
  result.set_outcome(outcome);
  result.set_reason(reason);
  return result;
}

v1::Result& FakeHost::Corrupt(std::string_view case_name, std::optional<int> gpu, int attempt) {
  v1::Result& result = Set(case_name, gpu, v1::OUTCOME_FAIL, "the copy has wrong data", attempt);
  v1::Evidence& evidence = *result.mutable_evidence();
  evidence.set_call("hipMemcpyAsync(to, from, bytes, kind, stream)");
  evidence.set_hip_error("hipSuccess (0)");
  evidence.set_site("memcpy.cc:41");
  evidence.set_context("offset=3");
  evidence.add_kernel_log("amdgpu 0000:c1:00.0: [gfxhub] page fault (src_id:0 ring:24 vmid:8)");
  v1::Damage& damage = *evidence.mutable_damage();
  damage.set_wrong_bytes(1);
  damage.set_checked_bytes(4097);
  damage.set_shape("one bit");
  damage.set_second_path("a kernel finds the device's copy right, so the way back failed");
  v1::Damage::Sample& sample = *damage.add_samples();
  sample.set_offset(4096);
  sample.set_expected(0x3c);
  sample.set_found(0x3d);
  return result;
}

v1::Observation& FakeHost::Measure(std::string_view case_name, int gpu, double bandwidth,
                                   double spread) {
  v1::Observation& observation = *Set(case_name, gpu, v1::OUTCOME_PASS).add_observations();
  observation.set_name("bandwidth");
  observation.set_unit("GB/s");
  observation.set_better(v1::Observation::BETTER_HIGHER);
  observation.set_number(bandwidth);
  observation.set_spread(spread);
  return observation;
}

void FakeHost::Find(std::string_view kind, std::string_view message, v1::Verdict verdict) {
  v1::Finding& finding = *record.add_findings();
  finding.set_kind(kind);
  finding.set_message(message);
  finding.set_verdict(verdict);
}

void FakeHost::MakeUnreachable() {
  record.clear_job();
  record.clear_host();
  record.clear_gpus_after();
  record.clear_results();
  record.clear_planned();
  Find("unreachable", "the connection was refused; is hipvetd running?", v1::VERDICT_INCONCLUSIVE);
}

void FakeHost::SetFirmware(std::string_view version) {
  for (v1::Gpu& gpu : *host().mutable_gpus()) gpu.set_firmware(version);
}

FakeRun::FakeRun(std::string_view id, const std::vector<std::string_view>& cases) {
  run_.set_id(id);
  run_.set_hipvet_version(kVersion);
  run_.mutable_spec()->set_seed(7);
  run_.mutable_start_time()->set_seconds(1'800'000'000);
  run_.mutable_end_time()->set_seconds(1'800'000'002);
  v1::Plan& plan = *plans_[0].mutable_plan();
  std::vector<std::string_view> names = {kWorkerStart};
  names.insert(names.end(), cases.begin(), cases.end());
  names.push_back(kWorkerExit);
  for (const std::string_view name : names) {
    v1::Case& planned = *plan.add_cases();
    planned.set_name(name);
    planned.set_scope(name.starts_with(kPeer) ? v1::SCOPE_HOST : v1::SCOPE_GPU);
    if (AreaOf(name) == "worker") planned.set_scope(v1::SCOPE_WORKER);
    if (!plans_[0].scenarios().empty() &&
        plans_[0].scenarios().rbegin()->name() == ScenarioOf(name))
      continue;
    v1::Scenario& scenario = *plans_[0].add_scenarios();
    scenario.set_name(ScenarioOf(name));
    scenario.set_rule(absl::StrCat("The rule of ", ScenarioOf(name), " holds."));
    scenario.set_source("hip_runtime_api.h");
  }
  plan.set_hash(Digest(plan.SerializeAsString()));
}

FakeHost& FakeRun::Add(std::string_view name, int gpus) {
  names_.emplace_back(name);
  return fakes_.emplace_back(run_, plans_[0].plan(), name, gpus);
}

void FakeRun::AddMany(int count, int gpus) {
  for (int i = 0; i < count; ++i) Add(absl::StrCat("gpu", names_.size() + 1), gpus);
}

absl::Status FakeRun::ReadHost(size_t index, v1::HostRecord& record) {
  record = fakes_[index].record;
  return absl::OkStatus();
}

}  // namespace hipvet::test
