#include <opflow/core/base/xml.hpp>

namespace opflow {

std::string escape_xml(std::string_view text) {
  std::string xml;
  for (const char c : text) {
    if (std::string_view("&<>\"\t\n\r").find(c) != std::string_view::npos)
      xml += "&#" + std::to_string(int{c}) + ";";
    else
      xml += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return xml;
}

}  // namespace opflow
