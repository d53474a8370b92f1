#include <opflow/io/log/log_reader.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/log/file_names.hpp>
#include <opflow/io/log/query.hpp>
#include <opflow/io/log/schema.hpp>

namespace opflow {

/// Opened anew for each reading, since a run may have more ranks than a process may have open files.
struct LogReader::Source {
  Database open() const { return bytes ? Database::snapshot(name, *bytes) : Database::snapshot(name); }

  std::string name;
  std::optional<std::string> bytes;
  std::set<std::string> quantities;
};

namespace {

using Over = Term::Over;
using Series = std::vector<std::pair<std::int64_t, double>>;
using RankCounts = std::map<std::int64_t, std::int64_t>;

/// One quantity on all its ranks.
class Table {
 public:
  Table(std::string quantity, const RankCounts& counts) : quantity_(std::move(quantity)), counts_(counts) {}

  void add(const std::vector<Sample>& samples, const LogReader::Source& source, bool is_local) {
    for (const Sample& sample : samples)
      if (const auto* other = ranks_.try_emplace(sample.rank, &source).first->second; other != &source)
        throw InputError(source.name, fmt::format("rank {} is in {} too", sample.rank, other->name),
                         "give one file for each rank of one run");
    if (is_local && !ranks_.empty()) local_rank_ = ranks_.begin()->first;
    samples_.insert(samples_.end(), samples.begin(), samples.end());
  }

  void sort() {
    const auto key = [](const Sample& sample) { return std::pair(sample.step, sample.rank); };
    std::ranges::reverse(samples_);
    std::ranges::stable_sort(samples_, {}, key);
    const auto repeats = std::ranges::unique(samples_, {}, key);
    if (!repeats.empty())
      log_warning(fmt::format("'{}' has several values for one step; the last is taken", quantity_));
    samples_.erase(repeats.begin(), repeats.end());
  }

  Series series(const Term& term) const {
    if (samples_.empty()) return {};
    if (term.over == Over::Local) return local_rank_ ? of_rank(*local_rank_) : Series();
    if (term.over == Over::Rank && !ranks_.contains(term.rank))
      throw InputError(term.place,
                       fmt::format("these files have no values of '{}' on rank {}", quantity_, term.rank),
                       fmt::format("their lowest rank is {} and their highest {}", ranks_.begin()->first,
                                   ranks_.rbegin()->first));
    if (term.over == Over::Unsaid && ranks_.size() > 1)
      throw InputError(
          term.place, fmt::format("'{}' has {} ranks and no default aggregator", quantity_, ranks_.size()),
          fmt::format("write {0}.min, .max, .avg, .median, .sum, .norm2, .loc or {0}[0]", quantity_));
    return term.over == Over::Rank ? of_rank(term.rank) : combined(term.over);
  }

  std::int64_t rank_count() const { return std::ssize(ranks_); }

 private:
  Series of_rank(std::int64_t rank) const {
    Series series;
    for (const Sample& sample : samples_)
      if (sample.rank == rank) series.emplace_back(sample.step, sample.value);
    return series;
  }

  /// Those of this table that the run had at a step: a restart may have changed their number.
  std::size_t ranks_at(std::int64_t step) const {
    const auto after = counts_.upper_bound(step);
    if (after == counts_.begin()) return ranks_.size();
    return std::distance(ranks_.begin(), ranks_.lower_bound(std::prev(after)->second));
  }

  /// A step that some rank has yet to write is left out: its sum would be wrong.
  Series combined(Over over) const {
    Series series;
    std::vector<double> values;
    for (auto sample = samples_.begin(); sample != samples_.end(); values.clear()) {
      const std::int64_t step = sample->step;
      for (; sample != samples_.end() && sample->step == step; ++sample) values.push_back(sample->value);
      if (values.size() >= ranks_at(step)) series.emplace_back(step, combine(over, values));
    }
    return series;
  }

  static double combine(Over over, std::vector<double>& values) {
    double sum = 0, length = 0;
    for (const double value : values) {
      if (std::isnan(value)) return value;
      sum += value;
      if (over == Over::Norm2) length = std::hypot(length, value);
    }
    const std::size_t count = values.size();
    switch (over) {
      case Over::Min: return std::ranges::min(values);
      case Over::Max: return std::ranges::max(values);
      case Over::Average: return sum / static_cast<double>(count);
      case Over::Median:
        std::ranges::sort(values);
        return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
      case Over::Norm2: return length;
      default: return sum;
    }
  }

