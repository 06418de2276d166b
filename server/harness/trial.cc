#include "server/harness/trial.h"

#include <algorithm>
#include <bit>

#include "absl/time/clock.h"
#include "server/harness/host_memory.h"
#include "server/harness/outcome.h"
#include "server/harness/scenario.h"
#include "server/harness/session.h"

namespace hipvet {
namespace {

// All that a case may take of a GPU that another process is using.
constexpr size_t kSharedGpuBytes = 128 * kMiB;

std::mt19937_64 RandomFor(std::string_view name, uint64_t seed) {
  for (const char letter : name) seed = (seed ^ letter) * 0x100000001b3;
  return std::mt19937_64(seed);
}

size_t Less(size_t bytes, size_t reserve) { return bytes - std::min(bytes, reserve); }

}  // namespace

Trial::Trial(Session& session, const Case& the_case, const Conditions& conditions, bool named,
             v1::Result& result)
    : session_(session),
      case_(the_case),
      conditions_(conditions),
      named_(named),
      result_(result),
      random_(RandomFor(the_case.name, conditions.seed)) {}

bool Trial::Run() {
  const absl::Time start = absl::Now();
  absl::Status status = RunBody();
  At("cleaning up");
  const absl::Status cleaned = CleanUp();
  const v1::Outcome outcome = ResultOf(status).outcome();
  const bool judged = outcome == v1::OUTCOME_FAIL || outcome == v1::OUTCOME_CRASH;
  if (!cleaned.ok() && !judged) status = cleaned;
  result_.MergeFrom(ResultOf(status));
  if (status.ok()) result_.set_reason(shrinkage_);
  result_.set_microseconds(absl::ToInt64Microseconds(absl::Now() - start));
  return cleaned.ok() && outcome != v1::OUTCOME_CRASH;
}

absl::Status Trial::RunBody() {
  At("");
  const Traits& traits = case_.scenario->traits;
  for (const Capability capability : traits.needs) RETURN_IF_ERROR(Require(capability));
  if (gpus().size() < traits.gpus) return Unsupported("needs a second GPU");
  HIP_TRY(hipSetDevice(gpu()));
  for (const int ordinal : gpus()) RETURN_IF_ERROR(session_.Open(ordinal));
  const uint64_t checks_before = ChecksMade();
  RETURN_IF_ERROR(case_.scenario->body(*this));
  return ChecksMade() > checks_before ? absl::OkStatus() : CannotJudge("the case checked nothing");
}

absl::Status Trial::Recycle() {
  for (const int ordinal : gpus()) {
    if (session_.IsOpen(ordinal)) RETURN_IF_ERROR(Synchronize(ordinal));
  }
  return session_.ResetArenas();
}

absl::Status Trial::CleanUp() {
  RETURN_IF_ERROR(Recycle());
  for (; !deferred_.empty(); deferred_.pop_back()) RETURN_IF_ERROR(deferred_.back()());
  return absl::OkStatus();
}

size_t Trial::ChoiceOf(const Axis& axis) const {
  const auto& axes = case_.scenario->traits.over;
  return case_.choices.at(std::ranges::find(axes, &axis, [](const Axis& a) { return &a; }) -
                          axes.begin());
}

Gpu& Trial::On(int ordinal) const { return session_.gpu(ordinal); }
const Release& Trial::release() const { return session_.release(); }
double Trial::slowness() const { return std::max(session_.start().deadline_scale(), 1.0); }

absl::StatusOr<Gpu*> Trial::CurrentGpu() const {
  int current = -1;
  HIP_TRY(hipGetDevice(&current));
  if (std::ranges::count(gpus(), current) > 0) return &On(current);
  return Failure(absl::StrCat("the current device is ", current, ", which was never selected"));
}

bool Trial::Has(Capability capability) const {
  return hipvet::Has(release(), capability) || (named_ && RuleFor(capability).defect);
}

absl::Status Trial::Require(Capability capability) const {
  return Has(capability) ? absl::OkStatus() : Unsupported(RuleFor(capability).absence);
}

absl::StatusOr<size_t> Trial::DeviceBudget() const {
  size_t budget = SIZE_MAX;
  for (const int ordinal : gpus()) {
    size_t free = 0;
    size_t total = 0;
    RETURN_IF_ERROR(OnDevice(ordinal, [&]() -> absl::Status {
      HIP_TRY(hipMemGetInfo(&free, &total));
      return absl::OkStatus();
    }));
    // An integrated GPU's memory is the host's.
    if (On(ordinal).properties().integrated != 0) {
      free = std::min(free, AvailableHostBytes() / 2 / conditions_.workers);
    }
    const size_t kept = Arena::KeptBytes(Memory::kDevice) + Arena::KeptBytes(Memory::kManaged);
    budget = std::min(budget, conditions_.drained ? free - free / 20
                                                  : std::min(Less(total / 10, kept), free / 2));
    if (conditions_.shared) budget = std::min({budget, kSharedGpuBytes - kept, free / 4});
  }
  return budget;
}

absl::StatusOr<size_t> Trial::Fit(size_t bytes, Footprint footprint) {
  constexpr size_t kSlack = 2 * kMiB;  // Guards, and the runtime's rounding.
  constexpr size_t kAlwaysFits = 5 * kMiB;
  if (bytes <= kAlwaysFits) return bytes;
  size_t most = SIZE_MAX;
  if (footprint.device > 0) {
    ASSIGN_OR_RETURN(const size_t budget, DeviceBudget());
    most = Less(budget / footprint.device, kSlack);
  }
  if (footprint.host > 0) {
    most = std::min(most,
                    Less(AvailableHostBytes() / 2 / conditions_.workers / footprint.host, kSlack));
  }
  if (bytes <= most) return bytes;
  const size_t fitted = most / kMiB * kMiB;
  if (fitted == 0) return CannotJudge("too little memory is free");
  shrinkage_ = absl::StrCat("shrunk from ", bytes / kMiB, " MiB to ", fitted / kMiB,
                            " MiB to fit the memory that it may use");
  return fitted;
}

absl::StatusOr<Buffer> Trial::Unfilled(Memory memory, size_t bytes, Placement placement) {
  Buffer buffer = {
      .memory = memory, .gpu = placement.gpu < 0 ? gpu() : placement.gpu, .size = bytes};
  if (memory == Memory::kManaged && On(buffer.gpu).properties().managedMemory == 0) {
    return Unsupported(kNoManagedMemory);
  }
  RETURN_IF_ERROR(OnDevice(buffer.gpu, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(
        buffer.data,
        session_.arena(memory, buffer.gpu).Take(placement.misalignment + bytes + 2 * buffer.guard));
    return absl::OkStatus();
  }));
  buffer.data += buffer.guard + placement.misalignment;
  return buffer;
}

