#include <opflow/potentials/near_weights.hpp>

#include <opflow/core/base/mapped.hpp>

namespace opflow::potentials {
namespace {

constexpr int kPairTeam = 32;

/// By node, then fine node: the matrix that interpolates values, and the one for values times weights.
std::array<std::vector<double>, 2> upsampling() {
  const GaussRule fine(kFineNodes);
  std::array<std::vector<double>, 2> matrices;
  for (int node = 0; node < kPanelNodes; ++node)
    for (int i = 0; i < kFineNodes; ++i) {
      const double entry = interpolation(fine.nodes[i])[node];
      matrices[0].push_back(entry);
      matrices[1].push_back(entry * fine.weights[i] / panel_rule().weights[node]);
    }
  return matrices;
}

/// The shifts from all targets' centres. A target takes the mean over its one or two.
struct Centres {
  Centres(const Neighbours& neighbours, Side side) {
    for (const auto& [from_interior, from_exterior] : neighbours.shifts) {
      shifts.push_back(side == Side::Exterior ? from_exterior : from_interior);
      if (side == Side::PrincipalValue && from_exterior != from_interior) shifts.push_back(from_exterior);
      firsts.push_back(static_cast<std::int32_t>(shifts.size()));
    }
  }

  std::vector<std::int32_t> firsts{0};
  std::vector<Planar> shifts;
};

}  // namespace

/// A group takes one pair. It evaluates the expansions at the fine nodes, and then takes those values back
/// to the nodes by the transpose of the interpolation.
class NearWeights::Writer {
 public:
  explicit Writer(const NearWeights& table) : table_(table), spread_(table.processor_.traits(), kPairTeam) {
    for (const char* name : {"k", "centres"}) types_[name] = {DType::Float64, Shape{}};
    for (const char* name : {"shift", "offset", "area"}) types_[name] = {DType::Float64, Shape{2}};
    for (const int argument : {kTargets, kCores})
      inputs_[argument_name(argument)] = arguments_.at(argument, target_);
    inputs_["k"] = {k_};
    inputs_["centres"] = {first_centres_[target_ + 1] - first_centres_[target_]};

    const int width = spread_.width;
    code_.loop("fine", code::local_id() * width, kFineNodes, spread_.team * width,
               [&](const Term& i) { expand(i); });
    if (spread_.team > 1) code_.barrier();
    code_.loop("node", code::local_id(), kPanelNodes, spread_.team, [&](const Term& node) { weigh(node); });
  }

  code::Procedure finish() { return code_.finish(); }

 private:
  Kernel kernel() const { return table_.has_wave_number_ ? helmholtz(input("k")) : laplace; }
  Term fine_lanes(const Term& matrix, const Term& row, const Term& i) const {
    return code::unaligned(matrix + (row * kFineNodes + i), spread_.width);
  }

  InlineFunction::Terms with_source(const Term& node) {
    InlineFunction::Terms inputs = inputs_;
    const Term source = code_.let("source", first_source_ + node);
    for (const int argument : {kSources, kNormals, kWeights})
      inputs[argument_name(argument)] = arguments_.at(argument, source);
    return inputs;
  }

  /// The fine nodes' offsets from the target, and their normals times their weights.
  InlineFunction::Terms with_fine_source(const Term& i) {
    InputTypes types = types_;
    types["plain"] = types["weighted"] = {DType::Float64, Shape{}};
    const Sums sums(code_,
                    {input("plain") * (argument_input(kSources) - argument_input(kTargets)),
                     input("weighted") * argument_input(kWeights) * argument_input(kNormals)},
                    types, spread_.width);
    code_.loop("node", kPanelNodes, 1, [&](const Term& node) {
      InlineFunction::Terms inputs = with_source(node);
      inputs["plain"] = {fine_lanes(plain_, node, i)};
      inputs["weighted"] = {fine_lanes(weighted_, node, i)};
      sums.add(std::move(inputs));
    });
    InlineFunction::Terms inputs = inputs_;
    inputs["offset"] = sums[0];
    inputs["area"] = sums[1];
    return inputs;
  }

  void expand(const Term& i) {
    const Expr shift = input("shift"), weight = length(input("area"));
    const std::vector<Expr> formulas = mapped(table_.forms_, [&](const PotentialKind& kind) {
      return weight * local_expansion(kernel(), kind, shift, input("offset") + shift, input("area") / weight);
    });

    InlineFunction::Terms inputs = with_fine_source(i);
    const Sums sums(code_, formulas, types_, spread_.width);
    code_.loop("centre", first_centres_[target_], first_centres_[target_ + 1], 1, [&](const Term& centre) {
      inputs["shift"] = reals_at(shifts_, centre, 2);
      sums.add(inputs);
    });
    int row = 0;
    for (std::size_t f = 0; f < formulas.size(); ++f)
      for (const Term& value : sums[f]) code_.assign(fine_lanes(expanded_, row++, i), value);
  }

