#include <opflow/io/spreadsheet/sheet.hpp>

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/mapped.hpp>
#include <opflow/core/base/root.hpp>
#include <opflow/core/expr/lexer.hpp>

namespace opflow::spreadsheet {
namespace {

constexpr std::size_t kMaxSheetBytes = std::size_t{256} << 20;

const std::string& cell_of(const Row& row, std::size_t position) {
  static const std::string empty;
  return position < row.cells.size() ? row.cells[position] : empty;
}

bool has_numbers(const Row& row, int least) {
  return !row.is_comment && std::ranges::count_if(row.cells, is_number) >= least;
}

/// The one that gives the most rows their numbers, and then leaves the fewest other cells in them.
char choose_separator(std::string_view text, int least) {
  constexpr std::size_t kSampleBytes = 1 << 16;
  std::pair<std::int64_t, std::int64_t> best{-1, 0};
  char chosen = ' ';
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    if (text.find(separator) == text.npos) continue;
    std::pair<std::int64_t, std::int64_t> score;
    for (const Row& row : split_rows(text.substr(0, kSampleBytes), separator))
      if (has_numbers(row, least))
        score = {score.first + 1, score.second - std::ranges::count_if(row.cells, [](const auto& cell) {
                                    return !cell.empty() && !is_number(cell);
                                  })};
    // Spaces are also within names and numbers, so they have to find more rows.
    if (separator == ' ' && chosen != ',') score.second = best.second;
    if (score > best) std::tie(best, chosen) = std::pair(score, separator);
  }
  return chosen;
}

bool is_title_of_labels(const std::string& title) {
  constexpr std::array kTitles{"code", "id",     "index",    "label", "name",    "no",
                               "nr",   "number", "receiver", "row",   "station", "unnamed"};
  return std::ranges::count(kTitles, title) > 0;
}

}  // namespace

