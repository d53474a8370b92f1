#include <opflow/potentials/batch.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/potentials/near_field.hpp>

namespace opflow::potentials {
namespace {

std::vector<std::string> result_names(const std::vector<Potential>& potentials) {
  std::vector<std::string> names;
  names.reserve(potentials.size());
  for (const Potential& potential : potentials)
    names.push_back(fmt::format("{}{}", to_string(potential.kind), names.size()));
  return names;
}

class Batch : public Callable {
 public:
  Batch(std::vector<Potential> members, const PointSet& targets, double largest_wave_number)
      : Callable("potentials", Kind::LayerPotential, result_names(members)),
        potentials(std::move(members)),
        domain(targets.domain),
        neighbours(targets.neighbours),
        largest_wave_number(largest_wave_number) {
    for (const Potential& potential : potentials) linear_arguments.insert(potential.strength);
  }

  Type result_type(int result, std::span<const Type> arguments, DType /*precision*/) const override {
    const Potential& potential = potentials[result];
    Type type = potential_type(potential.kind, arguments[potential.strength],
                               potential.wave_number ? &arguments[*potential.wave_number] : nullptr);
    type.domain = domain;
    return type;
  }

  std::unique_ptr<PreparedCall> prepare(const CallSite& site) const override;

  std::vector<Potential> potentials;
  Domain domain;
  std::shared_ptr<const Neighbours> neighbours;
  double largest_wave_number;
};

class PreparedBatch : public PreparedCall {
 public:
  PreparedBatch(const Batch& batch, const CallSite& site)
      : batch_(batch),
        processor_(site.processor),
        source_count_(site.arguments[kSources].extents[0]),
        sum_(direct_sum(batch.potentials, site)),
        near_(batch.potentials, *batch.neighbours, site) {}

  std::vector<code::Procedure> procedures() const override {
    std::vector<code::Procedure> all = near_.procedures();
    std::ranges::move(sum_->procedures(), std::back_inserter(all));
    return all;
  }

  void set_up(std::vector<std::unique_ptr<Loaded>> loaded) override {
    const auto rest = loaded.begin() + near_.procedure_count();
    near_.set_up({loaded.begin(), rest});
    loaded.erase(loaded.begin(), rest);
    sum_->set_up(std::move(loaded));
  }

  void launch(std::span<const Buffer* const> arguments, std::span<Buffer* const> results) override {
    const NearField::WaveNumbers wave_numbers = read_wave_numbers(arguments);
    sum_->launch(arguments, results);
    near_.correct(arguments, results, wave_numbers);
  }

  std::string describe() const override {
    return fmt::format("{} sources by {} targets, with {} pairs of a target and a near panel", source_count_,
                       batch_.domain.count, batch_.neighbours->panels.size());
  }

 private:
  NearField::WaveNumbers read_wave_numbers(std::span<const Buffer* const> arguments) const {
    NearField::WaveNumbers numbers;
    for (const Potential& potential : batch_.potentials) {
      if (!potential.wave_number || numbers.contains(*potential.wave_number)) continue;
      double& k = numbers[*potential.wave_number];
      processor_.read(*arguments[*potential.wave_number], 0, std::as_writable_bytes(std::span(&k, 1)));
      if (!(k > 0))
        throw InputError(potential.place, fmt::format("the wave number is {}", k),
                         "give a positive one; the kernel for 0 is laplace");
      if (k > batch_.largest_wave_number)
        throw InputError(potential.place,
                         fmt::format("the wave number is {}, but the panels resolve at most {:.4g}", k,
                                     batch_.largest_wave_number),
                         fmt::format("make the Geometry with {{.wave_number = {}}}", k));
    }
    return numbers;
  }

  const Batch& batch_;
  Processor& processor_;
  std::int64_t source_count_;
  std::unique_ptr<PreparedCall> sum_;
  NearField near_;
};

std::unique_ptr<PreparedCall> Batch::prepare(const CallSite& site) const {
  return std::make_unique<PreparedBatch>(*this, site);
}

}  // namespace

std::shared_ptr<const Callable> batch(std::vector<Potential> potentials, const PointSet& targets,
                                      double largest_wave_number) {
  return std::make_shared<Batch>(std::move(potentials), targets, largest_wave_number);
}

}  // namespace opflow::potentials
