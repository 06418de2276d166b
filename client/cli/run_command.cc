// run, attach and cancel.

#include <algorithm>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "client/cli/answer.h"
#include "client/cli/commands.h"
#include "client/cli/event_stream.h"
#include "client/cli/interrupt.h"
#include "client/cli/progress.h"
#include "client/cli/setup.h"
#include "client/cli/text.h"
#include "client/fleet/fan_out.h"
#include "client/fleet/local_daemon.h"
#include "client/fleet/new_run.h"
#include "client/report/phrases.h"
#include "client/report/safe_text.h"
#include "client/store/store.h"
#include "client/store/stored_source.h"
#include "common/digest.h"
#include "common/files/files.h"
#include "common/status_macros.h"

namespace hipvet {
namespace {

// From the id, so that a CI step that is retried on another machine asks for the same jobs.
uint64_t DefaultSeed(std::string_view run_id) {
  uint32_t seed = 0;
  return absl::SimpleHexAtoi(Digest(run_id).substr(0, 7), &seed) ? seed : 0;
}

// Flags that a stored run remembers need not be given again.
Options WithStoredFlags(Options options, const v1::StoredRun& header) {
  if (options.tls_dir.empty()) options.tls_dir = header.tls_dir();
  if (options.tls_server_name.empty()) options.tls_server_name = header.tls_server_name();
  return options;
}

bool AnyOverTcp(const std::vector<v1::StoredHost>& hosts) {
  return std::ranges::any_of(
      hosts, [](const v1::StoredHost& host) { return !host.address().starts_with("unix:"); });
}

absl::StatusOr<NewRun> DescribeRun(const Options& options, const std::string& id,
                                   RunSource* retried) {
  NewRun asked{.retried = retried};
  v1::Run& run = *asked.header.mutable_run();
  v1::JobSpec& spec = *run.mutable_spec();
  run.set_id(id);
  if (retried != nullptr) {
    if (retried->run().id() == id) return absl::InvalidArgumentError("a run cannot retry itself");
    if (retried->run().local_flags().empty() == options.local) {
      return absl::InvalidArgumentError("--retry needs --local if, and only if, its run had it");
    }
    spec = retried->run().spec();
    spec.clear_label();
    v1::JobSpec overrides = options.spec;
    overrides.clear_selection();
    if (overrides.has_timeout()) spec.clear_timeout();
    spec.MergeFrom(overrides);
    *run.mutable_expectations() = retried->run().expectations();
    asked.header.set_retry_of(retried->run().id());
  } else {
    spec = options.spec;
    spec.set_seed(options.seed.value_or(DefaultSeed(id)));
  }
  run.mutable_expectations()->MergeFrom(options.expectations);
  *asked.header.mutable_staging() = options.staging;

  if (options.local) {
    asked.hosts = LocalHost();
    run.add_local_flags("--local");
    for (const std::string& flag : DaemonFlags(options.daemon)) run.add_local_flags(flag);
    if (options.daemon.runtime == "simulated" || !options.daemon.inject.empty()) {
      spec.set_allow_simulated(true);
    }
    return asked;
  }
  if (retried == nullptr) {
    if (!options.names_hosts())
      return absl::InvalidArgumentError("give --hosts, --inventory or --local");
    ASSIGN_OR_RETURN(const std::vector<InventoryHost> hosts, NamedHosts(options));
    asked.hosts = ToStored(hosts);
  }
  if (!options.tls_dir.empty()) {
    asked.header.set_tls_dir(std::filesystem::absolute(options.tls_dir).native());
    run.add_connection_flags("--tls-dir");
    run.add_connection_flags(options.tls_dir);
  }
  if (!options.tls_server_name.empty()) {
    asked.header.set_tls_server_name(options.tls_server_name);
    run.add_connection_flags("--tls-server-name");
    run.add_connection_flags(options.tls_server_name);
  }
  return asked;
}

int SayDetached(const Options& options, const RunFile& file) {
  const auto missed = std::ranges::count_if(file.hosts(), [](const v1::StoredHost& host) {
    return host.progress() == v1::StoredHost::PROGRESS_UNSPECIFIED;
  });
  (options.reports.UsesStandardOutput() ? std::cerr : std::cout) << file.run().id() << "\n";
  std::cerr << std::ssize(file.hosts()) - missed << " of " << file.hosts().size()
            << " hosts have their job. For the verdict: hipvet attach " << file.run().id() << "\n";
  return missed == 0 ? kExitConformant : kExitInconclusive;
}

// It speaks even with --quiet, so that no run goes in silence.
void MakeRoom(const Store& store, const Retention& limits) {
  constexpr size_t kWidth = 200;
  const Pruned pruned = Prune(store, limits);
  if (!pruned.ids.empty()) {
    std::cerr << "hipvet: forgot " << Counted(pruned.ids.size(), "old run")
              << " to stay within --keep-runs and --keep-mib: "
              << SafeText(Listed(pruned.ids, kWidth)) << "\n";
  }
  if (pruned.still_over) {
    std::cerr << "hipvet: labelled, open or recent runs exceed --keep-runs or --keep-mib; "
                 "`hipvet forget` deletes runs\n";
  }
}

// Sees a run through, from wherever its file has it to the exit code.
absl::StatusOr<int> Drive(const Options& options, const Answer& answer,
                          std::unique_ptr<RunFile> file, FanOutOptions fan_out, EventStream* events,
                          const LocalDaemon* daemon) {
  fan_out.reconnect_timeout = daemon == nullptr ? options.reconnect_timeout : absl::ZeroDuration();
  fan_out.waivers = answer.waivers();
  fan_out.interrupt = &CatchInterrupts();
  if (events != nullptr) {
    events->Begin(*file);
    fan_out.observers.push_back(events);
  }
  std::unique_ptr<Observer> progress = options.quiet ? nullptr : ShowProgress(*file);
  if (progress != nullptr) fan_out.observers.push_back(progress.get());
  const absl::Status status = FanOut(*file, fan_out);
  progress.reset();
  if (daemon != nullptr) daemon->Stop();
  RETURN_IF_ERROR(status);

  v1::Report report;
  if (options.detach) {
    report.set_exit_code(SayDetached(options, *file));
  } else {
    ASSIGN_OR_RETURN(report, answer.Give(*AsSource(std::move(file))));
  }
  if (events != nullptr) {
    RETURN_IF_ERROR(events->End(report.verdict(), report.exit_code()));
  }
  return report.exit_code();
}

absl::StatusOr<int> TakeOver(const Options& given, bool cancel) {
  ASSIGN_OR_RETURN(const Store store, StoreOf(given));
  ASSIGN_OR_RETURN(const std::string id, store.Resolve(given.run));
  ASSIGN_OR_RETURN(std::unique_ptr<RunFile> file, store.Open(id));
  const Options options = WithStoredFlags(given, file->header());
  ASSIGN_OR_RETURN(const Answer answer, Answer::Prepare(options, file->run().id()));
  const bool open = std::ranges::any_of(file->hosts(), AwaitsResults);
  if (cancel && open) {
    RETURN_IF_ERROR(file->RequestCancel());
  }
  if (open && !file->run().local_flags().empty()) {
    if (cancel) return kExitConformant;  // Its own client cancels it, if that still lives.
    return absl::FailedPreconditionError(
        "only the client that started a --local run can reach its daemon; `hipvet report` shows "
        "what is known");
  }
  FanOutOptions fan_out{.taken_over = true};
  ASSIGN_OR_RETURN(fan_out.network, MakeNetwork(options, open && AnyOverTcp(file->hosts())));
  ASSIGN_OR_RETURN(const std::unique_ptr<EventStream> events,
                   EventStream::Open(options.reports.events));
  ASSIGN_OR_RETURN(const int exit_code, Drive(options, answer, std::move(file), std::move(fan_out),
                                              events.get(), nullptr));
  if (!cancel) return exit_code;
  // Cancelling has worked if no job is left, whatever the verdict.
  ASSIGN_OR_RETURN(file, store.Open(id));
  return std::ranges::any_of(file->hosts(), AwaitsResults) ? kExitInconclusive : kExitConformant;
}

}  // namespace

absl::StatusOr<int> RunCommand(const Options& given) {
  ASSIGN_OR_RETURN(const std::filesystem::path state_dir, StateDir(given));
  const Store store(state_dir);
  const std::string id = given.run_id.empty() ? NewRunId() : given.run_id;
  RETURN_IF_ERROR(CheckRunId(id));
  // First, so that it starts while the client gets ready.
  std::unique_ptr<LocalDaemon> daemon;
  if (given.local) {
    ASSIGN_OR_RETURN(daemon, LocalDaemon::Start(state_dir, DaemonFlags(given.daemon)));
  }

  Options options = given;
  std::unique_ptr<RunSource> retried;
  if (!given.retry.empty()) {
    ASSIGN_OR_RETURN(retried, store.Read(given.retry, id));
    const auto stored = RunFile::ReadHeader(store.PathOf(retried->run().id()));
    if (stored.ok()) options = WithStoredFlags(given, *stored);
  }
  ASSIGN_OR_RETURN(NewRun asked, DescribeRun(options, id, retried.get()));
  ASSIGN_OR_RETURN(const Answer answer, Answer::Prepare(options, id));
  RETURN_IF_ERROR(Complete(asked, answer.waivers()));
  FanOutOptions fan_out{.detach = options.detach, .renew = !options.run_id.empty()};
  ASSIGN_OR_RETURN(fan_out.network,
                   MakeNetwork(options, !options.local && AnyOverTcp(asked.hosts)));
  ASSIGN_OR_RETURN(const std::unique_ptr<EventStream> events,
                   EventStream::Open(options.reports.events));
  if (daemon != nullptr) {
    ASSIGN_OR_RETURN(fan_out.local_daemon, daemon->WaitUntilReady());
    fan_out.network.connect_timeout = kLocalTimeout;
  }

  const std::filesystem::path path = options.no_keep ? "" : store.PathOf(id);
  if (!options.no_keep) {
    RETURN_IF_ERROR(CreateFolder(path.parent_path()));
  }
  absl::StatusOr<std::unique_ptr<RunFile>> file = CreateRun(path, asked);
  const bool created = file.ok();
  if (absl::IsAlreadyExists(file.status())) file = store.Open(id);
  RETURN_IF_ERROR(file.status());
  if (const std::string other = created ? "" : DescribeDifference(**file, asked); !other.empty()) {
    return absl::AlreadyExistsError(
        absl::StrCat("run '", id, "' exists with ", other, "; choose another --run-id"));
  }
  fan_out.taken_over = !created;
  if (!created) {
    std::cerr << "hipvet: run " << id << " began at "
              << LocalTime((*file)->run().start_time().seconds())
              << "; attaching to it, and running no job again\n";
  } else if (!options.no_keep) {
    MakeRoom(store, options.retention);
  }
  const absl::StatusOr<int> result =
      Drive(options, answer, *std::move(file), std::move(fan_out), events.get(), daemon.get());
  // The id belongs to the run that the hosts know, which a file of this one would shut out.
  if (created && absl::IsAlreadyExists(result.status())) std::remove(path.c_str());
  return result;
}

absl::StatusOr<int> AttachCommand(const Options& options) { return TakeOver(options, false); }

absl::StatusOr<int> CancelCommand(const Options& options) { return TakeOver(options, true); }

}  // namespace hipvet
