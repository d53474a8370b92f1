// Where the tests of kernels run, and their data.
#pragma once

#include <numeric>
#include <ostream>
#include <random>

#include <opflow/arrays/array.hpp>

#include "support/catch.hpp"
#include "support/seeds.hpp"

namespace opflow::test {

/// The host, and the preferred OpenCL device if there is one.
inline std::vector<Device> all_devices() {
  std::vector<Device> devices{Device::find("host")};
  if (Device::preferred() != devices[0]) devices.push_back(Device::preferred());
  return devices;
}

/// The same without a CPU's driver, which takes a second to build a kernel, unless the effort is raised.
inline std::vector<Device> quick_devices() {
  const Device best = Device::preferred();
  const bool is_quick = best.kind() == Device::Kind::Gpu || best.name().starts_with("Oclgrind");
  return is_quick || seeds(1) > 1 ? all_devices() : std::vector{Device::find("host")};
}

struct Setup {
  Device device;
  std::string mapping;

  friend std::ostream& operator<<(std::ostream& out, const Setup& setup) {
    return out << setup.device.name() << ", " << setup.mapping;
  }
};

inline std::vector<Setup> in_both_mappings(const std::vector<Device>& devices) {
  std::vector<Setup> setups;
  for (const Device& device : devices) setups.insert(setups.end(), {{device, "lanes"}, {device, "tiles"}});
  return setups;
}

/// 0, 1, 2 and so on.
template <class T = std::int32_t>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

/// Whole numbers from `least` to `most`, whose sums are exact in any order.
template <class T>
std::vector<T> whole_numbers(std::size_t count, int least, int most, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<T>(least + static_cast<int>(random() % (most - least + 1)));
  return values;
}

}  // namespace opflow::test
