#include "server/daemon/job/claim.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "server/host/pci_address.h"

namespace hipvet::daemon {
namespace {

constexpr absl::Duration kRetryInterval = absl::Milliseconds(250);
constexpr size_t kUsersNamed = 4;

// lspci leaves out the domain 0000, and nvidia-smi pads it to eight digits.
std::string FullPciAddress(std::string_view text) {
  if (std::ranges::count(text, ':') == 1) return absl::StrCat("0000:", text);
  if (text.find(':') == 8) absl::ConsumePrefix(&text, "0000");
  return std::string(text);
}

// The address of the GPU that is, or has as a partition, the device at `address`.
std::string WholeGpu(const v1::Host& host, const std::string& address) {
  const v1::Gpu* gpu = host::FindPhysical(host.gpus(), address);
  return gpu != nullptr ? gpu->pci_address() : address;
}

bool IsNamed(const v1::Host& host, const v1::Device& device, std::string_view text) {
  const std::string name = absl::AsciiStrToLower(text);
  const std::string uuid = absl::AsciiStrToLower(device.uuid());
  return name == absl::StrCat(device.ordinal()) ||
         (!uuid.empty() && absl::StripPrefix(name, "gpu-") == absl::StripPrefix(uuid, "gpu-")) ||
         FullPciAddress(name) == device.pci_address() ||
         FullPciAddress(name) == WholeGpu(host, device.pci_address());
}

std::vector<JobGpu> Select(const v1::JobSpec& spec, Survey& survey) {
  if (!survey.worker) return {};
  const auto& devices = survey.host.runtime().devices();
  std::vector<JobGpu> gpus;
  for (const v1::Device& device : devices) {
    const auto names_it = [&](const std::string& text) {
      return IsNamed(survey.host, device, text);
    };
    if (spec.devices().empty() || std::ranges::any_of(spec.devices(), names_it)) {
      gpus.push_back({.ordinal = device.ordinal(), .pci_address = device.pci_address()});
    }
  }
  for (const std::string& text : spec.devices()) {
    const auto named = [&](const v1::Device& device) { return IsNamed(survey.host, device, text); };
    if (std::ranges::any_of(devices, named)) continue;
    survey.findings.push_back(MakeFinding(
        "device_not_found", v1::VERDICT_INCONCLUSIVE,
        absl::StrCat("none of the runtime's ", devices.size(), " GPUs is '", text, "'")));
  }
  return gpus;
}

std::filesystem::path LockFile(const Settings& settings, std::string address) {
  std::erase_if(address, [](char c) { return !absl::ascii_isalnum(c) && c != ':' && c != '.'; });
  return settings.lock_dir / absl::StrCat("hipvet-gpu-", address.substr(0, 32), ".lock");
}

// The probe names a GPU without any user if its driver would not list them.
bool AreKnown(const std::optional<v1::GpuUsers>& users, const JobGpu& gpu) {
  return users && std::ranges::none_of(users->gpus(), [&](const v1::Gpu& used) {
           return used.pci_address() == gpu.pci_address && used.users().empty();
         });
}

// Tries for a job's GPUs, and keeps their locks from one try to the next. A lock is a whole GPU's:
// releases of ROCm differ on a partition's address, and the probe tells users only by whole GPUs.
class Claimant {
 public:
  Claimant(const Machine& machine, const v1::JobSpec& spec, Control::Listener& listener)
      : machine_(machine), spec_(spec), listener_(listener) {}

  // Returns what the job must wait for, if anything. It then holds no lock, so two jobs never wait
  // for each other.
  std::optional<std::string> Try(Claim& claim) {
    claim.obstacles.clear();
    std::optional<std::string> wait = Lock(claim);
    if (!wait) wait = CheckUsers(claim);
    if (wait) {
      locks_.clear();
      for (JobGpu& gpu : claim.gpus) gpu.lock.reset();
    }
    return wait;
  }

 private:
  std::optional<std::string> Lock(Claim& claim) {
    const std::vector<v1::Finding> quarantined = QuarantineFindings(machine_.quarantine);
    for (JobGpu& gpu : claim.gpus) {
      const std::string whole = WholeGpu(claim.survey.host, gpu.pci_address);
      const auto stuck = std::ranges::find_if(quarantined, [&](const v1::Finding& finding) {
        return finding.gpu().empty() || WholeGpu(claim.survey.host, finding.gpu()) == whole;
      });
      if (stuck != quarantined.end()) {
        claim.obstacles[gpu.ordinal] = *stuck;
        continue;
      }
      std::shared_ptr<FileLock>& held = locks_[whole];
      const absl::StatusOr<std::shared_ptr<FileLock>> lock =
          held ? held : FileLock::TryToTake(LockFile(machine_.settings, whole));
      gpu.lock = held = lock.value_or(nullptr);
      if (gpu.lock) continue;
      std::string message =
          lock.ok() ? absl::StrCat("GPU ", gpu.pci_address, " is busy with another hipvet job")
                    : absl::StrCat(lock.status().message(), "; check hipvetd's --lock-dir");
      if (lock.ok() && spec_.when_busy() != v1::WHEN_BUSY_SKIP) return message;
      claim.obstacles[gpu.ordinal] =
          MakeFinding(lock.ok() ? "gpu_busy" : "lock_failed", v1::VERDICT_INCONCLUSIVE, message,
                      gpu.pci_address);
    }
    return std::nullopt;
  }

