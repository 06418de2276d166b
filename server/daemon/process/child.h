#ifndef HIPVET_SERVER_DAEMON_PROCESS_CHILD_H_
#define HIPVET_SERVER_DAEMON_PROCESS_CHILD_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/files/descriptor.h"
#include "google/protobuf/message_lite.h"
#include "server/daemon/process/alarm.h"
#include "server/daemon/process/process_group.h"

namespace hipvet::daemon {

// A worker or a probe: a program that is not trusted to read, to answer, to make sense or to end.
// It is killed with this object.
class Child {
 public:
  enum class Event { kMessage, kGarbage, kGone, kDeadline, kAlarm };

  static absl::StatusOr<std::unique_ptr<Child>> Spawn(const std::filesystem::path& program);
  ~Child();

  // Never blocks: what does not fit in the socket is sent during Receive.
  void Send(const google::protobuf::MessageLite& message);
  void CloseInput();

  // Whatever comes first. All of its messages come before kGone.
  Event Receive(google::protobuf::MessageLite& message, Deadline deadline, const Alarm& alarm);

  // The end of its standard output and error, as valid UTF-8.
  std::string Output() const;

  const std::shared_ptr<ProcessGroup>& group() const { return group_; }

 private:
  std::optional<Event> TakeMessage(google::protobuf::MessageLite& message);
  void Write();
  bool ReadSocket();
  void ReadOutput();

  std::shared_ptr<ProcessGroup> group_;
  Descriptor socket_;
  Descriptor output_pipe_;
  std::string unsent_;
  std::string received_;
  size_t taken_ = 0;  // Of `received_`.
  std::string output_;
  bool drained_ = false;
};

}  // namespace hipvet::daemon

#endif  // HIPVET_SERVER_DAEMON_PROCESS_CHILD_H_
