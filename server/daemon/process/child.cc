#include "server/daemon/process/child.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <utf8_validity.h>

#include <array>

#include "common/status_macros.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/delimited_message_util.h"

namespace hipvet::daemon {
namespace {

constexpr uint64_t kMaxMessageBytes = 1 << 20;
constexpr size_t kMaxLengthBytes = 10;
constexpr size_t kKeptOutputBytes = 4096;

// Appends what is there to `text`, and closes `source` at its end.
bool ReadSome(Descriptor& source, std::string& text) {
  if (!source.valid()) return false;
  std::array<char, 1 << 16> block;
  const ssize_t count = read(source.get(), block.data(), block.size());
  if (count > 0) {
    text.append(block.data(), count);
  } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    source = {};
  }
  return count > 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Child>> Child::Spawn(const std::filesystem::path& program) {
  auto child = std::make_unique<Child>();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a socket");
  }
  child->socket_ = Descriptor(ends[0]);
  const Descriptor its_socket(ends[1]);
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  child->output_pipe_ = Descriptor(ends[0]);
  const Descriptor its_output(ends[1]);
  fcntl(child->socket_.get(), F_SETFL, O_NONBLOCK);
  fcntl(child->output_pipe_.get(), F_SETFL, O_NONBLOCK);
  ASSIGN_OR_RETURN(child->group_, ProcessGroup::Spawn(program, its_output.get(), its_socket.get()));
  return child;
}

Child::~Child() {
  if (group_) group_->Kill();
}

void Child::Send(const google::protobuf::MessageLite& message) {
  {
    google::protobuf::io::StringOutputStream stream(&unsent_);
    std::ignore = google::protobuf::util::SerializeDelimitedToZeroCopyStream(message, &stream);
  }
  Write();
}

void Child::CloseInput() { shutdown(socket_.get(), SHUT_WR); }

void Child::Write() {
  if (unsent_.empty()) return;
  const ssize_t count = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count >= 0) {
    unsent_.erase(0, count);
  } else if (errno != EAGAIN && errno != EINTR) {
    unsent_.clear();
  }
}

bool Child::ReadSocket() {
  received_.erase(0, std::exchange(taken_, 0));
  return ReadSome(socket_, received_);
}

void Child::ReadOutput() {
  ReadSome(output_pipe_, output_);
  if (output_.size() > kKeptOutputBytes) output_.erase(0, output_.size() - kKeptOutputBytes);
}

std::optional<Child::Event> Child::TakeMessage(google::protobuf::MessageLite& message) {
  const std::string_view rest = std::string_view(received_).substr(taken_);
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(rest.data()),
                                                static_cast<int>(rest.size()));
  uint64_t size = 0;
  if (!stream.ReadVarint64(&size)) {
    return rest.size() < kMaxLengthBytes ? std::nullopt : std::optional(Event::kGarbage);
  }
  if (size > kMaxMessageBytes) return Event::kGarbage;
  const std::string_view body = rest.substr(stream.CurrentPosition(), size);
  if (body.size() < size) return std::nullopt;
  taken_ += stream.CurrentPosition() + size;
  return message.ParseFromString(body) ? Event::kMessage : Event::kGarbage;
}

Child::Event Child::Receive(google::protobuf::MessageLite& message, Deadline deadline,
                            const Alarm& alarm) {
  // It looks once more after the deadline, in case it was the daemon that was held up.
  for (bool late = false;;) {
    if (const std::optional<Event> event = TakeMessage(message)) return *event;
    if (drained_) return Event::kGone;
    if (late) return Event::kDeadline;
    late = Clock::now() >= deadline;

    const auto socket_events = static_cast<int16_t>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT);
    std::array<pollfd, 4> wanted = {{{socket_.get(), socket_events},
                                     {output_pipe_.get(), POLLIN},
                                     {group_->gone().descriptor(), POLLIN},
                                     {alarm.descriptor(), POLLIN}}};
    poll(wanted.data(), wanted.size(), MillisecondsUntil(deadline));
    const auto& [socket, output, gone, rung] = wanted;
    if (rung.revents != 0) {
      alarm.Clear();
      return Event::kAlarm;
    }
    Write();
    if (output.revents != 0 || gone.revents != 0) ReadOutput();
    drained_ = !ReadSocket() && gone.revents != 0;
  }
}

std::string Child::Output() const {
  std::string text = output_;
  for (size_t valid = 0; (valid += utf8_range::SpanStructurallyValid(
                              std::string_view(text).substr(valid))) < text.size();) {
    text[valid] = '?';
  }
  return text;
}

}  // namespace hipvet::daemon
