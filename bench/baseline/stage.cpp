// Times a hand-written, fully fused DG stage (volume, faces, lift, low-storage update) on tetrahedra.
// Connectivity is that of a periodic box. Matrices and geometry are random and dense: the work is that of
// a real solver, the result is not physical. Each result is checked against plain loops before timing.
// usage: stage wave|euler ORDER LOG2_CUBES_PER_SIDE [--device CHOICE]
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <sstream>

#include "kernels.hpp"
#include "measure.hpp"

using T = double;
using std::fabs, std::fmax, std::sqrt;
#include "physics.h"

namespace {
using Point = std::array<int, 3>;

int round_up(int n, int to) { return (n + to - 1) / to * to; }

struct Problem {
  bool euler;
  int fields, np, nfp;
  size_t elements;
  std::vector<cl_int2> neighbours;  // per face: the element behind it, and a row of face_nodes
  std::vector<int> face_nodes;  // rows 0 to 3: an element's own faces; later rows: as a neighbour sees them

  int columns() const { return 3 * np + 4 * nfp; }
  double matrix(int row, int column) const { return noise(1, row * columns() + column); }
  double geometry(size_t e, int i) const { return noise(2, e * 25 + i); }
  double residual(size_t e, int node, int f) const { return 1e-3 * noise(3, (e * np + node) * fields + f); }
  double state(size_t e, int node, int f) const {
    return 0.2 * noise(4, (e * np + node) * fields + f) + (f == 0 ? 1 : f == 4 ? 3 : 0);
  }
};

// Six tetrahedra per cube, cubes in Morton order.
Problem make_problem(const std::string& equation, int order, int bits) {
  const bool euler = equation == "euler";
  std::vector<std::array<int, 4>> weights;
  for (int k = 0; k <= order; ++k)
    for (int j = 0; j + k <= order; ++j)
      for (int i = 0; i + j + k <= order; ++i) weights.push_back({order - i - j - k, i, j, k});
  Problem p{
      euler, euler ? 5 : 4, int(weights.size()), (order + 1) * (order + 2) / 2, size_t{6} << 3 * bits, {},
      {}};

  std::vector<std::map<Point, int>> node_at(6);
  std::vector<std::vector<Point>> position(6);
  Point axes{0, 1, 2};
  for (int tet = 0; tet < 6; ++tet, std::next_permutation(axes.begin(), axes.end()))
    for (auto& w : weights) {
      Point x;
      x[axes[0]] = w[1] + w[2] + w[3], x[axes[1]] = w[2] + w[3], x[axes[2]] = w[3];
      node_at[tet][x] = int(position[tet].size());
      position[tet].push_back(x);
    }

  const int stride = round_up(p.nfp, 4);
  p.face_nodes.assign(28 * stride, 0);
  for (int face = 0; face < 4; ++face)
    for (int node = 0, i = 0; node < p.np; ++node)
      if (weights[node][face] == 0) p.face_nodes[face * stride + i++] = node;

  std::array<std::pair<Point, int>, 24> behind;
  for (int side = 0; side < 24; ++side)
    for (int candidate = 0; candidate < 27 * 6; ++candidate) {
      const int tet = candidate % 6;
      const Point shift{candidate / 6 % 3 - 1, candidate / 18 % 3 - 1, candidate / 54 - 1};
      std::vector<int> matched;
      for (int i = 0; i < p.nfp; ++i) {
        Point x = position[side / 4][p.face_nodes[side % 4 * stride + i]];
        for (int d = 0; d < 3; ++d) x[d] -= order * shift[d];
        if (node_at[tet].contains(x)) matched.push_back(node_at[tet][x]);
      }
      if (int(matched.size()) < p.nfp || (tet == side / 4 && shift == Point{})) continue;
      behind[side] = {shift, tet};
      std::copy(matched.begin(), matched.end(), p.face_nodes.begin() + (4 + side) * stride);
    }

  for (size_t cube = 0; cube < p.elements / 6; ++cube)
    for (int side = 0; side < 24; ++side) {
      Point x = behind[side].first;
      int other = 0;
      for (int b = 0; b < 3 * bits; ++b) x[b % 3] += int(cube >> b & 1) << b / 3;
      for (int b = 0; b < 3 * bits; ++b) other |= (x[b % 3] >> b / 3 & 1) << b;
      p.neighbours.push_back({{other * 6 + behind[side].second, 4 + side}});
    }
  return p;
}

// The new residual of one element, [node][field].
std::vector<double> reference(const Problem& p, size_t e) {
  std::vector<std::array<double, 5>> operand(p.columns());
  double g[25], inner[5], outer[5];
  for (int i = 0; i < 25; ++i) g[i] = p.geometry(e, i);
  auto load = [&](size_t element, int node, double* q) {
    for (int f = 0; f < p.fields; ++f) q[f] = p.state(element, node, f);
  };
  for (int c = 0; c < 3 * p.np; ++c) {
    load(e, c % p.np, inner);
    (p.euler ? euler_flux : wave_flux)(inner, g + c / p.np * 3, operand[c].data());
  }
  for (int c = 0; c < 4 * p.nfp; ++c) {
    const int face = c / p.nfp, i = c % p.nfp, stride = round_up(p.nfp, 4);
    const cl_int2 link = p.neighbours[e * 4 + face];
    load(e, p.face_nodes[face * stride + i], inner);
    load(link.s[0], p.face_nodes[link.s[1] * stride + i], outer);
    (p.euler ? euler_jump : wave_jump)(inner, outer, g + 9 + 4 * face, operand[3 * p.np + c].data());
  }
  std::vector<double> result;
  for (int node = 0; node < p.np; ++node)
    for (int f = 0; f < p.fields; ++f) {
      double sum = 0;
      for (int c = 0; c < p.columns(); ++c) sum += p.matrix(node, c) * operand[c][f];
      result.push_back(kA * p.residual(e, node, f) + kDt * sum);
    }
  return result;
}

int cpu_tile(const Problem& p) { return p.euler ? 2 : 3; }

std::vector<double> pack_for_cpu(const Problem& p) {
  std::vector<double> packed;
  for (int row = 0; row < p.np; row += cpu_tile(p))
    for (int c = 0; c < p.columns(); ++c)
      for (int i = row; i < row + cpu_tile(p); ++i) packed.push_back(i < p.np ? p.matrix(i, c) : 0);
  return packed;
}

std::vector<double> pack_for_nvidia(const Problem& p) {
  std::vector<double> packed;
  for (int part = 0, first = 0; part < 7; ++part) {
    const int width = part < 3 ? p.np : p.nfp;
    for (int step = 0; step < width; step += 4)
      for (int tile = 0; tile < p.np; tile += 8)
        for (int lane = 0; lane < 32; ++lane) {
          const int n = lane / 4, row = tile + n % 2 * 4 + n / 2, c = step + lane % 4;
          packed.push_back(row < p.np && c < width ? p.matrix(row, first + c) : 0);
        }
    first += width;
  }
  return packed;
}

// Returns the best rate, in GDOF/s, over the kernel's variants for one memory layout.
double measure(const Problem& p, const cl::Device& device, bool gpu, bool interleaved) {
  cl::Context context(device);
  cl::CommandQueue queue(context, device);
  const int np4 = round_up(p.np, 4);
  auto at = [&](size_t e, int node, int f) {
    if (!gpu) return ((e / 4 * p.np + node) * p.fields + f) * 4 + e % 4;
    return e * np4 * p.fields + (interleaved ? node * p.fields + f : f * np4 + node);
  };
  std::vector<double> state(p.elements * np4 * p.fields), residual(state), result(state),
      geometry(p.elements * 25);
  for (size_t e = 0; e < p.elements; ++e) {
    for (int node = 0; node < p.np; ++node)
      for (int f = 0; f < p.fields; ++f)
        state[at(e, node, f)] = p.state(e, node, f), residual[at(e, node, f)] = p.residual(e, node, f);
    for (int i = 0; i < 25; ++i) geometry[gpu ? e * 25 + i : (e / 4 * 25 + i) * 4 + e % 4] = p.geometry(e, i);
  }
  std::array buffers{upload(context, state),
                     upload(context, result),
                     upload(context, residual),
                     upload(context, geometry),
                     upload(context, p.neighbours),
                     upload(context, p.face_nodes),
                     upload(context, gpu ? pack_for_nvidia(p) : pack_for_cpu(p))};

  double best = 0;
  for (auto [unroll, registers] :
       gpu ? std::vector<std::pair<int, int>>{{1, 128}, {1, 168}, {4, 168}, {4, 255}}
           : std::vector<std::pair<int, int>>{{1, 0}}) {
    std::stringstream options;
    const char* physics = p.euler ? "euler" : "wave";
    options << "-DT=" << (gpu ? "double" : "double4") << " -DFLUX=" << physics << "_flux -DJUMP=" << physics
            << "_jump -DFIELDS=" << p.fields << " -DNP=" << p.np << " -DNP4=" << np4 << " -DNFP=" << p.nfp
            << " -DNFP4=" << round_up(p.nfp, 4) << " -DTILE=" << cpu_tile(p)
            << " -DINTERLEAVED=" << interleaved << " -DUNROLL=" << unroll;
    if (gpu) options << " -cl-nv-maxrregcount=" << registers;
    cl::Program program(context, std::string(kPhysics) + (gpu ? kStageNvidia : kStageCpu));
    program.build(options.str().c_str());
    cl::Kernel kernel(program, "stage");
    for (int i = 0; i < 7; ++i) kernel.setArg(i, buffers[i]);
    kernel.setArg(7, kA), kernel.setArg(8, kB), kernel.setArg(9, kDt);
    auto launch = [&] {
      queue.enqueueNDRangeKernel(kernel, {}, gpu ? p.elements * 4 : p.elements / 4, gpu ? 128 : 1);
    };

    queue.enqueueWriteBuffer(buffers[2], true, 0, residual.size() * 8, residual.data());
    queue.enqueueFillBuffer(buffers[1], double(NAN), 0, result.size() * 8);
    launch();
    queue.enqueueReadBuffer(buffers[1], true, 0, result.size() * 8, result.data());
    for (size_t e = 0; e < p.elements; e += p.elements / 256 + 1) {
      const auto expected = reference(p, e);
      for (int i = 0; i < p.np * p.fields; ++i) {
        const int node = i / p.fields, f = i % p.fields;
        if (!(fabs(result[at(e, node, f)] - p.state(e, node, f) - kB * expected[i]) < 1e-14))
          throw std::runtime_error("wrong result in element " + std::to_string(e));
      }
    }

    const double rate = double(p.elements) * p.np * p.fields / seconds_per_launch(queue, launch) / 1e9;
    if (gpu)
      std::fprintf(stderr, "interleaved %d, unroll %d, registers %d: %.1f\n", interleaved, unroll, registers,
                   rate);
    best = std::max(best, rate);
  }
  return best;
}
}  // namespace

int main(int argc, char** argv) {
  return run_baseline({argv + 1, argv + argc}, {"wave", "euler"}, make_problem, measure);
}
