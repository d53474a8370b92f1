// Copies between views, on their device.
#include <fmt/core.h>

#include <opflow/arrays/access.hpp>
#include <opflow/arrays/array_impl.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/memo.hpp>
#include <opflow/core/types/promotion.hpp>
#include <opflow/solver/device_impl.hpp>

namespace opflow {
namespace {

using sweep::AccessPattern;

/// Takes the number of entries, the source and the target. Each work-item copies `run` entries.
code::Procedure copy_procedure(const AccessPattern& from, const AccessPattern& to, int group_size, int run) {
  code::Builder code(group_size);
  const code::Term count = code.parameter("count", {DType::Int64});
  const sweep::Access source(code, from), target(code, to, code::Memory::Global);
  const int tile = group_size * run;
  const code::Term begin = code.let("begin", code::convert(code::group_id(), {DType::Int64}) * tile);
  const code::Term end = code.let("end", code::apply(Function::Min, {begin + tile, count}));
  code.loop("i", begin + code::local_id(), end, group_size, [&](const code::Term& i) {
    code::Item parts = source.load(sweep::Positions::from(i));
    parts.resize(to.scalars(), 0);
    for (code::Term& part : parts) part = code::convert(part, {real_part(to.dtype)});
    target.store(sweep::Positions::from(i), parts);
  });
  return code.finish();
}

struct Copier {
  std::unique_ptr<Loaded> kernel;
  /// Entries for each group.
  int tile;
};

Copier load_copier(Processor& processor, const AccessPattern& from, const AccessPattern& to) {
  const DeviceTraits& traits = processor.traits();
  const int run = traits.is_gpu ? 4 : 4096;
  for (int group_size = traits.is_gpu ? std::min(256, traits.max_group_size) : 1;;) {
    ++requests().kernels;
    std::unique_ptr<Loaded> kernel = processor.load(copy_procedure(from, to, group_size, run));
    if (kernel->largest_group() >= group_size) return {std::move(kernel), group_size * run};
    group_size = kernel->largest_group();
  }
}

}  // namespace

Array Array::copy(std::optional<DType> dtype) const {
  Array result = uninitialized(dtype.value_or(dtype_), extents_, device());
  result.assign(*this);
  return result;
}

void Array::assign(const Array& source) const {
  constexpr std::string_view kPlace = "Array::assign";
  require_device(source, device(), "the source", kPlace);
  require_distinct_entries(*this, kPlace);
  if (source.rank() > 0 && source.extents_ != extents_)
    throw InputError(kPlace,
                     fmt::format("the source has the extents {}, and the target {}",
                                 extents_text(source.extents_), extents_text(extents_)),
                     "slice or reshape one of them");
  if (is_complex(source.dtype_) && !is_complex(dtype_))
    throw InputError(kPlace,
                     fmt::format("{} has no room for the imaginary parts of {}", to_string(dtype_),
                                 to_string(source.dtype_)),
                     "copy to a complex dtype");
  if (size() == 0 || same_view(source, *this)) return;
  if (may_overlap(source, *this)) return assign(source.copy());

  const sweep::Placement from =
      sweep::place(source.rank() > 0 ? source : source.view(extents_, Extents(rank()), source.offset_));
  const sweep::Placement to = sweep::place(*this);
  Processor& processor = device().impl().processor();
  // Never destroyed, since drivers may be gone before static objects are.
  static auto* const copiers = new Memo<std::tuple<Processor*, AccessPattern, AccessPattern>, Copier>;
  const auto& [kernel, tile] = copiers->get({&processor, from.pattern, to.pattern},
                                            [&] { return load_copier(processor, from.pattern, to.pattern); });
  sweep::Arguments arguments{integer_argument(size())};
  arguments.insert(arguments.end(), from.arguments.begin(), from.arguments.end());
  arguments.insert(arguments.end(), to.arguments.begin(), to.arguments.end());
  kernel->launch({(size() + tile - 1) / tile, 1, 1}, arguments);
}

}  // namespace opflow
