// Reductions and scans that are called by themselves.
#include <opflow/arrays/accumulation.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/arrays/calling_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/names.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

using sweep::Placement;

/// Checks one call's arguments and outputs, and launches it.
class ArrayCall {
 public:
  ArrayCall(Accumulation::Impl& impl, const Operands& arguments, const ReductionOptions& options)
      : impl_(impl), definition_(impl.definition), place_(to_string(definition_.place)), options_(options) {
    take_arguments(arguments);
    take_outputs();
    signature_.mapping = options.mapping;
    signature_.precision = precision();
  }

  ByName<Array> run() {
    const Device device = find_device();
    find_positions();
    const Progression positions = select_positions();
    place_sources();

    std::vector<std::pair<std::string, Array>> results;
    std::vector<Array> written;
    for (std::size_t k = 0; const Type& type : member_types()) {
      const sweep::Definition::Part& member = definition_.members[k++];
      results.emplace_back(member.name, output(member, type, device));
      written.push_back(place_target(member.name, results.back().second, type.shape->rank()));
    }
    launch(device.impl().processor(), positions);
    for (std::size_t k = 0; k < written.size(); ++k) results[k].second.assign(written[k]);
    return ByName<Array>(std::move(results));
  }

 private:
  [[noreturn]] void fail(std::string_view cause, std::string_view fix) const {
    throw InputError(place_, cause, fix);
  }

  void take_arguments(const Operands& arguments) {
    definition_.require_arguments(names_of(arguments));
    for (const auto& [name, operand] : arguments) {
      if (const auto& array = operand.impl().array) arrays_.emplace(name, *array);
      if (definition_.inputs.contains(name)) used_.emplace(name, operand);
    }
  }

  void take_outputs() {
    const std::vector<std::string> members = definition_.member_names();
    for (const auto& [given, array] : options_.into) {
      const std::string name = given.empty() && members.size() == 1 ? members[0] : given;
      if (std::ranges::count(members, name) == 0)
        fail(name.empty() ? "an output has no name"
                          : fmt::format("there is no member '{}' for an output", name),
             suggest(name, members));
      for (const auto& [other, taken] : outputs_)
        if (other == name || (same_view(taken, array) && array.size() > 0))
          fail(fmt::format("the outputs '{}' and '{}' are one", other, name),
               "give each member an array of its own");
      require_distinct_entries(array, place_);
      outputs_.emplace(name, array);
    }
  }

  DType precision() const {
    std::vector<DType> dtypes;
    for (const auto* some : {&arrays_, &outputs_})
      for (const auto& [name, array] : *some) dtypes.push_back(array.dtype());
    return precision_of(dtypes);
  }

  Device find_device() const {
    const auto& first = arrays_.empty() ? outputs_ : arrays_;
    Device device = first.empty() ? Device::preferred() : first.begin()->second.device();
    for (const auto& [name, array] : arrays_)
      require_device(array, device, fmt::format("'{}'", name), place_);
    for (const auto& [name, array] : outputs_) require_device(array, device, "an output", place_);
    if (options_.subset) require_device(*options_.subset, device, "the subset", place_);
    return device;
  }

  int tensor_axes(const std::string& name) const {
    const auto input = definition_.inputs.find(name);
    return input == definition_.inputs.end() ? 0 : input->second.shape.value_or(Shape{}).rank();
  }

  /// Arrays that no map uses count too: one may be there only to give the length.
  void find_positions() {
    std::string leader;
    for (const auto& [name, array] : arrays_) {
      const int axes = array.rank() - tensor_axes(name);
      if (axes < 0 || (axes < array.rank() && !std::ranges::equal(definition_.inputs.at(name).shape->extents,
                                                                  std::span(array.extents()).subspan(axes))))
        fail(fmt::format("'{}' has the extents {}, but is used with the shape {}", name,
                         extents_text(array.extents()), to_string(*definition_.inputs.at(name).shape)),
             "its last axes are those of the shape");
      const Array::Extents own(array.extents().begin(), array.extents().begin() + axes);
      if (positions_.empty()) std::tie(leader, positions_) = std::pair(name, own);
      if (!own.empty() && own != positions_)
        fail(fmt::format("'{}' has its entries at {} places, but '{}' at {}", leader,
                         extents_text(positions_), name, extents_text(own)),
             "slice or reshape one of them");
    }
    if (!arrays_.empty()) return;
    if (definition_.is_scan || options_.over.start.value_or(0) < 0 || options_.over.stop.value_or(-1) < 0 ||
        options_.over.step < 0)
      fail("no argument is an array, so the length is unknown",
           definition_.is_scan ? "pass an array"
                               : "pass an array, or give `over` a range that counts up from 0 or more");
    positions_ = {INT64_MAX};
  }

  Progression select_positions() {
    const std::int64_t count = count_entries(positions_, place_);
    const Progression positions =
        resolve(options_.over, options_.subset ? options_.subset->size() : count, place_);
    signature_.is_stepped = positions.step != 1;
    if (!options_.subset) return positions;

    check_subset(*options_.subset, count);
    const Placement subset = sweep::place(*options_.subset);
    signature_.subset = subset.pattern;
    sources_ = subset.arguments;
    return positions;
  }

