// Data fields from regular grids.
#include <fmt/ranges.h>
#include <hdf5.h>

#include "cases.hpp"
#include "support/npy.hpp"
#include "support/specimens.hpp"

namespace opflow::test {
namespace {

using Sampling = DataSource::Sampling;

/// Of the unit square or cube, with `count` samples along each axis.
struct UnitGrid : ScratchFolder {
  UnitGrid(int dimension, int count, const std::function<double(const Point&)>& f)
      : source{.file = path() / "grid.npy",
               .lower = std::vector(dimension, 0.0),
               .upper = std::vector(dimension, 1.0)} {
    std::vector<double> values;
    const double last = count - 1;
    for (int i = 0; i < count; ++i)
      for (int j = 0; j < count; ++j)
        for (int k = 0; k < (dimension == 3 ? count : 1); ++k)
          values.push_back(f({i / last, j / last, k / last}));
    write("grid.npy", npy_file("<f8", fmt::format("({})", fmt::join(std::vector(dimension, count), ", ")),
                               bytes_of(values)));
  }

  /// Of an expression of the data, which are called g.
  double figure(const std::string& text, const Mesh& mesh, int order,
                Sampling sampling = Sampling::Automatic) {
    source.sampling = sampling;
    const Discretization dg(mesh, order, {.device = Device::find("host")});
    return dg.evaluate(parse(text), {{"g", FileData(mesh, source).on(dg)}}).value();
  }

  DataSource source;
};

/// The data g should be 10 x + y, which has the samples 0, 1, 10, 11, 20, 21.
const std::string kGridded = R"toml(
mesh = { box = { cells = [2, 1], upper = [2, 1] }, order = 2 }
data.g = { lower = [0, 0], upper = [2, 1] }
equation.fields = ["u"]
initial.u = 0
time = { dt = 1, steps = 1 }
)toml";

double miss_of(const std::filesystem::path& file, Overrides overrides = {},
               const std::string& exact = "10 * x + y") {
  overrides.push_back("data.g.file=" + file.string());
  return value_of("norm(g - (" + exact + "))", kGridded, overrides);
}

}  // namespace

TEST_CASE("a linear grid is exact on every shape, whether it is coarse or fine") {
  const Cells kind = GENERATE(Cells::Mixed2, Cells::Quadrilaterals, Cells::Mixed3);
  const int count = GENERATE(2, 14);
  CAPTURE(kind, count);
  const int d = dimension_of(kind);
  UnitGrid grid(d, count, [](const Point& p) { return p[0] + 2 * p[1] + 4 * p[2]; });
  for (const Form form : {Form::Affine, Form::Curved})
    CHECK(grid.figure(d == 2 ? "norm(g - x - 2 * y)" : "norm(g - x - 2 * y - 4 * z)",
                      sample_mesh({.kind = kind, .form = form, .cells = 3, .partly = true}), 2) < 1e-12);
}

TEST_CASE("layers thinner than the nodes count by their thickness") {
  // Every node of order 2 lies on a thin fast layer.
  UnitGrid grid(2, 17, [](const Point& p) { return std::fmod(4 * p[1], 1) == 0 ? 9 : 1; });
  const Mesh mesh = box_mesh({.cells = {2, 2}, .element = "quadrilateral"});
  CHECK(grid.figure("integral(g)", mesh, 2, Sampling::Linear) == Approx(9));
  CHECK(grid.figure("integral(g)", mesh, 2) == Approx(3).epsilon(0.1));
  CHECK(grid.figure("maximum(abs(g - 3))", mesh, 2, Sampling::Mean) < 0.3);
}

TEST_CASE("a step in a grid makes no overshoot") {
  const int count = GENERATE(9, 101);
  UnitGrid grid(2, count, [](const Point& p) { return p[1] > 0.4 + p[0] / 7 ? 0 : 3000; });
  const Mesh mesh = box_mesh({.cells = {3, 3}});
  CHECK(grid.figure("minimum(g)", mesh, 4) == 0);
  CHECK(grid.figure("maximum(g)", mesh, 4) == 3000);
  CHECK(grid.figure("integral(g)", mesh, 4) == Approx(3000 * (0.4 + 1.0 / 14)).epsilon(1.0 / count));
  CHECK(grid.figure("maximum(g * (3000 - g))", mesh, 4, Sampling::Nearest) == 0);
}

