#include <opflow/solver/linear/uniqueness.hpp>

#include <algorithm>
#include <cmath>

#include <opflow/core/base/collectives.hpp>
#include <opflow/core/expr/language.hpp>
#include <opflow/core/mesh/halo.hpp>
#include <opflow/solver/discretization_impl.hpp>
#include <opflow/solver/linear/error_bounds.hpp>
#include <opflow/solver/linear/krylov.hpp>

namespace opflow {
namespace {

/// Whether a flood from one element reaches all others. It passes one rank in a round.
bool is_connected(const Discretization& dg) {
  const Space& space = space_of(dg);
  const std::int64_t elements = dg.mesh().element_count();
  const std::vector<std::int64_t> counts = space.ranks.all_gather(elements);
  const bool has_first = std::ranges::find_if(counts, std::identity()) - counts.begin() == space.ranks.rank();
  std::vector<bool> reached(elements);
  std::vector<std::int64_t> front(has_first ? 1 : 0);
  const auto links_of = [&](std::int64_t e) {
    return space.links.subspan(e * space.faces_per_element, dg.mesh().shape(e).faces());
  };
  while (sum_over_ranks(space.ranks, std::ssize(front)) > 0) {
    while (!front.empty()) {
      const std::int64_t e = front.back();
      front.pop_back();
      if (e >= elements || reached[e]) continue;
      reached[e] = true;
      for (const Link& link : links_of(e)) front.push_back(link.element);
    }
    const auto ghosts = ghost_numbers(dg.mesh(), 1, [&](std::int64_t e, auto flag) { flag[0] = reached[e]; });
    const auto is_wet = [&](const Link& link) {
      return link.element >= elements && ghosts[link.element - elements];
    };
    for (std::int64_t e = 0; e < elements; ++e)
      if (!reached[e] && std::ranges::any_of(links_of(e), is_wet)) front.push_back(e);
  }
  return sum_over_ranks(space.ranks, std::count(reached.begin(), reached.end(), false)) == 0;
}

/// Those of a vector, but none is zero, or lost in the rounding of the others.
PerEntry sizes_like(Survey& survey, const Field& vector) {
  PerEntry sizes = survey.means(vector).magnitude;
  const PerEntry induced = induced_sizes(survey.couplings(), sizes);
  const double largest = std::ranges::max(sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = std::max(sizes[i], induced[i]);
    if (sizes[i] == 0) sizes[i] = largest > 0 ? largest : 1;
  }
  return sizes;
}

}  // namespace

bool has_slow_modes(KrylovKit& kit) {
  Survey& survey = kit.survey();
  const double rounding = epsilon(kit.space().dg().precision());
  const auto is_weak = [&](const Survey::Level& level) {
    return !level.is_free && level.response < 1e4 * rounding;
  };
  if (std::ranges::any_of(survey.levels(), is_weak)) return true;
  const double contrast = survey.rows(PerEntry(survey.levels().size(), 1)).contrast;
  return contrast > kLeastContrast && contrast * survey.ordinary_condition() * rounding > 0.01;
}

Field with_levels_of(const Field& guess, const Field& solution, KrylovKit& kit) {
  if (!free_entry(kit)) return solution;
  PerEntry shift = kit.survey().means(guess).net;
  const PerEntry level = kit.survey().means(solution).net;
  for (std::size_t i = 0; i < shift.size(); ++i) shift[i] = is_free(kit, i) ? shift[i] - level[i] : 0;
  return kit.space().dg().evaluate(input("(x)") + input("(shift)"),
                                   {{"(x)", solution}, {"(shift)", kit.space().packing.factor(shift)}});
}

bool may_have_many_solutions(KrylovKit& kit) {
  using Kind = Preconditioning::Kind;
  const Kind kind = kit.preconditioning().kind();
  // A singular matrix has no factors, and the automatic choice then goes without a preconditioner.
  if (kind == Kind::Direct) return false;
  const SolverOptions& asked = kit.settings();
  if (kind == Kind::None && asked.solver == SolverOptions::Solver::Automatic &&
      asked.preconditioner == SolverOptions::Preconditioner::Automatic)
    return true;
  const Mesh& mesh = kit.space().dg().mesh();
  return free_entry(kit) || sum_over_ranks(mesh.communicator(), std::ssize(mesh.interfaces())) > 0 ||
         !is_connected(kit.space().dg());
}

bool is_only_solution(KrylovKit& kit, const Field& solution) {
  Survey& survey = kit.survey();
  const PerEntry sizes = sizes_like(survey, solution);
  const Field change = survey.trial(sizes, sizes, 1);
  const Field other = refine(kit, survey.image(change), {}, {}, kit.space().place()).solution;

  const Field lost = kit.space().dg().evaluate(input("(a)") + input("(b)") - input("(c)"),
                                               {{"(a)", solution}, {"(b)", change}, {"(c)", other}});
  const PerEntry errors = survey.means(with_levels_of(kit.zero(), lost, kit)).magnitude;
  const double allowed = 10 * targets_for(kit.settings().tolerance, kit.space().dg().precision()).acceptable;
  return std::ranges::equal(errors, sizes,
                            [&](double error, double size) { return error <= allowed * size; });
}

}  // namespace opflow
