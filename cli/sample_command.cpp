#include <algorithm>
#include <sstream>
#include <utility>

#include <fmt/ranges.h>

#include "json.hpp"
#include "log_formats.hpp"
#include "sample_command.hpp"

namespace opflow::cli {
namespace {

/// "0.5,0.25", with or without brackets and spaces.
Point parse_point(const std::string& option, std::string text, int dimension) {
  const std::string place = fmt::format("{} {}", option, text);
  std::ranges::replace_if(
      text, [](char c) { return std::string_view(",[]()").find(c) != std::string::npos; }, ' ');
  std::istringstream words(text);
  Point point{};
  for (int axis = 0; axis < dimension; ++axis) words >> point[axis];
  if (std::string more; words.fail() || words >> more)
    throw InputError(
        place, fmt::format("this is not a point with {} coordinate{}", dimension, dimension == 1 ? "" : "s"),
        "give a number for each direction of the mesh, as in 0.5,0.25");
  return point;
}

Stations stations_of(const SampleArguments& wanted, int dimension, const Communicator& ranks) {
  if (wanted.file) return read_stations(*wanted.file, dimension, ranks);
  Stations stations;
  if (wanted.from)
    stations = stations_on_line(parse_point("--from", *wanted.from, dimension),
                                parse_point("--to", wanted.to, dimension), wanted.count);
  for (std::size_t i = 1; i <= stations.points.size(); ++i)
    stations.places.push_back(fmt::format("point {} of the line", i));
  for (const std::string& point : wanted.points) {
    stations.points.push_back(parse_point("--at", point, dimension));
    stations.places.push_back("--at " + point);
  }
  if (stations.points.empty())
    throw InputError("opflow sample", "there are no points",
                     "give --at X,Y, or --from and --to, or --points FILE");
  return stations;
}

/// "v_0", "v_1"
std::vector<std::string> titles_of_entries(const std::string& expression,
                                           std::span<const std::int64_t> extents) {
  std::vector<std::string> titles{expression};
  for (const std::int64_t extent : extents)
    for (const std::string& title : std::exchange(titles, {}))
      for (std::int64_t i = 0; i < extent; ++i) titles.push_back(fmt::format("{}_{}", title, i));
  return titles;
}

std::string samples_as_csv(const std::string& expression, const Stations& stations, int dimension,
                           const Samples& samples) {
  const std::vector<std::string> titles =
      titles_of_entries(expression, std::span(samples.extents).subspan(1));
  std::string text = fmt::format("{}{}", stations.names.empty() ? "" : "name,",
                                 std::string_view("x,y,z").substr(0, 2 * dimension - 1));
  for (const std::string& title : titles) text += "," + csv_cell(title);
  for (std::size_t i = 0; i < stations.points.size(); ++i)
    text += fmt::format("\n{}{},{}", stations.names.empty() ? "" : csv_cell(stations.names[i]) + ",",
                        fmt::join(std::span(stations.points[i]).first(dimension), ","),
                        fmt::join(std::span(samples.values).subspan(i * titles.size(), titles.size()), ","));
  return text + "\n";
}

}  // namespace

std::string show_samples(const Arguments& arguments, const SampleArguments& wanted) {
  const Simulation simulation = set_up(arguments);
  const int dimension = simulation.problem().mesh().dimension();
  const Stations stations = stations_of(wanted, dimension, arguments.ranks);
  const Samples samples =
      simulation.sample(simulation.problem().parse(wanted.expression), stations, wanted.checkpoint);
  return arguments.json ? to_json(stations, dimension, samples)
                        : samples_as_csv(wanted.expression, stations, dimension, samples);
}

}  // namespace opflow::cli
