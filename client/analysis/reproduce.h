#ifndef HIPVET_CLIENT_ANALYSIS_REPRODUCE_H_
#define HIPVET_CLIENT_ANALYSIS_REPRODUCE_H_

#include <string>

#include "client/analysis/judged_host.h"

namespace hipvet {

// The shell command that runs one of the result's cases again, on its GPU and with its seed.
std::string ReproduceCommand(const v1::Run& run, const JudgedHost& host, const v1::Result& result,
                             const v1::Case& failed);

// The seed of the result's attempt.
uint64_t SeedOf(const JudgedHost& host, const v1::Result& result);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_ANALYSIS_REPRODUCE_H_
