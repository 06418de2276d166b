#ifndef HIPVET_CLIENT_FLEET_WINDOW_H_
#define HIPVET_CLIENT_FLEET_WINDOW_H_

#include <coroutine>
#include <deque>

#include "absl/time/time.h"
#include "client/fleet/loop.h"

namespace hipvet {

// Bounds how many hosts are connected at once. Tasks get their places in the order they asked.
class Window {
 public:
  // A place in the window, held until it is destroyed.
  class [[nodiscard]] Place {
   public:
    explicit Place(Window& window) : window_(window) {}
    Place(const Place&) = delete;
    ~Place() { window_.Release(); }

   private:
    Window& window_;
  };

  // Raises the process's descriptor limit for `size` connections, or shrinks to fit it.
  Window(Loop& loop, size_t size);

  // When a host that enters for the first time must give its place up and queue again, so that
  // silent hosts and long jobs keep no other host from starting. Never, if none is waiting.
  absl::Time EndOfFirstTurn() const;

  // `co_await window.Enter()` waits until the caller may make a Place.
  auto Enter() {
    struct Awaiter : std::suspend_always {
      void await_suspend(std::coroutine_handle<> task) const { window->Queue(task); }
      Window* window;
    };
    return Awaiter{{}, this};
  }

 private:
  void Queue(std::coroutine_handle<> task);
  void Release();

  Loop& loop_;
  size_t free_;
  std::deque<std::coroutine_handle<>> waiting_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_WINDOW_H_
