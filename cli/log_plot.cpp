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

/// People with a weak sense of colour can tell these apart. Further curves take them again, dashed.
constexpr std::array kColours{"#1f62b0", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"};
constexpr double kLegendRow = 20, kLegendSample = 24;

struct Dot {
  double x, y;
};

/// Points that a line joins.
using Stretch = std::vector<Dot>;

std::vector<Stretch> stretches_of(const Column& column, const std::optional<Column>& against,
                                  bool log_scale) {
  std::vector<Stretch> stretches(1);
  for (const auto& [step, value] : column.dataset.data) {
    const Dot point{against ? *against->at(step) : static_cast<double>(step),
                    log_scale ? std::log10(value) : value};
    if (std::isfinite(point.x) && std::isfinite(point.y))
      stretches.back().push_back(point);
    else if (!stretches.back().empty())
      stretches.emplace_back();
  }
  if (stretches.back().empty()) stretches.pop_back();
  return stretches;
}

std::pair<double, double> range(const std::vector<Stretch>& stretches, double Dot::* coordinate) {
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const Stretch& stretch : stretches)
    for (const Dot& point : stretch) {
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
        std::find_if(first, pixels.end(), [&](Dot p) { return std::floor(p.x) != std::floor(first->x); });
    const auto [lowest, highest] = std::ranges::minmax_element(first, end, {}, &Dot::y);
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

std::string text(Dot at, std::string_view attributes, const std::string& content) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}'{}>{}</text>\n", at.x, at.y, attributes,
                     escape_xml(content));
}

const char* colour_of(std::size_t curve) { return kColours.at(curve % kColours.size()); }

std::string polyline(const Stretch& pixels, std::size_t curve) {
  std::string points;
  for (const auto [x, y] : pixels) points += fmt::format("{:.1f},{:.1f} ", x, y);
  const std::size_t round = curve / kColours.size();
  return fmt::format(
      "<polyline points='{}' fill='none' stroke='{}' stroke-width='1.6' stroke-linejoin='round'{}/>\n",
      points, colour_of(curve), round > 0 ? fmt::format(" stroke-dasharray='{} 3'", 3 * round) : "");
}

/// In rows below the plot, where it hides nothing.
struct Legend {
  explicit Legend(const std::vector<std::string>& names) {
    constexpr double kMargin = 44;
    Dot at{kMargin, kHeight + kLegendRow / 2};
    for (std::size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
      const double width = 2 * kLegendSample + kCharacterWidth * static_cast<double>(names[i].size());
      if (at.x > kMargin && at.x + width > kWidth) at = {kMargin, at.y + kLegendRow};
      svg += polyline({at, {at.x + kLegendSample, at.y}}, i);
      svg += text({at.x + kLegendSample + 6, at.y + 4}, " text-anchor='start'", names[i]);
      at.x += width;
      bottom = at.y + kLegendRow;
    }
  }

  std::string svg;
  double bottom = kHeight;
};

/// For the axis that all columns share.
std::string common_label(const std::vector<Column>& columns) {
  if (columns.size() == 1) return columns.front().label();
  const std::string& unit = columns.front().dataset.unit;
  const bool is_shared =
      std::ranges::all_of(columns, [&](const Column& c) { return c.dataset.unit == unit; });
  return is_shared ? Column{.dataset = {.unit = unit}}.label() : "";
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

  std::string curve(Stretch stretch, std::size_t number) const {
    for (Dot& point : stretch) point = {pixel_x(point.x), pixel_y(point.y)};
    if (stretch.size() == 1)
      return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", stretch[0].x, stretch[0].y,
                         colour_of(number));
    return polyline(thinned(stretch), number);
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
  std::vector<std::string> names;
  std::vector<std::vector<Stretch>> curves;
  std::vector<Stretch> stretches;
  for (const Column& column : answer.values) {
    names.push_back(printable(column.expression, kLongestTitle));
    if (curves.emplace_back(stretches_of(column, answer.against, log_scale)).empty())
      throw InputError("--plot",
                       fmt::format("'{}' has no finite{} value", names.back(), log_scale ? ", positive" : ""),
                       "leave out --plot to see what it has");
    stretches.insert(stretches.end(), curves.back().begin(), curves.back().end());
  }
  const Legend legend(names);
  const auto [left, right] = range(stretches, &Dot::x);
  const auto [low, high] = range(stretches, &Dot::y);
  const Frame frame(linear_axis(left, right, /*whole_numbers=*/!answer.against),
                    log_scale ? logarithmic_axis(low, high) : linear_axis(low, high));

  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13' text-anchor='middle'>\n"
      "<rect width='{0}' height='{1}' fill='white'/>\n",
      kWidth, legend.bottom);
  svg += frame.grid();
  svg += frame.titles(names.size() == 1 ? names.front() : "",
                      answer.against ? answer.against->label() : "step", common_label(answer.values));
  for (std::size_t i = 0; i < curves.size(); ++i)
    for (const Stretch& stretch : curves[i]) svg += frame.curve(stretch, i);
  return svg + legend.svg + "</svg>\n";
}

}  // namespace opflow::cli
