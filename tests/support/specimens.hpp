// Meshes of the unit box for theorems to range over.
#pragma once

#include <opflow/core/mesh/blocks.hpp>

#include "support/curved.hpp"
#include "support/shapes.hpp"

namespace opflow::test {

/// Its sides are named xmin to zmax, and every other element is in the region "odd".
struct Specimen {
  std::string name;
  int dimension;
  Form form;
  /// From the cells along each axis.
  std::function<Mesh(int)> mesh;
  /// Absent for simplices.
  std::optional<Cells> kind = {};

  bool is_collocated() const { return kind == Cells::Quadrilaterals || kind == Cells::Hexahedra; }
  /// Whether a derivative's strong and weak forms agree.
  bool sums_by_parts() const { return form == Form::Affine || !is_collocated(); }
};

inline std::ostream& operator<<(std::ostream& out, const Specimen& specimen) { return out << specimen.name; }

using Forms = std::vector<Form>;
inline const Forms kAffine{Form::Affine}, kStraightSided{Form::Affine, Form::General},
    kNotAffine{Form::General, Form::Curved}, kAnyForm{Form::Affine, Form::General, Form::Curved};

inline Specimen specimen_of(Sample sample) {
  constexpr std::array kKinds{"triangles", "quadrilaterals", "polygons",  "tetrahedra",
                              "pyramids",  "prisms",         "hexahedra", "solids"};
  constexpr std::array kForms{"affine ", "general ", "curved "};
  const auto mesh = [sample](int cells) {
    Sample sized = sample;
    sized.cells = cells;
    return sample_mesh(sized);
  };
  return {kForms[static_cast<int>(sample.form)] + std::string(kKinds[static_cast<int>(sample.kind)]),
          dimension_of(sample.kind), sample.form, mesh, sample.kind};
}

/// With both groups of elements, however many cells are asked for.
inline Specimen bent_simplices(int dimension) {
  return {"bent simplices in " + std::to_string(dimension) + "-D", dimension, Form::Curved,
          [dimension](int) { return bent_box(dimension, dimension == 2 ? 6 : 3, 2); }};
}

/// Each shape that is no simplex, and the mixtures.
inline std::vector<Specimen> other_shapes(const Forms& forms, bool periodic = false) {
  std::vector<Specimen> all;
  for (const Cells kind : kOtherCells)
    for (const Form form : forms)
      all.push_back(specimen_of({.kind = kind, .form = form, .periodic = periodic}));
  return all;
}

/// Those, after the straight simplices of each dimension.
inline std::vector<Specimen> all_shapes(const Forms& forms) {
  std::vector<Specimen> all;
  for (const int d : {1, 2, 3})
    all.push_back({"simplices in " + std::to_string(d) + "-D", d, Form::Affine,
                   [d](int cells) { return rough_box(d, cells); }});
  std::ranges::copy(other_shapes(forms), std::back_inserter(all));
  return all;
}

}  // namespace opflow::test
