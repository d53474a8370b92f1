// Chooses an OpenCL device by opflow's rules, without its code.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include <CL/opencl.hpp>

inline bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

/// In the order of `opflow devices`.
inline std::vector<cl::Device> all_devices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> found;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices)
      if (device.getInfo<CL_DEVICE_AVAILABLE>() && device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>())
        found.push_back(device);
  }
  std::ranges::stable_partition(found, is_gpu);
  return found;
}

inline std::string lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// By "cpu", "gpu", a position or part of a name. An empty choice is the best device.
inline cl::Device find_device(const std::string& choice) {
  const std::string wanted = lowercase(choice.empty() ? "0" : choice);
  const bool is_kind = wanted == "cpu" || wanted == "gpu";
  const bool is_position = wanted.size() < 3 && wanted.find_first_not_of("0123456789") == std::string::npos;
  int position = 0;
  for (const cl::Device& device : all_devices()) {
    const std::string name = lowercase(device.getInfo<CL_DEVICE_NAME>());
    if (is_kind       ? is_gpu(device) == (wanted == "gpu")
        : is_position ? wanted == std::to_string(position++)
                      : name.find(wanted) != std::string::npos)
      return device;
  }
  throw std::runtime_error("there is no OpenCL device '" + wanted + "'; 'opflow devices' lists them");
}

/// Takes `--device CHOICE` out of the arguments. Without it, OPFLOW_DEVICE chooses.
inline cl::Device take_device(std::vector<std::string>& arguments) {
  const char* variable = std::getenv("OPFLOW_DEVICE");
  std::string choice = variable ? variable : "";
  if (const auto flag = std::ranges::find(arguments, "--device"); arguments.end() - flag >= 2) {
    choice = flag[1];
    arguments.erase(flag, flag + 2);
  }
  return find_device(choice);
}
