#include <opflow/solver/laws/characteristics.hpp>

#include <cmath>
#include <utility>

#include <opflow/core/base/mapped.hpp>
#include <opflow/core/expr/formula.hpp>
#include <opflow/core/expr/tangent.hpp>

namespace opflow {
namespace {

/// The work grows with the cube of this.
constexpr int kMostEntries = 12;
/// Waves down to this share of the fastest are told apart by their direction, to within kSignError.
constexpr double kSlowestResolved = 0.05, kSignError = 0.01;
/// Passes through a boundary, in which the waves that it does not copy fade.
constexpr int kPasses = 6;
/// The share of a copied wave that a boundary may seem to resist.
constexpr double kCopyTolerance = 0.05;
constexpr double kTiny = 1e-30;

Expr entry_of(Expr tensor, const Shape& shape, int index) {
  int stride = shape.size();
  for (const int extent : shape.extents) {
    stride /= extent;
    tensor = tensor[index / stride % extent];
  }
  return tensor;
}

/// 1 in one entry, and 0 in the others. There is no such entry for an index outside the tensor.
Expr unit_tensor(std::span<const int> extents, int index) {
  if (extents.empty()) return index == 0 ? 1.0 : 0.0;
  int stride = 1;
  for (const int extent : extents.subspan(1)) stride *= extent;
  std::vector<Expr> rows;
  rows.reserve(extents[0]);
  for (int row = 0; row < extents[0]; ++row)
    rows.push_back(unit_tensor(extents.subspan(1), index - row * stride));
  return stack(std::move(rows));
}

/// Whether the fields' terms are first-order ones, and the boundary states are all that closes them.
bool can_analyse(const ConservationLaw& law, const FieldNames& names) {
  bool can = true;
  for (const std::string& name : names) {
    for (const ConservationLaw::Table* table : {&law.numerical_flux, &law.rhs})
      can = can && !(table->contains(name) && contains(table->at(name), Op::OnBoundary));
    can = can && (!law.flux.contains(name) || is_pointwise_in(law.flux.at(name), names));
    if (!law.rhs.contains(name)) continue;
    can = can && is_linear_in_derivatives(law, law.rhs.at(name));
    for (const Expr& derivative : derivatives_of(law.rhs.at(name)))
      can = can && is_pointwise_in(derivative.operand(0), names);
  }
  return can;
}

/// How the normal flux of `field` answers a change in `changed`. First derivatives in rhs count as a flux.
Expr flux_response(const ConservationLaw& law, const Expr& field, const Expr& changed, const Expr& change) {
  const std::string name = name_of(field);
  Expr response = 0 * field;
  if (law.flux.contains(name)) response = dot(tangent(law.flux.at(name), changed, change), normal());
  if (!law.rhs.contains(name) || !differentiated_fields(law, law.rhs.at(name)).contains(name_of(changed)))
    return response;
  const auto driven = [&](const Expr& s) {
    return rewrite_arguments(law.rhs.at(name), [&](const Expr& e) {
      if (is_derivative(e) && contains(e, without_annotations(changed)))
        return s * across(e, tangent(e.operand(0), changed, change));
      return is_weak_op(e.op()) || is_field_derivative(law, e) ? 0 * e : e;
    });
  };
  return response - secant(driven);
}

/// The trace of a power is the sum of the speeds' powers, in whatever units the fields have.
Expr trace_of_fourth_power(const Expr& matrix) {
  const Expr square = dot(matrix, matrix);
  return abs(trace(dot(square, square)));
}

Expr radius_bound(const Expr& matrix, int size) {
  return size == 1 ? abs(trace(matrix)) : sqrt(sqrt(trace_of_fourth_power(matrix)));
}

}  // namespace

bool is_pointwise_in(const Expr& e, const FieldNames& names) {
  const Dependence on_fields({&e, 1}, is_input_among({names.begin(), names.end()}));
  return !contains(e, [&](const Expr& node) {
    return on_fields.mentions(node) && node.op() != Op::Input && !is_pointwise(node);
  });
}

std::vector<WaveSystem> WaveSystem::all_of(const ConservationLaw& law, const FieldShapes& shapes,
                                           const FieldNames& complex_fields) {
  FieldGraph reads;
  for (const auto& [name, flux] : law.flux) reads[name] = fields_in(law, flux);
  for (const auto& [name, source] : law.rhs) reads[name].merge(differentiated_fields(law, source));
  FieldGraph reach;
  for (const auto& [name, shape] : shapes) reach[name] = reachable(reads, name);

  std::vector<WaveSystem> systems;
  for (const auto& [first, read] : reach) {
    FieldNames names;
    int size = 0;
    for (const auto& [name, shape] : shapes)
      if (read.contains(name) && reach.at(name).contains(first)) {
        names.insert(name);
        size += shape.size() * (complex_fields.contains(name) ? 2 : 1);
      }
    const bool moves = names.size() > 1 || reads[first].contains(first);
    if (*names.begin() == first && moves && size <= kMostEntries && can_analyse(law, names))
      systems.push_back({law, shapes, complex_fields, std::move(names)});
  }
  return systems;
}

WaveSystem::WaveSystem(const ConservationLaw& law, const FieldShapes& shapes,
                       const FieldNames& complex_fields, FieldNames names)
    : names_(std::move(names)) {
  using enum Entry::Part;
  for (int packed_index = 0; const auto& [name, shape] : shapes)
    for (int index = 0; index < shape.size(); ++index)
      for (const Entry::Part part :
           complex_fields.contains(name) ? std::vector{Real, Imaginary} : std::vector{Whole}) {
        if (names_.contains(name)) entries_.push_back({input(name), shape, index, packed_index, part});
        ++packed_index;
      }
  matrix_ = matrix_of([&](const Expr& field, const Expr& changed, const Expr& change) {
    return flux_response(law, field, changed, change);
  });
  jacobian_ = interior(matrix_);
  flow_ = avg(trace(matrix_), law.boundaries) / size();
}

Expr WaveSystem::Entry::of(const Expr& tensor) const {
  const Expr entry = entry_of(tensor, shape, index);
  return part == Part::Whole ? entry : part == Part::Real ? real(entry) : imag(entry);
}

Expr WaveSystem::Entry::unit() const {
  const Expr one = unit_tensor(shape.extents, index);
  return 0 * field + (part == Part::Imaginary ? complex(0, one) : one);
}

Expr WaveSystem::matrix_of(const std::function<Expr(const Expr&, const Expr&, const Expr&)>& response) const {
  return stack(mapped(entries_, [&](const Entry& row) {
    return stack(mapped(entries_, [&](const Entry& column) {
      return row.of(response(row.field, column.field, column.unit()));
    }));
  }));
}

Expr WaveSystem::derivative_of(const std::function<Expr(const Expr&)>& of) const {
  return matrix_of([&](const Expr& field, const Expr& changed, const Expr& unit) {
    return tangent(of(field), changed, unit);
  });
}

Expr WaveSystem::values() const {
  return stack(mapped(entries_, [](const Entry& entry) { return entry.of(entry.field); }));
}

Expr WaveSystem::values_in(const Expr& packed) const {
  return stack(mapped(entries_, [&](const Entry& entry) { return packed[entry.packed_index]; }));
}

Expr WaveSystem::wave_speed() const { return radius_bound(matrix_, size()); }
Expr WaveSystem::most_radius() const { return radius_bound(jacobian_, size()); }

Expr WaveSystem::least_radius() const {
  const Expr squares = trace(dot(jacobian_, jacobian_));
  return size() == 1
             ? most_radius()
             : where(squares > 0, min(sqrt(trace_of_fourth_power(jacobian_) / squares), most_radius()), 0);
}

Expr WaveSystem::nonlinear_scale(const Expr& field) const {
  const Expr squares = trace(dot(jacobian_, jacobian_));
  Expr slope = 0;
  for (const Entry& entry : entries_)
    if (name_of(entry.field) == name_of(field))
      slope = max(slope, abs(tangent(squares, entry.field, entry.unit())));
  return 2 * maximum(abs(squares)) / maximum(slope);
}

// By Samuelson's inequality.
Expr WaveSystem::slowest() const {
  const Expr mean = trace(jacobian_) / size(),
             variance = trace(dot(jacobian_, jacobian_)) / size() - mean * mean;
  return mean - sqrt((size() - 1) * max(variance, 0));
}

// (I - sign A) / 2. The sign comes from Newton and Schulz's iteration, which needs no eigenvectors. Each step
// is scaled so that the slowest and the fastest wave come out alike.
Expr WaveSystem::inward() const {
  if (size() == 1) return where(jacobian_ < 0, 1.0, 0.0);
  Expr sign = jacobian_ / max(most_radius(), kTiny);
  for (double least = kSlowestResolved; least < 1 - kSignError;) {
    const double scale = std::sqrt(3 / (1 + least + least * least));
    const double linear = 1.5 * scale, cubic = 0.5 * scale * scale * scale;
    sign = linear * sign - cubic * dot(sign, dot(sign, sign));
    least *= linear - cubic * least * least;
  }
  return (identity(size()) - sign) / 2;
}

Expr WaveSystem::entering(const Expr& change) const { return -dot(jacobian_, dot(inward(), change)); }

Expr WaveSystem::copied(const ConservationLaw& law, const Expr& change) const {
  const Expr outside = derivative_of([&](const Expr& field) { return exterior(field, law.boundaries); });
  const Expr projection = inward();
  Expr wave = change;
  for (int pass = 0; pass < (size() == 1 ? 1 : kPasses); ++pass) wave = dot(projection, dot(outside, wave));

  // A boundary resists a wave by the flux that it takes away from the interior one.
  const Expr withheld = derivative_of([&](const Expr& field) {
    return with_given_fluxes(law, law.boundary_flux, field, 0 * interior(field), [&](const Expr& given) {
      return dot(interior(law.flux.at(name_of(field))), normal()) - given;
    });
  });
  const Expr resisted = abs(entering(wave - dot(outside, wave))) + abs(dot(withheld, wave));
  // An entry that the wave lacks is measured by what the others drive in it.
  const Expr carried = entering(wave);
  const Expr scale = abs(carried) + dot(abs(jacobian_), abs(carried)) / max(most_radius(), kTiny);
  return where(length(resisted / max(scale, kTiny)) < kCopyTolerance, carried, 0);
}

}  // namespace opflow
