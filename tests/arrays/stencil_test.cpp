#include <fmt/core.h>

#include <opflow/arrays/kernel_comparison.hpp>
#include <opflow/arrays/loop_kernel.hpp>
#include <opflow/core/base/error.hpp>

#include "setups.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

std::vector<std::string> grid_indices(std::size_t rank) {
  std::vector<std::string> indices{"i", "j", "k", "l"};
  indices.resize(rank);
  return indices;
}

/// Weighs the neighbours at `reach` by 1, 2, 3 and so on, so that no mix-up of axes or sides cancels.
std::string star_text(std::size_t rank, int reach) {
  const auto point = [&](std::size_t moved, int by) {
    std::string text;
    for (std::size_t axis = 0; axis < rank; ++axis)
      text += fmt::format("{}{}{:+}", axis ? "," : "", grid_indices(rank)[axis], axis == moved ? by : 0);
    return text;
  };
  std::string text = fmt::format("v[{0}] = -u[{0}]", point(0, 0));
  for (std::size_t axis = 0; axis < rank; ++axis)
    text += fmt::format(" + {}*u[{}] + {}*u[{}]", 2 * axis + 1, point(axis, -reach), 2 * axis + 2,
                        point(axis, reach));
  return text;
}

/// Ghosts are `untouched`.
std::vector<double> star_by_loops(const Array& grid, int ghosts, double untouched) {
  const std::vector<double> u = grid.values<double>();
  std::vector<double> v(u.size());
  for (std::int64_t at = 0; at < std::ssize(u); ++at) {
    v[at] = -u[at];
    for (int axis = 0; axis < grid.rank(); ++axis) {
      const std::int64_t stride = grid.strides()[axis], index = at / stride % grid.extents()[axis];
      if (index < ghosts || index >= grid.extents()[axis] - ghosts) {
        v[at] = untouched;
        break;
      }
      v[at] += (2 * axis + 1) * u[at - ghosts * stride] + (2 * axis + 2) * u[at + ghosts * stride];
    }
  }
  return v;
}

void check_star(const Setup& setup, int ghosts, const std::vector<Array::Extents>& sizes,
                const std::vector<int>& tile = {}) {
  const std::size_t rank = sizes[0].size();
  const LoopKernel star =
      stencil(grid_indices(rank), ghosts, star_text(rank, ghosts), {setup.device, setup.mapping, tile});
  for (const Array::Extents& extents : sizes) {
    CAPTURE(setup, ghosts, extents);
    const Array u(DType::Float64, extents, setup.device), v(DType::Float64, extents, setup.device);
    u.write(whole_numbers<double>(u.size(), -99, 99));
    v.write(std::vector(v.size(), 0.5));
    star({{"u", u}, {"v", v}});
    CHECK(v.values<double>() == star_by_loops(u, ghosts, 0.5));
  }
}

}  // namespace

TEST_CASE("a 7-point stencil is right at sizes that no tile divides, and leaves its ghosts alone",
          "[oclgrind]") {
  for (const Setup& setup : in_both_mappings(all_devices()))
    check_star(setup, 1, {{11, 19, 37}, {3, 3, 3}, {2, 5, 4}});
}

TEST_CASE("stencils have any number of axes, any ghost depth and any tile", "[oclgrind]") {
  for (const Setup& setup : in_both_mappings(quick_devices())) {
    check_star(setup, 3, {{1031}, {7}, {5}});
    check_star(setup, 2, {{39, 71}});
    check_star(setup, 1, {{4, 7, 5, 35}});
    if (setup.mapping == "tiles") check_star(setup, 1, {{5, 9, 203}}, {3, 100});
  }
}

