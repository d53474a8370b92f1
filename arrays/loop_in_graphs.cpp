// A loop kernel as an instruction.
#include <fmt/core.h>

#include <opflow/arrays/array_impl.hpp>
#include <opflow/arrays/loop/entrywise.hpp>
#include <opflow/arrays/loop_kernel_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/kernel/array.hpp>
#include <opflow/scheduler/call.hpp>

namespace opflow {
namespace {

using kernel::domain_axes;
using loop::Invocation;
using loop::Names;

/// Small enough for any device.
constexpr int kFillGroup = 64;

const LoopKernel& fill_kernel(bool copies) {
  const auto make = [](std::string_view text) {
    return LoopKernel("{[i]: 0 <= i < n}", text).split("i", kFillGroup, LoopTag::Group0, LoopTag::Local0);
  };
  static const LoopKernel copy = make("to[i] = from[i]"), clear = make("to[i] = 0");
  return copies ? copy : clear;
}

/// A variable with a single subscript takes all points of a field along that axis, on any mesh.
std::size_t point_axes_in(const loop::Variable& variable, const Domain& domain) {
  return std::min(domain_axes(domain), variable.extents->size() == 1 ? 1 : SIZE_MAX);
}

/// As the kernel's variable sees it.
loop::Extents extents_in(const loop::Variable& variable, const PlainArray& array) {
  const Domain& domain = *array.type.domain;
  const auto shape = array.extents.end() - array.type.shape->rank();
  const auto given = static_cast<std::size_t>(shape - array.extents.begin());
  if (given < domain_axes(domain) && variable.extents->size() > array.extents.size())
    throw TypeError(
        variable.place,
        fmt::format(
            "'{}' has {} axes in the kernel, but on this mesh the {} differ in their numbers of points",
            variable.name, variable.extents->size(),
            domain.kind == Domain::Kind::Volume ? "elements" : "faces"),
        fmt::format("give it one subscript for all points, as in {}[i]", variable.name));
  if (given <= point_axes_in(variable, domain)) return array.extents;
  loop::Extents flat{count_entries({array.extents.begin(), shape}, variable.name)};
  flat.insert(flat.end(), shape, array.extents.end());
  return flat;
}

class PreparedLoops : public PreparedCall {
 public:
  PreparedLoops(const LoopKernel& kernel, const Names& arguments, const Names& results, const Names& inferred,
                const CallSite& site)
      : kernel_(kernel), arguments_(arguments), results_(results) {
    std::map<std::string, loop::Passed> passed;
    const auto dense = [](DType dtype, const Array::Extents& extents) {
      return loop::Passed{dtype, extents, dense_strides(extents)};
    };
    const auto pass = [&](const std::string& name, const PlainArray& array) {
      passed.emplace(name, dense(*array.type.dtype, extents_in(kernel.impl().nest.at(name), array)));
    };
    for (std::size_t k = 0; k < arguments.size(); ++k) pass(arguments[k], site.arguments[k]);
    for (std::size_t k = 0; k < results.size(); ++k) pass(results[k], site.results[k]);
    Invocation main(kernel.impl(), {}, passed, site.processor);
    require_room(main, inferred);
    for (const std::string& name : main.sizes().kept) {
      const loop::Passed flat = dense(main[name].dtype, {count_entries(main[name].extents, name)});
      std::map<std::string, loop::Passed> arrays{{"to", flat}};
      if (loop::has(arguments, name)) arrays.emplace("from", flat);
      invocations_.emplace_back(fill_kernel(arrays.size() == 2).impl(), LoopParameters{}, arrays,
                                site.processor);
    }
    invocations_.push_back(std::move(main));
  }

  std::vector<code::Procedure> procedures() const override {
    std::vector<code::Procedure> all;
    for (const Invocation& invocation : invocations_)
      std::ranges::copy(invocation.procedures(), std::back_inserter(all));
    return all;
  }

  void set_up(loop::LoadedLaunches loaded) override { loaded_ = std::move(loaded); }

  void launch(std::span<const Buffer* const> arguments, std::span<Buffer* const> results) override {
    Invocation& main = invocations_.back();
    for (std::size_t k = 0; k < arguments.size(); ++k) main[arguments_[k]].buffer = arguments[k];
    const Names& kept = main.sizes().kept;
    for (std::size_t k = 0; k < kept.size(); ++k)
      if (loop::has(arguments_, kept[k])) invocations_[k]["from"].buffer = main[kept[k]].buffer;
    for (std::size_t k = 0; k < results.size(); ++k) main[results_[k]].buffer = results[k];
    for (std::size_t k = 0; k < kept.size(); ++k) invocations_[k]["to"].buffer = main[kept[k]].buffer;
    std::span left(loaded_);
    for (Invocation& invocation : invocations_) {
      invocation.launch(left.first(invocation.procedures().size()));
      left = left.subspan(invocation.procedures().size());
    }
  }

  double flops() const override {
    if (!flops_) flops_ = counts().flops(invocations_.back().sizes().values);
    return *flops_;
  }

