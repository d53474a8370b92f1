#include <opflow/backends/opencl/layout.hpp>

#include <bit>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parallel.hpp>

namespace opflow::opencl {
namespace {

std::int64_t padded(std::int64_t elements) {
  return (elements + kElementMultiple - 1) / kElementMultiple * kElementMultiple;
}

}  // namespace

ArrayLayout::ArrayLayout(const Layout& layout, const ArrayType& type, const ReferenceElement& element)
    : layout_(type.extent == Extent::Uniform ? Layout{} : layout),
      type_(type),
      points_(point_count(type.extent, element)),
      stored_points_(round_up(points_, type.extent == Extent::Node ? layout.node_multiple : 1)),
      stride_(round_up(stored_points_ * type.components, access_width(run_of(0)))) {}

/// Runs are powers of two, longest first, which keeps each one aligned. Four reals of eight bytes let a
/// neighbour read whole sectors, but only pay where no shorter run is left over.
int ArrayLayout::longest_run() const { return type_.components % 4 == 0 || size_of(type_.dtype) < 8 ? 4 : 2; }

ArrayLayout::Run ArrayLayout::run_of(int component) const {
  if (layout_.lanes > 1) return {0, type_.components, 0};
  const int longest = longest_run();
  for (int first = component / longest * longest;;) {
    const int length = std::min<int>(longest, std::bit_floor<unsigned>(type_.components - first));
    if (component < first + length) return {first, length, first * stored_points_};
    first += length;
  }
}

code::Term ArrayLayout::offset(const code::Term& point, const code::Term& component) const {
  if (layout_.lanes > 1) return point * type_.components + component;
  const auto in_runs_of = [&](int length) {
    return (component / length * stored_points_ + point) * length + component % length;
  };
  code::Term found = in_runs_of(longest_run());
  for (int length = longest_run() / 2; length > 0; length /= 2)
    if (type_.components & length)
      found = code::apply(Function::Where, {component < type_.components / (2 * length) * 2 * length, found,
                                            in_runs_of(length)});
  return found;
}

int ArrayLayout::access_width(const Run& run) const {
  return layout_.lanes > 1 ? 1 : std::min(run.length, kWidestAccess / size_of(type_.dtype));
}

std::int64_t ArrayLayout::stored_elements(std::int64_t elements) const {
  return type_.extent == Extent::Uniform ? 1 : padded(elements);
}

std::size_t ArrayLayout::bytes(std::int64_t elements) const {
  return static_cast<std::size_t>(stored_elements(type_.elements ? type_.elements : elements)) * stride_ *
         size_of(type_.dtype);
}

std::int64_t ArrayLayout::index(std::int64_t element, int point, int component) const {
  const Run run = run_of(component);
  return start_of(element) +
         std::int64_t{run.offset + point * run.length + component - run.first} * layout_.lanes;
}

/// Calls visit(plain index, stored index) for the first `visited` elements.
template <class Visit>
void ArrayLayout::for_each_entry(std::int64_t elements, std::int64_t visited, Visit visit) const {
  std::vector<std::int64_t> offsets;
  for (int point = 0; point < points_; ++point)
    for (int c = 0; c < type_.components; ++c) offsets.push_back(index(0, point, c));
  constexpr std::int64_t kGrain = 4096;
  parallel_ranges(visited, kGrain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t e = begin; e < end; ++e) {
      const std::int64_t plain = std::min(e, elements - 1) * std::ssize(offsets);
      const std::int64_t stored = start_of(e);
      for (std::int64_t i = 0; i < std::ssize(offsets); ++i) visit(plain + i, stored + offsets[i]);
    }
  });
}

void ArrayLayout::pack(std::span<const double> values, void* memory) const {
  const std::int64_t elements = std::ssize(values) / (points_ * type_.components);
  for_each_entry(elements, stored_elements(elements), [&](std::int64_t plain, std::int64_t stored) {
    if (type_.dtype == DType::Float64)
      static_cast<double*>(memory)[stored] = values[plain];
    else
      kernel::store(memory, stored, type_.dtype, kernel::to_word(values[plain], type_.dtype));
  });
}

void ArrayLayout::unpack(const void* memory, std::span<double> values) const {
  const std::int64_t elements = std::ssize(values) / (points_ * type_.components);
  for_each_entry(elements, elements, [&](std::int64_t plain, std::int64_t stored) {
    values[plain] = type_.dtype == DType::Float64
                        ? static_cast<const double*>(memory)[stored]
                        : kernel::to_double(kernel::load(memory, stored, type_.dtype), type_.dtype);
  });
}

/// A work-item has one point of one element. Padding gets copies, as in pack().
Reordering ArrayLayout::reordering(std::int64_t elements, bool to_plain, int group_size) const {
  using code::Term;
  code::Builder code(group_size);
  const DType dtype = code::storage_of(type_.dtype);
  const Term from = code.parameter("from", {dtype, 1, code::Memory::GlobalReadOnly});
  const Term to = code.parameter("to", {dtype, 1, code::Memory::Global});
  const Term count = code.parameter("elements", {DType::Int64});
  const int points = to_plain ? points_ : stored_points_, lanes = layout_.lanes;
  const auto wide = [](const Term& term) { return code::convert(term, {DType::Int64}); };
  const auto least = [&](const Term& a, const Term& b) {
    return code::apply(Function::Min, {wide(a), wide(b)});
  };

  const Term item = code.let("item", wide(code::group_id()) * group_size + code::local_id());
  const Term element = code.let("element", item / points), point = code.let("point", item % points);
  code.when(
      element < (to_plain ? count : (count + (kElementMultiple - 1)) / kElementMultiple * kElementMultiple),
      [&] {
        const Term plain = code.let(
            "plain", (least(element, count - 1) * points_ + least(point, points_ - 1)) * type_.components);
        const Term block = code.let("block", element / lanes * (stride_ * lanes) + element % lanes);
        for (int c = 0; c < type_.components; ++c) {
          const Run run = run_of(c);
          const Term stored = block + (point * run.length + (run.offset + c - run.first)) * lanes;
          code.assign(to[to_plain ? plain + c : stored], from[to_plain ? stored : plain + c]);
        }
      });
  const std::int64_t items = (to_plain ? elements : padded(elements)) * points;
  return {code.finish(), (items + group_size - 1) / group_size, elements};
}

std::vector<std::uint32_t> pack_links(const Space& space) {
  constexpr std::int64_t kMostElements = (std::int64_t{1} << 32) / kLinkRows - kElementMultiple;
  const std::int64_t elements = space.mesh.element_count(), faces = space.element.faces;
  if (space.slots() > kMostElements)
    throw InputError("mesh",
                     fmt::format("{} elements are more than the {} that an OpenCL device can index", elements,
                                 kMostElements),
                     "use a coarser mesh at a higher order");

  std::vector<std::uint32_t> packed(padded(elements) * faces);
  for (std::int64_t face = 0; face < std::ssize(packed); ++face) {
    const Link link = space.links[std::min(face / faces, elements - 1) * faces + face % faces];
    packed[face] = static_cast<std::uint32_t>(link.element) * kLinkRows +
                   link.face * space.element.orientations + link.orientation;
  }
  return packed;
}

}  // namespace opflow::opencl