  /// The integral of one row of `expanded_` against a node's polynomial.
  Term integral(int row, const Term& node) {
    const Term lanes = code_.variable("lanes", code::literal({}, {DType::Float64, spread_.width}));
    code_.loop("fine", 0, kFineNodes, spread_.width, [&](const Term& i) {
      code_.assign(lanes,
                   code::multiply_add(fine_lanes(plain_, node, i), fine_lanes(expanded_, row, i), lanes));
    });
    Term total = code::lane(lanes, 0);
    for (int lane = 1; lane < spread_.width; ++lane)
      total = code::apply(Function::Add, {total, code::lane(lanes, lane)});
    return total;
  }

  void weigh(const Term& node) {
    InlineFunction::Terms inputs = with_source(node);
    InputTypes types = types_;
    NamedExprs differences;
    int row = 0;
    for (const PotentialKind& kind : table_.forms_) {
      const std::string name = to_string(kind);
      types[name] = table_.type(kind);
      for (int i = 0; i < size_in_reals(types[name]); ++i) inputs[name].push_back(integral(row++, node));
      differences.emplace_back(
          name, input(name) / (input("centres") * argument_input(kWeights)) - direct_term(kernel(), kind));
    }
    const InlineFunction::Terms values = InlineFunction(differences, types)(code_, inputs);
    for (const PotentialKind& kind : table_.forms_) {
      const Reals place = table_.at(weights_, code::group_id(), node, kind);
      for (std::size_t i = 0; i < place.size(); ++i) code_.assign(place[i], values.at(to_string(kind))[i]);
    }
  }

  const NearWeights& table_;
  Spread spread_;
  code::Builder code_{spread_.team};
  InputTypes types_ = argument_types(table_.fixed_);
  /// Those that are the same for all sources.
  InlineFunction::Terms inputs_;

  // The parameters, in order.
  Arrays arguments_{code_, table_.fixed_, code::Memory::GlobalReadOnly};
  Term pair_targets_ = index_array(code_, "pair_targets");
  Term pair_panels_ = index_array(code_, "pair_panels");
  Term first_centres_ = index_array(code_, "first_centres");
  Term shifts_ = real_array(code_, "shifts");
  Term plain_ = real_array(code_, "plain");
  Term weighted_ = real_array(code_, "weighted");
  Term weights_ = real_array(code_, "weights", code::Memory::Global);
  Term k_ = code_.parameter("k", {DType::Float64});

  Term target_ = code_.let("target", pair_targets_[code::group_id()]);
  Term first_source_ = code_.let("first", pair_panels_[code::group_id()] * kPanelNodes);
  /// By real of a node's weights, then fine node.
  Term expanded_ = code_.array("expanded", {DType::Float64}, table_.size() * kFineNodes,
                               spread_.team > 1 ? code::Memory::Local : code::Memory::Private);
};

NearWeights::NearWeights(std::vector<PotentialKind> kinds, bool has_wave_number, Side side,
                         const Neighbours& neighbours, const CallSite& site)
    : forms_(std::move(kinds)),
      has_wave_number_(has_wave_number),
      side_(side),
      neighbours_(neighbours),
      processor_(site.processor),
      fixed_(site.arguments.begin(), site.arguments.begin() + kFixedCount) {}

Type NearWeights::type(const PotentialKind& kind) const {
  return {has_wave_number_ ? DType::Complex128 : DType::Float64, kind.shape()};
}

int NearWeights::size() const {
  int reals = 0;
  for (const PotentialKind& kind : forms_) reals += size_in_reals(type(kind));
  return reals;
}

Reals NearWeights::at(const Term& array, const Term& pair, const Term& node,
                      const PotentialKind& kind) const {
  const Reals all = reals_at(array, code::convert(pair, {DType::Int64}) * kPanelNodes + node, size());
  auto first = all.begin();
  for (auto before = forms_.begin(); *before != kind; ++before) first += size_in_reals(type(*before));
  return {first, first + size_in_reals(type(kind))};
}

code::Procedure NearWeights::procedure() const { return Writer(*this).finish(); }

void NearWeights::set_up(std::unique_ptr<Loaded> loaded, const Buffer& pair_targets,
                         const Buffer& pair_panels) {
  loaded_ = std::move(loaded);
  const Centres centres(neighbours_, side_);
  tables_.push_back(uploaded(processor_, centres.firsts));
  tables_.push_back(uploaded(processor_, centres.shifts));
  for (const std::vector<double>& matrix : upsampling()) tables_.push_back(uploaded(processor_, matrix));
  weights_ = processor_.allocate(neighbours_.panels.size() * kPanelNodes * size() * sizeof(double));

  buffers_ = {&pair_targets, &pair_panels};
  for (const auto& table : tables_) buffers_.push_back(table.get());
  buffers_.push_back(weights_.get());
}

const Buffer& NearWeights::for_wave_number(double k, std::span<const Buffer* const> fixed) {
  if (computed_for_ == k) return *weights_;
  std::vector<Loaded::Argument> given;
  pass(given, fixed);
  pass(given, buffers_);
  given.push_back({.number = {.real = k}});
  loaded_->launch({std::ssize(neighbours_.panels), 1, 1}, given);
  computed_for_ = k;
  return *weights_;
}

}  // namespace opflow::potentials
