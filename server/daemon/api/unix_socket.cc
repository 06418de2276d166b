#include "server/daemon/api/unix_socket.h"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace hipvet::daemon {
namespace {

constexpr int kSocketType = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

// A daemon that was killed leaves its socket behind.
bool IsStale(const std::filesystem::path& path, const sockaddr* address) {
  std::error_code error;
  const Descriptor client(socket(AF_UNIX, kSocketType, 0));
  return std::filesystem::is_socket(std::filesystem::symlink_status(path, error)) &&
         connect(client.get(), address, sizeof(sockaddr_un)) != 0 && errno == ECONNREFUSED;
}

std::string PeerUser(int socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(peer.uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : absl::StrCat("uid ", peer.uid);
}

}  // namespace

absl::StatusOr<std::unique_ptr<UnixSocket>> UnixSocket::Listen(const std::filesystem::path& path,
                                                               const std::string& group) {
  const auto failure = [&](int error) {
    return absl::ErrnoToStatus(error, "cannot listen on unix:" + path.native());
  };
  gid_t members = 0;
  if (const struct group* named = group.empty() ? nullptr : getgrnam(group.c_str())) {
    members = named->gr_gid;
  } else if (!group.empty() && !absl::SimpleAtoi(group, &members)) {
    return absl::InvalidArgumentError(absl::StrCat("--socket-group: there is no group ", group));
  }
  sockaddr_un unix_address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof unix_address.sun_path) return failure(ENAMETOOLONG);
  path.native().copy(unix_address.sun_path, sizeof unix_address.sun_path);
  const auto* address = reinterpret_cast<const sockaddr*>(&unix_address);
  if (IsStale(path, address)) unlink(path.c_str());

  auto self = std::make_unique<UnixSocket>();
  self->socket_ = Descriptor(socket(AF_UNIX, kSocketType, 0));
  if (bind(self->socket_.get(), address, sizeof unix_address) != 0) return failure(errno);
  self->path_ = path;
  // Nobody can connect before `listen`.
  if ((!group.empty() && chown(path.c_str(), -1, members) != 0) ||
      chmod(path.c_str(), group.empty() ? 0600 : 0660) != 0 ||
      listen(self->socket_.get(), SOMAXCONN) != 0) {
    return failure(errno);
  }
  return self;
}

UnixSocket::~UnixSocket() {
  stop_.Ring();
  if (!path_.empty()) unlink(path_.c_str());
}

void UnixSocket::Accept(std::function<void(Descriptor, const std::string& user)> serve) {
  thread_ = std::jthread([this, serve = std::move(serve)] {
    std::array<pollfd, 2> wanted = {{{socket_.get(), POLLIN}, {stop_.descriptor(), POLLIN}}};
    while (poll(wanted.data(), wanted.size(), -1) < 0 || wanted[1].revents == 0) {
      Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (connection.valid()) {
        const std::string user = PeerUser(connection.get());
        serve(std::move(connection), user);
      } else if (errno != EAGAIN) {
        absl::SleepFor(absl::Milliseconds(100));  // Until there are descriptors again.
      }
    }
  });
}

}  // namespace hipvet::daemon
