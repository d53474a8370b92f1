#include <opflow/core/base/xml.hpp>

#include <opflow/core/base/utf8.hpp>

namespace opflow {
namespace {

/// The bytes of the first character, or zero if XML cannot hold it.
std::size_t xml_character_size(std::string_view text) {
  const auto [code, bytes] = first_character(text);
  const bool is_space = code == '\t' || code == '\n' || code == '\r';
  return is_space || (code >= ' ' && code != 0xFFFE && code != 0xFFFF) ? bytes : 0;
}

}  // namespace

bool fits_xml(std::string_view text) {
  while (!text.empty() && xml_character_size(text) > 0) text.remove_prefix(xml_character_size(text));
  return text.empty();
}

std::string escape_xml(std::string_view text) {
  std::string xml;
  while (!text.empty()) {
    const std::size_t size = xml_character_size(text);
    if (std::string_view("&<>\"\t\n\r").find(text[0]) != std::string_view::npos)
      xml += "&#" + std::to_string(int{text[0]}) + ";";
    else
      xml += size > 0 ? text.substr(0, size) : "?";
    text.remove_prefix(size > 0 ? size : 1);
  }
  return xml;
}

}  // namespace opflow