  std::optional<std::string> CheckUsers(Claim& claim) {
    std::vector<std::string> addresses;
    for (const JobGpu& gpu : claim.gpus) {
      if (gpu.lock) addresses.push_back(gpu.pci_address);
    }
    const std::optional<v1::GpuUsers> users =
        claim.survey.ListUsers(machine_, listener_, addresses);
    for (JobGpu& gpu : claim.gpus) {
      if (!gpu.lock) continue;
      const bool known = AreKnown(users, gpu);
      const std::optional<v1::Finding> obstacle =
          known ? JudgeUsers(spec_, *users, gpu) : JudgeUnknownUsers(spec_, gpu);
      if (!obstacle) continue;
      if (known && spec_.when_busy() == v1::WHEN_BUSY_WAIT) return obstacle->message();
      claim.obstacles[gpu.ordinal] = *obstacle;
      if (obstacle->verdict() != v1::VERDICT_CONFORMANT) gpu.lock.reset();
    }
    return std::nullopt;
  }

  const Machine& machine_;
  const v1::JobSpec& spec_;
  Control::Listener& listener_;
  std::map<std::string, std::shared_ptr<FileLock>> locks_;  // By PCI address.
};

v1::Finding Occupied(const v1::JobSpec& spec, const JobGpu& gpu, std::string_view by) {
  const bool shared = spec.when_busy() == v1::WHEN_BUSY_SHARE;
  return MakeFinding(
      shared ? "gpu_shared" : "gpu_busy",
      shared ? v1::VERDICT_CONFORMANT : v1::VERDICT_INCONCLUSIVE,
      absl::StrCat("GPU ", gpu.pci_address, shared ? " is shared with " : " is busy with ", by),
      gpu.pci_address);
}

}  // namespace

std::optional<Claim> ClaimGpus(const Machine& machine, const v1::JobSpec& spec, Recorder& recorder,
                               Control::Listener& listener) {
  Control& control = listener.control();
  Claimant claimant(machine, spec, listener);
  while (!control.stopped()) {
    recorder.Running();
    Claim claim{.survey = TakeSurvey(machine, listener)};
    claim.gpus = Select(spec, claim.survey);
    std::optional<std::string> wait = claimant.Try(claim);
    if (control.stopped()) break;
    if (!wait) return claim;

    // The runtime may be upgraded meanwhile, so the job will take another look.
    claim.survey.worker.reset();
    for (std::string told; wait && !control.stopped(); wait = claimant.Try(claim)) {
      if (std::exchange(told, *wait) != *wait) recorder.Queued(1, *wait);
      listener.Wait(After(kRetryInterval));
    }
  }
  return std::nullopt;
}

std::optional<v1::Finding> JudgeUsers(const v1::JobSpec& spec, const v1::GpuUsers& users,
                                      const JobGpu& gpu) {
  std::vector<std::string> names;
  for (const v1::Gpu& used : users.gpus()) {
    if (used.pci_address() != gpu.pci_address) continue;
    for (const v1::Process& process : used.users()) {
      names.push_back(process.name().empty() ? "a process" : process.name());
      if (process.pid() != 0) absl::StrAppend(&names.back(), " (pid ", process.pid(), ")");
    }
  }
  if (names.empty()) return std::nullopt;
  if (const size_t count = names.size(); count > kUsersNamed) {
    names.resize(kUsersNamed);
    names.push_back(absl::StrCat("and ", count - kUsersNamed, " more"));
  }
  return Occupied(spec, gpu, absl::StrJoin(names, ", "));
}

std::optional<v1::Finding> JudgeUnknownUsers(const v1::JobSpec& spec, const JobGpu& gpu) {
  if (spec.drained()) return std::nullopt;
  return Occupied(spec, gpu,
                  "other processes for all that is known, as the probe failed to list them; "
                  "--drained says that there are none");
}

void Heed(const v1::Finding& obstacle, uint32_t gpu, Control& control, Recorder& recorder) {
  const bool news = obstacle.verdict() == v1::VERDICT_CONFORMANT
                        ? control.Share(gpu)
                        : control.Bar(gpu, obstacle.message());
  if (news) recorder.Add(obstacle);
}

}  // namespace hipvet::daemon
