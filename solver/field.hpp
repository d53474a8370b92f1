#pragma once

#include <map>
#include <memory>

#include <opflow/core/expr/type.hpp>

namespace opflow {

/// An immutable value that operators take and give: a number, or an array on a discretization's
/// device. Copies share their data. It may still be on its way; reading it waits.
class Field {
 public:
  /// A number, which takes the precision of the discretization that it is used on.
  Field(double number);

  const Type& type() const;

  /// All values in plain order: element, then face if on faces, then node, then the tensor's entries.
  /// On a boundary, only its faces are there. A complex entry is its real and then its imaginary part.
  /// On several ranks, only this one's elements are there. Throws what the computation of the field threw.
  std::vector<double> values() const;
  /// The only value. Throws an InputError if there are several.
  double value() const;

  struct Impl;
  explicit Field(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

using Fields = std::map<std::string, Field>;

}  // namespace opflow
