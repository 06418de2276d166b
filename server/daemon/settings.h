#ifndef HIPVET_SERVER_DAEMON_SETTINGS_H_
#define HIPVET_SERVER_DAEMON_SETTINGS_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "hipvet/v1/runtime.pb.h"

namespace hipvet::daemon {

// The daemon's flags, checked, with their defaults filled in.
struct Settings {
  std::string tcp_address;
  std::filesystem::path unix_socket;
  std::string socket_group;
  std::string metrics_address;

  std::filesystem::path tls_dir;
  std::vector<std::string> operators;
  std::vector<std::string> viewers;
  uint32_t max_request_rate = 200;
  uint32_t max_queue = 64;

  std::filesystem::path state_dir;
  std::filesystem::path cache_dir;
  std::filesystem::path lock_dir;
  absl::Duration history_age = absl::Hours(24 * 90);
  int64_t history_bytes = int64_t{256} << 20;

  std::filesystem::path worker_program;
  std::filesystem::path probe_program;
  v1::RuntimeOptions runtime;
  std::string simulated_driver;
  std::string simulated_firmware;
  uint32_t expected_gpus = 0;
  double deadline_scale = 1;

  absl::Duration Scaled(absl::Duration deadline) const { return deadline * deadline_scale; }
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_SETTINGS_H_
