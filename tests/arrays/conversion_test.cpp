#include <future>

#include <opflow/arrays/array.hpp>
#include <opflow/core/base/error.hpp>

#include "support/catch.hpp"
#include "support/curved.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Whole numbers that every dtype holds, with a period that no extent shares.
std::vector<double> distinct_values(std::size_t count, DType dtype) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = dtype == DType::Bool ? i % 127 % 3 == 0 : i % 127;
  return values;
}

std::vector<double> as_doubles(const Array& array) {
  if (array.dtype() == DType::Complex64 || array.dtype() == DType::Complex128) {
    std::vector<double> parts;
    for (const auto z : array.values<std::complex<double>>()) parts.insert(parts.end(), {z.real(), z.imag()});
    return parts;
  }
  if (array.dtype() == DType::Int64) {
    const auto values = array.values<std::int64_t>();
    return {values.begin(), values.end()};
  }
  if (array.dtype() != DType::UInt64) return array.values<double>();
  const auto values = array.values<std::uint64_t>();
  return {values.begin(), values.end()};
}

/// `extents` are those of the domain.
void check_round_trip(const Discretization& dg, const Type& type, Array::Extents extents) {
  CAPTURE(dg.device().name(), to_string(type));
  extents.insert(extents.end(), type.shape->extents.begin(), type.shape->extents.end());
  const std::int64_t parts = type.dtype >= DType::Complex64 ? 2 : 1;
  const std::vector<double> values =
      distinct_values(std::reduce(extents.begin(), extents.end(), parts, std::multiplies()), *type.dtype);
  const Array array = to_array(dg, dg.field(values, type));
  CHECK(array.dtype() == type.dtype);
  CHECK(array.extents() == extents);
  CHECK(as_doubles(array) == values);
  const Field field = to_field(dg, array, type);
  CHECK(field.type() == type);
  CHECK(field.values() == values);
}

}  // namespace

TEST_CASE("fields of every dtype, domain and shape become arrays and fields again") {
  const Discretization dg(rough_box(2, 3), 2, on_host());
  // A triangle's rule of degree 1 has one point, and a segment's of degree 3 has two.
  const std::vector<std::pair<Domain, Array::Extents>> domains{
      {Domain::scalar(), {}},          {Domain::element(), {18}},          {Domain::volume(), {18, 6}},
      {Domain::volume(1), {18, 1}},    {Domain::faces(), {18, 3, 3}},      {Domain::faces(3), {18, 3, 2}},
      {Domain::boundary("xmax"), {9}}, {Domain::boundary("ymin", 3), {6}}, {Domain::points("some", 7), {7}}};
  for (int dtype = 0; dtype <= static_cast<int>(DType::Complex128); ++dtype)
    for (const auto& [domain, extents] : domains)
      for (const Shape& shape : {Shape{}, Shape{3, 2}})
        check_round_trip(dg, {static_cast<DType>(dtype), domain, shape}, extents);
}

TEST_CASE("the layouts of a device convert to plain order and back", "[oclgrind]") {
  if (!has_opencl()) return;
  // 98 triangles are more than one multiple of padding, and fill no whole vectors.
  const Discretization dg(rough_box(2, 7), 2, {.mapping = GENERATE("lanes", "tiles")});
  check_round_trip(dg, {DType::Float64, Domain::volume(), Shape{11}}, {98, 6});
  check_round_trip(dg, {DType::Complex64, Domain::boundary("xmax"), Shape{}}, {21});
  check_round_trip(dg, {DType::Bool, Domain::points("some", 67), Shape{2}}, {67});
}

TEST_CASE("any view becomes a field, which later writes to the array leave alone") {
  for (const DiscretizationOptions& options : backends()) {
    const Discretization dg(periodic_box(1, 2), 1, options);
    for (const Device& device : {dg.device(), Device::find("host"), Device::preferred()}) {
      const Array array(std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7}, device);
      const Field second_half = to_field(dg, array.slice(0, {4})),
                  odd = to_field(dg, array.slice(0, {1, {}, 2}));
      array.write(std::vector(8, 0.0));
      CHECK(second_half.values() == std::vector<double>{4, 5, 6, 7});
      CHECK(odd.values() == std::vector<double>{1, 3, 5, 7});
      const Array elsewhere = to_array(Discretization(dg.mesh(), 1, {.device = device}), odd);
      CHECK(elsewhere.device() == device);
      CHECK(elsewhere.values<double>() == odd.values());
    }
    CHECK(to_array(dg, 2.5).value<double>() == 2.5);
  }
}

TEST_CASE("a field of integers keeps all their bits in an array") {
  for (const DiscretizationOptions& options : backends()) {
    const Discretization dg(periodic_box(1, 2), 1, options);
    const Field large = dg.field(std::vector{0x1p62}, {DType::Int64, Domain::scalar()});
    CHECK(to_array(dg, dg.evaluate(input("n") + 1, {{"n", large}})).value<std::int64_t>() == (1LL << 62) + 1);
  }
}

TEST_CASE("threads pass values through shared arrays and orders while others use the device") {
  for (const DiscretizationOptions& options : backends()) {
    const Mesh mesh = periodic_box(1, 70);
    const Discretization common(mesh, 2, options);
    const auto count_from = [&](double start) {
      const Discretization own(mesh, 1, options);
      const BoundOperator next = bind({{"u", input("u") + 1}}, own);
      Field u = own.field(std::vector(140, start));
      for (int i = 0; i < 30; ++i)
        u = own.project(common.project(to_field(own, to_array(own, next.submit({{"u", u}})["u"]))));
      return u.values();
    };
    std::array<std::future<std::vector<double>>, 3> threads;
    for (int i = 0; i < 3; ++i) threads[i] = std::async(std::launch::async, count_from, 100.0 * i);
    for (int i = 0; i < 3; ++i) CHECK(distance(threads[i].get(), std::vector(140, 100.0 * i + 30)) < 1e-10);
  }
}

TEST_CASE("a host function may convert fields, and compute on another discretization of its device") {
  for (const DiscretizationOptions& options : backends()) {
    const Discretization dg(periodic_box(1, 2), 1, options), other(dg.mesh(), 2, options);
    const HostFunction inner{"inner", Type(Domain::scalar(), Shape{}), [&](auto in, std::span<double> out) {
                               const Field u = to_field(dg, to_array(dg, dg.field(in[0])));
                               out[0] = other.evaluate(input("u") + 1, {{"u", other.project(u)}}).values()[1];
                             }};
    const Field given = dg.field(std::vector<double>{3, 3, 0, 0});
    CHECK(dg.evaluate(call(inner, {input("u")}), {{"u", given}}).value() == Approx(4));
  }
}
