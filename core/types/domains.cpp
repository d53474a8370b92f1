// The rules for domains.
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/graph.hpp>
#include <opflow/core/types/propagation.hpp>
#include <opflow/core/types/rules.hpp>
#include <opflow/core/types/uses.hpp>

namespace opflow::typing {
namespace {

bool passes_as(const Site& site, const Domain& domain) {
  return to_domain(site) == domain || (site.level == Site::Position && domain == Domain::faces());
}

/// What the uses of a node rule out.
struct Limits {
  bool no_volume = false;
  bool no_faces = false;
  bool no_elements = false;
  std::optional<Domain> points;

  void add(const Limits& other) {
    no_volume |= other.no_volume;
    no_faces |= other.no_faces;
    no_elements |= other.no_elements;
    if (other.points) points = other.points;
  }

  std::optional<Domain> widest() const {
    if (points && !no_elements) return points;
    if (no_volume && no_faces) return no_elements ? Domain::scalar() : Domain::element();
    if (no_volume) return Domain::faces();
    return no_faces ? std::optional(Domain::volume()) : std::nullopt;
  }
};

/// Besides the exact sites, this tracks the least that each node can be, taking unknown inputs for scalars.
/// What is wrong there stays wrong for any argument, so it is reported at once.
class DomainRules final : public Propagation<Site> {
 public:
  explicit DomainRules(const Network& network) : Propagation(network, "domain"), least_(network.size()) {}

  void check_results() const {
    for (const auto& [name, result] : network().results())
      if (site(result).level == Site::Mixed) reject_mixture(result, Use::Consumes);
  }

  std::vector<std::optional<Domain>> domains() const {
    const std::vector<Limits> limits = find_limits();
    std::vector<std::optional<Domain>> result(network().size());
    for (int i = 0; i < network().size(); ++i) {
      if (fact(i) || site(i).level >= Site::Volume || site(i).points)
        result[i] = to_domain(site(i));
      else if (node(i).op() == Op::Input)
        result[i] = limits[i].widest();
    }
    return result;
  }

 private:
  const Site& site(int i) const { return fact(i) ? *fact(i) : least_[i]; }
  const Site& site(const Expr& e) const { return site(number(e)); }
  int number(const Expr& e) const { return network().number(e); }

  Site unspecified() const override { return {}; }
  std::string wording(int i) const override { return in_words(site(i)); }
  bool inherits(const Node& n) const override {
    return use_of(n.expr) == Use::Joins || use_of(n.expr) == Use::Holds;
  }

  void backward(int i) override {
    const Node& n = node(i);
    if (n.op() == Op::Annotate)
      if (const auto& asserted = n.attribute().as<Type>().domain) require(n.operands[0], to_site(*asserted));
    if (!fact(i) || !inherits(n)) return;
    const Site result = *fact(i);
    const auto is_below = [&](const Site& other) {
      return other.level < std::min(result.level, Site::Position);
    };
    const auto used = std::span(n.operands).first(used_operands(n.expr).size());
    if (result.level == Site::Scalar)
      for (const int operand : used) require(operand, result);
    else if (const auto operand = sole_unknown(used, is_below))
      require(*operand, result);
  }

  /// A function of position is left alone: it passes for more than one domain.
  void require(int i, const Site& required) {
    const bool is_definite = required.level != Site::Position && required.level != Site::Mixed;
    if (is_definite && site(i).level != Site::Position && join(site(i), required) == required)
      impose(i, required);
  }

  std::optional<Site> forward(int i) override {
    const Node& n = node(i);
    if (n.op() == Op::Input) return of_input(n);
    check_operands(n.expr);
    if (n.op() == Op::Call) return of_call(n);
    if (std::optional<Site> fixed = fixed_site(n.expr)) return fixed;
    if (use_of(n.expr) == Use::Ignores) return std::nullopt;
    if (n.op() == Op::OnBoundary)
      return Site{Site::Faces, n.attribute().name(), site(n.operands[0]).quadrature};
    if (n.op() == Op::Annotate) check_annotation(n);

    Site least = derive(n.expr);
    if (all_known(std::span(n.operands).first(used_operands(n.expr).size()))) return least;
    if (fact(i)) return join(least, *fact(i)) == fact(i) ? fact(i) : least;
    if (least != least_[i]) revisit_users(i);
    least_[i] = least;
    return std::nullopt;
  }

  static std::optional<Site> of_input(const Node& n) {
    std::optional<Site> given = n.argument && n.argument->type.domain
                                    ? std::optional(to_site(*n.argument->type.domain))
                                    : std::nullopt;
    if (!n.is_time()) return given;
    if (given && given != Site{})
      throw TypeError(n.argument->origin, "the time 't' cannot be " + in_words(*given), "pass one number");
    return Site{};
  }

