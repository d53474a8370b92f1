#pragma once

#include <opflow/core/base/stopwatch.hpp>
#include <opflow/io/receivers/growing_file.hpp>
#include <opflow/io/receivers/resampler.hpp>
#include <opflow/solver/sample.hpp>

namespace opflow {

/// What a file records. A run continues only one that records the same.
struct Recorded {
  std::string expression;
  Stations stations;
  int dimension = 0;
  /// 0 for a file with a single time.
  double every = 0;
  /// Of one time's values: the points, and then the tensor's axes.
  std::vector<std::int64_t> extents = {};
};

/// A failure to write is a RunError.
class ReceiverFile {
 public:
  /// Starts with the `first` sample, which is of the state after `step`. If it `continues`, it keeps what the
  /// file has of earlier times.
  ReceiverFile(const std::filesystem::path& path, const Recorded& recorded, std::int64_t step,
               Resampler::Sample first, bool continues);

  /// Takes the sample of the next step. Rows reach the file every few seconds.
  void add(Resampler::Sample sample);
  /// Writes all that a restart from the last step needs.
  void commit();
  /// Writes the last rows too, which later steps would have improved.
  void finish();

 private:
  void write(const Resampler::Sample& row);

  std::int64_t step_;
  /// The last step that the file has the sample of.
  std::int64_t saved_step_ = -1;
  std::optional<Resampler> resampler_;
  std::optional<GrowingFile> file_;
  Stopwatch since_commit_;
};

/// A file with a single time. What has its name is set aside.
void write_receivers_once(const std::filesystem::path& path, const Recorded& recorded,
                          const Resampler::Sample& sample);

}  // namespace opflow
