#ifndef HIPVET_CLIENT_ANALYSIS_GROUPING_H_
#define HIPVET_CLIENT_ANALYSIS_GROUPING_H_

#include <algorithm>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/analysis/case_table.h"

namespace hipvet {

// `text` with each word that has a digit replaced, so that sizes, addresses, process ids and host
// names do not split a group.
std::string WithoutNumbers(std::string_view text);

// The hosts and cases that have something in common, and the message that will report it.
template <typename Message>
struct Group {
  // Hosts arrive in order. Returns whether this one is new.
  bool AddHost(int host) {
    if (!hosts.empty() && hosts.back() == host) return false;
    hosts.push_back(host);
    return true;
  }

  void AddCase(int id) {
    if (id >= std::ssize(cases)) cases.resize(id + 1);
    cases[id] = true;
  }

  void NameHosts(const std::vector<std::string>& names) {
    for (const int host : hosts) message.add_hosts(names[host]);
  }

  void NameCases(const CaseTable& table) {
    for (int id = 0; id < std::ssize(cases); ++id) {
      if (cases[id]) message.add_cases(table[id].name());
    }
  }

  Message message;
  std::vector<int> hosts;
  std::vector<bool> cases;
};

// Groups by a key, in the order of first appearance.
template <typename Entry>
class Groups {
 public:
  Entry& operator[](std::string_view key) {
    const auto [place, is_new] = places_.try_emplace(key, nullptr);
    if (is_new) place->second = &entries_.emplace_back();
    return *place->second;
  }

  // The entries with the least `rank(entry)` first, and among equals those with most hosts.
  template <typename Rank>
  std::vector<Entry*> Sorted(Rank rank) {
    std::vector<Entry*> sorted;
    sorted.reserve(entries_.size());
    for (Entry& entry : entries_) sorted.push_back(&entry);
    std::ranges::stable_sort(sorted, {}, [&](const Entry* entry) {
      return std::pair(rank(*entry), -std::ssize(entry->hosts));
    });
    return sorted;
  }

 private:
  std::deque<Entry> entries_;
  absl::flat_hash_map<std::string, Entry*> places_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_GROUPING_H_
