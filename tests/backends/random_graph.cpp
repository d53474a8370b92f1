#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/across.hpp>
#include <opflow/core/expr/parser.hpp>

#include "random_graph.hpp"
#include "support/curved.hpp"
#include "support/shapes.hpp"

namespace opflow::test {
namespace {

// These round nothing, so they take any dtype. Thresholds lie where rounding cannot decide a comparison.
const std::vector<std::string_view> kExactForms{"-A",
                                                "abs(A)",
                                                "[A, B]",
                                                "A[0]",
                                                "A[1]",
                                                "transpose(A)",
                                                "min(A, B)",
                                                "max(A, B)",
                                                "A > 0.2137",
                                                "not A",
                                                "A and B",
                                                "A or B",
                                                "where(A, B, -B)",
                                                "where(A < 0.1137, A, B)",
                                                "keep(A, 'kept')",
                                                "keep(A, 'urgent', 2)",
                                                "interior(A)",
                                                "exterior(A)",
                                                "on_boundary(A, 'xmax')",
                                                "maximum(A)",
                                                "minimum(A)",
                                                "element_maximum(A)",
                                                "element_minimum(A)",
                                                "any(A)",
                                                "all(A)"};

// In these, float32 operands are widened first, so that all backends agree to the digits of float64.
const std::vector<std::string_view> kRoundingForms{"A + B",
                                                   "A - B",
                                                   "A * B",
                                                   "A / (2 + B^2)",
                                                   "A^3",
                                                   "sin(A) * B",
                                                   "sqrt(1 + A^2)",
                                                   "dot(A, B)",
                                                   "outer(A, B)",
                                                   "cross(A, B)",
                                                   "trace(A)",
                                                   "length(A)",
                                                   "A * identity(2)",
                                                   "A * order()",
                                                   "cast(floor(3 * A + 0.3713), float32)",
                                                   "cast(floor(3 * A + 0.3713), int16) % 5",
                                                   "cast(floor(3 * A + 0.3713), int64) // 2",
                                                   "grad(A) / 8",
                                                   "div(A) / 8",
                                                   "curl(A) / 8",
                                                   "weak_grad(A) / 32",
                                                   "weak_div(A) / 32",
                                                   "weak_curl(A) / 32",
                                                   "div(B * grad(A)) / 256",
                                                   "B * grad(A) / 8 - grad(B * A) / 16",
                                                   "mass(A) / element_volume()",
                                                   "inverse_mass(A) * element_volume() / 64",
                                                   "jump(A)",
                                                   "avg(A)",
                                                   "jump(A) * B",
                                                   "lift(A) / 32",
                                                   "lift(n * jump(A)) / 32 - grad(A) / 8",
                                                   "(lift(dot(avg(A), n)) - weak_div(A)) * B / 32",
                                                   "lift(avg(A) * B) / 32",
                                                   "A - integral(A)",
                                                   "B * norm(A)",
                                                   "on_quadrature(A, 7)",
                                                   "project(A)",
                                                   "project(on_quadrature(A, 7) * x) / 4",
                                                   "weak_div(on_quadrature(A * B, 7)) / 32",
                                                   "lift(on_quadrature(avg(A) * n, 7)) / 32",
                                                   "A - element_mean(A)",
                                                   "element_sum(A) / 16",
                                                   "to_modes(A)",
                                                   "exponential_filter(A, 0, 2, 1)",
                                                   "dot(nodal_values(A), nodal_values(B)) / 8",
                                                   "sum(A) / 64",
                                                   "integral(A, 'xmin')"};

const std::vector<std::string_view> kFunctionForms{
    "exp(sin(A)) + expm1(cos(B))",
    "log(2 + A^2) - log1p(B^2)",
    "log2(1 + A^2) * log10(3 + B^2)",
    "cbrt(1 + A^2) * tan(tanh(B))",
    "asin(sin(A) / 2) * acos(cos(B) / 2)",
    "atan(A) * atan2(B, 2 + A^2)",
    "sinh(atan(A)) / cosh(atan(B))",
    "asinh(A) + acosh(2 + B^2) + atanh(sin(A) / 2)",
    "erf(A) * erfc(B)",
    "hypot(A, 1 + B^2)",
    "(1 + A^2)^sin(B)",
    "(A + 0.3713) % (2 + sin(B))",
    "sign(A + 0.1137) * B + ceil(A + 0.3713) * A",
    "imag(exp(complex(sin(A), B)) / complex(2 + A^2, B))",
    "real(grad(conj(complex(A, B))^2)) / 16",
    "abs(sqrt(complex(2 + A^2, B)) * integral(complex(B, A) + 1))"};

// C is across(A), which has no text form. They round nothing either.
const std::vector<std::string_view> kCrossingForms{"C", "[C, interior(B)]", "max(C, interior(B))",
                                                   "element_maximum(C)"};

Expr apply(std::string_view form, const Expr& a, const Expr& b) {
  const auto conditions = [] {
    const Expr u = input("u"), v = input("v"), n = normal();
    return Boundaries{{"xmin", {{"u", x() - u}, {"e", 0.25}}},
                      {"default", {{"v", v - 2 * dot(v, n) * n}, {"u", input("c") * input("e")}}}};
  };
  return parse(form, {[&](const std::string& name, const Place&) {
                        return name == "C" ? across(a) : name == "A" ? a : b;
                      },
                      conditions});
}

/// Cells across, so that no mesh fills its last work-group and most need several.
constexpr std::array kCells{70, 6, 2};

Mesh mesh_for(int seed) {
  const int dimension = 1 + seed % 3, cells = kCells[seed % 3] / (dimension == 1 && seed % 2 ? 14 : 1);
  return seed % 4 == 0 ? bent_box(dimension, dimension == 3 ? 3 : cells, 2) : rough_box(dimension, cells);
}

}  // namespace

Fields RandomGraph::arguments(const Discretization& dg) {
  return {{"u", noise(dg, {}, 1)},
          {"v", noise(dg, Shape{dg.mesh().dimension()}, 2)},
          {"e", noise(dg, Domain::element(), 3)},
          {"f", noise(dg, DType::Float32, 4)},
          {"c", 0.7}};
}

RandomGraph::RandomGraph(int seed, int size, Functions functions, int crossings)
    : RandomGraph(mesh_for(seed), 1 + (seed + seed / 3) % 4, seed, size, functions, crossings) {}

RandomGraph RandomGraph::on_other_shapes(int seed, int size, Functions functions, int crossings) {
  // Those with the most kernels to build come last.
  constexpr std::array kKinds{Cells::Mixed2,         Cells::Hexahedra, Cells::Prisms,
                              Cells::Quadrilaterals, Cells::Pyramids,  Cells::Mixed3};
  const Cells kind = kKinds[seed % kKinds.size()];
  // In two dimensions, a shape has more than one range of elements, and both groups.
  const bool is_plane = dimension_of(kind) == 2;
  const Sample sample{.kind = kind,
                      .form = static_cast<Form>((seed + seed / 6) % 3),
                      .cells = is_plane                  ? 9
                               : kind == Cells::Pyramids ? 1
                                                         : 2,
                      .partly = is_plane};
  return {
      sample_mesh(sample), 1 + (seed / 2 + seed / 18) % (is_plane ? 3 : 2), seed, size, functions, crossings};
}

RandomGraph::RandomGraph(Mesh mesh, int order, int seed, int size, Functions functions, int crossings)
    : rounding_forms_(kRoundingForms),
      random_(seed),
      mesh_(std::move(mesh)),
      order_(order),
      host_(discretize(on_host())) {
  if (functions == Functions::All) std::ranges::copy(kFunctionForms, std::back_inserter(rounding_forms_));
  add_leaves();
  const int all = size + crossings;
  for (int added = 0; added < all;) added += try_operation(added * crossings % all >= size);
}

void RandomGraph::add_leaves() {
  const Fields given = arguments(host_);
  for (const Expr& e : {input("u"), input("v"), input("e"), input("f"), input("c"),
                        position(mesh_.dimension()), cos(3 * x()), normal(), face_area(), in_region("odd")})
    nodes_.push_back({e, e, host_.evaluate(e, given), true});
}

/// Operands come from memory, so that no pass sees more than one form. That would change the meaning of
/// exterior and of resampling, which look into their operands, and take positions off the faces.
Field RandomGraph::step(std::string_view form, const Node& a, const Node& b, const Expr& whole) const {
  const auto has = [&](std::string_view word) { return form.find(word) != std::string_view::npos; };
  const bool rounds = std::ranges::count(rounding_forms_, form) > 0;
  const auto operand = [&](const char* name, const Node& node) {
    return rounds && node.value.type().dtype == DType::Float32 ? cast(input(name), DType::Float64)
                                                               : input(name);
  };
  Field at_once = host_.evaluate(whole, arguments(host_));
  const bool is_curved = mesh_.affine_count() < mesh_.element_count();
  const bool resamples =
      has("on_quadrature") || (is_curved && (has("lift") || has("integral") || has("mean")));
  // A jump in a formula of position is decided a little way into the element, which is far on a curved mesh.
  const bool may_be_material = is_curved && (has(" < ") || has(" > ") || has("floor"));
  if (has("exterior") || has("jump") || has("avg") || resamples || may_be_material) return at_once;
  try {
    return host_.evaluate(apply(form, operand("a", a), operand("b", b)), {{"a", a.value}, {"b", b.value}});
  } catch (const TypeError&) {
    return at_once;
  }
}

bool RandomGraph::try_operation(bool crosses) try {
  const bool rounds = !crosses && random_() % 5 < 3;
  const std::vector<std::string_view>& forms = crosses  ? kCrossingForms
                                               : rounds ? rounding_forms_
                                                        : kExactForms;
  const std::string_view form = forms[random_() % forms.size()];
  Node& a = nodes_[random_() % nodes_.size()];
  Node& b = nodes_[random_() % nodes_.size()];
  const auto operand = [&](const Node& node, Expr Node::* version) {
    return rounds && node.value.type().dtype == DType::Float32 ? cast(node.*version, DType::Float64)
                                                               : node.*version;
  };
  const Expr bare = apply(form, operand(a, &Node::bare), operand(b, &Node::bare));
  const Field value = step(form, a, b, bare);
  const Type& type = value.type();
  if (const double size = magnitude(value.values()); size < 1e-3 || size > 30 || type.shape->size() > 9)
    return false;

  const Expr annotated = apply(form, operand(a, &Node::annotated), operand(b, &Node::annotated));
  const std::array<Type, 3> claims{*type.dtype, *type.shape, Type(*type.dtype, *type.shape)};
  a.used = true;
  b.used = b.used || form.find('B') != std::string_view::npos;
  nodes_.push_back({bare, annotate(annotated, claims[random_() % claims.size()]), value});
  return true;
} catch (const TypeError&) {
  return false;
}

Operator RandomGraph::results(bool annotated) const {
  NamedExprs named;
  for (std::size_t i = 0; i < nodes_.size(); ++i)
    if (!nodes_[i].used)
      named.emplace_back(std::to_string(i), annotated ? nodes_[i].annotated : nodes_[i].bare);
  return Operator(std::move(named));
}

Fields RandomGraph::evaluate(const Discretization& dg, bool annotated) const {
  return bind(results(annotated), dg)(arguments(dg));
}

}  // namespace opflow::test
