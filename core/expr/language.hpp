// The operator language in C++. Every function has the same name in text; docs/expressions.md has the rules.
#pragma once

#include <opflow/core/expr/expr.hpp>

OPFLOW_BEGIN_API

using Here = std::source_location;

/// A parameter that takes an Expr or a number, but no bool. It records the caller's line for messages, which
/// an operator such as + cannot ask for itself.
struct Arg {
  // For opflow's own use.
  Expr expr;
  Place place;

  Arg(Expr e, Here here = Here::current()) : Arg(std::move(e), Place(here)) {}
  template <detail::Number T>
    requires(!std::same_as<T, bool>)
  Arg(T value, Here here = Here::current()) : expr(value, here), place(here) {}
  /// Takes a kernel's only result, for example.
  template <std::convertible_to<Expr> T>
    requires std::is_class_v<T>
  Arg(const T& e, Here here = Here::current()) : Arg(Expr(e), Place(here)) {}
  template <std::same_as<bool> T>
  Arg(T) = delete;  // To compare values, write equal(a, b) or not_equal(a, b). A literal is Expr(true).
  /// Where opflow itself passes an argument outside any PlaceScope, it has its expression's place.
  Arg(Expr e, const Place& where) : expr(std::move(e)), place(where.empty() ? expr.place() : where) {}
};

/// A value that is given when the operator is called. The parts that `type` leaves open are inferred, or come
/// with the value.
Expr input(const std::string& name, const Type& type = {}, Here here = Here::current());
/// Asserts a type, and converts nothing.
Expr annotate(const Arg& e, const Type& type);
Expr cast(const Arg& e, DType dtype);

// Arithmetic. It goes entry by entry, and only scalars broadcast.
Expr operator-(const Arg& a);
Expr operator+(const Arg& a, const Arg& b);
Expr operator-(const Arg& a, const Arg& b);
Expr operator*(const Arg& a, const Arg& b);
Expr operator/(const Arg& a, const Arg& b);
Expr operator%(const Arg& a, const Arg& b);
Expr& operator+=(Expr& a, const Arg& b);
Expr& operator-=(Expr& a, const Arg& b);
Expr& operator*=(Expr& a, const Arg& b);
Expr& operator/=(Expr& a, const Arg& b);
Expr floor_divide(const Arg& a, const Arg& b);
Expr pow(const Arg& a, const Arg& b);
Expr min(const Arg& a, const Arg& b);
Expr max(const Arg& a, const Arg& b);
Expr abs(const Arg& a);
Expr sign(const Arg& a);
Expr floor(const Arg& a);
Expr ceil(const Arg& a);

Expr complex(const Arg& real, const Arg& imag);
Expr real(const Arg& a);
Expr imag(const Arg& a);
Expr conj(const Arg& a);

// Comparisons and logic.
Expr operator<(const Arg& a, const Arg& b);
Expr operator<=(const Arg& a, const Arg& b);
Expr operator>(const Arg& a, const Arg& b);
Expr operator>=(const Arg& a, const Arg& b);
Expr equal(const Arg& a, const Arg& b);
Expr not_equal(const Arg& a, const Arg& b);
Expr isfinite(const Arg& a);
Expr isnan(const Arg& a);
Expr operator&&(const Arg& a, const Arg& b);
Expr operator||(const Arg& a, const Arg& b);
Expr operator!(const Arg& a);
Expr where(const Arg& condition, const Arg& a, const Arg& b);

// Functions as in C.
Expr sqrt(const Arg& a);
Expr cbrt(const Arg& a);
Expr exp(const Arg& a);
Expr expm1(const Arg& a);
Expr log(const Arg& a);
Expr log1p(const Arg& a);
Expr log2(const Arg& a);
Expr log10(const Arg& a);
Expr sin(const Arg& a);
Expr cos(const Arg& a);
Expr tan(const Arg& a);
Expr asin(const Arg& a);
Expr acos(const Arg& a);
Expr atan(const Arg& a);
Expr sinh(const Arg& a);
Expr cosh(const Arg& a);
Expr tanh(const Arg& a);
Expr asinh(const Arg& a);
Expr acosh(const Arg& a);
Expr atanh(const Arg& a);
Expr erf(const Arg& a);
Expr erfc(const Arg& a);
Expr atan2(const Arg& y, const Arg& x);
Expr hypot(const Arg& a, const Arg& b);
/// (a - b) / (log a - log b), to round-off also where they are close.
Expr log_mean(const Arg& a, const Arg& b);

// Tensors.
/// Makes a vector from scalars, or a matrix from rows. In text it is [a, b].
Expr stack(std::vector<Expr> entries, Here here = Here::current());
Expr identity(int size, Here here = Here::current());
/// Contracts a's last axis with b's first.
Expr dot(const Arg& a, const Arg& b);
Expr outer(const Arg& a, const Arg& b);
Expr cross(const Arg& a, const Arg& b);
Expr transpose(const Arg& a);
Expr trace(const Arg& a);
Expr length(const Arg& a);

// Geometry. In text the first six are the names x, y, z, t, pi and n.
Expr x(Here here = Here::current());
Expr y(Here here = Here::current());
Expr z(Here here = Here::current());
Expr t(Here here = Here::current());
Expr pi(Here here = Here::current());
Expr normal(Here here = Here::current());
Expr face_area(Here here = Here::current());
Expr element_volume(Here here = Here::current());
Expr order(Here here = Here::current());
Expr in_region(const std::string& name, Here here = Here::current());
/// From each node to the nearest point of that boundary or interface. Collective when it is first computed.
Expr distance(const std::string& boundary, Here here = Here::current());
/// Whether the element is computed as a straight one. A curved mesh computes a few straight ones as curved.
Expr is_straight(Here here = Here::current());

