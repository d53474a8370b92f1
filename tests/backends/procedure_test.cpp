#include <numeric>

#include <opflow/core/base/error.hpp>
#include <opflow/core/compile/inline_function.hpp>
#include <opflow/core/expr/parser.hpp>
#include <opflow/core/expr/tangent.hpp>
#include <opflow/scheduler/call.hpp>
#include <opflow/solver/device_impl.hpp>

#include "support/catch.hpp"
#include "support/solving.hpp"

using namespace opflow;
using code::Memory;
using code::Term;

namespace {

/// The procedure takes the input, which counts from 0, and an output of the same size.
std::vector<double> run_procedure(const Device& device, const code::Procedure& procedure,
                                  const Loaded::Groups& groups, int size) {
  Processor& processor = device.impl().processor();
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 0);
  const auto in = processor.allocate(size * sizeof(double)), out = processor.allocate(size * sizeof(double));
  for (Buffer* buffer : {in.get(), out.get()}) processor.write(*buffer, 0, std::as_bytes(std::span(values)));
  processor.load(procedure)->launch(groups, std::array<Loaded::Argument, 2>{{{in.get()}, {out.get()}}});
  processor.read(*out, 0, std::as_writable_bytes(std::span(values)));
  return values;
}

code::Type reals_in(Memory memory) { return {DType::Float64, 1, memory}; }

/// Gives its argument's entries in reverse order, and their number.
class Reversal : public Callable {
 public:
  Reversal() : Callable("reversal", Kind::Kernel, {"reversed", "count"}, 7) {}

  Type result_type(int result, std::span<const Type> arguments, DType /*precision*/) const override {
    if (arguments[0].dtype == DType::Bool) throw TypeError("reversal takes no flags");
    return result == 0 ? arguments[0] : Type(DType::Int32, Domain::scalar(), Shape{});
  }

  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override {
    const auto& extents = site.arguments[0].extents;
    return std::make_unique<Prepared>(std::reduce(extents.begin(), extents.end(), 1, std::multiplies<int>()));
  }

 private:
  class Prepared : public PreparedCall {
   public:
    explicit Prepared(int size) : size_(size) {}

    std::vector<code::Procedure> procedures() const override {
      code::Builder code(1);
      const Term in = code.parameter("in", reals_in(Memory::GlobalReadOnly)),
                 out = code.parameter("out", reals_in(Memory::Global));
      const Term count = code.parameter("count", {DType::Int32, 1, Memory::Global});
      code.loop("i", 0, size_, 1, [&](const Term& i) { code.assign(out[i], in[Term(size_ - 1) - i]); });
      code.assign(count[0], size_);
      return {code.finish()};
    }
    void set_up(std::vector<std::unique_ptr<Loaded>> loaded) override { kernel_ = std::move(loaded[0]); }
    void launch(std::span<const Buffer* const> in, std::span<Buffer* const> out) override {
      kernel_->launch({1, 1, 1}, std::array<Loaded::Argument, 3>{{{in[0]}, {out[0]}, {out[1]}}});
    }
    std::string describe() const override { return "one loop"; }

   private:
    int size_;
    std::unique_ptr<Loaded> kernel_;
  };
};

/// Multiplies its arguments' first entries. Its tangent, a db + da b, is a sum of two such products.
class Products : public Callable {
 public:
  explicit Products(bool is_tangent = false)
      : Callable("products", Kind::Kernel, {"products"}), is_tangent_(is_tangent) {}

  Type result_type(int /*result*/, std::span<const Type> /*arguments*/, DType /*precision*/) const override {
    return {DType::Float64, Domain::scalar(), Shape{}};
  }
  std::shared_ptr<const Callable> tangent() const override {
    return is_tangent_ ? nullptr : std::make_shared<Products>(true);
  }
  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override {
    return std::make_unique<Prepared>(site.arguments.size());
  }

 private:
  class Prepared : public PreparedCall {
   public:
    explicit Prepared(std::size_t arguments) : arguments_(arguments) {}

