#ifndef HIPVET_CLIENT_FLEET_TASK_H_
#define HIPVET_CLIENT_FLEET_TASK_H_

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace hipvet {
namespace internal {

template <typename T>
struct TaskResult {
  void return_value(T result) { value.emplace(std::move(result)); }
  T Take() { return *std::move(value); }
  std::optional<T> value;
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void Take() {}
};

}  // namespace internal

// A coroutine that starts when it is awaited, and resumes its caller when it ends.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the language names it.
  struct promise_type : internal::TaskResult<T> {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> ended) noexcept {
        return ended.promise().caller;
      }
    };
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() { return handle_.promise().Take(); }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace hipvet

#endif  // HIPVET_CLIENT_FLEET_TASK_H_
