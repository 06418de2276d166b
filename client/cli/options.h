#ifndef HIPVET_CLIENT_CLI_OPTIONS_H_
#define HIPVET_CLIENT_CLI_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/analysis/gate.h"
#include "client/inventory/inventory.h"
#include "client/report/files.h"
#include "client/store/retention.h"
#include "hipvet/v1/store.pb.h"

namespace hipvet {

// The flags that a private daemon gets. Empty ones are left to its defaults.
struct LocalOptions {
  std::string runtime;
  std::string rocm_path;
  std::string simulated_gpus;
  std::string simulated_release;
  std::string simulated_wave_size;
  std::string inject;
  std::string deadline_scale;
};

// The command line, parsed. Each subcommand reads the part that it has flags for.
struct Options {
  std::string state_dir;
  // The RUN arguments.
  std::string run;
  std::string baseline;
  std::string retry;
  std::vector<std::string> runs;

  InventoryRequest inventory;
  bool local = false;
  LocalOptions daemon;

  std::string tls_dir;
  std::string tls_server_name;
  absl::Duration connect_timeout = absl::Seconds(10);
  absl::Duration reconnect_timeout = absl::Seconds(30);
  uint32_t window = 512;

  v1::JobSpec spec;
  std::optional<uint64_t> seed;
  v1::Expectations expectations;
  v1::Staging staging;
  std::string run_id;
  bool detach = false;
  bool no_keep = false;
  Retention retention;

  std::string waivers;
  Gate gate;
  ReportPaths reports;
  bool verbose = false;
  bool quiet = false;

  bool explain = false;
  bool fold = false;
  uint32_t limit = 20;
  std::vector<std::string> faults;
  std::optional<uint32_t> jobs;

  bool names_hosts() const { return !inventory.expressions.empty() || !inventory.files.empty(); }
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_OPTIONS_H_
