#include <opflow/backends/opencl/planes.hpp>

#include <algorithm>

#include <opflow/core/base/mapped.hpp>

namespace opflow::opencl {
namespace {

/// It is odd, so that rows start in different banks of local memory.
int pitch_for(Extent grid, const ReferenceElement& element) {
  return std::max(points_along(grid, element), element.order + 1) | 1;
}

int plane_size_for(Extent grid, const ReferenceElement& element) {
  const int pitch = pitch_for(grid, element);
  return element.dimension == 3 ? pitch * pitch : pitch;
}

int count_terms_to(Extent grid, const kernel::Kernel& kernel) {
  int count = 0;
  for (const Id id : kernel.graph.cone(kernel.roots()))
    if (const kernel::Value& value = kernel.graph[id]; value.kind == Kind::Product && value.extent == grid)
      count += static_cast<int>(value.operands.size());
  return count;
}

}  // namespace

int Planes::room(const kernel::Kernel& kernel, const ReferenceElement& element) {
  int most = 0;
  const auto include = [&](Extent grid, std::size_t terms_from) {
    if (degree_of(grid))
      most = std::max(most, (count_terms_to(grid, kernel) + static_cast<int>(terms_from)) *
                                plane_size_for(grid, element));
  };
  std::set<Extent> grids;
  for (const Id id : kernel.graph.cone(kernel.roots()))
    if (grids.insert(kernel.graph[id].extent).second) include(kernel.graph[id].extent, 0);
  for (const Level& level : product_levels(kernel))
    for (const auto& [extent, terms] : level.terms) include(extent, terms.size());
  return most;
}

Planes::Stack Planes::stack_for(Extent grid, std::vector<ProductTerm> terms, bool is_from_grid) {
  // Planes from a grid are written while those to it are read.
  const int size = plane_size_for(grid, element_);
  const int first = is_from_grid && team_.size > 1 ? count_terms_to(grid, kernel_.kernel) : 0;
  std::ranges::stable_sort(terms, {}, &ProductTerm::matrix);
  const Term start = memory_.take((first + static_cast<int>(terms.size())) * size) + first * size;
  return {start, pitch_for(grid, element_), size, std::move(terms)};
}

Term Planes::across(int matrix) {
  if (!across_.contains(matrix))
    across_.emplace(matrix, writer_.memory().constants(kernel_.factors.at(matrix).along.values));
  return across_.at(matrix);
}

void Planes::transform(const Stack& stack) {
  const std::vector<ProductTerm>& terms = stack.terms;
  for (int axis = 0; axis + 1 < element_.dimension; ++axis) {
    memory_.barrier();
    for (int first = 0, end = 0; first < std::ssize(terms); first = end) {
      const std::vector<Matrix>& within = kernel_.factors.at(terms[first].matrix).within;
      const Matrix& a = within[axis];
      while (end < std::ssize(terms) && kernel_.factors.at(terms[end].matrix).within[axis] == a) ++end;
      const int lines = within.size() == 1 ? 1 : axis == 0 ? within[1].columns : within[0].rows;
      const int step = axis == 0 ? 1 : stack.pitch, apart = axis == 0 ? stack.pitch : 1;
      memory_.share((end - first) * lines, [&](const Term& line) {
        const Term offset = (line / lines + first) * stack.plane_size + line % lines * apart;
        multiply_in_place(code_, a, stack.start + offset, step);
      });
    }
  }
  memory_.barrier();
}

void Planes::gather_from_nodes(const Stack& stack, const Term& plane) {
  const std::vector<Id> operands = operands_of(stack.terms);
  const Values element = writer_.invariants(operands);
  const auto gather_line = [&](const Term& line) {
    std::vector<Term> sums(stack.terms.size(), code::literal({}, writer_.real()));
    for (int k = 0; k < nodes_; ++k) {
      const Term node = line + k * element_.nodes_per_face;
      Values values = writer_.at(element, {.point = node, .row = team_.size > 1 ? k : node});
      values.compute(operands);
      for (std::size_t t = 0; t < sums.size(); ++t) {
        const Term entry = code_.share("m", across(stack.terms[t].matrix)[plane * nodes_ + k]);
        sums[t] = code_.let("sum", code::multiply_add(code::convert(entry, writer_.real()),
                                                      values[stack.terms[t].operand], sums[t]));
      }
    }
    for (std::size_t t = 0; t < sums.size(); ++t) code_.assign(stack.at(t, line, nodes_), sums[t]);
  };
  team_.size > 1 ? code_.block([&] { gather_line(writer_.member()); })
                 : code_.loop("line", element_.nodes_per_face, 1, gather_line);
}

void Planes::to_grid(const Level& level, const Rows& rows) {
  const bool is_face = on_faces(rows.extent);
  const Stack stack =
      stack_for(rows.extent, level.terms.at(is_face ? Extent::FaceNode : Extent::Node), false);
  memory_.barrier();
  if (is_face)
    writer_.sweep(Extent::FaceNode, operands_of(stack.terms), {},
                  [&](const Values& values, const Cursor& cursor) {
                    for (std::size_t t = 0; t < stack.terms.size(); ++t)
                      code_.assign(stack.at(t, cursor.node_on_face, nodes_), values[stack.terms[t].operand]);
                  });
  else
    gather_from_nodes(stack, rows.chunk);
  transform(stack);

  for (const Id product : level.products)
    writer_.hold(
        product, [stack, product, length = points_along(rows.extent, element_)](const Cursor& cursor) {
          std::optional<Term> sum;
          for (std::size_t t = 0; t < stack.terms.size(); ++t)
            if (const Term x = stack.at(t, cursor.node_on_face, length); stack.terms[t].product == product)
              sum = sum ? code::apply(Function::Add, {*sum, x}) : x;
          return *sum;
        });
}

void Planes::spread_to_nodes(const Stack& stack, bool is_face, const Term& part) {
  // What a step along each axis adds to a node's depth behind the part, and to its position in the part.
  const int dimension = element_.dimension;
  const Term normal = is_face ? part / 2 : dimension - 1;
  const auto choose = [&](const Term& condition, const Term& a, const Term& b) {
    return code_.let("stride", code::apply(Function::Where, {condition, a, b}));
  };
  std::vector<std::pair<Term, Term>> strides;
  for (int axis = 0; axis < dimension; ++axis) {
    const Term is_normal = code::apply(Function::Equal, {normal, axis});
    const Term in_part = axis == 1 ? choose(0 < normal, stack.pitch, 1) : axis == 0 ? 1 : stack.pitch;
    strides.emplace_back(choose(is_normal, 1, 0), choose(is_normal, 0, in_part));
  }

  const int steps = writer_.node_steps();
  code_.loop("step", steps, team_.size > 1 ? writer_.unroll_rows(steps) : nodes_, [&](const Term& step) {
    const Term line = team_.size > 1 ? writer_.member() : step % element_.nodes_per_face;
    const Term layer = team_.size > 1 ? step : step / element_.nodes_per_face;
    const std::vector<Term> position =
        dimension == 2 ? std::vector{line, layer} : std::vector{line % nodes_, line / nodes_, layer};
    Term depth = 0, in_part = 0;
    for (int axis = 0; axis < dimension; ++axis) {
      depth = depth + position[axis] * strides[axis].first;
      in_part = in_part + position[axis] * strides[axis].second;
    }
    const Term at = code_.let("at", stack.start + in_part);
    for (int t = 0; const ProductTerm& term : stack.terms) {
      const int parts = kernel_.factors.at(term.matrix).along.columns;
      const Term entry = code_.share("m", across(term.matrix)[depth * parts + part]);
      const Term sum = writer_.product(term.product)[step];
      code_.assign(sum,
                   code::multiply_add(code::convert(entry, writer_.real()), at[t++ * stack.plane_size], sum));
    }
  });
}

void Planes::from_grid(Extent grid, std::vector<ProductTerm> terms) {
  const Stack stack = stack_for(grid, std::move(terms), true);
  const auto store = [&](const Values& values, const Cursor& cursor) {
    const auto assign = [&] {
      for (std::size_t t = 0; t < stack.terms.size(); ++t)
        code_.assign(stack.at(t, cursor.node_on_face, points_along(grid, element_)),
                     values[stack.terms[t].operand]);
    };
    cursor.exists ? code_.when(*cursor.exists, assign) : assign();
  };
  memory_.barrier();
  writer_.sweep(grid, operands_of(stack.terms), {}, store, [&](const Term& part) {
    transform(stack);
    spread_to_nodes(stack, on_faces(grid), part);
    memory_.barrier();
  });
}

}  // namespace opflow::opencl
