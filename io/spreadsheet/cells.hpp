// The text of a spreadsheet, cut into rows and cells.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opflow::spreadsheet {

struct Row {
  /// The line that it starts on, from 1.
  int number = 0;
  /// Without quotes and the spaces around them. The last is not empty.
  std::vector<std::string> cells;
  /// Whether it started with '#' and a space.
  bool is_comment = false;
};

/// Leaves out empty rows. A space for `separator` stands for any run of spaces and tabs.
std::vector<Row> split_rows(std::string_view text, char separator);

/// With `decimal` as its decimal mark, and the other of '.' and ',' or spaces between groups of three digits.
/// Nothing unless the cell is a finite number.
std::optional<double> number_in(std::string_view cell, char decimal);
inline bool is_number(std::string_view cell) { return number_in(cell, '.') || number_in(cell, ','); }

}  // namespace opflow::spreadsheet
