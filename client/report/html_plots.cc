#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/report/html_element.h"

namespace hipvet {
namespace {

constexpr size_t kMaxPlots = 600;
constexpr int kMaxDots = 30;

void AddBar(std::string_view label, const v1::Report::HostCounts& counts, Element parent) {
  Element row = parent.Add("div", "bar");
  if (!label.empty()) row.Add("small").Text(label);
  for (const auto& [count, tone, name] :
       {std::tuple(counts.conformant(), Tone::kGood, "conformant"),
        {counts.inconclusive(), Tone::kWarning, "inconclusive"},
        {counts.nonconformant(), Tone::kBad, "nonconformant"}}) {
    if (count == 0) continue;
    row.Add("span", ClassOf(tone))
        .Set("style", absl::StrCat("flex-grow:", count))
        .Set("title", name)
        .Text(Number(count));
  }
}

// Two rows on one axis, which starts at zero so that lengths compare.
class Plot {
 public:
  Plot(const v1::Measurement& measurement, Element parent)
      : low_(std::min({0.0, measurement.now().min(), measurement.before().min()})),
        high_(std::max({low_ + 1e-12, measurement.now().max(), measurement.before().max()})),
        svg_(parent.Add("svg").Set("viewBox",
                                   measurement.has_before() ? "0 0 340 62" : "0 0 340 42")) {
    if (measurement.has_before()) AddRow("before", measurement.before());
    AddRow("now", measurement.now());
    for (const auto* stragglers : {&measurement.outliers(), &measurement.slowed()}) {
      for (int i = 0; i < std::min(stragglers->size(), kMaxDots); ++i)
        AddDot((*stragglers)[i], measurement.unit());
    }
    Line("axis", low_, high_, y_ + 12);
    Label(X(low_), y_ + 26, "start", Quantity(low_, ""));
    Label(X(high_), y_ + 26, "end", Quantity(high_, measurement.unit()));
  }

 private:
  double X(double value) const { return 46 + 240 * (value - low_) / (high_ - low_); }

  static std::string Place(double coordinate) { return absl::StrFormat("%.1f", coordinate); }

  void Line(std::string_view classes, double from, double to, double y) {
    svg_.Add("path", classes)
        .Set("d", absl::StrCat("M", Place(X(from)), " ", y, "H", Place(X(to))));
  }

  void Label(double x, double y, std::string_view anchor, std::string_view text) {
    svg_.Add("text").Set("x", Place(x)).Set("y", Place(y)).Set("text-anchor", anchor).Text(text);
  }

  void AddRow(std::string_view name, const v1::Measurement::Distribution& values) {
    y_ += 20;
    Label(0, y_ + 4, "start", name);
    Line(absl::StrCat("length ", name), low_, values.median(), y_);
    Line("range", values.min(), values.max(), y_);
    Line(absl::StrCat("quartiles ", name), values.lower_quartile(), values.upper_quartile(), y_);
    svg_.Add("path", "median")
        .Set("d", absl::StrCat("M", Place(X(values.median())), " ", y_ - 7, "v14"));
    Label(340, y_ + 4, "end", Quantity(values.median(), ""));
  }

  void AddDot(const v1::Measurement::Straggler& straggler, std::string_view unit) {
    svg_.Add("circle")
        .Set("cx", Place(X(straggler.value())))
        .Set("cy", Place(y_))
        .Set("r", "3")
        .Add("title")
        .Text(absl::StrCat(straggler.host(), " ", straggler.gpu(), ": ",
                           Quantity(straggler.value(), unit)));
  }

  const double low_;
  const double high_;
  Element svg_;
  double y_ = -8;
};

std::string Caption(const v1::Measurement& measurement) {
  std::string caption = absl::StrCat(measurement.name(), " · ", measurement.model());
  if (measurement.better() == v1::Observation::BETTER_HIGHER) caption += " · higher is better";
  if (measurement.better() == v1::Observation::BETTER_LOWER) caption += " · lower is better";
  return caption;
}

}  // namespace

void AddVerdictBars(const v1::Report& report, Element parent) {
  if (report.has_diff()) AddBar("before", report.diff().host_counts_before(), parent);
  if (report.has_diff() || report.hosts_size() > 1) {
    AddBar(report.has_diff() ? "now" : "", report.host_counts(), parent);
  }
}

void AddPlots(const v1::Report& report, Element parent) {
  parent.Add("h2").Text("Measurements");
  parent.Add("p", "muted")
      .Text(
          "Each shows the GPUs' median, middle half and range. A dot is a host's worst GPU, where "
          "it is an outlier or has slowed.");
  std::vector<const v1::Measurement*> sorted;
  for (const v1::Measurement& measurement : report.measurements()) sorted.push_back(&measurement);
  const auto stragglers = [](const v1::Measurement* m) {
    return m->slowed_size() + m->outliers_size();
  };
  std::ranges::stable_sort(sorted, std::greater(), stragglers);
  sorted.resize(std::min(sorted.size(), kMaxPlots));

  Element plots = parent.Add("div", "plots");
  for (const v1::Measurement* measurement : sorted) {
    std::vector<std::string_view> hosts;
    for (const auto& straggler : measurement->slowed()) hosts.emplace_back(straggler.host());
    for (const auto& straggler : measurement->outliers()) hosts.emplace_back(straggler.host());
    Element figure = plots.Add("figure", hosts.empty() ? "" : "warning").Filterable(hosts);
    Element caption = figure.Add("figcaption");
    if (const double before = measurement->before().median(); before > 0) {
      const double percent = 100 * (measurement->now().median() / before - 1);
      caption.Add("span", "tag")
          .Text(std::abs(percent) < 0.5 ? "0%" : absl::StrFormat("%+.0f%%", percent));
    }
    caption.Add("span", "code").Text(measurement->case_name());
    caption.Add("small").Text(Caption(*measurement));
    const Plot plot(*measurement, figure);
  }
  if (const size_t rest = report.measurements_size() - sorted.size(); rest > 0) {
    parent.Add("p", "muted")
        .Text(absl::StrCat("And ", Number(rest), " more, which the JSON report has."));
  }
}

}  // namespace hipvet