  std::string describe() const override {
    const std::string values = loop::text_of(invocations_.back().sizes().values);
    return to_string(counts()) + (values.empty() ? "" : "with " + values + "\n");
  }

 private:
  /// The graph has given the `inferred` results their dtypes before it knew any sizes.
  void require_room(const Invocation& main, const Names& inferred) const {
    LoopKernel::DTypes given = main.signature().dtypes;
    for (const std::string& name : inferred) given.erase(name);
    const loop::Widths widths = kernel_.impl().widths(given, main.sizes().magnitudes.by_name);
    for (const std::string& name : inferred)
      if (const DType needed = kernel_.impl().types(given, widths).dtype(name);
          needed != main.signature().dtypes.at(name))
        loop::refuse(kernel_.impl().nest.at(name).place,
                     fmt::format("on this mesh, '{}' may overflow {}", name,
                                 to_string(main.signature().dtypes.at(name))),
                     fmt::format("declare its dtype, as in '{}: {}'", name, to_string(needed)));
  }

  Counts counts() const { return kernel_.counts(invocations_.back().signature().dtypes); }

  const LoopKernel& kernel_;
  const Names& arguments_;
  const Names& results_;
  /// Those that fill the results which are kept, and then the kernel's own.
  std::vector<Invocation> invocations_;
  loop::LoadedLaunches loaded_;
  mutable std::optional<double> flops_;
};

class LoopCallable : public Callable {
 public:
  LoopCallable(LoopKernel kernel, Names arguments, Names results, const CallOptions& options)
      : Callable(options.name.empty() ? "loop kernel" : options.name, Kind::Kernel, std::move(results),
                 options.priority),
        kernel_(std::move(kernel)),
        nest_(kernel_.impl().nest),
        arguments_(std::move(arguments)),
        stated_(options.results),
        is_marked_(!options.name.empty() || options.priority != 0) {}

  Type result_type(int result, std::span<const Type> arguments, DType /*precision*/) const override {
    const loop::Variable& variable = nest_.at(results[result]);
    if (const auto own = std::ranges::find(arguments_, variable.name); own != arguments_.end())
      return arguments[own - arguments_.begin()];
    Type type = stated_.contains(variable.name) ? stated_.at(variable.name) : Type();
    const auto all = [&](auto part) {
      return std::ranges::all_of(arguments, [&](const Type& t) { return (t.*part).has_value(); });
    };
    if (!type.dtype && all(&Type::dtype))
      type.dtype = kernel_.impl().types(dtypes_of(arguments)).dtype(variable.name);
    if (!type.domain && all(&Type::domain)) type.domain = domain_of(variable, arguments);
    if (!type.shape && all(&Type::shape))
      type.shape = shape_of(variable, {arguments.begin(), arguments.end()});
    return type;
  }

  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override {
    Names inferred = results;
    std::erase_if(inferred, [&](const std::string& name) {
      return loop::has(arguments_, name) || (stated_.contains(name) && stated_.at(name).dtype);
    });
    return std::make_unique<PreparedLoops>(kernel_, arguments_, results, inferred, site);
  }

  std::optional<Expr> formula(int result, std::span<const Expr> arguments,
                              std::span<const Type> types) const override {
    std::map<std::string, Expr> given;
    for (std::size_t k = 0; k < arguments.size(); ++k) given.emplace(arguments_[k], arguments[k]);
    const auto values = loop::entrywise_values(kernel_.impl().plain, std::move(given));
    const Type type = result_type(result, types, DType::Float64);
    if (!values || !are_alike(types, type)) return {};
    const Expr value = cast(values->at(results[result]), *type.dtype);
    return is_marked_ ? keep(value, name, priority) : value;
  }

 private:
  /// Whether each argument is a number or has the result's type, and the kernel fits that on any mesh and
  /// computes in it throughout.
  bool are_alike(std::span<const Type> arguments, const Type& result) const {
    if (!is_real(*result.dtype)) return false;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const loop::Variable& variable = nest_.at(arguments_[k]);
      if (variable.rank() == 0 ? arguments[k] != Type(*result.dtype, Domain::scalar(), Shape{})
                               : arguments[k] != result || !fits_any_mesh(*variable.extents, *result.shape))
        return false;
    }
    const loop::VariableTypes& types = kernel_.impl().types(dtypes_of(arguments));
    return std::ranges::all_of(nest_.variables, [&](const loop::Variable& variable) {
      return types.dtype(variable.name) == result.dtype;
    });
  }

  bool fits_any_mesh(const std::vector<Expr>& extents, const Shape& shape) const {
    const int point_axes = static_cast<int>(extents.size()) - shape.rank();
    Names free;
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
      const Expr& extent = loop::bare(extents[axis]);
      if (axis >= point_axes && loop::literal_integer(extent) == shape.extents[axis - point_axes]) continue;
      if (extent.op() != Op::Input || loop::has(free, loop::name_of(extent))) return false;
      free.push_back(loop::name_of(extent));
    }
    return (point_axes == 1 || point_axes == 2) && loop::Set().within(nest_.assumptions);
  }