  std::optional<Site> of_call(const Node& n) const {
    for (const int a : n.operands)
      if (site(a).boundary)
        fail(fmt::format("{} takes whole arrays, but {} is {}", operation(n.expr), quoted(node(a).expr),
                         in_words(site(a))),
             "pass values on all faces", {a});
    const auto domain =
        call_type(n, [&](int a) { return fact(a) ? Type(to_domain(*fact(a))) : Type(); }).domain;
    if (!domain && network().context().complete && all_known(n.operands))
      fail(fmt::format("{} has no meaning on a mesh", quoted(n.expr)), "bind the operator to a Geometry", {});
    return domain ? std::optional(to_site(*domain)) : std::nullopt;
  }

  Site derive(const Expr& e) const {
    Site result;
    const Expr *on_boundary = nullptr, *on_grid = nullptr, *placed = nullptr;
    for (const Expr& operand : used_operands(e)) {
      const std::optional<Site> joined = join(result, site(operand));
      if (!joined && (result.points || site(operand).points))
        mismatch(number(*placed), number(operand),
                 "values on points go with scalars, and with others on the same points");
      if (site(operand).level != Site::Scalar) placed = &operand;
      if (!joined && on_grid && site(operand).has_grid() && site(operand).quadrature != result.quadrature)
        reject_grids(*on_grid, operand);
      if (!joined)
        mismatch(number(*on_boundary), number(operand),
                 "keep the two boundaries apart, and combine their integrals or their lifts");
      if (site(operand).boundary) on_boundary = &operand;
      if (site(operand).has_grid()) on_grid = &operand;
      result = *joined;
    }
    if (use_of(e) == Use::Traces)
      return {Site::Faces, result.boundary, result.quadrature, !result.has_grid()};
    if (use_of(e) == Use::Joins) return result;
    // A function of position is held on the volume, unless an unknown input yet takes it to faces.
    if (result.level == Site::Position && fact(number(e.operand(0)))) result.level = Site::Volume;
    if (use_of(e) == Use::Resamples && result.level >= Site::Volume)
      result.quadrature = e.attribute().integer();
    result.is_geometric = false;
    return result;
  }

  void check_annotation(const Node& n) const {
    const int a = n.operands[0];
    const std::optional<Domain>& asserted = n.attribute().as<Type>().domain;
    if (!asserted || passes_as(site(a), *asserted)) return;
    // An input that is still unknown could yet bring the value to these faces.
    if (!fact(a) && to_site(*asserted).has_faces() && !site(a).boundary) return;
    misannotated(n, in_words(to_site(*asserted)));
  }

  void check_operands(const Expr& e) const {
    const Use use = use_of(e);
    if (e.op() == Op::OnBoundary) check_boundary(e);
    for (const Expr& entry : e.operands())
      if (e.op() == Op::List && site(entry).level == Site::Mixed) reject_mixture(entry, Use::Consumes);
    if (needs_mesh(e)) check_on_mesh(e);
    if (use != Use::Joins && e.op() != Op::List && !e.operands().empty()) check_grid(e, e.operand(0));
    if (use == Use::Joins || use == Use::Traces) return;
    for (const Expr& operand : used_operands(e)) {
      const Site::Level level = site(operand).level;
      if (level == Site::Mixed) reject_mixture(operand, use);
      if (level == Site::Volume && use == Use::OnFaces) reject_bare_field(e);
      if (level == Site::Faces && use == Use::OnVolume)
        needs(operation(e), "values on the volume", number(operand),
              fmt::format("lift({}) takes face values to the volume", abbreviate(operand)));
    }
  }

  void check_on_mesh(const Expr& e) const {
    if (const Expr& a = e.operand(0); site(a).points)
      needs(operation(e), "values on the mesh", number(a),
            "on points there are pointwise and tensor functions, sum, maximum, minimum, any and all");
  }

  void check_grid(const Expr& e, const Expr& a) const {
    const Use use = use_of(e);
    const int degree = site(a).quadrature;
    if (use == Use::Resamples) {
      const int wanted = e.attribute().integer();
      if ((wanted < 1 || wanted > Domain::kMaxQuadrature) && wanted != Domain::kAutomaticQuadrature)
        fail(fmt::format("there is no quadrature rule of degree {}", wanted),
             fmt::format("choose a degree from 1 to {}", Domain::kMaxQuadrature));
      if (degree == wanted) return;
    }
    const bool stays_on_faces = use == Use::Traces && !site(a).has_volume();
    if (degree == 0 || use == Use::Holds || use == Use::Consumes || is_weak_op(e.op()) || stays_on_faces)
      return;
    needs(e.op() == Op::State ? "a boundary state" : operation(e), "values at the nodes", number(a),
          site(a).has_volume() && use != Use::Traces
              ? fmt::format("project({}) takes them there", abbreviate(a, 30))
              : "apply on_quadrature last, as in lift(on_quadrature(jump(u), 6))");
  }

