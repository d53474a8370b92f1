#include <algorithm>

#include <opflow/core/expr/multivector.hpp>
#include <opflow/potentials/geometry_impl.hpp>
#include <opflow/scheduler/call.hpp>

namespace opflow::potentials {
namespace {

/// Values that are known on the host.
class KnownArray : public Callable {
 public:
  KnownArray(const std::string& name, Type type, std::vector<double> values)
      : Callable(name, Kind::Kernel, {name}), type_(std::move(type)), values_(std::move(values)) {}

  Type result_type(int /*result*/, std::span<const Type> /*arguments*/, DType /*precision*/) const override {
    return type_;
  }
  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override {
    return std::make_unique<Upload>(site.processor, values_);
  }

 private:
  struct Upload : PreparedCall {
    Upload(Processor& processor, std::span<const double> values) : processor(processor), values(values) {}

    std::vector<code::Procedure> procedures() const override { return {}; }
    void set_up(std::vector<std::unique_ptr<Loaded>> /*loaded*/) override {}
    void launch(std::span<const Buffer* const> /*arguments*/, std::span<Buffer* const> results) override {
      processor.write(*results[0], 0, std::as_bytes(values));
    }

    Processor& processor;
    std::span<const double> values;
  };

  Type type_;
  std::vector<double> values_;
};

Expr known(const std::string& name, const Domain& domain, std::vector<double> values,
           const Shape& shape = {}) {
  return call(std::make_shared<KnownArray>(name, Type(DType::Float64, domain, shape), std::move(values)), {},
              {})[0];
}

Expr known(const std::string& name, const Domain& domain, std::span<const Planar> vectors) {
  std::vector<double> values;
  for (const Planar vector : vectors) values.insert(values.end(), {vector.real(), vector.imag()});
  return known(name, domain, std::move(values), Shape{2});
}

std::vector<Planar> at_nodes(std::span<const Panel> panels, Nodal<Planar> Panel::* member) {
  std::vector<Planar> all;
  for (const Panel& panel : panels) std::ranges::copy(panel.*member, std::back_inserter(all));
  return all;
}

}  // namespace

Quantities of_curves(std::span<const Panel> panels, const Neighbours& neighbours, const Domain& domain) {
  std::vector<double> rule, curves;
  for (const Panel& panel : panels) {
    std::ranges::copy(panel_rule().weights, std::back_inserter(rule));
    curves.insert(curves.end(), kPanelNodes, panel.curve);
  }
  // Along a panel's own coordinate, from -1 to 1.
  const Expr velocity = known("velocity", domain, at_nodes(panels, &Panel::velocity));
  const Expr acceleration = known("acceleration", domain, at_nodes(panels, &Panel::acceleration));
  const Expr speed = length(velocity), tangent = velocity / speed;

  Quantities all = of_targets("", at_nodes(panels, &Panel::position), neighbours, domain);
  all.insert({{Quantity::Tangent, tangent},
              {Quantity::Normal, dual(VectorSpace(2).vector(tangent)).vector()},
              {Quantity::Curvature, cross(tangent, acceleration / speed) / speed},
              {Quantity::Weights, speed * known("rule_weight", domain, std::move(rule))},
              {Quantity::CurveIndex, cast(known("curve_index", domain, std::move(curves)), DType::Int32)}});
  return all;
}

Quantities of_targets(const std::string& targets, std::span<const Planar> positions,
                      const Neighbours& neighbours, const Domain& domain) {
  return {{Quantity::Position, known(to_string(Quantity::Position, targets), domain, positions)},
          {Quantity::Core, known(to_string(Quantity::Core, targets), domain, neighbours.cores)}};
}

}  // namespace opflow::potentials
