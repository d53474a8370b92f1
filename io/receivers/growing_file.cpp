#include <opflow/io/receivers/growing_file.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>

namespace opflow {
namespace {

/// The records of all arrays fit in the file's first page, which a kill does not tear.
constexpr std::size_t kRoomForRecords = 7 << 10;
constexpr std::int64_t kLeastRoom = 64 << 10;

std::int64_t bytes_of_row(const hdf5::ArrayHeader& header) {
  return header.width() * std::int64_t{sizeof(double)};
}

}  // namespace

GrowingFile::GrowingFile(std::filesystem::path path, std::function<void(hid_t)> describe,
                         std::vector<Array> arrays)
    : path_(std::move(path)), describe_(std::move(describe)) {
  std::vector<Part> parts;
  for (auto& [name, extents, values] : arrays) {
    extents.insert(extents.begin(), 0);
    parts.push_back({.header = {name, DType::Float64, extents}, .waiting = std::move(values)});
  }
  rewrite(std::move(parts));
}

void GrowingFile::append(std::size_t array, std::span<const double> rows) {
  parts_[array].waiting.insert(parts_[array].waiting.end(), rows.begin(), rows.end());
}

std::size_t GrowingFile::waiting_bytes() const {
  std::size_t bytes = 0;
  for (const Part& part : parts_) bytes += std::span(part.waiting).size_bytes();
  return bytes;
}

std::pair<hdf5::Outline, std::vector<FilePiece>> GrowingFile::take_in(std::vector<Part>& parts) const {
  std::vector<FilePiece> pieces;
  const auto fill = [&](hid_t file) {
    describe_(file);
    std::vector<hdf5::Gap> gaps;
    std::int64_t end = 0;
    for (auto& [header, capacity, waiting] : parts) {
      std::int64_t& rows = header.extents[0];
      header.checksum += hdf5::checksum(header, rows, waiting, {});
      rows += std::ssize(waiting) / header.width();
      const std::int64_t offset = hdf5::reserve_array(file, header), bytes = rows * bytes_of_row(header);
      ensure(rows == 0 || end == 0 || offset == end, "each array starts where the room of the last one ends");
      pieces.push_back({offset + bytes - std::ssize(waiting) * std::int64_t{sizeof(double)},
                        std::as_bytes(std::span(waiting))});
      if (&header == &parts.back().header) break;
      const std::int64_t room = (capacity - rows) * bytes_of_row(header);
      end = gaps.emplace_back(hdf5::reserve_gap(file, room)).offset + room;
    }
  };
  const hdf5::Silence silence;
  hdf5::Outline outline = hdf5::outline_file(path_, kRoomForRecords, fill);
  return {std::move(outline), std::move(pieces)};
}

void GrowingFile::rewrite(std::vector<Part> parts) {
  for (auto& [header, capacity, waiting] : parts)
    capacity = 4 * std::ssize(waiting) / header.width() + kLeastRoom / bytes_of_row(header) + 1;
  auto [outline, pieces] = take_in(parts);
  replace_shared_file({}, path_, outline.start, outline.size, pieces);
  keep(std::move(parts), std::move(outline.start));
}

void GrowingFile::keep(std::vector<Part> parts, std::string start) {
  for (Part& part : parts) part.waiting = {};
  parts_ = std::move(parts);
  start_ = std::move(start);
}

void GrowingFile::commit() try {
  if (waiting_bytes() == 0) return;
  std::vector<Part> parts = parts_;
  const auto is_full = [](const Part& part) {
    return part.header.extents[0] + std::ssize(part.waiting) / part.header.width() >= part.capacity;
  };
  if (std::any_of(parts.begin(), parts.end() - 1, is_full)) {
    const hdf5::Silence silence;
    const hdf5::Handle file = hdf5::open_file(path_);
    for (auto& [header, capacity, waiting] : parts) {
      const std::vector<double> written = read_checked(file, header.name);
      waiting.insert(waiting.begin(), written.begin(), written.end());
      header.extents[0] = header.checksum = 0;
    }
    return rewrite(std::move(parts));
  }
  auto [outline, pieces] = take_in(parts);
  ensure(outline.start.size() == start_.size(), "the records of a file keep their size");
  const auto same =
      std::mismatch(start_.rbegin(), start_.rend(), outline.start.rbegin()).first - start_.rbegin();
  extend_file(path_, outline.size, pieces, std::string_view(outline.start).substr(0, start_.size() - same));
  keep(std::move(parts), std::move(outline.start));
} catch (const hdf5::Failure& failure) {
  throw RunError(path_.string(), "cannot add to the file: " + failure.cause(),
                 "leave it alone during the run");
}

std::vector<double> read_checked(hid_t file, const std::string& name) {
  if (hdf5::is_empty(file, name)) return {};
  const hdf5::ArrayHeader header = hdf5::read_header(file, name);
  std::vector<double> values = hdf5::read_rows(file, header, {0, header.extents[0]});
  if (hdf5::checksum(header, 0, values, {}) != header.checksum)
    throw hdf5::Failure(fmt::format("the values of '{}' do not match their checksum", name));
  return values;
}

}  // namespace opflow
