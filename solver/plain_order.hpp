// Fields to and from plain order on their device. These launch from the caller's thread, as arrays do, so
// both take effect in the order of the calls.
#pragma once

#include <opflow/scheduler/plain_order.hpp>
#include <opflow/solver/discretization.hpp>
#include <opflow/solver/field_impl.hpp>

namespace opflow {

/// The boundary_faces() of a domain, which are looked up once.
const std::vector<std::int64_t>& faces_of(Runtime& runtime, const Domain& boundary);

/// Of a complete type. On a boundary it has that boundary's faces alone.
PlainOrder plain_order(Runtime& runtime, const Type& type);
std::vector<std::int64_t> plain_extents(Runtime& runtime, const Type& type);

/// Completes a type as Discretization::field() does. Throws an InputError unless a field of it has so many
/// values here.
Type field_type(const Discretization& dg, const Type& type, std::size_t values);

/// A copy of a field that is no number, from its runtime's pool. Waits until the field's work is launched.
std::shared_ptr<Buffer> to_plain(const Field& field);
/// The values start at entry `first` of the buffer.
Field from_plain(const Discretization& dg, const Type& type, const Buffer& plain, std::int64_t first);

}  // namespace opflow
