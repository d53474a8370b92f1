// Geometric algebra with expressions for coefficients.
#pragma once

#include <opflow/core/expr/language.hpp>

namespace opflow {

class Multivector;

class VectorSpace {
 public:
  static constexpr int kMaxDimension = 10;

  /// Any one of the three is enough.
  struct Basis {
    int dimension = 0;
    /// e0, e1, ... if left empty.
    std::vector<std::string> names = {};
    /// The inner products of the basis vectors: symmetric, and the identity if left empty.
    std::vector<std::vector<double>> metric = {};
  };

  /// Throws an InputError if the parts do not fit together.
  explicit VectorSpace(Basis basis);
  explicit VectorSpace(int dimension) : VectorSpace(Basis{dimension}) {}

  /// With all three parts filled in.
  const Basis& basis() const { return *basis_; }
  int dimension() const { return basis_->dimension; }
  bool operator==(const VectorSpace& other) const;

  Multivector scalar(const Expr& value) const;
  /// From an expression with an entry for each basis vector.
  Multivector vector(const Expr& components) const;
  /// A basis vector.
  Multivector operator[](const std::string& name) const;
  /// The outer product of all basis vectors, scaled to unit size.
  Multivector pseudoscalar() const;

 private:
  std::shared_ptr<const Basis> basis_;
};

class Multivector {
 public:
  /// An outer product of basis vectors in their order, with bit i for vector i.
  using Blade = std::uint32_t;

  /// Blades that are left out have the coefficient zero.
  Multivector(VectorSpace space, std::map<Blade, Expr> coefficients);

  const VectorSpace& space() const { return space_; }
  const std::map<Blade, Expr>& coefficients() const { return coefficients_; }

  /// The part of grade 0.
  Expr scalar() const;
  /// The part of grade 1, with an entry for each basis vector.
  Expr vector() const;

 private:
  VectorSpace space_;
  std::map<Blade, Expr> coefficients_;
};

// Multivectors of two different spaces do not combine.
Multivector operator-(const Multivector& a);
Multivector operator+(const Multivector& a, const Multivector& b);
Multivector operator-(const Multivector& a, const Multivector& b);
/// The geometric product.
Multivector operator*(const Multivector& a, const Multivector& b);
Multivector operator*(const Arg& factor, const Multivector& a);
Multivector operator*(const Multivector& a, const Arg& factor);
Multivector operator/(const Multivector& a, const Arg& divisor);

Multivector outer(const Multivector& a, const Multivector& b);
/// Of grades r and s, the part of grade |r - s| of their geometric product.
Multivector inner(const Multivector& a, const Multivector& b);
Multivector grade(const Multivector& a, int grade);
Multivector reverse(const Multivector& a);
/// a times the pseudoscalar's inverse. In the plane, it turns a vector clockwise by a right angle.
Multivector dual(const Multivector& a);
/// Where there is none, or rounding leaves too little of it, its coefficients are not finite.
Multivector inverse(const Multivector& a);

/// "2 + u*e0^e1"
std::string to_string(const Multivector& a);

}  // namespace opflow
