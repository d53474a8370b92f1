#include <opflow/solver/lookup_table.hpp>

#include <bit>
#include <numbers>
#include <numeric>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/expr/op.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/scheduler/call.hpp>
#include <opflow/solver/table.hpp>

namespace opflow {
namespace {

/// A swing counts with this root of its share of the whole range, so noise in the last digits sets no step.
constexpr double kSwingRoot = 4;

/// By interval. Each swing from one extreme to the next counts π, which its intervals share by their heights.
std::vector<double> speeds_of(const std::vector<double>& arguments, const std::vector<double>& values) {
  const auto [least, largest] = std::ranges::minmax(values);
  const auto direction = [&](std::size_t i) { return values[i + 1] <=> values[i]; };
  std::vector<double> speeds(values.size() - 1);
  for (std::size_t first = 0, last = 1; last < values.size(); ++last) {
    if (last + 1 < values.size() && direction(last) == direction(first)) continue;
    const double height = values[last] - values[first];
    for (std::size_t i = first; i < last && height != 0; ++i)
      speeds[i] = std::numbers::pi * std::pow(std::abs(height) / (largest - least), 1 / kSwingRoot) *
                  (values[i + 1] - values[i]) / height / (arguments[i + 1] - arguments[i]);
    first = last;
  }
  return speeds;
}

/// Each work-item finds its interval by bisection. With a change for each argument, it gives the tangent.
class PreparedLookup : public PreparedCall {
 public:
  PreparedLookup(const CallSite& site, const std::vector<double>& from, const std::vector<double>& to)
      : processor_(site.processor),
        from_(from),
        to_(to),
        dtype_(*site.results[0].type.dtype),
        is_tangent_(site.arguments.size() > 1),
        size_(std::reduce(site.results[0].extents.begin(), site.results[0].extents.end(), std::int64_t{1},
                          std::multiplies())),
        group_size_(std::min(processor_.traits().max_group_size, 64)) {}

  std::vector<code::Procedure> procedures() const override {
    using code::apply, code::Term;
    using enum Function;
    code::Builder code(group_size_);
    const code::Type reals{dtype_, 1, code::Memory::GlobalReadOnly};
    const Term from = code.parameter("from", reals), to = code.parameter("to", reals);
    const Term in = code.parameter("in", reals), change = code.parameter("change", reals);
    const Term out = code.parameter("out", {dtype_, 1, code::Memory::Global});
    const Term last = code.parameter("last", {DType::Int32}),
               levels = code.parameter("levels", {DType::Int32});
    const Term size = code.parameter("size", {DType::Int64});
    const Term i =
        code.let("i", code::convert(code::group_id(), {DType::Int64}) * group_size_ + code::local_id());
    code.when(i < size, [&] {
      const Term at = code.let("at", in[i]), low = code.variable("low", 0),
                 high = code.variable("high", last);
      code.loop("level", 0, levels, 1, [&](const Term&) {
        const Term middle = code.let("middle", (low + high) / 2);
        const Term is_below = code.let("below", apply(And, {apply(Less, {at, from[middle]}), low < middle}));
        code.assign(high, apply(Where, {is_below, middle, high}));
        code.assign(low, apply(Where, {is_below, low, middle}));
      });
      const Term left = code.let("left", from[low]), right = code.let("right", from[high]);
      const Term zero = code::literal({}, {dtype_}),
                 width = code.let("width", apply(Subtract, {right, left}));
      // In float32 two arguments may have become one.
      const Term slope = code.let(
          "slope", apply(Where, {apply(Less, {zero, width}),
                                 apply(Divide, {apply(Subtract, {to[high], to[low]}), width}), zero}));
      const Term within = code.let("within", apply(Min, {apply(Max, {at, left}), right}));
      code.assign(out[i], is_tangent_ ? apply(Where, {apply(Equal, {within, at}),
                                                      apply(Multiply, {slope, change[i]}), zero})
                                      : code::multiply_add(slope, apply(Subtract, {within, left}), to[low]));
    });
    return {code.finish()};
  }

