// Runs cases in real worker processes, without a daemon.
#ifndef HIPVET_SERVER_WORKER_TEST_WORKER_H_
#define HIPVET_SERVER_WORKER_TEST_WORKER_H_

#include <map>
#include <string>
#include <vector>

#include "hipvet/v1/catalog.pb.h"
#include "hipvet/v1/worker.pb.h"

namespace hipvet::test {

struct Machine {
  int gpus = 1;
  std::string release;
  int wave_size = 64;
  std::string fault;
  std::map<std::string, std::string> variables;
};

struct Outcomes {
  std::map<std::string, v1::Result> by_case;
  bool fault_fired = false;

  // The cases with this outcome, each with its reason and evidence.
  std::vector<std::string> With(v1::Outcome outcome) const;
};

// On the simulator. One-GPU cases run on the last GPU, since a mistake could hide on GPU 0. A case
// that kills its worker is a crash, and the rest go to a new one.
Outcomes RunCases(const Machine& machine, const std::vector<std::string>& selectors,
                  v1::Suite suite = v1::SUITE_QUICK);

}  // namespace hipvet::test

#endif  // HIPVET_SERVER_WORKER_TEST_WORKER_H_
