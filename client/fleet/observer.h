#ifndef HIPVET_CLIENT_FLEET_OBSERVER_H_
#define HIPVET_CLIENT_FLEET_OBSERVER_H_

#include <cstddef>

#include "hipvet/v1/run.pb.h"

namespace hipvet {

// Hears how a run goes. A position is an index into the run file's hosts.
class Observer {
 public:
  virtual ~Observer() = default;

  // Each event of a host's job, once and in order.
  virtual void OnEvent(size_t /*position*/, const v1::Plan&, const v1::Event&) {}
  // The client is waiting for a host to come up, come back or meet the expectations.
  virtual void OnWaiting(size_t /*position*/, const v1::Finding& /*why*/) {}
  // The client has all that it will get from a host.
  virtual void OnSettled(size_t /*position*/, const v1::HostRecord&, v1::Verdict) {}
  virtual void OnCancel() {}
  // Ten times a second.
  virtual void OnTick() {}
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_OBSERVER_H_
