#ifndef HIPVET_SERVER_HIP_FAULTS_LEDGER_H_
#define HIPVET_SERVER_HIP_FAULTS_LEDGER_H_

#include <map>
#include <mutex>
#include <optional>

namespace hipvet::faults {

// A map that threads can share.
template <typename Key, typename Value>
class Ledger {
 public:
  void Put(const Key& key, Value value) {
    const std::lock_guard lock(mutex_);
    entries_[key] = value;
  }
  std::optional<Value> Get(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) return std::nullopt;
    return entry->second;
  }
  std::optional<Value> Take(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.extract(key);
    if (entry.empty()) return std::nullopt;
    return entry.mapped();
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value> entries_;
};

}  // namespace hipvet::faults

#endif  // HIPVET_SERVER_HIP_FAULTS_LEDGER_H_
