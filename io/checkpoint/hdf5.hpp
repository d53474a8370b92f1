// The little of HDF5 that opflow's files need: attributes, groups, and arrays that are checked row by row.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <utility>

#include <hdf5.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/type.hpp>
#include <opflow/io/checkpoint/row_map.hpp>

namespace opflow::hdf5 {

/// Its message is a cause alone: the caller knows the file, and what to do about it.
class Failure : public Error {
 public:
  using Error::Error;
};

/// While one lives, HDF5 prints no error stack for this thread.
class Silence {
 public:
  Silence();
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence();

 private:
  H5E_auto2_t printer_ = nullptr;
  void* stream_ = nullptr;
};

/// Whether it was built to be called from several threads at once.
bool is_thread_safe();

/// Owns an identifier of any kind.
class Handle {
 public:
  /// Throws a Failure if `id` reports one.
  explicit Handle(hid_t id);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// A file without the values of its arrays: its first bytes, and the size of all of it.
struct Outline {
  std::string start;
  std::int64_t size = 0;
};

/// Has `fill` make one in memory, with arrays whose headers need `room`. HDF5 is kept from the disk because
/// it does not survive a failed write: it cannot close the file, and crashes when the program ends.
Outline outline_file(const std::filesystem::path& path, std::size_t room,
                     const std::function<void(hid_t)>& fill);
Handle open_file(const std::filesystem::path& path);

/// Members' names may be any text. They are listed in the order in which they were made.
Handle create_group(hid_t parent, const std::string& name);
Handle open(hid_t parent, const std::string& name);
std::vector<std::string> members(hid_t group);
bool has_member(hid_t group, const char* name);

/// The groups that lead from the root to one. The root's own path is empty.
using Path = std::vector<std::string>;
Path below(Path path, std::string name);
Handle open_group(hid_t root, const Path& path);

bool has_attribute(hid_t object, const char* name);
// For std::int64_t and double.
template <class T>
void set_attribute(hid_t object, const char* name, T value);
template <class T>
T attribute(hid_t object, const char* name);
void set_text_attribute(hid_t object, const char* name, std::string_view text);

/// A text of any length, as an array of bytes with a checksum. It must be made before all other arrays.
void write_text(hid_t parent, const char* name, std::string_view text);
/// Empty if there is none.
std::string read_text(hid_t parent, const char* name);

/// Texts in UTF-8, as an array of one length. It too must be made before the arrays of numbers.
void write_strings(hid_t parent, const char* name, const std::vector<std::string>& texts);

/// Of a contiguous array of float32 or float64.
struct ArrayHeader {
  std::string name;
  DType dtype = DType::Float64;
  /// The first is the number of rows.
  std::vector<std::int64_t> extents;
  /// A sum over the rows, so that processes can write or read rows of their own and add up their shares.
  std::int64_t checksum = 0;

  /// The values in a row.
  std::int64_t width() const;
  /// Bytes that are enough for HDF5's records of it.
  std::size_t room() const;
};

/// Returns where in the file its values belong.
std::int64_t reserve_array(hid_t parent, const ArrayHeader& header);
/// Keeps so many bytes free behind the last array, for as long as the handle lives.
struct Gap {
  Handle holder;
  std::int64_t offset;
};
Gap reserve_gap(hid_t file, std::int64_t bytes);
bool is_empty(hid_t parent, const std::string& name);
/// There is at least one row, and the file has room for all values.
ArrayHeader read_header(hid_t parent, const std::string& name);
/// Leaves it to the caller to compare checksums.
std::vector<double> read_rows(hid_t parent, const ArrayHeader& header, Slab rows);

/// Collective. That of a whole array, of which each rank gives its rows from `first` on.
std::int64_t checksum(const ArrayHeader& header, std::int64_t first, std::span<const double> values,
                      const Communicator& ranks);

}  // namespace opflow::hdf5
