// The blocks of the manual, and a place to try them in.
#pragma once

#include <iostream>
#include <numbers>
#include <sstream>

#include <opflow/opflow.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace opflow::test {

inline constexpr double kPi = std::numbers::pi;

/// The text of the block PAGE/ANCHOR.LANGUAGE.
std::string block(const std::string& name);

/// A case with the tables of `changes`, which replace those of the same name.
std::string with_tables(const std::string& toml, const std::string& changes);

/// Fails unless `output` is what a page shows. Spacing does not count, and "..." stands for anything.
void check_shown(const std::string& shown, const std::string& output);

/// The number that follows the last `label` in `text`.
double number_after(const std::string& label, const std::string& text);

/// A field's error in the summary of a run.
double error_of(const std::string& field, const std::string& summary);

double largest_difference(const std::vector<double>& a, const std::vector<double>& b);

/// The L2 norm of an expression of a state's fields.
double norm_in(const State& state, const Expr& e);

/// The unit square as two triangles in Gmsh's format. The lower one is the region "glass", and the sides
/// are "inlet" (x = 0), "outlet" (x = 1) and "wall". The view "sound speed" is 1 + x.
std::string square_msh();

/// An empty working directory, with the program on the path and the host as the device.
class Desk : public ScratchFolder {
 public:
  Desk();
  ~Desk();

  /// Runs a shell's command, which must end with `status`, and returns what it wrote to either stream.
  std::string shell(const std::string& command, int status = 0) const;
  /// Runs the commands of a console block and checks the output that it shows. Returns each one's.
  std::vector<std::string> follow(const std::string& name) const;
  /// Runs a case in this process.
  Simulation run(const std::string& toml, const std::vector<std::string>& overrides = {}) const;
  /// What std::cout has been given.
  std::string printed() const { return printed_.str(); }

 private:
  std::filesystem::path earlier_folder_ = std::filesystem::current_path();
  std::ostringstream printed_;
  std::streambuf* earlier_output_ = std::cout.rdbuf(printed_.rdbuf());
};

}  // namespace opflow::test
