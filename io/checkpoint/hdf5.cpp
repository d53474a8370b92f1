#include <opflow/io/checkpoint/hdf5.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <numeric>

#include <fmt/core.h>
#include <zlib.h>

#include <opflow/core/base/collectives.hpp>

namespace opflow::hdf5 {
namespace {

static_assert(std::endian::native == std::endian::little, "checksums are of little-endian bytes");

/// The innermost entry of the error stack has the cause. Its first clause is the part that users can read.
[[noreturn]] void fail() {
  std::string cause = "HDF5 gives no reason";
  const H5E_walk2_t take_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  // HDF5 1.10 leaks a header that fails its checksum, and at exit calls that an "infinite loop".
  [[maybe_unused]] static const int once = std::atexit([] { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); });
  throw Failure(cause.substr(0, cause.find_first_of(":,")));
}

template <class Status>
Status checked(Status status) {
  if (status < 0) fail();
  return status;
}

template <class T>
hid_t native_type() {
  return std::is_integral_v<T> ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
}

/// HDF5 takes slashes and a lone dot for parts of a path, so these are written as in a URL.
std::string escape(const std::string& name) {
  std::string link;
  for (const char c : name)
    link += c == '/' || c == '%' || name == "." ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
  return link;
}

std::string unescape(std::string_view link) {
  std::string name;
  for (std::size_t i = 0; i < link.size(); ++i) {
    name += link[i];
    if (link[i] != '%' || i + 2 >= link.size()) continue;
    std::from_chars(&link[i + 1], &link[i + 1] + 2, name.back(), 16);
    i += 2;
  }
  return name;
}

/// Without them, equal contents make equal files.
void omit_times(hid_t creation) { checked(H5Pset_obj_track_times(creation, false)); }

struct Image {
  std::unique_ptr<char, void (*)(void*)> memory{nullptr, std::free};
  std::size_t size = 0;
};

/// Takes a file's memory when HDF5 is done with it. H5Fget_file_image would need room for all values, and in
/// HDF5 1.10 it spoils the superblock's checksum.
void capture_on_closing(hid_t access, Image& image) {
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = [](std::size_t size, H5FD_file_image_op_t, void*) { return std::malloc(size); },
      .image_realloc =
          [](void* memory, std::size_t size, H5FD_file_image_op_t, void* owner) {
            static_cast<Image*>(owner)->size = size;
            return std::realloc(memory, size);
          },
      .image_free = [](void* memory, H5FD_file_image_op_t, void* owner) -> herr_t {
        static_cast<Image*>(owner)->memory.reset(static_cast<char*>(memory));
        return 0;
      },
      .udata_copy = [](void* owner) { return owner; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = &image};
  checked(H5Pset_file_image_callbacks(access, &callbacks));
}

/// Each row's CRC starts from its number, so that rows which changed places do not pass.
template <class T>
std::int64_t checksum_as(std::span<const double> values, std::int64_t first, std::size_t width) {
  std::vector<T> row(width);
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < values.size() / width; ++i) {
    std::copy_n(&values[i * width], width, row.begin());
    sum += static_cast<std::int64_t>(
        crc32_z(first + i, reinterpret_cast<const Bytef*>(row.data()), width * sizeof(T)));
  }
  return sum;
}

