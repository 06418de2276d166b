#include "server/harness/channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "google/protobuf/util/delimited_message_util.h"

namespace hipvet {

Channel::Channel(int descriptor) : descriptor_(descriptor), input_(descriptor) {
  input_.SetCloseOnDelete(true);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

bool Channel::Send(const google::protobuf::MessageLite& message) {
  const std::lock_guard lock(sending_);
  return google::protobuf::util::SerializeDelimitedToFileDescriptor(message, descriptor_);
}

bool Channel::Receive(google::protobuf::MessageLite& message) {
  message.Clear();
  return google::protobuf::util::ParseDelimitedFromZeroCopyStream(&message, &input_, nullptr);
}

void Channel::StopSending() const { shutdown(descriptor_, SHUT_WR); }

}  // namespace hipvet