  std::string quantity_;
  const RankCounts& counts_;
  std::vector<Sample> samples_;
  std::map<std::int64_t, const LogReader::Source*> ranks_;
  std::optional<std::int64_t> local_rank_;
};

/// Evaluates at the steps from `first` and before `end` that all of `terms` have. With no terms, that is
/// `first`, unless the value is the last one again.
void join(Query& query, const std::vector<Series>& terms, std::int64_t first, std::int64_t end,
          Series& result) {
  if (terms.empty()) {
    if (const auto value = query({}); value && (result.empty() || result.back().second != *value))
      result.emplace_back(std::max<std::int64_t>(first, 0), *value);
    return;
  }
  std::vector<std::size_t> next(terms.size());
  for (std::size_t i = 0; i < terms.size(); ++i)
    next[i] = std::ranges::lower_bound(terms[i], first, {}, &Series::value_type::first) - terms[i].begin();
  std::vector<double> values;
  for (const auto& [step, first_value] : std::span(terms.front()).subspan(next.front())) {
    if (step >= end) return;
    values.clear();
    for (std::size_t i = 0; i < terms.size(); ++i) {
      while (next[i] < terms[i].size() && terms[i][next[i]].first < step) ++next[i];
      if (next[i] < terms[i].size() && terms[i][next[i]].first == step)
        values.push_back(terms[i][next[i]].second);
    }
    if (values.size() < terms.size()) continue;
    if (const std::optional<double> value = query(values)) result.emplace_back(step, *value);
  }
}

}  // namespace

LogReader::LogReader(const std::vector<std::filesystem::path>& files) {
  if (files.empty()) throw InputError("LogReader", "there is no file to read", "give at least one");
  if (std::error_code unknown; files.size() == 1)
    add_with_ranks(is_directory(files.front(), unknown) ? files.front() / kLogName : files.front());
  else
    for (const std::filesystem::path& file : files) add({file.string()});
}

void LogReader::add_with_ranks(const std::filesystem::path& log) {
  const std::vector<int> ranks = ranks_with_files(log);
  std::error_code unknown;
  const bool has_own_file = ranks.empty() || std::filesystem::exists(log, unknown);
  if (has_own_file) add({log.string()});
  if (has_own_file && most_ranks() == 1) return;
  for (const int rank : ranks) add({file_of_rank(log, rank).string()});
}

std::int64_t LogReader::most_ranks() const {
  std::int64_t most = find_constant<std::int64_t>(constants_, "rank_count").value_or(1);
  for (const auto& [step, count] : rank_counts_) most = std::max(most, count);
  return most;
}

LogReader LogReader::from_bytes(std::string bytes) {
  LogReader reader;
  reader.add({"the log in memory", std::move(bytes)});
  return reader;
}

void LogReader::add(Source source) {
  Database database = source.open();
  Catalog catalog = read_catalog(database);
  const auto run = find_constant<std::string>(constants_, "unique_run_id");
  if (const auto own = find_constant<std::string>(catalog.constants, "unique_run_id");
      run && own && run != own)
    throw InputError(source.name, fmt::format("this log is of another run than {}", sources_[0]->name),
                     "give the ranks' files of one run, and query other runs one by one");
  const bool is_ours = catalog.constants.contains(kLogVersionName);
  constants_.merge(catalog.constants);
  if (sources_.empty()) changes_ = std::move(catalog.changes);

  std::set<std::string> known;
  for (const Quantity& quantity : quantities_) known.insert(quantity.name);
  for (const Quantity& quantity : catalog.quantities) {
    source.quantities.insert(quantity.name);
    if (known.insert(quantity.name).second) quantities_.push_back(quantity);
  }
  if (is_ours && source.quantities.contains("ranks"))
    for (const Sample& sample : read_samples(database, "ranks"))
      if (sample.value >= 1 && sample.value <= INT32_MAX)
        rank_counts_.emplace(sample.step, static_cast<std::int64_t>(sample.value));
  sources_.push_back(std::make_shared<const Source>(std::move(source)));
}

LogConstants LogReader::constants_at(std::int64_t step) const {
  LogConstants constants = constants_;
  for (auto change = changes_.rbegin(); change != changes_.rend() && change->step > step; ++change)
    if (!change->is_description) constants[change->name] = change->before;
  return constants;
}

std::vector<LoggedWarning> LogReader::warnings() const {
  std::vector<LoggedWarning> all;
  for (const auto& source : sources_) {
    Database database = source->open();
    std::ranges::move(read_warnings(database), std::back_inserter(all));
  }
  std::ranges::stable_sort(all, {}, &LoggedWarning::step);
  return all;
}

LogSeries LogReader::query(const std::string& expression) const {
  Query query(expression, quantities_, constants_);
  std::map<std::string, Table> tables;
  for (const Term& term : query.terms()) tables.try_emplace(term.quantity, term.quantity, rank_counts_);
  for (const auto& source : sources_) {
    Database database = source->open();
    for (auto& [name, table] : tables)
      if (source->quantities.contains(name))
        table.add(read_samples(database, name), *source, source == sources_[0]);
  }
  for (auto& [name, table] : tables) table.sort();

  const std::int64_t ranks = most_ranks();
  std::vector<Series> terms;
  for (const Term& term : query.terms()) {
    const Table& table = tables.at(term.quantity);
    terms.push_back(table.series(term));
    const bool is_of_all = term.over != Over::Local && term.over != Over::Rank;
    if (is_of_all && std::max(table.rank_count(), std::ssize(sources_)) < ranks)
      log_warning(term.place, fmt::format("this covers {} of the run's {} ranks", table.rank_count(), ranks),
                  "give the files of all ranks, or pick one with .loc");
  }

  LogSeries answer{query.description(), query.unit()};
  std::int64_t first = INT64_MIN;
  for (const LoggedChange& change : changes_) {
    if (const auto* before = std::get_if<std::string>(&change.before);
        before && change.is_description && tables.contains(change.name))
      log_warning(fmt::format("before step {}, '{}' was {:?}", change.step, change.name,
                              syntax::shorten(*before, 80)));
    if (change.is_description || change.step == first || change.step == 0) continue;
    Query earlier(expression, quantities_, constants_at(first));
    if (!std::ranges::equal(earlier.terms(), query.terms(), {}, &Term::rank, &Term::rank))
      throw InputError(expression, "a restart has changed a constant that names a rank here",
                       "write the rank as a number");
    join(earlier, terms, std::exchange(first, change.step), change.step, answer.data);
  }
  join(query, terms, first, INT64_MAX, answer.data);
  return answer;
}

}  // namespace opflow