    std::vector<code::Procedure> procedures() const override {
      code::Builder code(1);
      std::vector<Term> in;
      while (in.size() < arguments_) in.push_back(code.parameter("in", reals_in(Memory::GlobalReadOnly)));
      const Term out = code.parameter("out", reals_in(Memory::Global));
      code.assign(out[0], arguments_ == 2 ? in[0][0] * in[1][0] : in[0][0] * in[3][0] + in[2][0] * in[1][0]);
      return {code.finish()};
    }
    void set_up(std::vector<std::unique_ptr<Loaded>> loaded) override { kernel_ = std::move(loaded[0]); }
    void launch(std::span<const Buffer* const> in, std::span<Buffer* const> out) override {
      std::vector<Loaded::Argument> all;
      for (const Buffer* buffer : in) all.push_back({buffer});
      all.push_back({out[0]});
      kernel_->launch({1, 1, 1}, all);
    }

   private:
    std::size_t arguments_;
    std::unique_ptr<Loaded> kernel_;
  };

  bool is_tangent_;
};

}  // namespace

TEST_CASE("a procedure transposes tiles through local memory, in groups of two axes",
          "[procedure][oclgrind]") {
  const Device device = GENERATE(from_range(test::backends())).device;
  const Memory memory = GENERATE(Memory::Constant, Memory::Image);
  code::Builder code({4, 4, 1});
  const Term in = code.parameter("in", reals_in(memory)),
             out = code.parameter("out", reals_in(Memory::Global));
  const Term tile = code.array("tile", {DType::Float64}, 16, Memory::Local);
  const Term i = code::local_id(0), j = code::local_id(1), row = code::group_id(1) * 4,
             column = code::group_id(0) * 4;
  const Term put =
      code.subroutine("put", {reals_in(Memory::Local), {DType::Float64}}, [&](const auto& given) {
        code.assign(given[0][0], given[1]);
        code.add({code::Statement::Kind::Return});
        code.assign(given[0][0], 0);
      });
  code.call(put, {tile + j * 4 + i, in[(row + j) * 12 + column + i]});
  code.barrier();
  code.add({code::Statement::Kind::Stream, {out + ((column + j) * 8 + row + i), tile[i * 4 + j]}});
  const std::vector<double> transposed = run_procedure(device, code.finish(), {3, 2, 1}, 96);
  for (int k = 0; k < 96; ++k) CHECK(transposed[k % 12 * 8 + k / 12] == k);
}

TEST_CASE("work-items branch, loop and return on their own, with vectors and inlined expressions",
          "[procedure][oclgrind]") {
  const Device device = GENERATE(from_range(test::backends())).device;
  code::Builder code(8);
  const Term in = code.parameter("in", reals_in(Memory::GlobalReadOnly)),
             out = code.parameter("out", reals_in(Memory::Global));
  const Term item = code.let("item", code::convert(code::local_id(), {DType::Int64}));
  code.when(Term(4) < item, [&] { code.add({code::Statement::Kind::Return}); });
  const Term total = code.variable("total", code::literal({.real = 0}, {DType::Float64, 2}));
  const InlineFunction step({{"next", parse("total + imag(complex(v, 1)^2)")}}, {{"total", {}}, {"v", {}}});
  code.loop("k", 0, item, 1, [&](const Term& k) {
    code.assign(total,
                step(code, {{"total", {total}}, {"v", {code::unaligned(in + k, 2)}}}, 2).at("next")[0]);
  });
  const Term before = code::apply(
      Function::Where, {Term(0) < item, in[item - 1], code::literal({.real = 100}, {DType::Float64})});
  code.assign(code::unaligned(out + item * 2 + 1, 2), code::vector({code::lane(total, 1), before}));
  CHECK(run_procedure(device, code.finish(), {1, 1, 1}, 12) ==
        std::vector<double>{0, 0, 100, 2, 0, 6, 1, 12, 2, 20, 3, 11});
}

TEST_CASE("each work-item keeps its own negated value across barriers", "[procedure][oclgrind]") {
  const Device device = GENERATE(from_range(test::backends())).device;
  code::Builder code(32);
  const Term in = code.parameter("in", reals_in(Memory::GlobalReadOnly)),
             out = code.parameter("out", reals_in(Memory::Global));
  const Term shared = code.array("shared", {DType::Float64}, 32, Memory::Local), item = code::local_id();
  const Term negated = code.let("negated", code::apply(Function::Negate, {in[item]}));
  code.assign(shared[item], negated);
  code.barrier();
  code.assign(out[item], code::apply(Function::Max, {shared[Term(31) - item], negated}));
  const std::vector<double> found = run_procedure(device, code.finish(), {1, 1, 1}, 32);
  for (int i = 0; i < 32; ++i) CHECK(found[i] == -std::min(i, 31 - i));
}

