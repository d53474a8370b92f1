#include <opflow/io/checkpoint/saved_file.hpp>

#include <fstream>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/earlier_files.hpp>
#include <opflow/io/checkpoint/format.hpp>
#include <opflow/io/checkpoint/reader.hpp>

namespace opflow {
namespace {

namespace fs = std::filesystem;
using namespace checkpoint_format;

constexpr std::string_view kGiveCheckpoint = "give one of the checkpoint-*.h5 files of a run's output folder";

hdf5::Handle open_readable(const fs::path& file) {
  if (is_hdf5(file)) return hdf5::open_file(file);
  std::error_code error;
  if (fs::is_regular_file(file, error) && !std::ifstream(file)) error.assign(errno, std::generic_category());
  const std::string cause = error ? "cannot read the file: " + error.message()
                                  : "this is no checkpoint, or its start is damaged: it is not an HDF5 file";
  throw InputError(file.string(), cause, kGiveCheckpoint);
}

void check_version(hid_t root, const fs::path& file) {
  if (!hdf5::has_attribute(root, kVersionName))
    throw InputError(file.string(), "this HDF5 file is no checkpoint of opflow", kGiveCheckpoint);
  if (const auto version = hdf5::attribute<std::int64_t>(root, kVersionName); version > kVersion)
    throw InputError(file.string(),
                     fmt::format("the checkpoint has format version {}, and this opflow reads up to {}",
                                 version, kVersion),
                     "use a newer opflow");
}

}  // namespace

bool is_hdf5(const fs::path& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  return first_bytes(file, kSignature.size()) == kSignature;
}

SavedFile::SavedFile(fs::path path, Communicator ranks) : path_(std::move(path)), ranks_(std::move(ranks)) {
  reading([&] { check_version(root_.emplace(open_readable(path_)), path_); });
}

std::vector<hdf5::ArrayHeader> SavedFile::arrays(const char* group) const {
  return inspect([&](hid_t root) {
    const hdf5::Handle parent = hdf5::open(root, group);
    std::vector<hdf5::ArrayHeader> headers;
    for (const std::string& name : hdf5::members(parent)) headers.push_back(hdf5::read_header(parent, name));
    return headers;
  });
}

std::vector<double> SavedFile::read_slab(const char* group, const hdf5::ArrayHeader& array) const {
  return read(group, array, ranks_);
}

std::vector<double> SavedFile::read_whole(const char* group, const hdf5::ArrayHeader& array) const {
  return read(group, array, Communicator());
}

std::vector<double> SavedFile::read(const char* group, const hdf5::ArrayHeader& array,
                                    const Communicator& sharers) const {
  const Slab rows = slab_of(array.extents[0], sharers);
  std::vector<double> values = inspect([&](hid_t root) {
    return group ? hdf5::read_rows(hdf5::open(root, group), array, rows) : hdf5::read_rows(root, array, rows);
  });
  if (hdf5::checksum(array, rows.first, values, sharers) != array.checksum)
    refuse(fmt::format("the values of '{}' do not match their checksum", array.name));
  return values;
}

void SavedFile::require(bool holds, std::string_view name) const {
  if (!holds) refuse(fmt::format("'{}' does not fit the rest of the file", name));
}

void SavedFile::reading(const std::function<void()>& action) const {
  ranks_.agree([&] {
    const hdf5::Silence silence;
    try {
      action();
    } catch (const hdf5::Failure& failure) {
      refuse(failure.what());
    }
  });
}

void SavedFile::refuse(std::string_view damage) const {
  throw InputError(name(), fmt::format("the checkpoint is damaged: {}", damage),
                   "use an earlier checkpoint, or copy this one again from its source");
}

}  // namespace opflow