TEST_CASE("a stencil stages what it reads at several points, as far as local memory goes", "[oclgrind]") {
  for (const Device& device : quick_devices()) {
    CAPTURE(device.name());
    const StencilOptions tiles{device, "tiles"};
    const LoopKernel mixed = stencil({"i", "j"}, 1, R"(
        f: [n_i - 2, n_j - 2]
        v[i,j] = w[0] * (u[i-1,j,0] - u[i,j-1,1]) + w[1] * c[i,j] / (x[j+1] + x[j-1]) + f[i-1,j-1])",
                                     tiles);
    for (const char* declaration : {"c: [n_i, n_j]", "f: [n_i - 2, n_j - 2]", "u: [n_i, n_j, 2]",
                                    "v: [n_i, n_j]", "w: [2]", "x: [n_j]"})
      CHECK_THAT(to_string(mixed), says(declaration));
    CHECK_THAT(mixed.source(), says("u_tile") && says("x_tile") && !says("c_tile") && !says("w_tile"));
    CHECK(compare_with_plain(mixed, {{"n_i", 40}, {"n_j", 37}}, {.device = device}).agrees());

    const LoopKernel deep =
        stencil({"i", "j"}, 200, "v[i,j] = u[i-200,j-200] + u[i+200,j+200] + a[i,j-1] + a[i,j]", tiles);
    CHECK_THAT(deep.source(), says("a_tile") && !says("u_tile"));
    CHECK(compare_with_plain(deep, {{"n_i", 403}, {"n_j", 405}}, {.device = device}).agrees());
  }
}

TEST_CASE("a tiled stencil may read a row outside its other loops, and use indirect subscripts") {
  const Device host = Device::find("host");
  const LoopKernel kernel = stencil({"i", "j"}, 1, R"(
      u: [n_i, 3]
      at: int32
      let h = x[j+1] - x[j-1]
      v[i,j] = h * (u[i+1, at[j]] - u[i-1, at[j]]))",
                                    {host, "tiles"});
  CHECK_THAT(kernel.source(), says("x_tile") && !says("u_tile"));
  CHECK(compare_with_plain(kernel, {{"n_i", 5}, {"n_j", 37}}, {.device = host}).agrees());
}

TEST_CASE("a faulty stencil is refused") {
  const StencilOptions host{Device::find("host")};
  CHECK_THROWS_WITH(stencil({"i"}, 1, "v[i] = u[i+2]", host),
                    says("stencil_test.cpp:") && says("'u[i + 2]' is out of bounds"));
  CHECK_THROWS_WITH(stencil({"i"}, 1, "v[i] = u[i-2]", host), says("'u[i - 2]' is out of bounds"));
  CHECK_THROWS_WITH(stencil({}, 1, "v = u", host), says("has no indices"));
  CHECK_THROWS_WITH(stencil({"i, j"}, 1, "v[i,j] = u[i,j]", host), says("cannot be called 'i, j'"));
  CHECK_THROWS_AS(stencil({"i", "i"}, 1, "v[i] = u[i]", host), InputError);
  CHECK_THROWS_WITH(stencil({"i"}, -1, "v[i] = u[i]", host), says("ghost depth is -1"));
  CHECK_THROWS_WITH(stencil({"i"}, 0, "v[i] = u[i]", {host.device, "tiles", {4, 4}}),
                    says("has no tile [4, 4]"));
  CHECK_THROWS_WITH(stencil({"i"}, 0, "v[i] = u[i]", {host.device, "rows"}), says("no mapping 'rows'"));

  // Even along the rows, which this mapping would run in order.
  CHECK_THROWS_WITH(stencil({"i", "j"}, 1, "u[i,j] = u[i,j-1]", {host.device, "lanes"}),
                    says("touch the same entry of 'u'"));

  const Array u(DType::Float64, {5000}, host.device);
  CHECK_THROWS_AS(stencil({"i"}, 1, "u[i] = u[i-1] + u[i+1]", host)({{"u", u}}), InputError);
  CHECK_THROWS_AS(stencil({"i"}, 1, "v[i] = u[i-1]", host)({{"u", u}, {"v", u.slice(0, {1}).copy()}}),
                  InputError);
}
