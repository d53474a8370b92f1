#pragma once

#include <future>

#include <opflow/io/vtk/list.hpp>
#include <opflow/io/vtk/vtk.hpp>

namespace opflow {

/// The contents of one time's files, which are asked for only if they are to be written.
struct VtkFrame {
  /// The .vtu file of this rank's elements. Not asked of a rank that is not among the `writers`.
  std::function<std::string()> grid;
  Communicator ranks;
  /// For several ranks: those that have elements, and the .pvtu file that joins their pieces.
  std::vector<int> writers;
  std::function<std::string(const std::vector<std::string>& pieces)> index;
};

/// Numbered frames and the solution.pvd that lists them. Whenever the program stops, the list is
/// whole and so is every file on it. No file on it is written twice. Rank 0 keeps the list.
class VtkSeries {
 public:
  /// Creates the folder, and leaves what is in it as it is until the first add().
  VtkSeries(std::filesystem::path folder, VtkOptions::Earlier earlier);

  /// Collective. Drops the entries after `time`, and adds one for the frame unless it repeats the last.
  void add(double time, const VtkFrame& frame);
  /// Collective. The same for the state that a restart begins with. That gets a frame only in an empty
  /// series, since an unbroken run might have had none there.
  void resume(double time, const VtkFrame& frame);

  /// For a caller that has itself set aside the entries which will be dropped.
  void drop_silently() { sets_aside_ = false; }

 private:
  /// What rank 0 finds when it has dropped the later entries.
  struct Tail {
    bool is_empty;
    /// The last entry's, if that has the time in question.
    std::optional<std::uint32_t> number_at_time;
    /// Whether there were any.
    bool went_back;
  };

  Tail rewind(double time, const Communicator& ranks);
  void make_room(double time);
  void append(double time, const VtkFrame& frame, const std::string& grid);
  std::string claim_stem(bool for_pieces);

  std::filesystem::path folder_;
  std::vector<VtkEntry> entries_;
  bool replaces_ = false;
  bool sets_aside_ = true;
  std::int64_t next_number_ = 0;
};

/// Checks and compiles what is written besides a state's fields. It builds no kernel.
BoundOperator bind_derived(const NamedExprs& derived, const State& state, const Fields& arguments);

/// The same for all that is written on a boundary, the fields included. Collective.
BoundOperator bind_surface(const std::string& boundary, const NamedExprs& derived, const State& state,
                           const Fields& arguments);

struct CaseFrames {
  Observer observer;
  /// Gives what waits for the frames that are being written.
  std::function<std::shared_future<void>()> writing;
};

/// vtk() for the folder of a case, which it first looks at when it is given a state. By then the folder holds
/// nothing that this may not continue or drop from the list. `derived` is bound for that state. Each
/// of `surfaces` gets a series in its surface_folder().
CaseFrames vtk_of_case(const std::filesystem::path& folder, std::optional<double> every, VtkOptions options,
                       std::optional<BoundOperator> derived,
                       const std::map<std::string, NamedExprs>& surfaces);

/// Throws an InputError, which starts with `place`, unless a .vtu file can have an array of this name.
void require_vtk_name(std::string_view place, const std::string& name);

}  // namespace opflow