TEST_CASE("procedures that ask too much are refused, and the host finds a stray access", "[procedure]") {
  const Device host = Device::find("host");
  const auto procedure = [](int items, int local, int index) {
    code::Builder code(items);
    const Term in = code.parameter("in", reals_in(Memory::GlobalReadOnly)),
               out = code.parameter("out", reals_in(Memory::Global));
    code.array("tile", {DType::Float64}, local, Memory::Local);
    code.assign(out[0], in[index]);
    return code.finish();
  };
  CHECK_THROWS_WITH(run_procedure(host, procedure(5000, 1, 0), {1, 1, 1}, 4), says("5000 work-items"));
  CHECK_THROWS_WITH(run_procedure(host, procedure(1, 100000, 0), {1, 1, 1}, 4),
                    says("800000 bytes of local memory"));
  CHECK_THROWS_WITH(run_procedure(host, procedure(1, 1, 4), {1, 1, 1}, 4),
                    says("entry 4 of 'in0', which has 4"));
  CHECK_THROWS_WITH(run_procedure(host, procedure(1, 1, -1), {1, 1, 1}, 4), says("entry -1"));
  CHECK_THROWS_WITH(InlineFunction({{"r", grad(input("u"))}}, {{"u", {}}}), says("needs a mesh"));
}

TEST_CASE("a Callable sees plain order in any layout, and is one instruction with several results",
          "[procedure][oclgrind]") {
  const Discretization dg(test::rough_box(2, 2), 2, GENERATE(from_range(test::backends({"lanes", "mma"}))));
  const std::vector<Expr> results = call(std::make_shared<Reversal>(), {input("u")}, Here::current());
  const BoundOperator op = bind({{"scaled", results[0] * results[1]}}, dg);
  const Fields arguments{{"u", test::noise(dg, Shape{3})}};
  std::vector<double> expected = arguments.at("u").values();
  std::ranges::reverse(expected);
  for (double& value : expected) value *= 8 * 6 * 3;
  CHECK(op(arguments).at("scaled").values() == expected);
  CHECK_THAT(op.explain(arguments).instructions,
             says("#0 user kernel, priority 7\n    reversed, count <- u\n    one loop\n#1 pointwise"));
}

TEST_CASE("a Callable of the mesh alone runs once, and its type errors have a place", "[procedure]") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, test::on_host());
  const auto reversed = [](const Expr& e) {
    return call(std::make_shared<Reversal>(), {e}, Place("here"))[0];
  };
  const BoundOperator op = bind({{"r", reversed(x()) * input("c")}}, dg);
  std::vector<double> expected = dg.evaluate(2 * x()).values();
  std::ranges::reverse(expected);
  CHECK(op({{"c", 2}}).at("r").values() == expected);
  const std::string listed = op.explain({{"c", 2}}).instructions;
  CHECK(listed.rfind("user kernel") < listed.find("at each call"));
  CHECK_THROWS_WITH(dg.evaluate(reversed(x() > 0)), says("here: reversal takes no flags"));
  CHECK_THROWS_WITH(dg.evaluate(reversed(on_boundary(x(), "xmin"))), says("takes whole arrays"));
}

TEST_CASE("a Callable may give its tangent, and one that gives none is named with its place", "[procedure]") {
  const Discretization dg(box_mesh({.cells = {2}}), 1, GENERATE(from_range(test::backends())));
  const Expr c = input("c");
  const Expr cube = call(std::make_shared<Products>(), {c, c * c}, Place("here"))[0];
  CHECK(dg.evaluate(tangent(cube, c, 1), {{"c", 2}}).value() == 12);
  CHECK_THROWS_WITH(dg.evaluate(tangent(tangent(cube, c, 1), c, 1), {{"c", 2}}),
                    says("here: 'products' has no derivative"));
}
