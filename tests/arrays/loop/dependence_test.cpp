// Random statements that depend on one another, in random parallel loops. On the host a group runs in
// lockstep, so it is Oclgrind that finds a missing barrier.
#include <fmt/core.h>

#include "running.hpp"
#include "support/seeds.hpp"

using namespace opflow;
using namespace opflow::test;

namespace {

constexpr int kSteps = 3, kLength = 7, kRoom = kSteps + kLength + 1;
using Contents = std::array<Reals, 3>;

/// An entry of p, q or r.
struct Entry {
  int array;
  int shift;
  int form;

  Entry(int array, std::mt19937& random)
      : array(array), shift(random() % 3 == 0), form(static_cast<int>(random() % 6)) {}

  std::string text() const {
    return fmt::format("{}[{} + {}]", "pqr"[array],
                       form == 0   ? "n - 1 - i"
                       : form == 1 ? "i + s"
                                   : "i",
                       shift);
  }
  double& in(Contents& memory, int s, int i) const {
    return memory.at(array).at((form == 0 ? kLength - 1 - i : form == 1 ? i + s : i) + shift);
  }
};

/// Within the loop over s, a loop over i of one or two steps, each through a temporary.
struct Sweep {
  struct Step {
    Entry from, other, to;
    bool is_conditional;
  };
  std::vector<Step> steps;

  explicit Sweep(std::mt19937& random) {
    // Most reads are of the arrays that this sweep leaves alone, or few sweeps could run in parallel.
    const int written = static_cast<int>(random() % 3);
    const auto read = [&] {
      return Entry(static_cast<int>(written + random() % 2 + (random() % 6 > 0)) % 3, random);
    };
    do {
      steps.push_back({read(), read(), Entry(written, random), random() % 4 == 0});
    } while (steps.size() < 2 && random() % 2);
  }

  std::string text(int& temporaries) const {
    std::string text = "for i\n";
    for (const auto& [from, other, to, is_conditional] : steps)
      text += fmt::format("let t{0} = {1} - s; if {2}; {3} = t{0} + {4}; end\n", ++temporaries, from.text(),
                          is_conditional ? other.text() + " > 0" : "true", to.text(), other.text());
    return text + "end\n";
  }

  void run(Contents& memory, int s) const {
    for (int i = 0; i < kLength; ++i)
      for (const auto& [from, other, to, is_conditional] : steps)
        if (!is_conditional || other.in(memory, s, i) > 0)
          to.in(memory, s, i) = from.in(memory, s, i) - s + other.in(memory, s, i);
  }
};

LoopKernel in_parallel(const LoopKernel& kernel, unsigned choice) {
  switch (choice % 6) {
    case 0: return kernel.assume("n <= 8").tag("i", Local0);
    case 1: return kernel.split("i", 3, Group0, Local0);
    case 2: return kernel.split("i", 4, Sequential, Local0);
    case 3: return kernel.split("i", 2, Group0, Vector);
    case 4: return kernel.assume("n <= 8").split("i", 4, Local0, Unroll);
    default: return kernel.split("i", 4, Sequential, Local0).reorder({"i_outer", "s"});
  }
}

}  // namespace

TEST_CASE("parallel loops give what plain ones do, or are refused") {
  const Device device = usual();
  int accepted = 0, refused = 0;
  for (int seed = 0; seed < seeds(30); ++seed) {
    std::mt19937 random(seed);
    const std::vector<Sweep> sweeps{Sweep(random), Sweep(random)};
    Contents memory{small_numbers(kRoom, 1), small_numbers(kRoom, 2), small_numbers(kRoom, 3)};
    const std::vector<Array> arrays{Array(memory[0], device), Array(memory[1], device),
                                    Array(memory[2], device)};
    std::string text = fmt::format("p, q, r: [n + {}]\nfor s\n", kRoom - kLength);
    for (int temporaries = 0; const Sweep& sweep : sweeps) text += sweep.text(temporaries);
    const LoopKernel plain(fmt::format("{{[s,i]: 0 <= s < {} and 0 <= i < n}}", kSteps), text + "end");
    CAPTURE(seed, text);
    try {
      in_parallel(plain, random())({{"p", arrays[0]}, {"q", arrays[1]}, {"r", arrays[2]}});
    } catch (const InputError& error) {
      CHECK_THAT(error.what(), says("race on") || says("changes the result"));
      ++refused;
      continue;
    }
    ++accepted;
    for (int s = 0; s < kSteps; ++s)
      for (const Sweep& sweep : sweeps) sweep.run(memory, s);
    for (std::size_t k = 0; k < arrays.size(); ++k) CHECK(arrays[k].values<double>() == memory.at(k));
  }
  CHECK(accepted > 5);
  CHECK(refused > 5);
}
