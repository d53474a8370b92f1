#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/io/spreadsheet/sheet.hpp>
#include <opflow/io/spreadsheet/spreadsheet.hpp>

namespace opflow {
namespace {

using spreadsheet::Sheet;

/// By axis.
std::vector<Sheet::Column> coordinate_columns(const Sheet& sheet, const std::string& file, int dimension) {
  std::vector<Sheet::Column> titled;
  for (const char* axis : {"x", "y", "z"}) {
    if (std::ranges::count(sheet.columns(), axis, &Sheet::Column::title) > 1)
      throw InputError(file, fmt::format("several columns have the header '{}'", axis), "rename all but one");
    std::ranges::copy_if(sheet.columns(), std::back_inserter(titled),
                         [&](const Sheet::Column& column) { return column.title == axis; });
  }
  // A section through the ground has x and z.
  if (std::ssize(titled) >= dimension) return titled;
  std::vector<Sheet::Column> numeric = sheet.numeric_columns();
  if (std::ssize(numeric) != dimension)
    throw InputError(
        sheet.place(0),
        fmt::format("there are {} columns of numbers, but a point has {} coordinate{}", numeric.size(),
                    dimension, dimension == 1 ? "" : "s"),
        "head the coordinates' columns x, y and z; with decimal commas, part the cells by semicolons");
  return numeric;
}

}  // namespace

Stations read_stations(const std::filesystem::path& file, int dimension, const Communicator& ranks) {
  if (dimension < 1 || dimension > 3)
    throw InputError("read_stations", fmt::format("the dimension is {}", dimension), "give that of the mesh");
  const Sheet sheet(file, dimension, ranks);
  const std::vector<Sheet::Column> coordinates = coordinate_columns(sheet, file.string(), dimension);
  Stations stations;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const std::vector<double> numbers = sheet.numbers(coordinates[axis]);
    stations.points.resize(numbers.size());
    for (std::size_t row = 0; row < numbers.size(); ++row) stations.points[row][axis] = numbers[row];
  }
  for (std::size_t row = 0; row < stations.points.size(); ++row) stations.places.push_back(sheet.place(row));

  // A header tells best, and words tell better than numbers.
  const auto merit = [&](const Sheet::Column& column) {
    if (column.has_numbers || std::ranges::count(coordinates, column.position, &Sheet::Column::position) > 0)
      return 0;
    return spreadsheet::is_number(sheet.texts(column)[0]) ? 1 : column.is_label ? 3 : 2;
  };
  if (const auto names = std::ranges::max_element(sheet.columns(), {}, merit); merit(*names) > 0)
    stations.names = sheet.texts(*names);
  constexpr std::array kSummaries{"average", "mean", "sum", "total"};
  if (!stations.names.empty() &&
      std::ranges::count(kSummaries, spreadsheet::first_word(stations.names.back())) > 0)
    throw InputError(stations.places.back(),
                     fmt::format("'{}' seems to sum up the other rows", stations.names.back()),
                     "remove the row, or give the station another name");
  return stations;
}

}  // namespace opflow
