#include "tests/daemon/scrape.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "absl/log/check.h"
#include "common/files/descriptor.h"
#include "common/files/files.h"

namespace hipvet::test {

std::string ScrapeMetrics(int port) {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const Descriptor http(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  PCHECK(connect(http.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  CHECK_OK(WriteAll(http.get(), "GET /metrics HTTP/1.0\r\n\r\n"));
  std::string page;
  std::array<char, 4096> block;
  for (ssize_t size = 0; (size = read(http.get(), block.data(), block.size())) > 0;) {
    page.append(block.data(), size);
  }
  return page;
}

}  // namespace hipvet::test
