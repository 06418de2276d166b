// Which kept runs make room for new ones.

#ifndef HIPVET_CLIENT_STORE_RETENTION_H_
#define HIPVET_CLIENT_STORE_RETENTION_H_

#include <cstdint>
#include <string>
#include <vector>

namespace hipvet {

class Store;

struct Retention {
  uint64_t runs = 1000;
  uint64_t bytes = uint64_t{1} << 30;
};

struct Pruned {
  std::vector<std::string> ids;
  // Runs that must stay keep the store over a limit.
  bool still_over = false;
};

// Once the store is over a limit, forgets runs until it is a tenth under: first those with ids of
// hipvet's own making, and of equals the one that has gone longest unused. It spares the newest two
// runs of each label, those used in the last hour, those whose jobs may still be running, and every
// file that it cannot read.
Pruned Prune(const Store& store, const Retention& limits);

}  // namespace hipvet

#endif  // HIPVET_CLIENT_STORE_RETENTION_H_
