#include <opflow/backends/opencl/layout.hpp>

#include <bit>
#include <utility>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow::opencl {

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

Indexing ArrayLayout::indexing() const {
  if (type_.extent == Extent::Uniform) return Indexing::plain(type_.dtype, 1, type_.components);
  Indexing indexing{type_.dtype, points_, {}, stride_, layout_.lanes, stored_points_, kElementMultiple};
  for (int c = 0; c < type_.components; ++c) {
    const Run run = run_of(c);
    indexing.components.push_back({run.offset + c - run.first, run.length});
  }
  return indexing;
}

LinkRows::LinkRows(std::span<const ReferenceElement* const> elements) {
  for (const ReferenceElement* element : elements)
    first.push_back(std::exchange(count, count + element->faces * element->orientations));
  count = round_up(count, 32);
}

std::vector<std::uint32_t> pack_links(const Space& space, int block) {
  const LinkRows rows(space.reference_elements());
  const Space::Block& own = space.blocks[block];
  const std::int64_t most = (std::int64_t{1} << 32) / rows.count - kElementMultiple;
  if (std::int64_t{own.elements} + own.ghosts > most)
    throw InputError("mesh",
                     fmt::format("{} {} are more than the {} that an OpenCL device can index", own.elements,
                                 own.element.shape.plural(), most),
                     "use a coarser mesh at a higher order, or more ranks");

  std::vector<std::uint32_t> packed;
  const std::int32_t padded = round_up(own.elements, kElementMultiple);
  packed.reserve(std::size_t{1} * padded * own.element.faces);
  for (std::int32_t e = 0; e < padded; ++e)
    for (int face = 0; face < own.element.faces; ++face) {
      const Link& link = space.link(block, std::min(e, own.elements - 1), face);
      const auto [other, slot] = space.slot_of(link.element);
      packed.push_back(static_cast<std::uint32_t>(slot) * rows.count + rows.first[other] +
                       link.face * space.blocks[other].element.orientations + link.orientation);
    }
  return packed;
}

}  // namespace opflow::opencl
