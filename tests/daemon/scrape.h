#ifndef HIPVET_TESTS_DAEMON_SCRAPE_H_
#define HIPVET_TESTS_DAEMON_SCRAPE_H_

#include <string>

namespace hipvet::test {

// The answer to a request for /metrics at that port of loopback, with its headers.
std::string ScrapeMetrics(int port);

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_DAEMON_SCRAPE_H_