  void set_up(std::vector<std::unique_ptr<Loaded>> loaded) override {
    kernel_ = std::move(loaded[0]);
    from_buffer_ = uploaded(processor_, from_, dtype_);
    to_buffer_ = uploaded(processor_, to_, dtype_);
  }

  void launch(std::span<const Buffer* const> arguments, std::span<Buffer* const> results) override {
    const std::array<Loaded::Argument, 8> all{
        {{from_buffer_.get()},
         {to_buffer_.get()},
         {arguments[0]},
         {is_tangent_ ? arguments[1] : nullptr},
         {results[0]},
         integer_argument(std::ssize(from_) - 1),
         integer_argument(static_cast<int>(std::bit_width(from_.size()))),
         integer_argument(size_)}};
    kernel_->launch({(size_ + group_size_ - 1) / group_size_, 1, 1}, all);
  }

 private:
  Processor& processor_;
  const std::vector<double>& from_;
  const std::vector<double>& to_;
  DType dtype_;
  bool is_tangent_;
  std::int64_t size_;
  int group_size_;
  std::unique_ptr<Buffer> from_buffer_;
  std::unique_ptr<Buffer> to_buffer_;
  std::unique_ptr<Loaded> kernel_;
};

}  // namespace

LookupTable::LookupTable(std::string name, std::vector<double> from, std::vector<double> to)
    : Callable(std::move(name), Kind::Kernel, {"table"}),
      from_(std::move(from)),
      to_(std::move(to)),
      speeds_(speeds_of(from_, to_)) {
  linear_arguments = {1};  // Only the change, which its tangent takes.
}

Expr LookupTable::look_up(const std::shared_ptr<const LookupTable>& table, const Arg& at) {
  const PlaceScope scope(at.place);
  return call(table, {1.0 * at}, at.place)[0];  // The factor makes reals of whole numbers.
}

const LookupTable* LookupTable::called_by(const Expr& e) {
  return e.op() == Op::Call ? dynamic_cast<const LookupTable*>(e.attribute().as<Called>().callable.get())
                            : nullptr;
}

double LookupTable::variation(kernel::Interval arguments) const {
  if (arguments.is_point()) return 0;
  const auto first = std::upper_bound(from_.begin() + 1, from_.end(), arguments.lower) - from_.begin() - 1;
  const auto end = std::lower_bound(from_.begin(), from_.end() - 1, arguments.upper) - from_.begin();
  const double fastest = first < end ? *std::max_element(speeds_.begin() + first, speeds_.begin() + end) : 0;
  return fastest > 0 ? fastest * arguments.width() : 0;
}

Type LookupTable::result_type(int /*result*/, std::span<const Type> arguments, DType /*precision*/) const {
  if (const auto dtype = arguments[0].dtype; dtype && !is_real(*dtype))
    throw TypeError("", "a table cannot be looked up by a value that is " + to_string(*dtype),
                    "give a real one");
  return arguments[0];
}

std::unique_ptr<PreparedCall> LookupTable::prepare(const CallSite& site) const {
  return std::make_unique<PreparedLookup>(site, from_, to_);
}

std::shared_ptr<const Callable> LookupTable::tangent() const {
  if (is_tangent_) return nullptr;
  const auto derived = std::make_shared<LookupTable>(*this);
  derived->is_tangent_ = true;
  return derived;
}

Expr table(std::vector<double> arguments, std::vector<double> values, const Arg& at) {
  if (arguments.size() != values.size() || values.size() < 2)
    throw InputError(at.place,
                     fmt::format("the table has {} arguments and {} values", arguments.size(), values.size()),
                     "give a value for each argument, and at least two");
  for (std::size_t i = 0; i < values.size(); ++i)
    if (!std::isfinite(arguments[i]) || !std::isfinite(values[i]) ||
        (i > 0 && arguments[i] <= arguments[i - 1]))
      throw InputError(at.place, fmt::format("entry {} of the table is {} at {}", i, values[i], arguments[i]),
                       "give finite numbers, with each argument above the one before");
  return LookupTable::look_up(std::make_shared<LookupTable>("table", std::move(arguments), std::move(values)),
                              at);
}

}  // namespace opflow
