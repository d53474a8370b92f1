// The little of HDF5 that checkpoints need: attributes, groups, and arrays that are checked row by row.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include <hdf5.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/expr/type.hpp>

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

/// Owns an identifier of any kind.
class Handle {
 public:
  /// Throws a Failure if `id` reports one.
  explicit Handle(hid_t id);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Has `fill` make a file in memory, which replace_file() then writes. HDF5 is kept from the disk because it
/// does not survive a failed write: it cannot close the file, and crashes when the program ends.
void write_file(const std::filesystem::path& path, const std::function<void(hid_t)>& fill);
Handle open_file(const std::filesystem::path& path);

/// Members' names may be any text. They are listed in the order in which they were made.
Handle create_group(hid_t parent, const std::string& name);
Handle open(hid_t parent, const std::string& name);
std::vector<std::string> members(hid_t group);

bool has_attribute(hid_t object, const char* name);
// For std::int64_t and double.
template <class T>
void set_attribute(hid_t object, const char* name, T value);
template <class T>
T attribute(hid_t object, const char* name);

/// A contiguous array of float32 or float64. Its attribute "checksum" is a sum over the rows of the first
/// axis, so that processes can write or read rows of their own, in any order, and add up their shares.
class Array {
 public:
  Array(hid_t parent, const std::string& name);

  /// The first is the number of rows. There is at least one, and the file has room for all values.
  const std::vector<std::int64_t>& extents() const { return extents_; }
  DType dtype() const { return dtype_; }
  /// Throws a Failure unless the values have the checksum that they were written with.
  std::vector<double> read() const;

  static void write(hid_t parent, const std::string& name, DType dtype,
                    const std::vector<std::int64_t>& extents, std::span<const double> values);

 private:
  std::string name_;
  Handle dataset_;
  DType dtype_;
  std::vector<std::int64_t> extents_;
};

}  // namespace opflow::hdf5
