#include <opflow/solver/linear/survey.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/expr/dependence.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/linear/symmetry.hpp>
#include <opflow/solver/noise.hpp>

namespace opflow {
namespace {

constexpr const char* kNoise = "(noise)";
constexpr const char* kFrequency = "(frequency)";
constexpr const char* kAmplitudes = "(amplitudes)";
constexpr const char* kLevels = "(levels)";
constexpr const char* kTallied = "(tallied)";
constexpr const char* kRowSums = "(row sums)";

/// Sines of one noise at different high frequencies are as good as independent. Keeping them away from zero
/// lets one sample tell the size of a row that its diagonal dominates.
Routine trial_routine(const KrylovSpace& space) {
  const Expr wave = sin(input(kFrequency) * real(input(kNoise)));
  const Expr values = input(kAmplitudes) * (wave + sign(wave)) / 2 + input(kLevels);
  const Field factor = placeholder(space.dg(), space.packing.factor_type());
  return space.routine({{"trial", cast(values, space.packing.dtype())}}, {kNoise},
                       {{kFrequency, 1.0}, {kAmplitudes, factor}, {kLevels, factor}});
}

Routine tally_routine(const KrylovSpace& space) {
  const Expr vector = input(kTallied), ones = 0 * real(vector) + 1;
  return space.routine(
      {{"sums", sum(stack({abs(vector), ones, space.dual(real(vector)), space.dual(ones)}))},
       {kRowSums, input(kRowSums) + abs(weak_form(space, vector))}},
      {kTallied}, {{kRowSums, placeholder(space.dg(), space.packing.factor_type(space.packing.domain()))}});
}

bool has_only_face_nodes(const Packing& packing) {
  const Discretization& dg = packing.discretization();
  return packing.domain() == Domain::volume() && dg.mesh().dimension() == 1 && dg.order() == 1;
}

bool varies_in_space(const LinearSystem& system) {
  return contains(system.linear(input(SymmetryTest::kVector)), [&](const Expr& e) {
    if (e.op() != Op::Input)
      return e.op() == Op::Coordinate || e.op() == Op::InRegion || e.op() == Op::Distance;
    const auto argument = system.arguments.find(e.attribute().name());
    return argument != system.arguments.end() && argument->second.type().domain != Domain::scalar();
  });
}

PerEntry only(std::size_t entry, std::size_t size, double value = 1) {
  PerEntry entries(size);
  entries[entry] = value;
  return entries;
}

}  // namespace

Expr weak_form(const KrylovSpace& space, const Expr& residual) {
  return space.is_weighted ? mass(residual) / element_volume() : residual;
}

Survey::Survey(const KrylovSpace& space, Routine apply, const Field& zero)
    : space_(space),
      apply_(std::move(apply)),
      zero_(zero_field(space.dg(), space.packing.factor_type(space.packing.domain()))),
      noise_(space.dg().field(noise_like(space.dg(), zero, 1), zero.type())),
      trial_(trial_routine(space)),
      tally_(tally_routine(space)),
      may_miss_contrast_(has_only_face_nodes(space.packing) && varies_in_space(space)) {}

void Survey::reset(Fields given) {
  given_ = std::move(given);
  couplings_.clear();
  levels_.clear();
  rows_.reset();
}

Field Survey::trial(const PerEntry& noise, const PerEntry& levels, int sample) const {
  return trial_({{kNoise, noise_},
                 {kFrequency, 100 * std::sqrt(sample + 2.5)},
                 {kAmplitudes, space_.packing.factor(noise)},
                 {kLevels, space_.packing.factor(levels)}})["trial"];
}

Field Survey::constant(const PerEntry& levels) const { return trial(PerEntry(levels.size()), levels, 0); }

Field Survey::image(const Field& vector) const {
  return apply_(merged(given_, {{SymmetryTest::kVector, vector}}))["image"];
}

Survey::Means Survey::means(const Field& vector) const {
  const std::vector<double> sums = tally_({{kTallied, vector}, {kRowSums, zero_}})["sums"].values();
  Means means;
  for (std::size_t size = sums.size() / 4, i = 0; i < size; ++i) {
    means.magnitude.push_back(sums[i] / sums[size + i]);
    means.net.push_back(sums[2 * size + i] / sums[3 * size + i]);
  }
  return means;
}

const std::vector<PerEntry>& Survey::couplings() {
  if (!couplings_.empty()) return couplings_;
  const int size = space_.packing.size();
  std::vector found(size, PerEntry(size));
  for (int j = 0; j < size; ++j) {
    const PerEntry column = means(image(trial(only(j, size), PerEntry(size), 0))).magnitude;
    for (int i = 0; i < size; ++i) found[i][j] = column[i];
  }
  return couplings_ = std::move(found);
}

double Survey::norm() {
  const std::vector<PerEntry>& coupling = couplings();
  double largest = 0;
  for (std::size_t i = 0; i < coupling.size(); ++i)
    for (std::size_t j = 0; j <= i; ++j)
      largest = std::max(largest, std::sqrt(coupling[i][j]) * std::sqrt(coupling[j][i]));
  return largest;
}

const std::vector<Survey::Level>& Survey::levels() {
  while (levels_.size() < couplings().size()) levels_.push_back(level(levels_.size()));
  return levels_;
}

Survey::Level Survey::level(std::size_t entry) {
  const std::vector<PerEntry>& coupling = couplings();
  const std::size_t size = coupling.size();
  const Means first = means(image(constant(only(entry, size))));
  // An entry that no equation reads keeps its guess.
  if (std::ranges::all_of(coupling, [&](const PerEntry& row) { return row[entry] == 0; })) return {1, false};
  if (const double found = response(entry, first.magnitude); found > rounding()) return {found, false};

  // Rounding hides the response at each node, but cancels in the mean of a conservative operator. What is
  // left is real if it is in proportion for other constants.
  constexpr double kOne = 1.37, kAnother = 0.83, kScatter = 0.03;
  const PerEntry second = means(image(constant(only(entry, size, kOne)))).net;
  const PerEntry third = means(image(constant(only(entry, size, kAnother)))).net;
  PerEntry steady(size);
  for (std::size_t i = 0; i < size; ++i)
    if (const double net = first.net[i];
        std::hypot(second[i] / kOne - net, third[i] / kAnother - net) < kScatter * std::abs(net))
      steady[i] = std::abs(net);
  const double found = response(entry, steady);
  return {found, found == 0, found == 0 && is_slope_free(entry)};
}

bool Survey::is_slope_free(std::size_t entry) {
  // On a fine mesh, the flux through insulated walls may be lost in rounding too.
  if (space_.packing.domain() != Domain::volume() || rounding() * ordinary_condition() > 0.01) return false;
  const Field slope =
      space_.dg().evaluate(x() * input(kLevels), {{kLevels, constant(only(entry, couplings().size()))}});
  return response(entry, means(image(slope)).magnitude) <= rounding() * means(slope).magnitude[entry];
}

double Survey::response(std::size_t entry, const PerEntry& magnitudes) {
  double largest = 0;
  for (std::size_t i = 0; i < magnitudes.size(); ++i)
    if (const double to_noise = couplings()[i][entry]; to_noise > 0)
      largest = std::max(largest, magnitudes[i] / to_noise);
  return largest;
}

double Survey::rounding() const { return 100 * epsilon(space_.dg().precision()); }

double Survey::ordinary_condition() const {
  const Discretization& dg = space_.dg();
  const Domain& domain = space_.packing.domain();
  if (domain.kind == Domain::Kind::Scalar) return 1;
  if (domain.kind == Domain::Kind::Points) return std::pow(domain.count, 2);
  return std::pow(dg.mesh().total_element_count(), 2.0 / dg.mesh().dimension()) * std::pow(dg.order() + 1, 4);
}

double Survey::contrast(const std::vector<double>& rows) const {
  const Discretization& dg = space_.dg();
  const Domain& domain = space_.packing.domain();
  // An element's rows differ from node to node and from shape to shape, even if nothing else does.
  std::vector<std::array<double, 2>> ranges;
  const auto widen = [&](std::size_t kind, double least, double largest) {
    ranges[kind] = {std::min(ranges[kind][0], least), std::max(ranges[kind][1], largest)};
  };
  const auto add_kinds = [&](std::span<const double> alike, std::size_t kinds) {
    const std::size_t first = ranges.size();
    ranges.resize(first + kinds, {HUGE_VAL, 0});
    for (std::size_t i = 0; i < alike.size(); ++i)
      if (alike[i] > 0) widen(first + i % kinds, alike[i], alike[i]);
  };
  const std::size_t entries = space_.packing.size();
  if (domain != Domain::volume())
    add_kinds(rows, entries);
  else
    for (const Space::Block& block : space_of(dg).blocks) {
      const std::size_t each = entries * block.element.nodes;
      add_kinds(std::span(rows).subspan(dg.first_node(block.first) * entries, block.elements * each), each);
    }
  for (const auto& others : all_gather_lists(ranks_sharing(dg, domain), ranges))
    for (std::size_t kind = 0; kind < ranges.size(); ++kind) widen(kind, others[kind][0], others[kind][1]);
  double largest = 1;
  for (const auto& range : ranges) largest = std::max(largest, range[1] / range[0]);
  return largest;
}

const Survey::Rows& Survey::rows(const PerEntry& sizes) {
  if (rows_ && rows_->first == sizes) return rows_->second;
  // A row may come out small by chance, so a contrast is believed only after more samples.
  Field sums = zero_;
  std::vector<double> values;
  double found = 1;
  int samples = 0;
  for (const int enough : {2, 8, 24}) {
    for (; samples < enough; ++samples)
      sums = tally_(
          {{kTallied, image(trial(sizes, PerEntry(sizes.size()), samples))}, {kRowSums, sums}})[kRowSums];
    values = sums.values();
    found = contrast(values);
    if (found <= kLeastContrast) return rows_.emplace(sizes, Rows{zero_, found}).second;
  }
  for (double& value : values) value = value > 0 ? samples / value : 1;
  const Field reciprocals = space_.dg().field(values, zero_.type());
  return rows_.emplace(sizes, Rows{reciprocals, found}).second;
}

}  // namespace opflow
