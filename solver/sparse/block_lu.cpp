#include <opflow/solver/sparse/block_lu.hpp>

#include <algorithm>

#include <Eigen/LU>
#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/parallel.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {
namespace {

/// A block lies in memory as strips of so many rows, each column by column.
constexpr int kStrip = 8;
constexpr int kTeam = 32;

/// A step adds a block times one part of the work vector to another.
enum StepField : std::uint8_t { kTarget, kRows, kSource, kColumns, kFirstStripColumn, kStepFields };

std::int64_t in_whole_strips(std::int64_t rows) { return (rows + kStrip - 1) / kStrip * kStrip; }

/// Nothing if it is singular.
std::optional<Eigen::MatrixXd> inverse_of(const Eigen::MatrixXd& block) {
  // Pivoting needs rows of like size, whatever the units of the equations and of the fields.
  const Eigen::MatrixXd sizes = block.cwiseAbs();
  Eigen::VectorXd rows = sizes.rowwise().sum().cwiseInverse();
  for (int round = 0; round < 3; ++round)
    rows = (sizes * (sizes.transpose() * rows).cwiseInverse()).cwiseInverse();
  Eigen::MatrixXd inverse =
      Eigen::PartialPivLU<Eigen::MatrixXd>(rows.asDiagonal() * block).inverse() * rows.asDiagonal();
  // No change of units changes this measure.
  const double condition = inverse.cwiseAbs().cwiseProduct(sizes.transpose()).rowwise().sum().maxCoeff();
  if (!inverse.allFinite() || !(condition < 1e14)) return std::nullopt;
  return inverse;
}

/// On a CPU one work-item takes a strip at a time, and on a GPU each of a team takes a row.
code::Procedure write_substitution(DType dtype, const DeviceTraits& device) {
  using code::Term;
  const int width = device.is_gpu ? 1 : kStrip, team = device.is_gpu ? kTeam : 1;
  code::Builder code(team);
  const Term count = code.parameter("chains", {DType::Int32});
  const Term first_steps = code.parameter("first_steps", {DType::Int32, 1, code::Memory::GlobalReadOnly});
  const Term steps = code.parameter("steps", {DType::Int32, 1, code::Memory::GlobalReadOnly});
  const Term values = code.parameter("values", {dtype, 1, code::Memory::GlobalReadOnly});
  const Term work = code.parameter("work", {dtype, 1, code::Memory::Global});
  const Term begin = code.variable("begin", 0), end = code.variable("end", 0);
  code.when(code::group_id() < count, [&] {
    code.assign(begin, first_steps[code::group_id()]);
    code.assign(end, first_steps[code::group_id() + 1]);
  });
  code.loop("step", begin, end, 1, [&](const Term& step) {
    const auto field = [&](const char* name, int which) {
      return code.let(name, steps[step * kStepFields + which]);
    };
    const Term target = field("target", kTarget), source = field("source", kSource);
    const Term columns = field("columns", kColumns), first = field("first", kFirstStripColumn);
    code.loop("row", code::local_id() * width, field("rows", kRows), team * width, [&](const Term& row) {
      const Term strip = code.let(
          "strip", code::convert(first + row / kStrip * columns, {DType::Int64}) * kStrip + row % kStrip);
      const Term sums = code.variable("sums", code::unaligned(work + (target + row), width));
      code.loop(
          "column", 0, columns, 1,
          [&](const Term& column) {
            code.assign(sums, code::multiply_add(code::unaligned(values + (strip + column * kStrip), width),
                                                 code::convert(work[source + column], {dtype, width}), sums));
          },
          4);
      code.assign(code::unaligned(work + (target + row), width), sums);
    });
    if (team > 1) code.add({code::Statement::Kind::FullBarrier});
  });
  return code.finish();
}

}  // namespace

/// Of one chain.
struct BlockLu::Factors {
  /// Columns of zeros at either end are left out.
  void add(std::int64_t target, const Eigen::MatrixXd& block, std::int64_t source) {
    Eigen::Index first = 0, end = block.cols();
    while (first < end && block.col(first).isZero(0)) ++first;
    while (first < end && block.col(end - 1).isZero(0)) --end;
    steps.insert(steps.end(),
                 {target, block.rows(), source + first, end - first, std::ssize(values) / kStrip});
    for (Eigen::Index top = 0; top < block.rows(); top += kStrip)
      for (Eigen::Index column = first; column < end; ++column)
        for (Eigen::Index row = top; row < top + kStrip; ++row)
          values.push_back(row < block.rows() ? block(row, column) : 0);
  }

  std::vector<std::int64_t> steps;
  std::vector<double> values;
};

