#ifndef HIPVET_SERVER_HOST_FINDING_H_
#define HIPVET_SERVER_HOST_FINDING_H_

#include <string_view>

#include "hipvet/v1/result.pb.h"

namespace hipvet {

inline v1::Finding MakeFinding(std::string_view kind, v1::Verdict verdict, std::string_view message,
                               std::string_view pci_address = "") {
  v1::Finding finding;
  finding.set_kind(kind);
  finding.set_verdict(verdict);
  finding.set_message(message);
  finding.set_gpu(pci_address);
  return finding;
}

}  // namespace hipvet

#endif  // HIPVET_SERVER_HOST_FINDING_H_