absl::StatusOr<Buffer> Trial::Filled(Memory memory, size_t bytes, const Pattern& data,
                                     Placement placement) {
  ASSIGN_OR_RETURN(Buffer buffer, Unfilled(memory, bytes, placement));
  RETURN_IF_ERROR(Fill(buffer, data));
  return buffer;
}

absl::StatusOr<Buffer> Trial::Poisoned(Memory memory, size_t bytes, const Pattern& data,
                                       Placement placement) {
  ASSIGN_OR_RETURN(Buffer buffer, Unfilled(memory, bytes, placement));
  RETURN_IF_ERROR(Poison(buffer, data));
  return buffer;
}

absl::Status Trial::Fill(Buffer& buffer, const Pattern& data) {
  buffer.background = data;
  const kernels::Spans spans = SpansOf(buffer, data);
  if (!OnHost(buffer.memory)) return session_.inspector(buffer.gpu).Fill(spans);
  for (const kernels::Span& span : spans.each) FillOnHost(span);
  return absl::OkStatus();
}

absl::Status Trial::Poison(Buffer& buffer, const Pattern& data) {
  // With several bits set, poison is never taken for a flipped bit.
  do {
    --poison_mask_;
  } while (std::popcount(poison_mask_) < 3);
  return Fill(buffer, {data.seed, static_cast<uint8_t>(data.mask ^ poison_mask_)});
}

absl::StatusOr<Buffer> Trial::ModelOf(const Buffer& buffer) {
  return Filled(Memory::kPageable, buffer.size, buffer.background);
}

absl::StatusOr<uint32_t*> Trial::SharedWords(size_t count) {
  ASSIGN_OR_RETURN(const Buffer buffer, Unfilled(Memory::kMapped, count * sizeof(uint32_t)));
  std::fill_n(buffer.As<uint32_t>(), count, 0);
  return buffer.As<uint32_t>();
}

absl::Status Trial::ExpectHolds(const Buffer& buffer, const Pattern& data, Site site) {
  return Compare(buffer, data, session_.inspector(buffer.gpu), nullptr, site);
}

absl::Status Trial::ExpectMatches(const Buffer& buffer, const Buffer& model, const Locator& locate,
                                  Site site) {
  return Compare(buffer, &model, session_.inspector(buffer.gpu), locate, site);
}

void Trial::Observe(std::string_view name, std::string_view text) {
  v1::Observation& observation = *result_.add_observations();
  observation.set_name(name);
  observation.set_text(text);
}

void Trial::Observe(std::string_view name, std::vector<double> samples, std::string_view unit,
                    Better better, Pace pace) {
  // Two such spreads cover a factor of 2. Healthy pageable copies were seen to differ by 1.8.
  constexpr double kLeastHostSpread = 1.0 / 3;
  std::ranges::sort(samples);
  const size_t last = samples.size() - 1;
  v1::Observation& observation = *result_.add_observations();
  observation.set_name(name);
  observation.set_number((samples[last / 2] + samples[last - last / 2]) / 2);
  observation.set_spread(
      std::max(samples[last - last / 4] - samples[last / 4],
               pace == Pace::kHost ? kLeastHostSpread * observation.number() : 0));
  observation.set_unit(unit);
  if (better != Better::kNeither) {
    observation.set_better(better == Better::kHigher ? v1::Observation::BETTER_HIGHER
                                                     : v1::Observation::BETTER_LOWER);
  }
}

}  // namespace hipvet
