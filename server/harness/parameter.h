#ifndef HIPVET_SERVER_HARNESS_PARAMETER_H_
#define HIPVET_SERVER_HARNESS_PARAMETER_H_

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace hipvet {

// Each suite includes those before it. A case in kNone runs only when named.
enum class Suite { kQuick, kStandard, kSoak, kNone };

// A parameter without its values: what a case's name and suite are made from.
struct Axis {
  struct Label {
    std::string text;
    Suite suite;
  };
  std::string_view key;
  std::vector<Label> labels;
};

template <typename T>
struct Choice {
  std::string text;
  T value;
  Suite suite = Suite::kQuick;
};

// A scenario has a case for each combination of its parameters' choices.
template <typename T>
struct Parameter : Axis {
  Parameter(std::string_view name, const std::vector<Choice<T>>& choices) : Axis{name} {
    for (const Choice<T>& choice : choices) {
      labels.push_back({choice.text, choice.suite});
      values.push_back(choice.value);
    }
  }

  std::string_view TextOf(const T& value) const {
    return labels[std::ranges::find(values, value) - values.begin()].text;
  }

  std::vector<T> values;
};

// Written as 4097, 16K, 1M or 4G.
Choice<size_t> Size(size_t size, Suite suite = Suite::kQuick);

}  // namespace hipvet

#endif  // HIPVET_SERVER_HARNESS_PARAMETER_H_
