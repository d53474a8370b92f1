// The file as other programs see it, and as disks damage it.
#include <hdf5.h>
#include <zlib.h>

#include <opflow/core/base/error.hpp>
#include <opflow/core/base/files.hpp>
#include <opflow/core/base/version.hpp>
#include <opflow/io/checkpoint/checkpoint.hpp>
#include <opflow/io/checkpoint/hdf5.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/solving.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

/// Three segments, listed from right to left, on which u = 10 x.
struct Saved : ScratchFolder {
  Saved() { write_checkpoint(file, state); }

  Discretization dg{Mesh({.dimension = 1, .vertices = {{0}, {1}, {2}, {4}}, .elements = {2, 3, 1, 2, 0, 1}}),
                    1, on_host()};
  State state{dg, {{"u", 10 * x()}}, {}, 0.1};
  std::filesystem::path file = path() / "state.h5";
};

void set_on_root(const std::filesystem::path& path, const char* name, std::int64_t value) {
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  const hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
  REQUIRE(H5Awrite(attribute, H5T_NATIVE_INT64, &value) >= 0);
  H5Aclose(attribute);
  H5Fclose(file);
}

}  // namespace

TEST_CASE("rows are in the mesh file's order, with the documented checksum") {
  const Saved saved;
  REQUIRE(saved.dg.mesh().original_index(0) != 0);
  const hid_t file = H5Fopen(saved.file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t field = H5Dopen2(file, "/fields/u", H5P_DEFAULT);
  const hid_t attribute = H5Aopen(field, "checksum", H5P_DEFAULT);
  std::vector<double> values(6);
  std::uint64_t checksum = 0, expected = 0;
  REQUIRE(H5Dget_storage_size(field) == sizeof(double) * values.size());
  H5Dread(field, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  H5Aread(attribute, H5T_NATIVE_UINT64, &checksum);
  CHECK(H5Dget_offset(field) != HADDR_UNDEF);
  for (const hid_t id : {attribute, field, file}) H5Idec_ref(id);

  CHECK(values == std::vector<double>{20, 40, 10, 20, 0, 10});
  for (int row = 0; row < 3; ++row)
    expected += crc32(row, reinterpret_cast<const Bytef*>(&values[2 * row]), 2 * sizeof(double));
  CHECK(checksum == expected);
}

TEST_CASE("a checkpoint names the release that wrote it") {
  const Saved saved;
  const hdf5::Handle file = hdf5::open_file(saved.file);
  const hdf5::Handle attribute(H5Aopen(file, "opflow_version", H5P_DEFAULT)), type(H5Aget_type(attribute));
  std::string text(H5Tget_size(type), '?');
  H5Aread(attribute, type, text.data());
  CHECK(text == version());
}

TEST_CASE("a checkpoint cut off anywhere is refused") {
  const Saved saved;
  const std::string bytes = read_file(saved.file);
  for (std::size_t size = 0; size < bytes.size(); size += 7)
    CHECK_THROWS_WITH(read_checkpoint(saved.write("cut.h5", bytes.substr(0, size)), saved.dg),
                      says("cut.h5: ") && says("damaged") && says("hint: "));
}

TEST_CASE("a changed byte is refused, unless nothing reads it") {
  const Saved saved;
  const std::string bytes = read_file(saved.file);
  const std::vector<double> values = saved.state["u"].values();
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    CAPTURE(i);
    std::string changed = bytes;
    changed[i] ^= 0x10;
    try {
      const State state = read_checkpoint(saved.write("changed.h5", changed), saved.dg);
      CHECK((state["u"].values() == values && state.time() == 0.1 && state.step() == 0));
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), says("changed.h5: ") && says("damaged"));
    }
  }
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
}

TEST_CASE("files that are no checkpoint of this version are told apart") {
  const Saved saved;
  const auto read = [&](const std::filesystem::path& file) { return read_checkpoint(file, saved.dg); };
  CHECK_THROWS_WITH(read(saved.path() / "absent.h5"), says("No such file"));
  CHECK_THROWS_WITH(read(saved.path()), says("not an HDF5 file"));
  CHECK_THROWS_WITH(read("/dev/zero"), says("not an HDF5 file"));
  H5Fclose(H5Fcreate((saved.path() / "other.h5").c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
  CHECK_THROWS_WITH(read(saved.path() / "other.h5"), says("no checkpoint of opflow"));

  set_on_root(saved.file, "order", 2);
  CHECK_THROWS_WITH(read(saved.file), says("'nodes' does not fit"));
  set_on_root(saved.file, "opflow_checkpoint_version", 4);
  CHECK_THROWS_WITH(read(saved.file), says("version 4") && says("up to 3"));
}

TEST_CASE("laying out a file takes no memory for its values, however many arrays it has") {
  const auto [count, name_length] = GENERATE(table<int, int>({{1, 1}, {9, 1}, {1000, 1}, {20, 250}}));
  constexpr std::int64_t kRows = 500'000'000, kWidth = 35, kBytes = kRows * kWidth * sizeof(double);
  std::vector<hdf5::ArrayHeader> arrays;
  std::size_t room = 0;
  for (int i = 0; i < count; ++i) {
    arrays.push_back({std::string(name_length, '/') + std::to_string(i), DType::Float64, {kRows, kWidth}});
    room += arrays.back().room();
  }
  std::int64_t last = 0;
  const hdf5::Outline outline = hdf5::outline_file("large.h5", room, [&](hid_t root) {
    const hdf5::Handle group = hdf5::create_group(root, "fields");
    for (const hdf5::ArrayHeader& array : arrays) last = hdf5::reserve_array(group, array);
  });
  CHECK(outline.size == last + kBytes);
  CHECK(std::ssize(outline.start) <= outline.size - count * kBytes);
}
