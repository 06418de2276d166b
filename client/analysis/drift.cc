#include "client/analysis/drift.h"

namespace hipvet {

void Drift::Add(int index, const JudgedHost& host) {
  const auto add = [&](Fact fact, const std::string& model, std::string_view value) {
    if (value.empty()) return;
    auto& group = values_[{fact, model}][value];
    if (group.hosts.empty()) group.message.set_value(value);
    group.AddHost(index);
  };
  for (const Fact fact : {kDriver, kRuntime, kKernel}) add(fact, "", host.facts()[fact]);
  for (const v1::Gpu& gpu : host.record().host().gpus())
    add(kFirmware, gpu.model(), gpu.firmware());
}

void Drift::Finish(const std::vector<std::string>& hosts, v1::Report& report) {
  for (auto& [key, groups] : values_) {
    v1::Fact& fact = *report.add_facts();
    fact.set_name(kFactNames[key.first]);
    fact.set_model(key.second);
    for (auto* group : groups.Sorted([](const auto&) { return 0; })) {
      group->NameHosts(hosts);
      *fact.add_values() = std::move(group->message);
    }
  }
}

}  // namespace hipvet