BlockLu::BlockLu(const LinearSystem& system, std::vector<Chain> chains, int kept, Fill fill)
    : system_(system.local_part()),
      chains_(std::move(chains)),
      fill_(fill),
      stencil_(system.dg(), system_.depth(), std::min(kept, system_.depth())),
      assemble_(system_, system.packing.size()),
      layout_(system.packing),
      algebra_(system.dg()),
      substitute_(algebra_.load(write_substitution(algebra_.dtype(), algebra_.traits()))) {
  const Discretization& dg = system.dg();
  const std::int64_t elements = dg.mesh().element_count(), entries = system.packing.size();
  std::vector<std::int64_t> chain_of(elements, -1);
  link_of_ = offset_of_ = chain_of;
  SparseMatrix gather{.columns = layout_.size()};
  for (std::int64_t c = 0; c < std::ssize(chains_); ++c)
    for (std::int64_t link = 0; const std::int64_t e : chains_[c]) {
      std::tie(chain_of[e], link_of_[e], offset_of_[e]) = std::tuple(c, link++, gather.rows);
      for (std::int64_t i = dg.first_node(e) * entries; i < dg.first_node(e + 1) * entries;
           ++i, end_row(gather))
        gather.column_indices.push_back(layout_.positions()[i]);
      while (gather.rows < in_whole_strips(gather.rows)) end_row(gather);
    }
  half_ = gather.rows;
  SparseMatrix scatter = transposed(gather);
  for (std::int64_t& column : scatter.column_indices) column += half_;
  while (gather.rows < 2 * half_) end_row(gather);
  gather_ = algebra_.upload(gather);
  scatter_ = algebra_.upload(scatter);
  std::erase_if(stencil_.blocks, [&](const Stencil::Block& block) {
    const std::int64_t column = block.column - stencil_.first_element;
    return chain_of[block.row] < 0 || column < 0 || column >= elements ||
           chain_of[column] != chain_of[block.row];
  });
}

BlockLu::Factors BlockLu::factor(const BlockMatrix& matrix, const Chain& chain) const {
  const auto size = [&](std::int64_t element) { return stencil_.nodes(element) * system_.packing.size(); };
  const auto rows_at = [&](std::int64_t link) { return offset_of_[chain[link]]; };
  Factors factors;
  // By link: its blocks right of the diagonal, each after the diagonal's inverse.
  std::vector<std::map<std::int64_t, Eigen::MatrixXd>> upper(chain.size());
  for (std::int64_t i = 0; i < std::ssize(chain); ++i) {
    std::map<std::int64_t, Eigen::MatrixXd>& row = upper[i];
    for (auto [b, end] = stencil_.blocks_in(chain[i]); b < end; ++b) {
      const std::int64_t column = stencil_.blocks[b].column;
      row[link_of_[column - stencil_.first_element]] =
          Eigen::MatrixXd::Map(matrix.block(b), size(stencil_.first_element + chain[i]), size(column));
    }
    for (; row.begin()->first < i; row.erase(row.begin())) {
      const Eigen::MatrixXd lower = -row.begin()->second;
      for (const auto& [j, block] : upper[row.begin()->first])
        if (row.contains(j))
          row[j].noalias() += lower * block;
        else if (fill_ == Fill::All)
          row[j].noalias() = lower * block;
      factors.add(rows_at(i), lower, half_ + rows_at(row.begin()->first));
    }
    const std::optional<Eigen::MatrixXd> inverse = inverse_of(row.extract(i).mapped());
    if (!inverse)
      throw RunError(current_place(),
                     fmt::format("the block of element {} is singular or not finite",
                                 system_.dg().mesh().original_index(chain[i])),
                     "take another preconditioner, or give the operator a penalty or an upwind flux");
    factors.add(half_ + rows_at(i), *inverse, rows_at(i));
    for (auto& [j, block] : row) block = *inverse * block;
  }
  for (auto i = std::ssize(chain); i-- > 0;)
    for (const auto& [j, block] : upper[i]) factors.add(half_ + rows_at(i), -block, half_ + rows_at(j));
  return factors;
}

void BlockLu::update(const Fields& given) {
  values_.reset();
  std::vector<Factors> by_chain(chains_.size());
  const Communicator& ranks = system_.dg().mesh().communicator();
  ranks.agree([&, place = current_place(), matrix = assemble_(stencil_, given)] {
    parallel_for(std::ssize(chains_), [&](std::int64_t c) {
      const PlaceScope scope(place);
      by_chain[c] = factor(matrix, chains_[c]);
    });
  });
  Factors all;
  std::size_t total = 0;
  for (const Factors& factors : by_chain) total += factors.values.size();
  all.values.reserve(total);
  std::vector<std::int64_t> first_steps{0};
  for (Factors& factors : by_chain) {
    for (std::size_t at = kFirstStripColumn; at < factors.steps.size(); at += kStepFields)
      factors.steps[at] += std::ssize(all.values) / kStrip;
    all.steps.insert(all.steps.end(), factors.steps.begin(), factors.steps.end());
    all.values.insert(all.values.end(), factors.values.begin(), factors.values.end());
    first_steps.push_back(std::ssize(all.steps) / kStepFields);
    factors = {};
  }
  ranks.agree([&] {
    first_steps_ = algebra_.upload(first_steps);
    steps_ = algebra_.upload(all.steps);
    values_ = algebra_.upload(all.values);
  });
}

DeviceVector BlockLu::solve(const DeviceVector& residual, const DeviceVector& addend, double factor) const {
  const DeviceVector work = algebra_.multiply(gather_, residual);
  substitute_->launch({std::ssize(chains_), 1, 1},
                      std::array<Loaded::Argument, 5>{{integer_argument(std::ssize(chains_)),
                                                       {first_steps_.get()},
                                                       {steps_.get()},
                                                       {values_.get()},
                                                       {work.get()}}});
  return algebra_.multiply(scatter_, work, {addend, factor});
}

Field BlockLu::operator()(const Field& residual) const {
  return layout_.field(solve(PackedLayout::vector(residual), nullptr, 1));
}

}  // namespace opflow
