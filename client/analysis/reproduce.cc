#include "client/analysis/reproduce.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "client/inventory/host.h"
#include "common/plan.h"

namespace hipvet {
namespace {

using Words = std::vector<std::string>;

std::string ShellQuoted(std::string_view word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=/:.,@%", c);
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

// A host that is reached by another address keeps its name, which its certificate may be for.
std::string HostTerm(const v1::HostRecord& record) {
  const auto named = InventoryHost::Parse(record.name());
  const auto reached = InventoryHost::Parse(record.address());
  if (!named.ok() || !reached.ok() || reached->is_unix_socket() || named->host == reached->host) {
    return record.address();
  }
  return absl::StrCat(record.name(), "=", record.address());
}

// How a worker exits depends on all that it ran.
void AddSelection(const v1::Selection& selection, Words& words) {
  words.insert(words.end(), selection.selectors().begin(), selection.selectors().end());
  if (selection.suite() == v1::SUITE_STANDARD) words.insert(words.end(), {"--suite", "standard"});
  if (selection.suite() == v1::SUITE_SOAK) words.insert(words.end(), {"--suite", "soak"});
  for (const std::string& exclude : selection.excludes()) {
    words.insert(words.end(), {"--exclude", exclude});
  }
}

}  // namespace

uint64_t SeedOf(const JudgedHost& host, const v1::Result& result) {
  return host.spec().seed() + std::max(result.attempt(), 1U) - 1;
}

std::string ReproduceCommand(const v1::Run& run, const JudgedHost& host, const v1::Result& result,
                             const v1::Case& failed) {
  const int slot = host.SlotOf(result);
  const v1::JobSpec& spec = host.spec();
  Words words = {"hipvet", "run"};
  const auto add = [&](std::string flag, std::string value) {
    words.push_back(std::move(flag));
    words.push_back(std::move(value));
  };
  if (failed.name() == kWorkerExit) {
    AddSelection(run.spec().selection(), words);
  } else {
    // The name comes from the host, and must not pass for a flag.
    words.push_back(absl::StrCat(failed.name().starts_with('-') ? "./" : "", failed.name()));
  }
  if (run.local_flags().empty()) add("--hosts", HostTerm(host.record()));
  words.insert(words.end(), run.local_flags().begin(), run.local_flags().end());
  words.insert(words.end(), run.connection_flags().begin(), run.connection_flags().end());
  if (slot != JudgedHost::kWholeHost) {
    add("--devices", host.GpuName(slot));
  } else if (!run.spec().devices().empty()) {
    add("--devices", absl::StrJoin(run.spec().devices(), ","));
  }
  add("--seed", absl::StrCat(SeedOf(host, result)));
  if (failed.open_ended() && spec.duration().seconds() > 0) {
    add("--duration", absl::FormatDuration(absl::Seconds(spec.duration().seconds())));
  }
  if (run.spec().drained()) words.emplace_back("--drained");
  if (run.spec().when_busy() == v1::WHEN_BUSY_WAIT) add("--when-busy", "wait");
  if (run.spec().when_busy() == v1::WHEN_BUSY_SHARE) add("--when-busy", "share");
  if (run.spec().allow_simulated() && run.local_flags().empty()) {
    words.emplace_back("--allow-simulated");
  }
  std::ranges::transform(words, words.begin(), ShellQuoted);
  return absl::StrJoin(words, " ");
}

}  // namespace hipvet
