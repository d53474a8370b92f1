// The three parts of a type: what the numbers are, where they live, and how many are at each point.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <opflow/core/base/export.hpp>

OPFLOW_BEGIN_API

enum class DType : std::uint16_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

/// An opaque dtype for a struct of your own. One name always gives the same dtype.
DType user_dtype(const std::string& name);

/// Where values lie.
struct Domain {
  enum class Kind : std::uint8_t {
    Scalar,    ///< One value for the whole mesh.
    Element,   ///< One value for each element.
    Volume,    ///< A value at each node of each element.
    Faces,     ///< A value at each node of each face of each element.
    Boundary,  ///< Faces, of one named boundary only.
    Points,    ///< A named list of points apart from the mesh, such as the nodes of a curve.
  };

  Kind kind = Kind::Scalar;
  /// The name of a boundary or of points.
  std::string name;
  /// The degree of a quadrature grid, or 0 for the nodes.
  int quadrature = 0;
  /// The number of points.
  std::int32_t count = 0;

  static Domain scalar() { return {Kind::Scalar, {}}; }
  static Domain element() { return {Kind::Element, {}}; }
  static Domain volume(int quadrature = 0) { return {Kind::Volume, {}, quadrature}; }
  static Domain faces(int quadrature = 0) { return {Kind::Faces, {}, quadrature}; }
  static Domain boundary(std::string name, int quadrature = 0) {
    return {Kind::Boundary, std::move(name), quadrature};
  }
  static Domain points(std::string name, std::int32_t count) {
    return {Kind::Points, std::move(name), 0, count};
  }

  bool operator==(const Domain&) const = default;

  /// A degree that follows the order N. It is 2N + 2, or more if a curved mesh needs that.
  static constexpr int kAutomaticQuadrature = 255;

  // For opflow's own use.
  OPFLOW_INTERNAL static constexpr int kMaxQuadrature = 30;
};

/// A tensor's extents, such as Shape{3, 3}. Shape{} is a scalar.
struct Shape {
  std::vector<int> extents;

  Shape() = default;
  Shape(std::initializer_list<int> extents) : extents(extents) {}
  explicit Shape(std::vector<int> extents) : extents(std::move(extents)) {}

  int rank() const { return static_cast<int>(extents.size()); }
  /// The number of entries. They are stored with the last axis varying fastest.
  int size() const;

  bool operator==(const Shape&) const = default;
};

/// Takes any of its parts, in any order. For example, Type(Shape{3}, DType::Float32) has an unknown domain.
struct Type {
  std::optional<DType> dtype;
  std::optional<Domain> domain;
  std::optional<Shape> shape;

  Type() = default;
  template <class... Parts>
    requires((std::same_as<Parts, DType> || std::same_as<Parts, Domain> || std::same_as<Parts, Shape>) && ...)
  Type(Parts... parts) {
    (set(std::move(parts)), ...);
  }

  bool operator==(const Type&) const = default;

 private:
  void set(DType part) { dtype = part; }
  void set(Domain part) { domain = std::move(part); }
  void set(Shape part) { shape = std::move(part); }
};

std::string to_string(DType dtype);
std::string to_string(const Domain& domain);
std::string to_string(const Shape& shape);
std::string to_string(const Type& type);

OPFLOW_END_API
