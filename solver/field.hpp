#pragma once

#include <map>
#include <memory>

#include <opflow/core/expr/type.hpp>

OPFLOW_BEGIN_API

/// An immutable number, or array on a device. Operators take and give fields. Copies share their data, and
/// reading one waits until it has been computed.
class Field {
 public:
  /// Makes a number. It takes the precision of the discretization that uses it.
  Field(double number);

  const Type& type() const;

  /// This rank's values by element, then face, node and tensor entry. Only a field on faces has the face
  /// axis, and on a boundary only its faces are there. Each element and each face has as many nodes as its
  /// own shape has. A complex entry is its real and then its imaginary part. Throws what the field's
  /// computation threw.
  std::vector<double> values() const;
  /// The only value. Throws an InputError if there are several.
  double value() const;

  struct OPFLOW_INTERNAL Impl;
  explicit Field(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

/// Read it with at(), not []. Write it as {{"f", field}, {"c", 2.0}}.
using Fields = std::map<std::string, Field>;

OPFLOW_END_API