// Volume operators. They act on the nodal interpolant of their operand.
Expr grad(const Arg& a);
Expr div(const Arg& a);
Expr curl(const Arg& a);
Expr weak_grad(const Arg& a);
Expr weak_div(const Arg& a);
Expr weak_curl(const Arg& a);
Expr mass(const Arg& a);
Expr inverse_mass(const Arg& a);
/// Multiplies each entry's nodal values by a constant matrix, with a row and a column for each node.
Expr apply_matrix(const Arg& a, const Arg& matrix);
/// `a` at a point, times Dirac's delta there: the inverse mass matrix times the transpose of probe(). A sum
/// of many costs hardly more than one.
Expr point_source(const Arg& a, const Arg& point);

// Wavelets. Each peaks at 1. By default that is at the time 1.5 / frequency, so that it starts from nearly 0.
/// (1 - 2 s²) exp(-s²), with s = π frequency (time - delay). Its spectrum peaks at `frequency`.
Expr ricker(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay = {});
/// exp(-s²).
Expr gaussian_pulse(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay = {});
/// A multiple of that one's derivative.
Expr gaussian_derivative(const Arg& time, const Arg& frequency, const std::optional<Expr>& delay = {});
/// So many cycles of a sine under Hann's window, from the time 0 on.
Expr tone_burst(const Arg& time, const Arg& frequency, const Arg& cycles);

// Over-integration.
/// Evaluates `a` at the points of a rule that is exact to `degree`, on the volume or on faces. Fields are
/// interpolated to those points, and pointwise code is evaluated there.
Expr on_quadrature(const Arg& a, int degree);
/// The L2 projection of values on a quadrature grid, back at the nodes.
Expr project(const Arg& a);

// Modes and filters. Modes are coefficients in an orthonormal basis, stored by rising degree.
Expr to_modes(const Arg& a);
Expr from_modes(const Arg& a);
Expr mode_degree(Here here = Here::current());
/// Multiplies each mode by `gain`, a function of mode_degree() that is 1 at degree 0. Element means are kept.
Expr modal_filter(const Arg& a, const Arg& gain);
/// Damps the modes above degree `cutoff`, the last by exp(-strength).
Expr exponential_filter(const Arg& a, const Arg& cutoff, const Arg& exponent, const Arg& strength = 36);
/// Removes the modes above `degree`.
Expr project_to_order(const Arg& a, const Arg& degree);

/// The fields' exterior states on each boundary. In a state, a field stands for its interior value, and a
/// field that is left out keeps that value. The boundary "default" takes the remaining faces.
class Boundaries {
 public:
  struct Condition {
    Condition(std::string boundary, NamedExprs states, Place place = Here::current())
        : boundary(std::move(boundary)), states(std::move(states)), place(std::move(place)) {}
    std::string boundary;
    NamedExprs states;
    Place place;
  };

  Boundaries(std::initializer_list<Condition> conditions = {});
  explicit Boundaries(const std::vector<Condition>& conditions);

  // For opflow's own use.
  const Expr& expr() const { return expr_; }

 private:
  Expr expr_;
};

// Faces.
Expr interior(const Arg& a);
Expr exterior(const Arg& a, const Boundaries& boundaries = {});
/// Interior minus exterior.
Expr jump(const Arg& a, const Boundaries& boundaries = {});
Expr avg(const Arg& a, const Boundaries& boundaries = {});
/// Of the two sides.
Expr log_mean(const Arg& a, const Boundaries& boundaries = {});
/// The inverse mass matrix times the integral over the element's faces.
Expr lift(const Arg& a);
/// The values on one boundary. A field stands for its interior value.
Expr on_boundary(const Arg& a, const std::string& boundary);

// Reductions within each element. They take values on its volume or its faces, entry by entry.
Expr element_integral(const Arg& a);
/// element_integral(a) / element_volume()
Expr element_mean(const Arg& a);
Expr element_sum(const Arg& a);
Expr element_maximum(const Arg& a);
Expr element_minimum(const Arg& a);
/// All of an element's nodal values, along a new last axis.
Expr nodal_values(const Arg& a);

// Reductions over the mesh. All but norm() go entry by entry.
Expr integral(const Arg& a);
Expr integral(const Arg& a, const std::string& boundary);
/// The value at a point, which is a vector of numbers.
Expr probe(const Arg& a, const Arg& point);
/// The L2 norm, with the mass matrix, of all entries together.
Expr norm(const Arg& a);
Expr sum(const Arg& a);
Expr maximum(const Arg& a);
Expr minimum(const Arg& a);
Expr any(const Arg& a);
Expr all(const Arg& a);

/// Makes `a` an instruction of its own, which is never fused. Higher priorities run first.
Expr keep(const Arg& a, const std::string& name, int priority = 0);

/// Your C++ code as an instruction of an operator. Values are in the order of Field::values(). It runs on a
/// thread of its own while other instructions go on, and must not wait for work on the same discretization.
struct HostFunction {
  std::string name;
  /// Needs a domain and a shape. The dtype defaults to the discretization's precision.
  Type result;
  std::function<void(std::span<const std::vector<double>> arguments, std::span<double> result)> body;
  int priority = 0;
};

Expr call(HostFunction function, std::vector<Expr> arguments, Here here = Here::current());

OPFLOW_END_API