  void check_subset(const Array& subset, std::int64_t count) const {
    if (!is_integer(subset.dtype()))
      fail(fmt::format("the subset is of {}", to_string(subset.dtype())),
           "list the positions as integers; for a mask, use where() in a map");
    static const auto* const ends =
        new Reduction({{"least", "i", "min(a.least, b.least)", "inf()", DType::Int64},
                       {"most", "i", "max(a.most, b.most)", -1, DType::Int64}});
    const ByName<Array> found = (*ends)({{"i", subset}}, {.over = options_.over});
    const auto least = found["least"].value<std::int64_t>(), most = found["most"].value<std::int64_t>();
    if (least < 0 || most >= count)
      fail(fmt::format("the subset lists the position {}, but there are {} entries", least < 0 ? least : most,
                       count),
           "positions count from 0");
  }

  /// An array without positions of its own is the same at all.
  Array at_all_positions(const Array& array, int axes) const {
    if (array.rank() > axes) return array;
    Array::Extents extents = array.extents(), strides = array.strides();
    extents.insert(extents.begin(), positions_.begin(), positions_.end());
    strides.insert(strides.begin(), positions_.size(), 0);
    return array.view(extents, strides, array.offset());
  }

  void place_sources() {
    for (const auto& [name, operand] : used_) {
      const auto& array = operand.impl().array;
      const Placement source =
          array ? sweep::place(at_all_positions(*array, tensor_axes(name)), tensor_axes(name))
                : sweep::place_number(operand, signature_.precision);
      signature_.sources[name] = source.pattern;
      sources_.insert(sources_.end(), source.arguments.begin(), source.arguments.end());
    }
  }

  const std::vector<Type>& member_types() const {
    std::map<std::string, DType> outputs;
    for (const auto& [name, array] : outputs_) outputs[name] = array.dtype();
    return impl_.member_types.get({signature_.sources, outputs, signature_.precision}, [&] {
      return sweep::member_types(definition_, signature_.source_types(), outputs, signature_.precision);
    });
  }

  Array output(const sweep::Definition::Part& member, const Type& type, const Device& device) const {
    const std::string& name = member.name;
    Array::Extents extents = definition_.is_scan ? positions_ : Array::Extents();
    extents.insert(extents.end(), type.shape->extents.begin(), type.shape->extents.end());
    if (!outputs_.contains(name)) {
      Array made = Array::uninitialized(*type.dtype, extents, device);
      made.impl().is_inferred = !member.dtype;
      return made;
    }
    const Array& given = outputs_.at(name);
    if (given.extents() != extents || given.dtype() != type.dtype)
      fail(fmt::format("the output for '{}' is of {} with the extents {}, but the result is of {} with {}",
                       name, to_string(given.dtype()), extents_text(given.extents()), to_string(*type.dtype),
                       extents_text(extents)),
           "pass such an array, or a view such as totals[0]");
    return given;
  }

  /// Whether the kernels can write the output while they read the arguments and write the other outputs.
  bool is_safe_target(const std::string& name, const Array& target, int axes) {
    if (!definition_.is_scan && !target.is_contiguous()) return false;
    if (options_.subset && may_overlap(target, *options_.subset)) return false;
    for (const auto& [other, array] : outputs_)
      if (other != name && may_overlap(target, array)) return false;
    for (const auto& [other, array] : arrays_) {
      if (!may_overlap(target, array)) continue;
      if (!definition_.is_scan || !same_view(target, array) || tensor_axes(other) != axes) return false;
      signature_.in_place = true;
    }
    return true;
  }

  /// Gives the array that the kernels write.
  Array place_target(const std::string& name, const Array& result, int axes) {
    Array written = is_safe_target(name, result, axes)
                        ? result
                        : Array::uninitialized(result.dtype(), result.extents(), result.device());
    const Placement target = sweep::place(written, axes);
    signature_.targets.push_back(target.pattern);
    targets_.insert(targets_.end(), target.arguments.begin(), target.arguments.end());
    return written;
  }

  void launch(Processor& processor, const Progression& positions) const {
    const std::scoped_lock lock(impl_.mutex);
    sweep::Sweep& sweep =
        impl_.sweeps.try_emplace({&processor, signature_}, processor, definition_, signature_).first->second;
    // Any kernel may shrink the groups, and so change the rounding. That must come before the first result.
    sweep.build(sweep.tiling().group_size > 1 ? INT64_MAX : positions.count);
    sweep.launch(positions, sources_, targets_);
  }

  Accumulation::Impl& impl_;
  const sweep::Definition& definition_;
  std::string place_;
  const ReductionOptions& options_;
  Operands used_;
  std::map<std::string, Array> arrays_;
  std::map<std::string, Array> outputs_;
  /// The arrays' extents, without those of their tensors.
  Array::Extents positions_;
  sweep::Signature signature_;
  sweep::Arguments sources_;
  sweep::Arguments targets_;
};

}  // namespace

Accumulation::Accumulation(const std::vector<Member>& members, const std::optional<ScanKind>& scan,
                           const Place& place)
    : impl_(std::make_shared<Impl>(sweep::Definition(members, scan, place))) {}

ByName<Array> Reduction::operator()(const Operands& arguments, const ReductionOptions& options) const {
  return ArrayCall(impl(), arguments, options).run();
}

ByName<Array> Scan::operator()(const Operands& arguments, const ScanOptions& options) const {
  return ArrayCall(impl(), arguments, {.into = options.into, .mapping = options.mapping}).run();
}

}  // namespace opflow
