#include <opflow/io/spreadsheet/cells.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <opflow/core/base/parse_number.hpp>

namespace opflow::spreadsheet {
namespace {

/// Signs and spaces as word processors write them, and line ends as other systems do.
std::string in_plain_characters(std::string_view text) {
  constexpr auto kPlain = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"\uFEFF", ""}, {"\u2212", "-"}, {"\u00A0", " "}, {"\u202F", " "}, {"\r\n", "\n"}, {"\r", "\n"}});
  std::string plain;
  while (!text.empty()) {
    const auto found =
        std::ranges::find_if(kPlain, [&](const auto& pair) { return text.starts_with(pair.first); });
    plain += found == kPlain.end() ? text.substr(0, 1) : found->second;
    text.remove_prefix(found == kPlain.end() ? 1 : found->first.size());
  }
  return plain;
}

std::string trimmed(std::string cell) {
  cell.erase(cell.find_last_not_of(" \t") + 1);
  return cell.erase(0, cell.find_first_not_of(" \t"));
}

/// Takes a cell from the front of `text`, and leaves what ends it.
std::string next_cell(std::string_view& text, char separator) {
  const auto is_blank = [&](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  const auto ends_cell = [&](char c) {
    return c == '\n' || (separator == ' ' ? is_blank(c) : c == separator);
  };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  std::string cell;
  // A quote that nothing closes is a plain character, so that it swallows no rows.
  for (std::size_t close = 0; text.starts_with('"') && (close = text.find('"', 1)) != text.npos;) {
    cell += text.substr(1, close - 1);
    text.remove_prefix(close + 1);
    if (text.starts_with('"')) cell += '"';
  }
  for (; !text.empty() && !ends_cell(text.front()); text.remove_prefix(1)) cell += text.front();
  return trimmed(std::move(cell));
}

/// Nothing if `whole` has marks that do not part thousands.
std::optional<std::string> without_groups(std::string_view whole, std::string_view marks) {
  const std::size_t sign = whole.starts_with('-') ? 1 : 0, first = whole.find_first_of(marks);
  if (first == whole.npos) return std::string(whole);
  if (first == sign || first > sign + 3 || whole[sign] == '0') return std::nullopt;
  std::string digits(whole.substr(0, first));
  for (std::string_view rest = whole.substr(first); !rest.empty(); rest.remove_prefix(4)) {
    if (rest.size() < 4 || rest.front() != whole[first] || !parse_number<unsigned>(rest.substr(1, 3)))
      return std::nullopt;
    digits += rest.substr(1, 3);
  }
  return digits;
}

}  // namespace

std::vector<Row> split_rows(std::string_view text, char separator) {
  const std::string plain = in_plain_characters(text);
  std::vector<Row> rows;
  int line = 1;
  for (text = plain; !text.empty();) {
    const std::string_view start = text;
    // Without the space it may be a station's number, or a cell such as #N/A.
    Row row{line, {}, text.starts_with("# ") || text.starts_with("#\n")};
    text.remove_prefix(row.is_comment ? 1 : 0);
    for (bool has_ended = false; !has_ended; text.remove_prefix(text.empty() ? 0 : 1)) {
      row.cells.push_back(next_cell(text, separator));
      has_ended = text.empty() || text.front() == '\n';
    }
    line += static_cast<int>(std::ranges::count(start.substr(0, start.size() - text.size()), '\n'));
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::optional<double> number_in(std::string_view cell, char decimal) {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t mark = std::min(cell.find(decimal), cell.size());
  std::optional<std::string> digits = without_groups(cell.substr(0, mark), decimal == '.' ? ", '" : ". '");
  if (!digits) return std::nullopt;
  if (mark < cell.size()) *digits += "." + std::string(cell.substr(mark + 1));
  std::ranges::replace(*digits, 'D', 'e');  // Fortran's exponent.
  const std::optional<double> number = parse_number<double>(*digits);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace opflow::spreadsheet
