// Geometric algebra with expressions for coefficients.
#pragma once

#include <opflow/core/expr/language.hpp>

OPFLOW_BEGIN_API

class Multivector;

class VectorSpace {
 public:
  /// Any one member is enough.
  struct Basis {
    int dimension = 0;
    /// The default is e0, e1 and so on.
    std::vector<std::string> names = {};
    /// The basis vectors' inner products. It is symmetric, and the identity by default.
    std::vector<std::vector<double>> metric = {};
  };

  explicit VectorSpace(Basis basis);
  explicit VectorSpace(int dimension) : VectorSpace(Basis{dimension}) {}

  const Basis& basis() const { return *basis_; }
  int dimension() const { return basis_->dimension; }
  bool operator==(const VectorSpace& other) const;

  Multivector scalar(const Expr& value) const;
  Multivector vector(const Expr& components) const;
  /// A basis vector.
  Multivector operator[](const std::string& name) const;
  /// The basis vectors' outer product, scaled to unit size.
  Multivector pseudoscalar() const;

 private:
  std::shared_ptr<const Basis> basis_;
};

class Multivector {
 public:
  /// An outer product of basis vectors, with bit i for vector i.
  using Blade = std::uint32_t;

  Multivector(VectorSpace space, std::map<Blade, Expr> coefficients);

  const VectorSpace& space() const { return space_; }
  const std::map<Blade, Expr>& coefficients() const { return coefficients_; }

  /// The part of grade 0.
  Expr scalar() const;
  /// The part of grade 1.
  Expr vector() const;

 private:
  VectorSpace space_;
  std::map<Blade, Expr> coefficients_;
};

// Products and other operations. Multivectors of two different spaces do not combine.
Multivector operator-(const Multivector& a);
Multivector operator+(const Multivector& a, const Multivector& b);
Multivector operator-(const Multivector& a, const Multivector& b);
/// The geometric product.
Multivector operator*(const Multivector& a, const Multivector& b);
Multivector operator*(const Arg& factor, const Multivector& a);
Multivector operator*(const Multivector& a, const Arg& factor);
Multivector operator/(const Multivector& a, const Arg& divisor);

Multivector outer(const Multivector& a, const Multivector& b);
/// For grades r and s, the geometric product's part of grade |r - s|.
Multivector inner(const Multivector& a, const Multivector& b);
Multivector grade(const Multivector& a, int grade);
Multivector reverse(const Multivector& a);
/// Multiplies by the pseudoscalar's inverse. In the plane, it turns a vector clockwise by a right angle.
Multivector dual(const Multivector& a);
/// The coefficients are not finite if there is no inverse, or if rounding spoils it.
Multivector inverse(const Multivector& a);

std::string to_string(const Multivector& a);

OPFLOW_END_API
