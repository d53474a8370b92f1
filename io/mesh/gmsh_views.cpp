// The syntax of the views in an MSH file.
#include <opflow/io/mesh/gmsh.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

constexpr int kMaxComponents = 256;
constexpr int kMaxBasisSize = 1000;
constexpr std::string_view kScheme = "$InterpolationScheme";

/// What comes before a section's values. It is text even in a binary file.
struct Header {
  std::vector<std::string> strings;
  /// The time step, the number of components and that of records.
  std::array<int, 3> integers{};

  std::string name() const { return strings.empty() ? "" : strings[0]; }
  int step() const { return integers[0]; }
};

std::size_t count(Scanner& in) { return in.check_count(in.number<std::uint64_t>(), 1); }

Header read_header(Scanner& in) {
  Header header;
  const std::size_t strings = count(in);
  in.rest_of_line();
  for (std::size_t i = 0; i < strings; ++i)
    if (std::string text = in.quoted_line(); i < 2) header.strings.push_back(std::move(text));
  for (std::size_t left = count(in); left > 0; --left) in.number<double>();
  const std::size_t integers = count(in);
  if (integers < header.integers.size())
    in.refuse("a view must give its time step, its number of components and its number of values");
  for (std::size_t i = 0; i < integers; ++i)
    if (const int value = in.number<std::int32_t>(); i < header.integers.size()) header.integers[i] = value;
  return header;
}

double finite_number(Scanner& in) {
  const auto value = in.number<double>();
  if (!std::isfinite(value)) in.refuse(fmt::format("a value is {}", value), "give finite values");
  return value;
}

void read_records(const GmshFile& file, std::string_view section, const Header& header, Scanner in,
                  GmshView& view) {
  using enum GmshView::Kind;
  const auto kind = section == "$NodeData" ? Nodes : (section == "$ElementData" ? Elements : ElementNodes);
  const auto [step, components, records] = header.integers;
  if (components < 1 || components > kMaxComponents)
    in.refuse(fmt::format("the view has {} components", components),
              fmt::format("give 1 to {}", kMaxComponents));
  if (view.components > 0 && (kind != view.kind || components != view.components))
    in.refuse(fmt::format("two different views are named '{}'", header.name()), "rename one");
  view.kind = kind;
  view.components = components;

  if (file.binary) {
    in.rest_of_line();
    in.use_binary(file.reversed);
  }
  for (std::size_t left = in.check_count(records, 1 + components); left > 0; --left) {
    // Unlike those of the mesh, these tags have four bytes in version 4.1 too.
    const std::uint64_t tag = file.binary ? in.number<std::uint32_t>() : in.number<std::uint64_t>();
    const std::size_t nodes =
        kind == ElementNodes ? in.check_count(in.number<std::uint32_t>(), components) : 1;
    view.records.push_back({tag, view.values.size(), static_cast<int>(nodes)});
    for (std::size_t i = 0; i < nodes * components; ++i) view.values.push_back(finite_number(in));
  }
  in.use_text();
  in.expect(fmt::format("$End{}", section.substr(1)));
}

Matrix read_matrix(Scanner& in) {
  const int rows = in.number<std::int32_t>(), columns = in.number<std::int32_t>();
  if (rows == 0 && columns == 0) return {};
  if (std::min(rows, columns) < 1 || std::max(rows, columns) > kMaxBasisSize)
    in.refuse(fmt::format("an interpolation matrix has {} rows and {} columns", rows, columns));
  in.check_count(rows, columns);
  Matrix matrix(rows, columns);
  for (double& entry : matrix.values) entry = finite_number(in);
  return matrix;
}

void read_bases(Scanner in, GmshView& view) {
  // Gmsh numbers them from 1.
  constexpr std::array kTopologies{ElementShape::simplex(0), ElementShape::simplex(1),
                                   ElementShape::simplex(2), ElementShape::quadrilateral(),
                                   ElementShape::simplex(3), ElementShape::pyramid(),
                                   ElementShape::prism(),    ElementShape::hexahedron()};
  for (std::size_t left = count(in); left > 0; --left) {
    const int topology = in.number<std::int32_t>();
    // A second pair of matrices gives the element's shape, which the mesh has too.
    const std::size_t matrices = count(in);
    if (matrices < 2) in.refuse("an interpolation scheme needs two matrices");
    GmshView::Basis basis{read_matrix(in), read_matrix(in)};
    if (basis.coefficients.columns != basis.exponents.rows)
      in.refuse("the sizes of the interpolation matrices do not fit together");
    for (std::size_t i = 2; i < matrices; ++i) read_matrix(in);
    // Gmsh leaves the matrices empty where it has no basis, as on incomplete pyramids from order 3 on.
    if (topology >= 1 && topology <= std::ssize(kTopologies) && basis.exponents.rows > 0)
      view.bases[kTopologies[topology - 1]] = std::move(basis);
  }
}

/// A scheme holds until the next of its name, so the one that counts is the last before the view.
void read_scheme(std::span<const GmshFile::Section> before, const std::string& name, GmshView& view) {
  for (const GmshFile::Section& section : std::views::reverse(before)) {
    if (section.name != kScheme) continue;
    Scanner in = section.start;
    in.rest_of_line();
    if (in.quoted_line() == name) return read_bases(std::move(in), view);
  }
}

}  // namespace

GmshView find_view(const GmshFile& file, const std::string& name, std::optional<int> step) {
  GmshView view;
  std::set<std::string> names;
  std::set<int> steps;
  for (std::size_t i = 0; i < file.views.size(); ++i) {
    if (file.views[i].name == kScheme) continue;
    Scanner in = file.views[i].start;
    const Header header = read_header(in);
    names.insert(header.name());
    if (header.name() != name) continue;
    steps.insert(header.step());
    if (step ? header.step() != *step : steps.size() > 1) continue;
    if (view.components == 0 && header.strings.size() > 1)
      read_scheme(std::span(file.views).first(i), header.strings[1], view);
    read_records(file, file.views[i].name, header, std::move(in), view);
  }

  if (steps.empty())
    throw InputError(file.name, fmt::format("the file has no view '{}'", name),
                     names.empty() ? "it has no $NodeData, $ElementData or $ElementNodeData at all"
                                   : suggest(name, {names.begin(), names.end()}));
  if (step ? !steps.contains(*step) : steps.size() > 1)
    throw InputError(
        file.name,
        step ? fmt::format("the view '{}' has no time step {}", name, *step)
             : fmt::format("the view '{}' has {} time steps", name, steps.size()),
        fmt::format("give a step: its first is {} and its last {}", *steps.begin(), *steps.rbegin()));
  return view;
}

}  // namespace opflow
