#pragma once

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

  /// Collective. Drops the entries after `time`, and adds one for it unless it has one. Nor does the start of
  /// a continued series get one, since an unbroken run might have had none there.
  void add(double time, const VtkFrame& frame);

  /// Lets the start of a continued series have a frame after all.
  void take_first_frame() { continues_ = false; }

 private:
  struct Entry {
    double time;
    std::string file;
  };

  std::string make_room(double time, bool for_pieces);
  std::vector<std::string> write_pieces(const std::string& stem, const VtkFrame& frame) const;
  void read_list();
  void write_list() const;

  std::filesystem::path folder_;
  std::vector<Entry> entries_;
  bool replaces_ = false;
  bool continues_ = false;
  std::int64_t next_number_ = 0;
};

}  // namespace opflow
