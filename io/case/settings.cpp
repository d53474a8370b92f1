#include <opflow/io/case/settings.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <opflow/core/base/root.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/case/case_scope.hpp>
#include <opflow/solver/fingerprint.hpp>

namespace opflow {
namespace {

constexpr std::array kDefiningTables{"let.", "parameters.", "data.", "table."};

bool is_recorded(const std::string& key) {
  const bool is_of_output =
      key.starts_with("output.") && !key.starts_with("output.fields") && !key.starts_with("output.surface");
  return !is_of_output && key != "mesh" && key != "data" && key != "gradient" && key != "time.end" &&
         key != "time.steps";
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string value_text(const Entry& entry) {
  using enum Entry::Kind;
  if (entry.kind == Boolean) return entry.flag() ? "true" : "false";
  if (entry.kind == Integer || entry.kind == Real)
    return fmt::format("{}", entry.kind == Real ? entry.real : static_cast<double>(entry.integer));
  if (entry.kind != Array && entry.kind != Table) return on_one_line(entry.string);
  std::vector<std::string> members;
  members.reserve(entry.children.size());
  for (const Entry& member : entry.children)
    members.push_back((entry.kind == Table ? on_one_line(member.name) + " = " : "") + value_text(member));
  return fmt::format(fmt::runtime(entry.kind == Table ? "{{{}}}" : "[{}]"), fmt::join(members, ", "));
}

std::string periodicity_text(const Mesh& mesh) {
  if (mesh.periodic_pairs() == 0) return "none";
  const auto is_glued = [&](std::int64_t face) { return !mesh.is_boundary(face); };
  std::set<std::string> sides;
  for (const auto& [name, faces] : mesh.boundaries())
    if (sum_over_ranks(mesh.communicator(), std::ranges::count_if(faces, is_glued)) > 0)
      sides.insert(on_one_line(name));
  return fmt::format("{} pairs of faces [{}]", mesh.periodic_pairs(), fmt::join(sides, ", "));
}

/// A data file may move, and it may change in its place, so it is known by its contents.
std::string contents_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string chunk(1 << 20, '\0'), marks;
  while (const auto count = file.read(chunk.data(), std::ssize(chunk)).gcount())
    marks += fmt::format("{} ", fingerprint(std::string_view(chunk).substr(0, count)));
  return fmt::format("the contents {:014x}", static_cast<std::int64_t>(fingerprint(marks)));
}

/// Those of an expression, or of a list of them. Other texts have none.
std::vector<std::string> names_in(const std::string& text) try {
  std::vector<std::string> names;
  for (const syntax::Token& token : syntax::tokenize(text, {})) {
    if (token.kind == syntax::Token::Kind::Name) names.emplace_back(token.text);
    if (token.kind == syntax::Token::Kind::String) names.push_back(syntax::unquote(token.text));
  }
  return names;
} catch (const InputError&) {
  return {};
}

/// Nothing for a key that defines a name.
std::optional<Effect> direct_effect(const std::string& key) {
  const auto is_in = [&](const char* table) { return key.starts_with(table); };
  if (std::ranges::any_of(kDefiningTables, is_in)) return std::nullopt;
  if (is_in("initial.")) return Effect::InitialState;
  if (is_in("output.")) return Effect::Frames;
  if (is_in("exact.") || is_in("monitor.") || is_in("receivers.") || key == "mesh.order" ||
      key == "mesh.precision")
    return Effect::Report;
  return Effect::Steps;
}

}  // namespace

CaseSettings::CaseSettings(const Case::Impl& problem)
    : texts_{{"mesh.order", std::to_string(problem.order)},
             {"mesh.precision", to_string(problem.precision)},
             {"mesh.periodic", periodicity_text(problem.mesh)}} {
  const auto contents_of = [&](const std::filesystem::path& file) {
    return from_root(problem.mesh.communicator(), [&] { return contents_text(file); });
  };
  add(*problem.keys);
  for (const Entry& data : problem.keys->members_of("data")) {
    for (const Entry& member : data.table())
      if (member.name != "file")
        texts_[data.key] += fmt::format("{} {} of ", member.name, value_text(member));
    texts_[data.key] += contents_of(problem.data.at(data.name).file());
  }
  for (const auto& [name, file] : problem.scope->table_files())
    texts_["table." + on_one_line(Entry().key_of(name))] = contents_of(file);
  for (const Entry& receivers : problem.keys->members_of("receivers"))
    if (const Entry* file = receivers.find("file"))
      texts_[file->key] = contents_of(file->path(problem.file.parent_path()));
  for (const auto& [key, text] : texts_)
    if (const std::optional<Effect> effect = direct_effect(key)) trace(text, *effect);
}

void CaseSettings::add(const Entry& entry) {
  if (!is_recorded(entry.key)) return;
  if (entry.kind == Entry::Kind::Table) {
    for (const Entry& member : entry.children) add(member);
    return;
  }
  texts_[on_one_line(entry.key)] = value_text(entry);
  if (entry.is_override()) overrides_.insert(entry.key);
}

/// Passes `effect` on to the definitions that `text` uses. Chains of them may be long, so it does not
/// recurse.
void CaseSettings::trace(const std::string& text, Effect effect) {
  for (std::vector<std::string> names = names_in(text); !names.empty();) {
    const std::string member = Entry().key_of(names.back());
    names.pop_back();
    for (const char* table : kDefiningTables)
      if (const auto found = texts_.find(table + member);
          found != texts_.end() && effects_[found->first] < effect) {
        effects_[found->first] = effect;
        if (found->first.starts_with("let."))
          std::ranges::move(names_in(found->second), std::back_inserter(names));
      }
  }
}

Effect CaseSettings::effect_of(const std::string& key) const {
  return direct_effect(key).value_or(effects_.contains(key) ? effects_.at(key) : Effect::None);
}

std::string to_lines(const SettingTexts& texts) {
  std::string lines;
  for (const auto& [key, text] : texts) lines += fmt::format("{}\t{}\n", key, text);
  return lines;
}

SettingTexts from_lines(const std::string& lines) {
  SettingTexts texts;
  std::istringstream stream(lines);
  for (std::string key; std::getline(stream, key, '\t');) std::getline(stream, texts[key]);
  return texts;
}

}  // namespace opflow
