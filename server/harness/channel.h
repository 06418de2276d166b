#ifndef HIPVET_SERVER_HARNESS_CHANNEL_H_
#define HIPVET_SERVER_HARNESS_CHANNEL_H_

#include <mutex>

#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/message_lite.h"

namespace hipvet {

// One end of the socket that worker.proto describes. It owns the descriptor.
class Channel {
 public:
  static constexpr int kWorkerDescriptor = 3;

  explicit Channel(int descriptor);

  // False once the other end has gone. Any thread may send.
  bool Send(const google::protobuf::MessageLite& message);
  bool Receive(google::protobuf::MessageLite& message);

  void StopSending() const;

 private:
  const int descriptor_;
  google::protobuf::io::FileInputStream input_;
  std::mutex sending_;
};

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_CHANNEL_H_
