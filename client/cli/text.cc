#include "client/cli/text.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "client/report/phrases.h"
#include "client/report/safe_text.h"

namespace hipvet {

std::string DescribeGpus(const v1::Host& host) {
  std::map<std::string_view, int> models;
  for (const v1::Device& device : host.runtime().devices()) ++models[device.model()];
  std::string text;
  for (const auto& [model, count] : models) {
    absl::StrAppend(&text, text.empty() ? "" : ", ", count, " x ", model);
  }
  if (!text.empty()) return text;
  return host.gpus().empty() ? "no GPU" : Counted(host.gpus_size(), "unusable GPU");
}

std::string DescribeRuntime(const v1::Host& host) {
  if (!host.has_runtime()) return "no runtime";
  const v1::Runtime& runtime = host.runtime();
  const std::string_view name = runtime.platform() == v1::PLATFORM_SIMULATED ? "simulated"
                                : runtime.platform() == v1::PLATFORM_NVIDIA  ? "CUDA"
                                                                             : "HIP";
  return absl::StrCat(name, " ", runtime.version(),
                      runtime.injected_fault().empty() ? "" : " with the fault ",
                      runtime.injected_fault());
}

std::string LocalTime(int64_t unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixSeconds(unix_seconds),
                          absl::LocalTimeZone());
}

std::string Table(std::vector<std::vector<std::string>> rows) {
  // One very wide cell pushes its own row out, rather than every row.
  constexpr size_t kWidestColumn = 48;
  std::vector<size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : SafeText(row[i]);
      if (i + 1 < row.size() && row[i].size() <= kWidestColumn) {
        widths[i] = std::max(widths[i], row[i].size());
      }
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += row[i];
      if (i + 1 < row.size())
        text.append(std::max(widths[i], row[i].size()) + 2 - row[i].size(), ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace hipvet