TEST_CASE("a grid may have any dtype, byte order, and order or direction of its axes") {
  const ScratchFolder folder;
  const auto npy = [&](const std::string& dtype, const std::string& shape, const std::string& bytes,
                       bool fortran = false) {
    return folder.write("g.npy", npy_file(dtype, shape, bytes, fortran));
  };
  CHECK(miss_of(npy("<f4", "(3, 2)", bytes_of<float>({0, 1, 10, 11, 20, 21}))) < 1e-13);
  CHECK(miss_of(npy("|u1", "(3, 2)", bytes_of<char>({0, 10, 20, 1, 11, 21}), true)) < 1e-13);
  CHECK(miss_of(npy("<f2", "(3, 2)", bytes_of<short>({0, 0x3C00, 0x4900, 0x4980, 0x4D00, 0x4D40}))) < 1e-13);
  CHECK(miss_of(npy(">i2", "(2, 1)", "\xFF\xFE\x01\x02"), {"data.g.axes=['x', 'y']"}, "130 * x - 2") < 1e-12);
  const std::string picture = bytes_of<std::int64_t>({1, 11, 21, 0, 10, 20});
  CHECK(miss_of(npy("<i8", "(2, 3)", picture), {"data.g.axes=['-y', 'x']"}) < 1e-13);
  CHECK_THAT(warnings_of(kGridded, {"data.g.file=" + (folder.path() / "g.npy").string()}),
             says(R"(axes = ["y", "x"])"));
  CHECK(miss_of(npy("<f8", "(2, 2, 2)", bytes_of({0, 0, 0, 1, 2, 0, 2, 1})), {}, "[x, y]") < 1e-13);

  const std::filesystem::path file = folder.path() / "g.h5";
  const hid_t root = H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t group = H5Gcreate2(root, "model", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t space = H5Screate_simple(2, std::array<hsize_t, 2>{3, 2}.data(), nullptr);
  const hid_t dataset = H5Dcreate2(group, "vp", H5T_IEEE_F32BE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, std::array{0, 1, 10, 11, 20, 21}.data());
  for (const hid_t id : {dataset, space, group, root}) H5Idec_ref(id);
  CHECK(miss_of(file, {"data.g.name=model/vp"}) < 1e-13);
  CHECK_THROWS_WITH(miss_of(file), says("no dataset 'g'") && says("'model/vp'"));
  CHECK_THROWS_WITH(miss_of(file, {"data.g={}"}), says("lower and upper"));
}

TEST_CASE("a mistake in a grid is refused with its cause") {
  const ScratchFolder folder;
  const auto check = [&](const std::string& contents, Overrides overrides, const std::string& cause) {
    overrides.push_back("data.g.file=" + folder.write("g.npy", contents).string());
    check_refused(kGridded, overrides, {"g.npy", cause});
  };
  const std::string values = bytes_of({1, 2, 3, 4}), good = npy_file("<f8", "(2, 2)", values);
  check(good, {"data.g.upper=[1.99, 1]"}, "its x goes from 0 to 2, and the grid's from 0 to 1.99");
  check(good, {"data.g.lower=[0, 1]", "data.g.upper=[2, 0]"}, R"(write "-y")");
  check(good, {"data.g={}"}, "needs lower and upper");
  check(good, {"data.g.axes=['x', 'z']"}, "each of x, y once");
  check(good.substr(0, good.size() - 1), {}, "ends too early");
  check(npy_file("<f8", "(4,)", values), {}, "shape (4) is no grid in 2-D");
  check(npy_file("<f8", "(2, two)", values), {}, "header is damaged");
  check(npy_file("<c16", "(1, 2)", values), {}, "real numbers");
  check(npy_file("<f8", "(2, 2)", bytes_of({1, 2, 3, NAN})), {}, "NaN");
  check("1,2\n3,4\n", {}, "neither a .npy file");
}

}  // namespace opflow::test
