// Columns of numbers, as people save them: with any usual separator and decimal mark, below a title or a
// header.
#pragma once

#include <filesystem>

#include <opflow/core/base/communicator.hpp>
#include <opflow/io/spreadsheet/cells.hpp>

namespace opflow::spreadsheet {

/// In lower case: "x" for "X (m)".
std::string first_word(std::string_view cell);

/// What it cannot read for certain is an InputError that names the row.
class Sheet {
 public:
  struct Column {
    std::size_t position;
    /// The first word of its header. Empty without one.
    std::string title;
    /// Whether it has numbers, other than such as count or name the rows.
    bool has_numbers;
    /// Whether its header says that it counts or names the rows.
    bool is_label;
  };

  /// Collective; rank 0 reads the file. The data start at the first row with `least` numbers.
  Sheet(const std::filesystem::path& file, int least, const Communicator& ranks);

  /// Those that are not empty.
  const std::vector<Column>& columns() const { return columns_; }
  /// Those that have numbers.
  std::vector<Column> numeric_columns() const;

  // By row of data.
  std::vector<double> numbers(const Column& column) const;
  std::vector<std::string> texts(const Column& column) const;
  /// "stations.csv, row 7"
  std::string place(std::size_t row) const { return place(data_[row]); }

 private:
  std::string place(const Row& row) const;
  void find_columns(const std::vector<Row>& above, int least);
  void find_decimal_mark();

  std::string file_;
  char separator_ = ' ';
  /// 0 if no number tells.
  char decimal_ = 0;
  std::vector<Row> data_;
  std::vector<Column> columns_;
};

}  // namespace opflow::spreadsheet
