#include <opflow/arrays/array.hpp>

#include <limits>

#include <opflow/core/base/error.hpp>

#include "setups.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

using Ints = std::vector<std::int32_t>;

Ints entries(const Array& array) { return array.values<std::int32_t>(); }

Array counting_array(const Array::Extents& extents, const Device& device = Device::find("host")) {
  return Array(counting(std::reduce(extents.begin(), extents.end(), 1, std::multiplies())), device)
      .reshape(extents);
}

template <class T>
void check_round_trip(const std::vector<T>& values, DType dtype, const Device& device) {
  const Array array(values, device);
  CHECK(array.dtype() == dtype);
  CHECK(array.values<T>() == values);
  CHECK(array[-1].value<T>() == values.back());
}

}  // namespace

TEST_CASE("an array gives back every bit that it was given") {
  for (const Device& device : all_devices()) {
    CAPTURE(device.name());
    check_round_trip<bool>({true, false, true}, DType::Bool, device);
    check_round_trip<std::int8_t>({-128, 127}, DType::Int8, device);
    check_round_trip<std::uint16_t>({0, 65'535}, DType::UInt16, device);
    check_round_trip<std::int64_t>({INT64_MIN, (1LL << 53) + 1, INT64_MAX}, DType::Int64, device);
    check_round_trip<std::uint64_t>({UINT64_MAX - 1}, DType::UInt64, device);
    check_round_trip<float>({0.1F, 1e-40F}, DType::Float32, device);
    check_round_trip<std::complex<float>>({{1, 2}, {0.1F, -3}}, DType::Complex64, device);
    check_round_trip<std::complex<double>>({{1, 2}, {0.1, -3}}, DType::Complex128, device);
    CHECK(Array(DType::Float64, {300, 2000}, device).values<double>() == std::vector<double>(600'000));
    CHECK(Array(DType::Int32, {3, 0}, device).values<int>().empty());
  }
}

TEST_CASE("copies to and from the host widen, but never narrow") {
  const Array array(std::vector<float>{1.5F, -2}, Device::find("host"));
  CHECK(array.values<std::complex<double>>() == std::vector<std::complex<double>>{1.5, -2});
  array.write(std::vector<std::int16_t>{7, -8});
  CHECK(array.values<double>() == std::vector<double>{7, -8});

  CHECK_THROWS_WITH(array.values<int>(), says("int32 does not hold every value of float32"));
  CHECK_THROWS_WITH(array.write(std::vector{0.1, 0.2}), says("float32 does not hold every value of float64"));
  CHECK_THROWS_WITH(array.write(Ints{1, 2}), says("float32 does not hold every value of int32"));
  CHECK_THROWS_WITH(array.copy(DType::Int64).values<double>(), says("every value of int64"));
  CHECK_THROWS_WITH(array.write(std::vector<float>{1}), says("has 2 entries, not 1"));
  CHECK_THROWS_WITH(array.value<float>(), says("has 2 entries, not 1"));
}

TEST_CASE("slices are Python's") {
  const Array a = counting_array({6});
  CHECK(entries(a.slice(0, {1, 4})) == Ints{1, 2, 3});
  CHECK(entries(a.slice(0, {.step = -1})) == Ints{5, 4, 3, 2, 1, 0});
  CHECK(entries(a.slice(0, {-2, {}, -3})) == Ints{4, 1});
  CHECK(entries(a.slice(0, {-100, 100, 4})) == Ints{0, 4});
  CHECK(entries(a.slice(0, {100, 2, -2})) == Ints{5, 3});
  CHECK(entries(a.slice(0, {.step = INT64_MIN})) == Ints{5});
  CHECK(entries(a.slice(0, {1, INT64_MAX, INT64_MAX})) == Ints{1});
  CHECK(entries(a.slice(0, {4, 2})).empty());
  CHECK(entries(a.slice(0, {6})).empty());
}

TEST_CASE("views share their entries", "[oclgrind]") {
  for (const Device& device : all_devices()) {
    CAPTURE(device.name());
    const Array a = counting_array({3, 4}, device);
    CHECK(entries(a[1]) == Ints{4, 5, 6, 7});
    CHECK(entries(a.at(1, -1)) == Ints{3, 7, 11});
    CHECK(entries(a.diagonal()) == Ints{0, 5, 10});
    CHECK(entries(a.transposed()) == Ints{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11});
    CHECK(entries(a.slice({{1}, {.step = -2}})) == Ints{7, 5, 11, 9});
    a.diagonal().write(Ints{-1, -2, -3});
    CHECK(entries(a) == Ints{-1, 1, 2, 3, 4, -2, 6, 7, 8, 9, -3, 11});
  }
}

TEST_CASE("reshape, transposed and diagonal compose") {
  const Array a = counting_array({2, 3, 4});
  CHECK(a.transposed({2, 0, 1}).strides() == Array::Extents{1, 12, 4});
  CHECK(entries(a.diagonal(0, -1)) == Ints{0, 13, 4, 17, 8, 21});
  CHECK(a.reshape({-1, 2}).extents() == Array::Extents{12, 2});

  const Array odd = a.slice(2, {1, {}, 2});
  CHECK_FALSE(odd.is_contiguous());
  CHECK(odd.reshape({4, 1, 3}).strides()[0] == 6);
  CHECK(entries(odd.reshape({4, 1, 3})) == entries(odd));
  const Array front = a.slice(2, {0, 2});
  CHECK(entries(front.reshape({3, 2, 2})) == entries(front));
  CHECK_THROWS_WITH(front.reshape({3, 4}), says("reshape a copy()"));
  CHECK(entries(front.copy().reshape({3, 4})) == entries(front));
}

TEST_CASE("assign converts, repeats a single entry, and survives overlap", "[oclgrind]") {
  for (const Device& device : quick_devices()) {
    CAPTURE(device.name());
    const Array a = counting_array({5000}, device);
    a.assign(a.slice(0, {.step = -1}));
    Ints expected = counting(5000);
    std::ranges::reverse(expected);
    CHECK(entries(a) == expected);

    const Array b(std::vector{2.9, -2.9, 0.0, 1e30}, device);
    CHECK(entries(b.copy(DType::Int32)) == Ints{2, -2, 0, INT32_MAX});
    CHECK(b.copy(DType::Bool).values<bool>() == std::vector{true, true, false, true});
    const Array c = b.copy(DType::Complex128);
    c.slice(0, {1, {}, 2}).fill(std::complex(1.0, 2.0));
    CHECK(c.values<std::complex<double>>() == std::vector<std::complex<double>>{2.9, {1, 2}, 0, {1, 2}});
  }
}

TEST_CASE("an array refuses what it cannot do") {
  const Device host = Device::find("host");
  const Array a = counting_array({3, 4});
  CHECK_THROWS_WITH(Array(DType::Int8, {2, -1}, host), says("no array has the extents [2, -1]"));
  CHECK_THROWS_WITH(Array(DType::Int8, {1LL << 32, 1LL << 32}, host), says("no array has the extents"));
  CHECK_THROWS_WITH(Array(DType::Float64, {1LL << 61}, host), says("holds at most"));
  CHECK_THROWS_WITH(Array(user_dtype("particle"), {1}, host), says("an array for each of its members"));
  CHECK_THROWS_WITH(a.slice(2, {}), says("has no axis 2"));
  CHECK_THROWS_WITH(a.slice(0, {.step = 0}), says("step is 0"));
  CHECK_THROWS_WITH(a[3], says("there is no index 3"));
  CHECK_THROWS_WITH(a.reshape({5, -1}), says("product must be 12"));
  CHECK_THROWS_WITH(a.reshape({5, 2}), says("product must be 12"));
  CHECK_THROWS_WITH(a.transposed({0, 0}), says("name each axis once"));
  CHECK_THROWS_WITH(a.diagonal(1, -1), says("both axes are axis 1"));
  CHECK_THROWS_WITH(a.view({4}, {4}, 0), says("leaves the memory's 12 entries"));
  CHECK_THROWS_WITH(a.view({2}, {-1}, 0), says("leaves the memory"));
  CHECK_THROWS_WITH(a.view({3}, {INT64_MAX}, 0), says("leaves the memory"));
  CHECK_THROWS_WITH(a.view({2}, {}, 0), says("a stride for each axis"));
  CHECK_THROWS_WITH(a.view({2, 2}, {1, 1}, 0).fill(1), says("may have an entry twice"));
  CHECK_THROWS_WITH(a.assign(a.transposed()), says("the extents [4, 3], and the target [3, 4]"));
  CHECK_THROWS_WITH(a.fill(std::complex(1.0, 2.0)), says("no room for the imaginary parts"));
  if (all_devices().size() > 1)
    CHECK_THROWS_WITH(a.assign(Array(DType::Int32, {3, 4})), says("but the work is on host"));
}

TEST_CASE("fields become arrays in plain order, and back") {
  const Discretization dg(box_mesh({.cells = {2, 1}}), 1, on_host());
  const Field u = dg.interpolate(stack({x(), 2 * y()}));
  const Array array = to_array(dg, u);
  CHECK(array.extents() == Array::Extents{4, 3, 2});
  CHECK(array.values<double>() == u.values());
  CHECK(to_field(dg, array.at(2, 1)).values() == dg.interpolate(2 * y()).values());
  CHECK(to_field(dg, array, Shape{2}).type() == u.type());

  CHECK(to_array(dg, dg.evaluate(normal())).extents() == Array::Extents{4, 3, 2, 2});
  CHECK(to_array(dg, dg.evaluate(sum(x() > -1))).value<std::int64_t>() == 12);
  const Array waves = to_array(dg, dg.interpolate(complex(1, 0 * x() + 2)));
  CHECK(waves[3][2].value<std::complex<double>>() == std::complex(1.0, 2.0));
  CHECK(dg.evaluate(sum(imag(input("w"))), {{"w", to_field(dg, waves)}}).value() == 24);
  CHECK(to_field(dg, array.reshape({-1}), Shape{2}).values() == u.values());
  CHECK(to_array(dg, dg.evaluate(on_boundary(normal(), "xmin"))).extents() == Array::Extents{2, 2});

  CHECK_THROWS_AS(to_field(dg, array), InputError);
  CHECK_THROWS_WITH(to_field(dg, array.transposed(), Shape{2}),
                    says("extents [2, 3, 4], but the field [4, 3, 2]"));
  CHECK_THROWS_WITH(to_field(dg, array[0], DType::Float32), says("is of float64, not float32"));
  CHECK_THROWS_WITH(to_field(dg, Array(std::vector{INT64_MAX}, dg.device()), Domain::scalar()), says("2^53"));
  CHECK_THROWS_WITH(to_array(Discretization(box_mesh({.cells = {5, 1}}), 1, on_host()), u),
                    says("another mesh"));
}
