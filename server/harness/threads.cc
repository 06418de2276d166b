#include "server/harness/threads.h"

#include <latch>
#include <thread>
#include <vector>

#include "server/harness/checks.h"

namespace hipvet {

absl::Status InThreads(int count, absl::FunctionRef<absl::Status(int)> body) {
  std::vector<absl::Status> statuses(count);
  std::latch start(count);
  const std::string& context = CurrentContext();
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) {
      threads.emplace_back([&, index] {
        At(context, count == 1 ? "" : absl::StrCat(context.empty() ? "" : " ", "thread=", index));
        start.arrive_and_wait();
        statuses[index] = body(index);
      });
    }
  }
  absl::Status first;
  for (const absl::Status& status : statuses) first.Update(status);
  return first;
}

absl::Status OnNewThread(absl::FunctionRef<absl::Status()> body) {
  return InThreads(1, [&](int /*index*/) { return body(); });
}

}  // namespace hipvet