std::int64_t checksum_of_text(std::string_view text) {
  return static_cast<std::int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

Handle space_of(const std::vector<std::int64_t>& extents) {
  const std::vector<hsize_t> sizes(extents.begin(), extents.end());
  return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

/// For an array whose values someone else writes.
Handle reserving_creation() {
  Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  omit_times(creation);
  checked(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return creation;
}

}  // namespace

bool is_thread_safe() {
  hbool_t is_safe = false;
  return H5is_library_threadsafe(&is_safe) >= 0 && is_safe;
}

Silence::Silence() {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &stream_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Silence::~Silence() { H5Eset_auto2(H5E_DEFAULT, printer_, stream_); }

Handle::Handle(hid_t id) : id_(checked(id)) {}

Outline outline_file(const std::filesystem::path& path, std::size_t room,
                     const std::function<void(hid_t)>& fill) {
  constexpr std::size_t kRootAndGroups = 1024;
  Image image;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS)), creation(H5Pcreate(H5P_FILE_CREATE));
  checked(H5Pset_fapl_core(access, /*increment=*/1, /*backing_store=*/false));
  // The image reaches as far as the last byte that HDF5 writes, so all its records go in front of the values.
  checked(H5Pset_meta_block_size(access, kRootAndGroups + room));
  checked(H5Pset_small_data_block_size(access, 0));
  capture_on_closing(access, image);
  // The oldest layout whose headers and indices have checksums.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  omit_times(creation);
  std::size_t size = 0;
  {
    // HDF5 first reads any file that has the name, and none has one that ends in a slash.
    const Handle file(H5Fcreate((path / "image/").c_str(), H5F_ACC_TRUNC, creation, access));
    fill(file);
    size = checked(H5Fget_file_image(file, nullptr, 0));
  }
  if (!image.memory) throw Failure("HDF5 did not close the file");
  return {{image.memory.get(), image.size}, static_cast<std::int64_t>(std::max(size, image.size))};
}

Handle open_file(const std::filesystem::path& path) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // Nothing writes to a file that has its final name, and many clusters' file systems have no locks.
  checked(H5Pset_file_locking(access, false, true));
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

Handle create_group(hid_t parent, const std::string& name) {
  const Handle creation(H5Pcreate(H5P_GROUP_CREATE));
  checked(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  omit_times(creation);
  return Handle(H5Gcreate2(parent, escape(name).c_str(), H5P_DEFAULT, creation, H5P_DEFAULT));
}

Handle open(hid_t parent, const std::string& name) {
  return Handle(H5Oopen(parent, escape(name).c_str(), H5P_DEFAULT));
}

std::vector<std::string> members(hid_t group) {
  std::vector<std::string> names;
  const H5L_iterate_t add = [](hid_t, const char* link, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->push_back(unescape(link));
    return 0;
  };
  checked(H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, add, &names));
  return names;
}

bool has_member(hid_t group, const char* name) { return checked(H5Lexists(group, name, H5P_DEFAULT)) > 0; }

Path below(Path path, std::string name) {
  path.push_back(std::move(name));
  return path;
}

Handle open_group(hid_t root, const Path& path) {
  std::string joined = ".";
  for (const std::string& name : path) joined += "/" + escape(name);
  return Handle(H5Gopen2(root, joined.c_str(), H5P_DEFAULT));
}

bool has_attribute(hid_t object, const char* name) { return checked(H5Aexists(object, name)) > 0; }

template <class T>
void set_attribute(hid_t object, const char* name, T value) {
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle made(H5Acreate2(object, name, native_type<T>(), space, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(made, native_type<T>(), &value));
}

template <class T>
T attribute(hid_t object, const char* name) {
  const Handle found(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(found))) != 1)
    throw Failure(fmt::format("'{}' is not one number", name));
  T value{};
  checked(H5Aread(found, native_type<T>(), &value));
  return value;
}

template void set_attribute(hid_t, const char*, std::int64_t);
template void set_attribute(hid_t, const char*, double);
template std::int64_t attribute(hid_t, const char*);
template double attribute(hid_t, const char*);

void set_text_attribute(hid_t object, const char* name, std::string_view text) {
  const Handle space(H5Screate(H5S_SCALAR)), type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, text.size()));
  checked(H5Tset_strpad(type, H5T_STR_NULLPAD));
  const Handle made(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(made, type, text.data()));
}