std::string first_word(std::string_view cell) {
  if (cell == "#") return "number";
  if (cell.starts_with('#')) cell.remove_prefix(1);
  std::string word(cell.begin(),
                   std::ranges::find_if_not(cell, [](unsigned char c) { return std::isalnum(c) != 0; }));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

Sheet::Sheet(const std::filesystem::path& file, int least, const Communicator& ranks) : file_(file.string()) {
  const std::string text = from_root(ranks, [&] { return read_file(file, kMaxSheetBytes); });
  if (text.find('\0') != text.npos)
    throw InputError(file_, "this is no text in UTF-8; it may be a workbook, or in UTF-16",
                     "save it as CSV UTF-8");
  separator_ = choose_separator(text, least);
  std::vector<Row> above;
  for (Row& row : split_rows(text, separator_))
    if (data_.empty() && !has_numbers(row, least))
      above.push_back(std::move(row));
    else if (!row.is_comment)
      data_.push_back(std::move(row));
  if (data_.empty())
    throw InputError(
        file_, fmt::format("no row has {} number{}", least, least == 1 ? "" : "s"),
        "give each a cell of its own, without a unit; part cells by commas, semicolons, tabs or spaces");
  find_columns(above, least);
  find_decimal_mark();
}

std::string Sheet::place(const Row& row) const { return fmt::format("{}, row {}", file_, row.number); }

void Sheet::find_columns(const std::vector<Row>& above, int least) {
  std::size_t width = 0;
  for (const Row& row : data_) width = std::max(width, row.cells.size());
  for (std::size_t position = 0; position < width; ++position) {
    const auto count = [&](const auto& test) {
      return std::ranges::count_if(data_, [&](const Row& row) { return test(cell_of(row, position)); });
    };
    const auto filled = count([](const std::string& cell) { return !cell.empty(); });
    if (filled > 0) columns_.push_back({position, "", 2 * count(is_number) >= filled, false});
  }

  // A row of units may follow the header, and a title may come before it.
  const auto telling_words = [](const Row& row) {
    return std::ranges::count_if(row.cells, [](const std::string& cell) {
      const std::string title = first_word(cell);
      return title == "x" || title == "y" || title == "z" || is_title_of_labels(title);
    });
  };
  const Row* header = nullptr;
  for (const Row& row : above) {
    const bool fits = row.cells.size() == width || (row.cells.size() > width && separator_ != ' ');
    if (fits && (!header || telling_words(row) >= telling_words(*header))) header = &row;
  }
  for (Column& column : columns_) {
    if (!header) break;
    column.title = first_word(cell_of(*header, column.position));
    // Data frames save their index without a title.
    column.is_label = is_title_of_labels(column.title) ||
                      (column.position == 0 && header->cells[0].empty() && columns_.size() > 2);
    column.has_numbers = column.has_numbers && !column.is_label;
  }

  // Decimal commas between commas would leave whole numbers, in more columns than any header has.
  const auto is_whole = [](const Row& row) {
    return std::ranges::none_of(row.cells, [](const std::string& cell) {
      return is_number(cell) && cell.find_first_of(".,") != cell.npos;
    });
  };
  if (separator_ == ',' && !header && std::ssize(numeric_columns()) > least &&
      std::ranges::all_of(data_, is_whole))
    throw InputError(
        place(0),
        fmt::format("there are {} columns of numbers, all whole, which decimal commas may have split",
                    numeric_columns().size()),
        "part the cells by semicolons, or give each column a header");

  // A first row with a slip in it must not pass for a header.
  const auto is_flawed_data = [&](const Row& row) {
    return !row.is_comment && (row.cells.size() > 1 || separator_ != ' ') &&
           std::ranges::any_of(
               numeric_columns(),
               [&](const Column& column) { return is_number(cell_of(row, column.position)); }) &&
           row.cells.size() <= width && row.number + 1 == data_.front().number;
  };
  if (!above.empty() && is_flawed_data(above.back())) data_.insert(data_.begin(), above.back());
}

void Sheet::find_decimal_mark() {
  for (const Row& row : data_)
    for (const Column& column : numeric_columns()) {
      const std::string& cell = cell_of(row, column.position);
      const bool with_point = number_in(cell, '.').has_value(), with_comma = number_in(cell, ',').has_value();
      if (with_point == with_comma) continue;
      decimal_ = with_point ? '.' : ',';
      return;
    }
}

std::vector<Sheet::Column> Sheet::numeric_columns() const {
  std::vector<Column> found;
  std::ranges::copy_if(columns_, std::back_inserter(found), &Column::has_numbers);
  return found;
}

std::vector<double> Sheet::numbers(const Column& column) const {
  return mapped(data_, [&](const Row& row) {
    const std::string& cell = cell_of(row, column.position);
    const auto refuse = [&](std::string_view fault, std::string_view fix) {
      const std::string shown = cell.empty() ? "" : fmt::format(" has '{}', which", syntax::shorten(cell));
      throw InputError(place(row), fmt::format("column {}{} {}", column.position + 1, shown, fault), fix);
    };
    if (!is_number(cell))
      refuse(cell.empty() ? "is empty" : "is no finite number",
             "give a number without a unit, remove the row, or start it with '# '");
    const std::optional<double> number = number_in(cell, decimal_ ? decimal_ : '.');
    if (!number)
      refuse(fmt::format("does not have the decimal mark '{}' of other numbers", decimal_),
             "use one mark throughout");
    // Where cells are parted by semicolons, a point is as doubtful as a comma is anywhere.
    if (!decimal_ && number != number_in(cell, ',') && (separator_ == ';' || cell.find(',') != cell.npos))
      refuse("may have a decimal mark, or one for thousands",
             "leave out marks for thousands, or give one number another count of decimals than three");
    return *number;
  });
}

std::vector<std::string> Sheet::texts(const Column& column) const {
  return mapped(data_, [&](const Row& row) { return cell_of(row, column.position); });
}

}  // namespace opflow::spreadsheet