  LoopKernel::DTypes dtypes_of(std::span<const Type> arguments) const {
    LoopKernel::DTypes dtypes;
    for (std::size_t k = 0; k < arguments.size(); ++k)
      dtypes[arguments_[k]] = arguments[k].dtype.value_or(DType::Float64);
    for (const auto& [name, type] : stated_)
      if (type.dtype) dtypes.emplace(name, *type.dtype);
    return dtypes;
  }

  /// Inference shows one part of the types at a time. The domain and the shape each tell how many axes are
  /// the domain's.
  std::size_t point_axes(std::size_t argument, const Type& type) const {
    const loop::Variable& variable = nest_.at(arguments_[argument]);
    if (type.domain) return point_axes_in(variable, *type.domain);
    const std::size_t all = variable.extents->size() + variable.entry.value_or(Shape{}).extents.size();
    if (type.shape->extents.size() > all) kernel_.impl().check_axes(variable, type.shape->extents.size());
    return all - std::min(all, type.shape->extents.size());
  }

  /// The argument whose domain's extents the result starts with, and how many of them: all, or the elements'.
  std::pair<std::size_t, std::size_t> model_of(const loop::Variable& result,
                                               std::span<const Type> arguments) const {
    std::pair<std::size_t, std::size_t> best;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const std::vector<Expr>& extents = *nest_.at(arguments_[k]).extents;
      const auto alike =
          static_cast<std::size_t>(std::ranges::mismatch(extents, *result.extents).in1 - extents.begin());
      const std::size_t all = point_axes(k, arguments[k]),
                        axes = alike >= all ? all : std::min<std::size_t>(alike, 1);
      if (axes > best.second) best = {k, axes};
    }
    return best;
  }

  Domain domain_of(const loop::Variable& result, std::span<const Type> arguments) const {
    const auto [k, axes] = model_of(result, arguments);
    return axes == 0                             ? Domain::scalar()
           : axes == point_axes(k, arguments[k]) ? *arguments[k].domain
                                                 : Domain::element();
  }

  Shape shape_of(const loop::Variable& result, std::vector<Type> arguments) const {
    // How many axes a domain has depends on the mesh, so only the shapes may tell.
    for (Type& argument : arguments) argument.domain.reset();
    loop::GivenExtents known;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      loop::Extents& extents = known[arguments_[k]];
      extents.assign(point_axes(k, arguments[k]), -1);
      extents.insert(extents.end(), arguments[k].shape->extents.begin(), arguments[k].shape->extents.end());
    }
    const auto domain = stated_.contains(result.name) ? stated_.at(result.name).domain : std::nullopt;
    const loop::Set possible = loop::possible_parameters(nest_, {}, known) & nest_.assumptions;
    Shape shape;
    for (std::size_t axis = domain ? point_axes_in(result, *domain) : model_of(result, arguments).second;
         axis < result.extents->size(); ++axis) {
      const auto formula = loop::affine(result.extents->at(axis));
      const auto range = formula ? possible.range(*formula) : std::nullopt;
      if (!range || range->size() != 1 || range->first < 1 || range->first > INT32_MAX)
        throw TypeError("",
                        fmt::format("the shape of the result '{}' does not follow from the arguments' types",
                                    result.name),
                        "state its domain or its shape in CallOptions::results");
      shape.extents.push_back(static_cast<int>(range->first));
    }
    std::ranges::copy(entry_of(result, arguments).extents, std::back_inserter(shape.extents));
    return shape;
  }

  /// Shapes are inferred before dtypes. If guesses at those fail, prepare() finds a result that is no scalar.
  Shape entry_of(const loop::Variable& result, std::span<const Type> arguments) const try {
    return kernel_.impl().types(dtypes_of(arguments)).entry(result.name);
  } catch (const TypeError&) {
    return result.entry.value_or(Shape{});
  }

  LoopKernel kernel_;
  const loop::Nest& nest_;
  Names arguments_;
  std::map<std::string, Type> stated_;
  /// Whether a name or a priority asks for an instruction of its own.
  bool is_marked_;
};

}  // namespace

ByName<Expr> call(const LoopKernel& kernel, const NamedExprs& arguments, const CallOptions& options,
                  Here here) {
  const loop::Nest& nest = kernel.impl().nest;
  kernel.impl().check_names(names_of_arguments(arguments, here), here);
  Names names;
  std::vector<Expr> values;
  LoopParameters fixed;
  for (const auto& [name, value] : arguments) {
    if (!kernel.impl().is_parameter(name)) {
      names.push_back(name);
      values.push_back(value);
    } else if (const auto number = constant_integer(value); !number) {
      loop::refuse(here, fmt::format("the parameter '{}' is not a whole number that is known now", name),
                   fmt::format("pass a number; if it is only used in subscripts, declare '{}: int32'", name));
    } else if (!nest.fixed.contains(name) || nest.fixed.at(name) != *number) {
      fixed[name] = *number;
    }
  }
  const LoopKernel called = fixed.empty() ? kernel : kernel.fix(fixed);
  return call_by_name(std::make_shared<LoopCallable>(called, names, results_of(nest), options), values,
                      options, here);
}

}  // namespace opflow
