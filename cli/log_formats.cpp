#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "log_formats.hpp"

namespace opflow::cli {
namespace {

using Json = nlohmann::ordered_json;
using Cells = std::vector<std::string>;

constexpr std::size_t kWidestCell = 200;

/// Text from a file need not be UTF-8.
std::string one_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::string aligned(std::vector<Cells> rows) {
  const auto width = [](const std::string& cell) { return std::ranges::count_if(cell, starts_character); };
  std::vector<std::ptrdiff_t> widths(rows.front().size());
  for (Cells& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width(row[i] = printable(row[i], kWidestCell)));
  std::string text;
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      text.append(row[i]).append(widths[i] - width(row[i]) + 2, ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string csv_row(const Cells& cells) {
  std::string row;
  for (const std::string& cell : cells) row += csv_cell(cell) + ',';
  row.back() = '\n';
  return row;
}

std::vector<const Column*> columns_of(const Answer& answer) {
  std::vector<const Column*> columns;
  if (answer.against) columns.push_back(&*answer.against);
  for (const Column& column : answer.values) columns.push_back(&column);
  return columns;
}

Cells header_of(const std::vector<Summary>& summaries) {
  Cells header{"query"};
  for (const auto& figure : summaries.front().figures) header.push_back(figure.first);
  return header;
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const LogSeries& dataset) {
  return {{"description", dataset.description}, {"unit", or_null(dataset.unit)}, {"data", dataset.data}};
}

std::string name_of(Aggregator aggregator) {
  constexpr std::array kNames{"", "min", "max", "avg", "sum"};
  return kNames.at(static_cast<std::size_t>(aggregator));
}

std::vector<Cells> quantity_rows(const LogReader& log) {
  std::vector<Cells> rows{{"quantity", "unit", "aggregator", "description"}};
  for (const Quantity& quantity : log.quantities())
    rows.push_back({quantity.name, quantity.unit, name_of(quantity.aggregator), quantity.description});
  return rows;
}

struct Spelling {
  std::string operator()(std::monostate) const { return "None"; }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

struct JsonValue {
  Json operator()(std::monostate) const { return {}; }
  Json operator()(const auto& value) const { return value; }
};

std::string change_table(const std::vector<LoggedChange>& changes) {
  std::vector<Cells> rows{{"before step", "name", "was"}};
  for (const LoggedChange& change : changes)
    rows.push_back({std::to_string(change.step), change.name, std::visit(Spelling(), change.before)});
  return aligned(rows);
}

std::string warning_table(const std::vector<LoggedWarning>& warnings) {
  constexpr std::size_t kMostShown = 20;
  const std::size_t left_out = warnings.size() - std::min(warnings.size(), kMostShown);
  std::vector<Cells> rows{{"step", "rank", "warning"}};
  for (const auto& [rank, step, message] : std::span(warnings).subspan(left_out))
    rows.push_back({std::to_string(step), std::to_string(rank), message});
  return aligned(rows) +
         (left_out > 0 ? fmt::format("and {} earlier ones, which --json shows\n", left_out) : "");
}

}  // namespace

std::string printable(const std::string& text, std::size_t width) {
  const std::string valid = Json::parse(one_line(text.substr(0, 4 * width + 4)));
  std::string line;
  for (std::size_t i = 0, characters = 0; i < valid.size(); ++i) {
    if (starts_character(valid[i]) && ++characters > width) return line + "...";
    const auto byte = static_cast<unsigned char>(valid[i]);
    const bool is_wide_control = byte == 0xC2 && static_cast<unsigned char>(valid[i + 1]) < 0xA0;
    line += byte < ' ' || byte == 0x7F || is_wide_control ? ' ' : valid[i];
    if (is_wide_control) ++i;
  }
  return line;
}

std::string Column::label() const {
  constexpr std::size_t kWidest = 60;
  const std::string unit =
      dataset.unit.empty() || dataset.unit == "1" ? "" : " [" + printable(dataset.unit, kWidest) + "]";
  return printable(dataset.description, kWidest) + unit;
}

std::optional<double> Column::at(std::int64_t step) const {
  const auto row = std::ranges::lower_bound(dataset.data, step, {}, &std::pair<std::int64_t, double>::first);
  return row != dataset.data.end() && row->first == step ? std::optional(row->second) : std::nullopt;
}

std::vector<std::int64_t> Answer::steps() const {
  std::vector<std::int64_t> all;
  for (const Column& column : values)
    for (const auto& row : column.dataset.data) all.push_back(row.first);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

std::string to_text(const Answer& answer) {
  constexpr std::size_t kWidestNumber = 18;
  const std::vector<std::int64_t> steps = answer.steps();
  const std::vector<const Column*> columns = columns_of(answer);
  const std::size_t step_width =
      std::max<std::size_t>(4, steps.empty() ? 0 : std::to_string(steps.back()).size());
  // Descriptions of monitors are long and much alike, so several go by their expressions.
  Cells labels;
  for (const Column* column : columns)
    labels.push_back(answer.values.size() == 1 ? column->label()
                                               : printable(column->expression, kWidestCell));
  const auto line = [&](const std::string& step, const auto& cell) {
    std::string row = fmt::format("{:>{}}", step, step_width);
    for (std::size_t i = 0; i < columns.size(); ++i)
      row += fmt::format("  {:<{}}", cell(i), std::max(kWidestNumber, labels[i].size()));
    return row.erase(row.find_last_not_of(' ') + 1) + '\n';
  };
  std::string text = line("step", [&](std::size_t i) { return labels[i]; });
  for (const std::int64_t step : steps)
    text += line(std::to_string(step), [&](std::size_t i) {
      const std::optional<double> value = columns[i]->at(step);
      return value ? fmt::format("{:.12g}", *value) : "-";
    });
  return text;
}

std::string to_csv(const Answer& answer) {
  const std::vector<const Column*> columns = columns_of(answer);
  Cells header{"step"};
  for (const Column* column : columns) header.push_back(column->expression);
  std::string text = csv_row(header);
  for (const std::int64_t step : answer.steps()) {
    text += std::to_string(step);
    for (const Column* column : columns) {
      const std::optional<double> value = column->at(step);
      text += value ? fmt::format(",{}", *value) : ",";
    }
    text += '\n';
  }
  return text;
}

std::string to_json(const Answer& answer) {
  Json json;
  if (answer.values.size() == 1)
    json = json_of(answer.values.front().dataset);
  else
    for (const Column& column : answer.values) json["queries"][column.expression] = json_of(column.dataset);
  if (answer.against) json["against"] = json_of(answer.against->dataset);
  return one_line(json) + "\n";
}

std::string to_text(const std::vector<Summary>& summaries) {
  std::vector<Cells> rows{header_of(summaries)};
  for (const auto& [expression, figures] : summaries) {
    Cells& row = rows.emplace_back(Cells{expression});
    for (const auto& figure : figures) row.push_back(fmt::format("{:.7g}", figure.second));
  }
  return aligned(rows);
}

std::string to_csv(const std::vector<Summary>& summaries) {
  std::string text = csv_row(header_of(summaries));
  for (const auto& [expression, figures] : summaries) {
    text += csv_cell(expression);
    for (const auto& figure : figures) text += fmt::format(",{}", figure.second);
    text += '\n';
  }
  return text;
}

std::string to_json(const std::vector<Summary>& summaries) {
  Json json;
  for (const auto& [expression, figures] : summaries)
    for (const auto& [name, value] : figures) json["queries"][expression][name] = value;
  return one_line(json) + "\n";
}

std::string to_text(const LogReader& log) {
  std::vector<Cells> constants{{"constant", "value"}};
  for (const auto& [name, value] : log.constants())
    constants.push_back({name, value ? std::visit(Spelling(), *value) : "(a Python object)"});
  const std::vector<LoggedWarning> warnings = log.warnings();
  return aligned(quantity_rows(log)) + "\n" + aligned(constants) +
         (log.changes().empty() ? "" : "\n" + change_table(log.changes())) +
         (warnings.empty() ? "" : "\n" + warning_table(warnings));
}

std::string to_csv(const LogReader& log) {
  std::string text;
  for (const Cells& row : quantity_rows(log)) text += csv_row(row);
  return text;
}

std::string to_json(const LogReader& log) {
  Json quantities = Json::array(), constants = Json::object(), changes = Json::array(),
       warnings = Json::array();
  for (const Quantity& quantity : log.quantities())
    quantities.push_back({{"name", quantity.name},
                          {"unit", or_null(quantity.unit)},
                          {"aggregator", or_null(name_of(quantity.aggregator))},
                          {"description", quantity.description}});
  for (const auto& [name, value] : log.constants())
    if (value) constants[name] = std::visit(JsonValue(), *value);
  for (const LoggedChange& change : log.changes())
    changes.push_back(
        {{"step", change.step}, {"name", change.name}, {"before", std::visit(JsonValue(), change.before)}});
  for (const auto& [rank, step, message] : log.warnings())
    warnings.push_back({{"step", step}, {"rank", rank}, {"message", message}});
  return one_line({{"quantities", quantities},
                   {"constants", constants},
                   {"changes", changes},
                   {"warnings", warnings}}) +
         "\n";
}

std::string csv_cell(const std::string& cell) {
  // A spreadsheet would take these for the start of a formula.
  std::string text = cell.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : cell) text.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",\"\r\n") == std::string::npos ? text : '"' + text + '"';
}

}  // namespace opflow::cli