void write_text(hid_t parent, const char* name, std::string_view text) {
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  omit_times(creation);
  const Handle dataset(H5Dcreate2(parent, name, H5T_STD_U8LE, space_of({std::ssize(text)}), H5P_DEFAULT,
                                  creation, H5P_DEFAULT));
  checked(H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  set_attribute(dataset, "checksum", checksum_of_text(text));
}

std::string read_text(hid_t parent, const char* name) {
  if (!has_member(parent, name)) return {};
  const ArrayHeader header = read_header(parent, name);
  std::string text(header.extents[0] * header.width(), '\0');
  checked(H5Dread(open(parent, name), H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  if (checksum_of_text(text) != header.checksum)
    throw Failure(fmt::format("the text of '{}' does not match its checksum", name));
  return text;
}

void write_strings(hid_t parent, const char* name, const std::vector<std::string>& texts) {
  std::size_t longest = 1;
  for (const std::string& text : texts) longest = std::max(longest, text.size());
  std::string padded;
  for (const std::string& text : texts) padded += text + std::string(longest - text.size(), '\0');
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE)), type(H5Tcopy(H5T_C_S1));
  omit_times(creation);
  checked(H5Tset_size(type, longest));
  checked(H5Tset_strpad(type, H5T_STR_NULLPAD));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  const Handle dataset(
      H5Dcreate2(parent, name, type, space_of({std::ssize(texts)}), H5P_DEFAULT, creation, H5P_DEFAULT));
  checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded.data()));
}

std::int64_t ArrayHeader::width() const {
  return std::reduce(extents.begin() + 1, extents.end(), std::int64_t{1}, std::multiplies());
}

std::size_t ArrayHeader::room() const { return 768 + 8 * escape(name).size(); }

std::int64_t reserve_array(hid_t parent, const ArrayHeader& header) {
  const hid_t stored = header.dtype == DType::Float32 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
  const Handle dataset(H5Dcreate2(parent, escape(header.name).c_str(), stored, space_of(header.extents),
                                  H5P_DEFAULT, reserving_creation(), H5P_DEFAULT));
  set_attribute(dataset, "checksum", header.checksum);
  return header.extents[0] == 0 ? 0 : checked(static_cast<std::int64_t>(H5Dget_offset(dataset)));
}

Gap reserve_gap(hid_t file, std::int64_t bytes) {
  Handle unnamed(H5Dcreate_anon(file, H5T_STD_U8LE, space_of({bytes}), reserving_creation(), H5P_DEFAULT));
  const std::int64_t offset = checked(static_cast<std::int64_t>(H5Dget_offset(unnamed)));
  return {std::move(unnamed), offset};
}

bool is_empty(hid_t parent, const std::string& name) {
  return checked(H5Sget_simple_extent_npoints(Handle(H5Dget_space(open(parent, name))))) == 0;
}

ArrayHeader read_header(hid_t parent, const std::string& name) {
  const Handle dataset = open(parent, name), space(H5Dget_space(dataset));
  const std::size_t width = H5Tget_size(Handle(H5Dget_type(dataset)));
  std::vector<hsize_t> extents(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));

  hsize_t file_size = 0;
  checked(H5Fget_filesize(Handle(H5Iget_file_id(dataset)), &file_size));
  const double bytes =
      std::accumulate(extents.begin(), extents.end(), static_cast<double>(width), std::multiplies());
  if (extents.empty() || bytes == 0 || bytes > static_cast<double>(file_size))
    throw Failure(fmt::format("the size of '{}' does not fit the file", name));
  return {name,
          width == sizeof(float) ? DType::Float32 : DType::Float64,
          {extents.begin(), extents.end()},
          attribute<std::int64_t>(dataset, "checksum")};
}

std::vector<double> read_rows(hid_t parent, const ArrayHeader& header, Slab rows) {
  std::vector<double> values(rows.count * header.width());
  if (values.empty()) return values;
  std::vector<std::int64_t> extents = header.extents;
  extents[0] = rows.count;
  std::vector<hsize_t> start(extents.size()), count(extents.begin(), extents.end());
  start[0] = rows.first;
  const Handle dataset = open(parent, header.name), chosen(H5Dget_space(dataset));
  checked(H5Sselect_hyperslab(chosen, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, space_of(extents), chosen, H5P_DEFAULT, values.data()));
  return values;
}

std::int64_t checksum(const ArrayHeader& header, std::int64_t first, std::span<const double> values,
                      const Communicator& ranks) {
  const auto sum_of = header.dtype == DType::Float32 ? checksum_as<float> : checksum_as<double>;
  return sum_over_ranks(ranks, sum_of(values, first, header.width()));
}

}  // namespace opflow::hdf5
