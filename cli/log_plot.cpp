#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <opflow/core/base/xml.hpp>

#include "log_axis.hpp"
#include "log_plot.hpp"

namespace opflow::cli {
namespace {

constexpr double kWidth = 800, kHeight = 480, kTop = 44, kBottom = kHeight - 56, kCharacterWidth = 8;

struct Point {
  double x, y;
};

/// Points that a line joins.
using Stretch = std::vector<Point>;

std::vector<Stretch> stretches_of(const Answer& answer, bool log_scale) {
  std::vector<Stretch> stretches(1);
  for (std::size_t i = 0; i < answer.value.dataset.data.size(); ++i) {
    const auto [step, value] = answer.value.dataset.data[i];
    const Point point{answer.against ? answer.against->dataset.data[i].second : static_cast<double>(step),
                      log_scale ? std::log10(value) : value};
    if (std::isfinite(point.x) && std::isfinite(point.y))
      stretches.back().push_back(point);
    else if (!stretches.back().empty())
      stretches.emplace_back();
  }
  if (stretches.back().empty()) stretches.pop_back();
  return stretches;
}

std::pair<double, double> range(const std::vector<Stretch>& stretches, double Point::* coordinate) {
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const Stretch& stretch : stretches)
    for (const Point& point : stretch) {
      low = std::min(low, point.*coordinate);
      high = std::max(high, point.*coordinate);
    }
  return {low, high};
}

/// Of neighbours in one column of pixels, the ends and extremes draw the same picture, spikes included.
Stretch thinned(const Stretch& pixels) {
  Stretch kept;
  for (auto first = pixels.begin(); first != pixels.end();) {
    const auto end =
        std::find_if(first, pixels.end(), [&](Point p) { return std::floor(p.x) != std::floor(first->x); });
    const auto [lowest, highest] = std::ranges::minmax_element(first, end, {}, &Point::y);
    const std::array chosen{first, std::min(lowest, highest), std::max(lowest, highest), end - 1};
    for (std::size_t i = 0; i < chosen.size(); ++i)
      if (i == 0 || chosen[i] != chosen[i - 1]) kept.push_back(*chosen[i]);
    first = end;
  }
  return kept;
}

double widest_label(const Axis& axis) {
  std::size_t widest = 0;
  for (const Axis::Tick& tick : axis.ticks) widest = std::max(widest, tick.label.size());
  return kCharacterWidth * static_cast<double>(widest);
}

std::string text(Point at, std::string_view attributes, const std::string& content) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}'{}>{}</text>\n", at.x, at.y, attributes,
                     escape_xml(content));
}

class Frame {
 public:
  Frame(Axis x, Axis y)
      : x_(std::move(x)),
        y_(std::move(y)),
        left_(std::max(44 + widest_label(y_), widest_label(x_) / 2)),
        right_(kWidth - 16 - widest_label(x_) / 2) {}

  std::string grid() const {
    std::string lines, labels;
    // Labels that would touch leave out those between them.
    const double gap = (right_ - left_) / static_cast<double>(x_.ticks.size() - 1);
    const auto stride = static_cast<std::size_t>(std::ceil((widest_label(x_) + kCharacterWidth) / gap));
    for (std::size_t i = 0; i < x_.ticks.size(); ++i) {
      const double x = pixel_x(x_.ticks[i].position);
      lines += fmt::format("M{:.1f} {}V{}", x, kTop, kBottom);
      if (i % stride == 0) labels += text({x, kBottom + 19}, "", x_.ticks[i].label);
    }
    for (const auto& [position, label] : y_.ticks) {
      lines += fmt::format("M{} {:.1f}H{}", left_, pixel_y(position), right_);
      labels += text({left_ - 8, pixel_y(position) + 4}, " text-anchor='end'", label);
    }
    return fmt::format("<path d='{}' stroke='#ddd'/>\n<path d='M{} {}V{}H{}' fill='none' stroke='#444'/>\n{}",
                       lines, left_, kTop, kBottom, right_, labels);
  }

  std::string titles(const std::string& title, const std::string& x_label, const std::string& y_label) const {
    const double middle = (left_ + right_) / 2;
    return text({middle, 26}, " font-size='16'", title) + text({middle, kHeight - 14}, "", x_label) +
           text({-(kTop + kBottom) / 2, 22}, " transform='rotate(-90)'", y_label);
  }

  std::string curve(Stretch stretch) const {
    for (Point& point : stretch) point = {pixel_x(point.x), pixel_y(point.y)};
    if (stretch.size() == 1)
      return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='#1f62b0'/>\n", stretch[0].x,
                         stretch[0].y);
    std::string points;
    for (const auto [x, y] : thinned(stretch)) points += fmt::format("{:.1f},{:.1f} ", x, y);
    return fmt::format(
        "<polyline points='{}' fill='none' stroke='#1f62b0' stroke-width='1.6' stroke-linejoin='round'/>\n",
        points);
  }

 private:
  double pixel_x(double position) const { return std::lerp(left_, right_, x_.share(position)); }
  double pixel_y(double position) const { return std::lerp(kBottom, kTop, y_.share(position)); }

  Axis x_, y_;
  double left_, right_;
};

}  // namespace

std::string to_svg(const Answer& answer, bool log_scale) {
  constexpr std::size_t kLongestTitle = 70;
  const std::string title = printable(answer.value.expression, kLongestTitle);
  const std::vector<Stretch> stretches = stretches_of(answer, log_scale);
  if (stretches.empty())
    throw InputError("--plot",
                     fmt::format("'{}' has no finite{} value", title, log_scale ? ", positive" : ""),
                     "leave out --plot to see what it has");
  const auto [left, right] = range(stretches, &Point::x);
  const auto [low, high] = range(stretches, &Point::y);
  const Frame frame(linear_axis(left, right, /*whole_numbers=*/!answer.against),
                    log_scale ? logarithmic_axis(low, high) : linear_axis(low, high));

  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13' text-anchor='middle'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n",
      kWidth, kHeight);
  svg += frame.grid();
  svg += frame.titles(title, answer.against ? answer.against->label() : "step", answer.value.label());
  for (const Stretch& stretch : stretches) svg += frame.curve(stretch);
  return svg + "</svg>\n";
}

}  // namespace opflow::cli
