#include <opflow/io/spreadsheet/table_file.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/io/spreadsheet/sheet.hpp>
#include <opflow/io/spreadsheet/spreadsheet.hpp>

namespace opflow {

std::shared_ptr<const LookupTable> read_table(const std::filesystem::path& file, const Communicator& ranks) {
  const spreadsheet::Sheet sheet(file, 2, ranks);
  // A column of slips must not let a later one move up.
  std::vector<spreadsheet::Sheet::Column> columns = sheet.columns();
  if (sheet.numeric_columns().size() >= 2)
    columns.erase(columns.begin(), std::ranges::find_if(columns, &spreadsheet::Sheet::Column::has_numbers));
  std::vector<double> from = sheet.numbers(columns[0]), to = sheet.numbers(columns[1]);
  if (from.size() < 2)
    throw InputError(sheet.place(0), "this is the only row of numbers", "give at least two");
  const bool falls = from.back() < from.front();
  for (std::size_t row = 1; row < from.size(); ++row)
    if (falls ? from[row] >= from[row - 1] : from[row] <= from[row - 1])
      throw InputError(
          sheet.place(row),
          fmt::format("the first column has {} after {}, but must {} from row to row", from[row],
                      from[row - 1], falls ? "fall" : "rise"),
          "sort the rows, and give a jump two arguments that differ a little; with decimal commas, "
          "part the cells by semicolons");
  if (falls) std::ranges::reverse(from), std::ranges::reverse(to);
  return std::make_shared<LookupTable>("table", std::move(from), std::move(to));
}

Expr table(const std::filesystem::path& file, const Arg& at, const Communicator& ranks) {
  return LookupTable::look_up(read_table(file, ranks), at);
}

}  // namespace opflow
