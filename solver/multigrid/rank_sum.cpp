#include <opflow/solver/multigrid/rank_sum.hpp>

#include <opflow/core/base/collectives.hpp>
#include <opflow/solver/sparse/sparse_rows.hpp>

namespace opflow {

RankSum::RankSum(const DeviceAlgebra& algebra, Communicator ranks, std::int64_t points, int entries,
                 const SharedEntries& sent, const SharedEntries& received)
    : algebra_(algebra), ranks_(std::move(ranks)) {
  if (ranks_.size() == 1) return;
  const auto picking = [&](const SharedEntries& lists) {
    std::vector<std::int64_t> picked;
    for (int rank = 0; rank < ranks_.size(); ++rank)
      if (rank != ranks_.rank()) picked.insert(picked.end(), lists[rank].begin(), lists[rank].end());
    return for_each_entry(selection(std::move(picked), points), entries);
  };
  pack_ = algebra.upload(picking(sent));
  unpack_ = algebra.upload(transposed(picking(received)));
  for (int rank = 0; rank < ranks_.size(); ++rank)
    sent_counts_.push_back(rank == ranks_.rank() ? 0 : std::ssize(sent[rank]) * entries);
}

DeviceVector RankSum::operator()(DeviceVector own) const {
  if (ranks_.size() == 1) return own;
  const std::vector<double> packed = algebra_.download(algebra_.multiply(pack_, own), pack_.rows);
  std::vector<std::vector<double>> messages;
  for (auto next = packed.begin(); const std::int64_t count : sent_counts_) {
    messages.emplace_back(next, next + count);
    next += count;
  }
  std::vector<double> arrived;
  for (const std::vector<double>& message : all_to_all(ranks_, std::move(messages)))
    arrived.insert(arrived.end(), message.begin(), message.end());
  return algebra_.multiply(unpack_, algebra_.upload(arrived), {std::move(own)});
}

}  // namespace opflow
