#include <opflow/scheduler/backend.hpp>

namespace opflow {
namespace {

/// Of the entries, with ghosts and padding.
std::int64_t end_of(const Indexing& segment, std::int64_t slots) {
  return segment.start + segment.padded(slots) * segment.stride;
}

}  // namespace

std::vector<Segment> Backend::segments(const ArrayType& type) const {
  std::vector<Segment> all;
  for (int b = 0; b < space_.block_count(); ++b) {
    Indexing next = indexing(type, space_.blocks[b].element);
    if (b > 0) next.start = end_of(all.back().indexing, space_.slots(type, b - 1));
    all.push_back({std::move(next), space_.elements(type, b)});
  }
  return all;
}

std::size_t Backend::bytes(const ArrayType& type) const {
  const Indexing last = segments(type).back().indexing;
  const std::int64_t entries = end_of(last, space_.slots(type, space_.block_count() - 1));
  // OpenCL copies no empty buffer, which a rank without elements would have.
  return (entries > 0 ? entries : end_of(last, 1)) * size_of(type.dtype);
}

double Interval::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace opflow
