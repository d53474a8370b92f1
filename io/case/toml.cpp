#include <opflow/io/case/toml.hpp>

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <toml++/toml.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/lexer.hpp>
#include <opflow/io/case/limits.hpp>

namespace opflow {
namespace {

using Kind = Entry::Kind;

/// The position of the last character of the string or comment that starts at `start`.
std::size_t skip_opaque(std::string_view text, std::size_t start) {
  const char opener = text[start];
  const std::string triple(3, opener);
  const bool long_string = opener != '#' && text.substr(start, 3) == triple;
  const std::string closer = opener == '#' ? "\n" : triple.substr(0, long_string ? 3 : 1);
  std::size_t i = start + closer.size();
  while (i < text.size() && text.substr(i, closer.size()) != closer)
    i += opener == '"' && text[i] == '\\' ? 2 : 1;
  if (opener == '#') return i - 1;
  while (long_string && i + 3 < text.size() && text[i + 3] == opener) ++i;  // The text may end in quotes.
  return i + closer.size() - 1;
}

/// toml++ limits the nesting of values but not of keys, on which it would overflow the stack.
bool has_overlong_key(std::string_view text) {
  std::size_t parts = 1;
  for (std::size_t i = 0; i < text.size() && parts <= kMaxKeyParts; ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'' || c == '#') i = skip_opaque(text, i);
    if (c == '.') ++parts;
    if (c == '\n' || c == ',' || c == '=') parts = 1;
  }
  return parts > kMaxKeyParts;
}

std::vector<std::pair<std::string, const toml::node*>> in_written_order(const toml::table& table) {
  std::vector<std::pair<std::string, const toml::node*>> members;
  for (const auto& [name, node] : table) members.emplace_back(name.str(), &node);
  std::ranges::stable_sort(members, [](const auto& a, const auto& b) {
    return a.second->source().begin < b.second->source().begin;
  });
  return members;
}

/// Where values come from, and how many have come.
struct Source {
  /// Empty for an override.
  std::string file;
  std::size_t values = 0;
};

void check_limits(const Entry& entry, const toml::node& node, Source& source) {
  constexpr std::string_view kFix = "check that this is a case file; tabulated values belong in a data field";
  if (entry.key.size() > kMaxKeyBytes)
    Entry{.key = syntax::shorten(entry.key, 40), .origin = entry.origin}.fail(
        fmt::format("the key, with the tables that it is in, has more than {} bytes", kMaxKeyBytes),
        "use shorter names, and less nesting");
  if (++source.values > kMaxValues)
    entry.fail(fmt::format("the case has more than {} values", kMaxValues), kFix);
  const std::size_t members = node.is_array()   ? node.as_array()->size()
                              : node.is_table() ? node.as_table()->size()
                                                : 0;
  const std::size_t limit = entry.key == "monitor" || entry.key == "parameters" ? kMaxLogged : kMaxMembers;
  if (members > limit && entry.key != "let")
    entry.fail(fmt::format("there are {} members, and the limit is {}", members, limit), kFix);
  if (node.is_string() && node.as_string()->get().size() > kMaxExpressionBytes)
    entry.fail(fmt::format("the text has more than {} bytes", kMaxExpressionBytes), kFix);
}

Entry convert(const toml::node& node, std::string name, std::string key, Source& source) {
  Entry entry{.kind = Kind::Date, .name = std::move(name), .key = std::move(key)};
  if (!source.file.empty()) entry.origin = fmt::format("{}:{}", source.file, node.source().begin.line);
  check_limits(entry, node, source);
  if (const auto* flag = node.as_boolean()) {
    entry.kind = Kind::Boolean;
    entry.integer = flag->get() ? 1 : 0;
  } else if (const auto* integer = node.as_integer()) {
    entry.kind = Kind::Integer;
    entry.integer = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    entry.kind = Kind::Real;
    entry.real = real->get();
  } else if (const auto* string = node.as_string()) {
    entry.kind = Kind::Text;
    entry.string = string->get();
  } else if (const auto* array = node.as_array()) {
    entry.kind = Kind::Array;
    for (const toml::node& item : *array)
      entry.children.push_back(
          convert(item, "", fmt::format("{}[{}]", entry.key, entry.children.size()), source));
  } else if (const auto* table = node.as_table()) {
    entry.kind = Kind::Table;
    for (const auto& [member, value] : in_written_order(*table))
      entry.children.push_back(convert(*value, member, entry.key_of(member), source));
  }
  return entry;
}

std::optional<toml::table> try_parse(const std::string& text) {
  if (has_overlong_key(text)) return std::nullopt;
  try {
    return toml::parse(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

struct Advice {
  std::string_view symptom;
  std::string_view fix;
};

constexpr std::string_view kNumbers = "write numbers as in 0.5, 2.0 or 1e-3, and put expressions in quotes";
constexpr std::string_view kBackslash =
    "a backslash starts an escape between double quotes; separate folders with '/'";
constexpr std::string_view kStraightQuotes = "replace the curly quotes with straight ones";

constexpr std::array kByObjection{
    Advice{"after '\\r'", "the lines end in CR alone; save the file with LF or CRLF line ends"},
    Advice{"utf-8", "save the file as UTF-8"},
    Advice{"escape sequence", kBackslash},
    Advice{"unicode scalar", kBackslash},
    Advice{"redefine", "give each key and each [table] once"},
    Advice{"saw ','", "write numbers with a decimal point, and lists in square brackets"},
    Advice{"saw ':'", "write KEY = VALUE, with an equals sign"},
    Advice{"saw ';'", "remove the semicolon; a comment starts with '#'"},
    Advice{"floating-point", kNumbers},
};

constexpr std::array kByLine{
    Advice{"```", "remove the lines of backquotes: they are Markdown, and no part of the case"},
    Advice{"\u00a0", "the line has a no-break space, as copied text often does; type it again"},
    Advice{"\u201c", kStraightQuotes},
    Advice{"\u201d", kStraightQuotes},
    Advice{"\u2018", kStraightQuotes},
    Advice{"\u2019", kStraightQuotes},
    Advice{"\u2212", "replace the typographic minus sign with '-'"},
    Advice{"(\"", "inside double quotes, put names in single ones, as in \"in_region('glass')\""},
    Advice{"True", "write true and false in lower case"},
    Advice{"False", "write true and false in lower case"},
    Advice{"= .", kNumbers},
};

/// The likeliest fix for a line that is not TOML, given what the parser says of it.
std::string_view advice_on_toml(std::string_view line, std::string_view objection) {
  for (const auto& [symptom, fix] : kByObjection)
    if (objection.find(symptom) != std::string_view::npos) return fix;
  for (const auto& [symptom, fix] : kByLine)
    if (line.find(symptom) != std::string_view::npos) return fix;
  return "put expressions, paths and names with spaces or accents in quotes, and close each quote and "
         "bracket";
}

std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1; --number) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find('\n'));
}

}  // namespace

Entry parse_toml(std::string_view text, const std::string& file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw InputError(file, "the file is in UTF-16", "save it as UTF-8");
  if (text.starts_with("\x89HDF"))
    throw InputError(file, "this is an HDF5 file, not a case",
                     "give the case's TOML file, and a checkpoint with --restart=FILE");
  if (has_overlong_key(text))
    throw InputError(file, fmt::format("a key has more than {} parts", kMaxKeyParts),
                     "check that this is a case file, and that its expressions are in double quotes");
  try {
    Source source{file};
    Entry root = convert(toml::parse(text), "", "", source);
    root.origin = file;
    return root;
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}:{}", file, error.source().begin.line, error.source().begin.column),
                     fmt::format("this is not TOML: {}", error.description()),
                     advice_on_toml(line_of(text, error.source().begin.line), error.description()));
  }
}

Entry parse_toml_value(std::string_view text, const Entry& parent, const std::string& name) {
  const auto document = try_parse(fmt::format("value = {}", text));
  Source source;
  if (document && document->size() == 1)
    return convert(*document->get("value"), name, parent.key_of(name), source);
  return {.kind = Kind::Text, .name = name, .key = parent.key_of(name), .string = std::string(text)};
}

}  // namespace opflow
