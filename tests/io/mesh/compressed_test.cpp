// Meshes and views in files that gzip or xz has compressed.
#include <lzma.h>
#include <zlib.h>

#include <opflow/core/base/files.hpp>
#include <opflow/io/mesh/mesh_file.hpp>
#include <opflow/io/mesh/parse_mesh.hpp>
#include <opflow/io/mesh/view.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace opflow;

namespace {

std::string with_gzip(std::string_view contents) {
  const test::ScratchFolder folder;
  gzFile file = gzopen((folder.path() / "packed").c_str(), "wb");
  gzwrite(file, contents.data(), contents.size());
  gzclose(file);
  return read_file(folder.path() / "packed");
}

std::string with_xz(std::string_view contents) {
  std::vector<std::uint8_t> packed(lzma_stream_buffer_bound(contents.size()));
  std::size_t size = 0;
  REQUIRE(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, nullptr,
                                  reinterpret_cast<const std::uint8_t*>(contents.data()), contents.size(),
                                  packed.data(), &size, packed.size()) == LZMA_OK);
  return {packed.data(), packed.data() + size};
}

constexpr const char* kMeshWithView = OPFLOW_MESH_SEEDS "/tetrahedron_41_binary.msh";

}  // namespace

TEST_CASE("a compressed file gives the mesh and the view of the plain one, whatever its name") {
  const auto pack = GENERATE(with_gzip, with_xz);
  const test::ScratchFolder folder;
  const auto packed = folder.write("any name", pack(read_file(kMeshWithView)));
  const Mesh mesh = read_mesh(packed), plain = read_mesh(kMeshWithView);
  CHECK(mesh.measure() == plain.measure());
  CHECK(read_view(mesh, {packed, "v"}).values(2) == read_view(plain, {kMeshWithView, "v"}).values(2));
}

TEST_CASE("compressed data of any length come out whole, also from several streams") {
  const auto pack = GENERATE(with_gzip, with_xz);
  const std::size_t size = GENERATE(0, 1, 65535, 65536, 65537, 131072);
  std::string contents;
  for (int i = 0; contents.size() < size; ++i) contents += std::to_string(i);
  contents.resize(size);
  CHECK((decompressed(pack(contents), "mesh") == contents));
  CHECK((decompressed(pack(contents) + pack("more"), "mesh") == contents + "more"));
}

TEST_CASE("compressed data that are cut off or damaged are refused") {
  const auto pack = GENERATE(with_gzip, with_xz);
  const std::string packed = pack(read_file(kMeshWithView));
  for (const std::size_t size : {std::size_t{6}, packed.size() / 2, packed.size() - 1})
    CHECK_THROWS_WITH(decompressed(packed.substr(0, size), "mesh"), says("mesh: the") && says("end early"));
  // The second place is in the checks at the end.
  for (const std::size_t at : {packed.size() / 2, packed.size() - 6}) {
    std::string damaged = packed;
    damaged[at] ^= 1;
    CHECK_THROWS_WITH(decompressed(damaged, "mesh"), says("are damaged"));
  }
  CHECK_THROWS_WITH(decompressed(packed + "and something after them", "mesh"), says("are damaged"));
}

TEST_CASE("a small file that unpacks to hundreds of megabytes is refused on the way") {
  const auto pack = GENERATE(with_gzip, with_xz);
  const std::string megabyte = pack(std::string(1'000'000, ' '));
  std::string packed;
  for (int i = 0; i < 300; ++i) packed += megabyte;
  CHECK_THROWS_WITH(decompressed(packed, "mesh"), says("grow from") && says("unpack it first"));
}

TEST_CASE("a refusal looks past the ending of a compressed file") {
  CHECK_THROWS_WITH(parse_mesh("ISO-10303-21;", "part.STEP.gz"), says("a geometry"));
  CHECK_THROWS_WITH(parse_mesh("part.msh", "part.tar.xz"), says("an archive") && says("unpack"));
}
