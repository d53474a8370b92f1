// Kernels with more arguments than a device takes, and more private memory than a stack holds.
#include <opflow/solver/device_impl.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::unique_ptr<Buffer> buffer_with(Processor& processor, const std::vector<double>& values) {
  std::unique_ptr<Buffer> buffer = processor.allocate(values.size() * sizeof(double));
  processor.write(*buffer, 0, std::as_bytes(std::span(values)));
  return buffer;
}

std::vector<double> values_in(Processor& processor, const Buffer& buffer, std::size_t count) {
  std::vector<double> values(count);
  processor.read(buffer, 0, std::as_writable_bytes(std::span(values)));
  return values;
}

}  // namespace

TEST_CASE("one instruction reads 300 numbers and 300 fields, also across faces", "[oclgrind]") {
  const Discretization dg(periodic_box(1, 2), 1, GENERATE(from_range(backends({"lanes", "tiles"}))));
  constexpr int kCount = 300;
  Fields arguments;
  Expr sum = 0;
  for (int i = 1; i <= kCount; ++i) {
    const std::string c = "c" + std::to_string(i), u = "u" + std::to_string(i);
    arguments.emplace(c, i);
    arguments.emplace(u, dg.field(std::vector{1.0 * i, 1.0, 0.0, 2.0}));
    sum = sum + input(c) * (i % 100 == 0 ? avg(input(u)) : interior(input(u)));
  }
  // Face 0 is an element's right end. The multiples of 100 sum to 600, and their squares to 140,000.
  const double ones = kCount * (kCount + 1) / 2.0, squares = ones * (2 * kCount + 1) / 3;
  const std::vector expected{ones - 300, squares - 70'000 + 600, 2 * ones - 600 + 70'000, 300.0};
  CHECK(dg.evaluate(sum, arguments).values() == expected);
}

TEST_CASE("a program has hundreds of reductions") {
  const Discretization dg(box_mesh({.cells = {70}}), 1, GENERATE(from_range(backends())));
  NamedExprs integrals;
  Fields arguments{{"u", dg.interpolate(x())}};
  for (int i = 0; i < 200; ++i) {
    const std::string name = std::to_string(i);
    integrals.emplace_back(name, integral(input("u") + input(name)));
    arguments.emplace(name, i);
  }
  const Fields found = bind(Operator(integrals), dg)(arguments);
  for (int i = 0; i < 200; ++i) CHECK(found.at(std::to_string(i)).value() == Approx(i + 0.5).epsilon(1e-13));
}

TEST_CASE("a procedure writes through 300 pointers, two to each buffer", "[procedure][oclgrind]") {
  Processor& processor = GENERATE(from_range(backends())).device.impl().processor();
  code::Builder code(1);
  std::vector<std::unique_ptr<Buffer>> buffers;
  std::vector<Loaded::Argument> arguments;
  for (int i = 0; i < 300; ++i) {
    const code::Term out = code.parameter("out", {DType::Float64, 1, code::Memory::Global});
    code.assign(out[i / 150], code::convert(code.parameter("n", {DType::Int16}), {DType::Float64}));
    if (i < 150) buffers.push_back(buffer_with(processor, {0, 0, 7}));
    arguments.insert(arguments.end(), {{buffers[i % 150].get()}, {nullptr, {.integer = -i}}});
  }
  processor.load(code.finish())->launch({1, 1, 1}, arguments);
  for (int i = 0; i < 150; ++i)
    CHECK(values_in(processor, *buffers[i], 3) == std::vector<double>{-1.0 * i, -150.0 - i, 7});
}

TEST_CASE("each work-item of many groups has a private array of its own, however large",
          "[procedure][oclgrind]") {
  if (!has_opencl()) return;
  using code::Memory, code::Term;
  // A group's arrays take 9.6 MB, which is more than a usual stack.
  constexpr int kEntries = 300'000, kTouched = 6, kItems = 4 * 7 * 5 * 3;
  code::Builder code({2, 2, 1});
  const Term out = code.parameter("out", {DType::Float64, 1, Memory::Global});
  const Term large = code.array("large", {DType::Float64}, kEntries);
  const Term item = code.let(
      "item",
      (((code::group_id(2) * 5 + code::group_id(1)) * 7 + code::group_id(0)) * 2 + code::local_id(1)) * 2 +
          code::local_id(0));
  const Term put = code.subroutine("put", {large->type, {DType::Float64}},
                                   [&](const auto& given) { code.assign(given[0][0], given[1]); });
  code.loop("i", kTouched, 1, [&](const Term& i) {
    code.call(put, {large + (i * (kEntries / kTouched) + item), code::convert(item + i, {DType::Float64})});
  });
  code.barrier();
  code.assign(out[item], large[item % kTouched * (kEntries / kTouched) + item]);

  Processor& processor = Device::preferred().impl().processor();
  const std::unique_ptr<Buffer> results = buffer_with(processor, std::vector<double>(kItems, -1));
  processor.load(code.finish())->launch({7, 5, 3}, std::array<Loaded::Argument, 1>{{{results.get()}}});
  const std::vector<double> found = values_in(processor, *results, kItems);
  for (int i = 0; i < kItems; ++i) CHECK(found[i] == i + i % kTouched);
}

TEST_CASE("a projection whose operands no stack holds gives a polynomial back") {
  if (!has_opencl()) return;
  // 40 components at the 4,096 points of the rule take 10 MB in eight lanes.
  const Discretization dg(rough_box(3, 3), 1);
  const Field u = noise(dg, Shape{40});
  CHECK(distance(
            dg.evaluate(project(on_quadrature(input("u"), 30) * input("c")), {{"u", u}, {"c", 1}}).values(),
            u.values()) < 1e-12);
}
