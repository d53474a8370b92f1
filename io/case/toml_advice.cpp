#include <opflow/io/case/toml_advice.hpp>

#include <array>

namespace opflow {
namespace {

struct Advice {
  std::string_view symptom;
  std::string_view fix;
};

constexpr std::string_view kNumbers = "write numbers as in 0.5, 2.0 or 1e-3, and put expressions in quotes";
constexpr std::string_view kStraightQuotes = "replace the curly quotes with straight ones";

constexpr std::array kByObjection{
    Advice{"after '\\r'", "the lines end in CR alone; save the file with LF or CRLF line ends"},
    Advice{"utf-8", "save the file as UTF-8"},
    Advice{"escape sequence",
           "a backslash starts an escape between double quotes; separate folders with '/'"},
    Advice{"unicode scalar", "a backslash starts an escape between double quotes; separate folders with '/'"},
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

}  // namespace

std::string_view advice_on_toml(std::string_view line, std::string_view objection) {
  for (const auto& [symptom, fix] : kByObjection)
    if (objection.find(symptom) != std::string_view::npos) return fix;
  for (const auto& [symptom, fix] : kByLine)
    if (line.find(symptom) != std::string_view::npos) return fix;
  return "put expressions, paths and names with spaces or accents in quotes, and close each quote and "
         "bracket";
}

}  // namespace opflow