  [[noreturn]] void reject_grids(const Expr& a, const Expr& b) const {
    const bool in_order = site(a).quadrature < site(b).quadrature;
    const Expr &coarse = in_order ? a : b, &fine = in_order ? b : a;
    mismatch(number(a), number(b),
             site(coarse).quadrature == 0
                 ? fmt::format("on_quadrature({}, {}) takes nodal values to that grid",
                               abbreviate(coarse, 30), site(fine).quadrature)
                 : "give both the same degree");
  }

  void check_boundary(const Expr& e) const {
    const Expr& a = e.operand(0);
    if (site(a).boundary.value_or(e.attribute().name()) != e.attribute().name())
      fail(fmt::format("{} has no values on boundary \"{}\"", described(number(a)), e.attribute().name()),
           "name the same boundary in both places", {number(a)});
  }

  // The two errors below follow operands' handles and not node numbers, because an expression that is
  // wrong here may be right at another place, such as in a boundary state.

  const Expr* operand_at(const Expr& e, Site::Level level) const {
    if (use_of(e) != Use::Joins) return nullptr;
    const auto found =
        std::ranges::find(e.operands(), level, [&](const Expr& operand) { return site(operand).level; });
    return found == e.operands().end() ? nullptr : &*found;
  }

  /// The field, or the derivative, that puts `e` on the volume.
  const Expr& field_in(const Expr& e) const {
    const Expr* field = &e;
    while (const Expr* deeper = field->op() == Op::Field ? nullptr : operand_at(*field, Site::Volume))
      field = deeper;
    return *field;
  }

  static std::string choose_a_side(const Expr& field) {
    return fmt::format("choose one with avg({0}), jump({0}), interior({0}) or exterior({0})",
                       abbreviate(field, 30));
  }

  [[noreturn]] void reject_bare_field(const Expr& e) const {
    const Expr& field = field_in(e.operand(0));
    reject(
        e,
        mistake(
            fmt::format(
                "a bare field has two values on a face: {}{} is on the volume, but {} needs values on faces",
                quoted(field), at(field), operation(e)),
            choose_a_side(field), {number(field)}));
  }

  [[noreturn]] void reject_mixture(const Expr& mixed, Use use) const {
    const Expr* e = &mixed;
    while (const Expr* deeper = operand_at(*e, Site::Mixed)) e = deeper;
    const Expr &volume = *operand_at(*e, Site::Volume), &faces = *operand_at(*e, Site::Faces);
    const Expr &first = *std::min(&volume, &faces), &second = *std::max(&volume, &faces);
    std::string cause = cannot_combine(*e, described(number(first)), described(number(second)));
    std::string fix = fmt::format("lift({}) takes face values to the volume", abbreviate(faces, 30));
    if (use == Use::OnFaces) {
      const Expr& field = field_in(volume);
      cause += fmt::format("\n  a bare field has two values on a face: {}{}", quoted(field), at(field));
      fix = choose_a_side(field);
    } else if (use != Use::OnVolume) {
      fix = fmt::format("interior({}) restricts volume values to faces; {}", abbreviate(volume, 30), fix);
    }
    reject(*e, mistake(cause, fix, {number(first), number(second)}));
  }

  /// What a node must avoid so as not to be mixed.
  Limits unmixed(int i) const { return {.no_volume = site(i).has_faces(), .no_faces = site(i).has_volume()}; }

  Limits limits_on(int operand, int user, Limits inherited) const {
    switch (use_of(node(user).expr)) {
      case Use::OnVolume: return {.no_faces = true};
      case Use::OnFaces: return {.no_volume = true};
      case Use::Consumes: return unmixed(operand);
      case Use::Resamples:
      case Use::Holds: inherited.add(unmixed(operand)); return inherited;
      case Use::Joins:
        if (site(user).points) inherited.points = site(user).points;
        if (fact(user) && !site(user).has_faces() && site(user).level != Site::Position)
          inherited.add({site(user).level < Site::Volume, true, site(user).level == Site::Scalar});
        return inherited;
      default: return {};
    }
  }

  std::vector<Limits> find_limits() const {
    std::vector<Limits> limits(network().size());
    for (const auto& [name, result] : network().results()) limits[number(result)] = unmixed(number(result));
    for (int i = network().size() - 1; i >= 0; --i)
      for (const int operand : std::span(node(i).operands).first(used_operands(node(i).expr).size()))
        limits[operand].add(limits_on(operand, i, limits[i]));
    return limits;
  }

  std::vector<Site> least_;
};

}  // namespace

std::vector<std::optional<Domain>> infer_domains(const Network& network) {
  DomainRules rules(network);
  rules.solve();
  rules.check_results();
  return rules.domains();
}

}  // namespace opflow::typing
