#ifndef HIPVET_CLIENT_CLI_PROGRESS_H_
#define HIPVET_CLIENT_CLI_PROGRESS_H_

#include <memory>

#include "client/fleet/observer.h"
#include "client/store/run_file.h"

namespace hipvet {

// Shows a run on standard error while it lives: as lines, and on a terminal with a live view of
// the fleet below them.
std::unique_ptr<Observer> ShowProgress(const RunFile& file);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_CLI_PROGRESS_H_
