#include <opflow/core/expr/type.hpp>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {

int Shape::size() const {
  int entries = 1;
  for (const int extent : extents) entries *= extent;
  return entries;
}

std::string to_string(const Domain& domain) {
  const std::string grid = domain.quadrature ? '(' + std::to_string(domain.quadrature) + ')' : "";
  switch (domain.kind) {
    case Domain::Kind::Scalar: return "scalar";
    case Domain::Kind::Element: return "element";
    case Domain::Kind::Volume: return "volume" + grid;
    case Domain::Kind::Faces: return "faces" + grid;
    case Domain::Kind::Points: return "points \"" + domain.name + "\"(" + std::to_string(domain.count) + ')';
    case Domain::Kind::Boundary: return "boundary \"" + domain.name + '"' + grid;
  }
  unreachable();
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int extent : shape.extents) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return '[' + text + ']';
}

std::string to_string(const Type& type) {
  const auto text = [](const auto& part) { return part ? to_string(*part) : "?"; };
  return '(' + text(type.dtype) + ", " + text(type.domain) + ", " + text(type.shape) + ')';
}

}  // namespace opflow
