#include <opflow/backends/opencl/driver.hpp>

#include <fmt/core.h>

#include <opflow/backends/opencl/binary_cache.hpp>
#include <opflow/backends/opencl/printer.hpp>
#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/node.hpp>
#include <opflow/core/base/stopwatch.hpp>

namespace opflow::opencl {
namespace {

DeviceTraits query_traits(const cl::Device& device) {
  // Float64 matrix instructions of sixteen rows came with compute capability 9, and run at full rate there.
  const bool is_nvidia =
      device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_device_attribute_query") != std::string::npos;
  const auto shape = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  return {
      .is_gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) == 0,
      .has_mma = is_nvidia && device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() == 9,
      .vector_bytes = static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>() * sizeof(float)),
      .max_group_size = static_cast<int>(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(), shape[0])),
      .local_bytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .max_group_shape = {static_cast<int>(shape[0]), static_cast<int>(shape[1]), static_cast<int>(shape[2])},
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .constant_bytes = device.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>(),
      .image_entries =
          device.getInfo<CL_DEVICE_IMAGE_SUPPORT>()
              ? device.getInfo<CL_DEVICE_IMAGE_MAX_BUFFER_SIZE>() * (kPixelBytes / sizeof(double))
              : 0};
}

/// A version reads "OpenCL 1.2 ..." or "OpenCL C 1.2 ...".
bool is_below_1_2(const std::string& version) {
  return version.compare(std::min(version.find_first_of("0123456789"), version.size()), 3, "1.2") < 0;
}

bool is_usable(const cl::Device& device) {
  if (!device.getInfo<CL_DEVICE_AVAILABLE>() || !device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>()) return false;
  const std::string version = device.getInfo<CL_DEVICE_VERSION>();
  if (!is_below_1_2(version) && !is_below_1_2(device.getInfo<CL_DEVICE_OPENCL_C_VERSION>())) return true;
  log_debug(fmt::format("skipping {}, which lacks OpenCL 1.2: it has {}", device.getInfo<CL_DEVICE_NAME>(),
                        version));
  return false;
}

/// Intel's CPU runtime (2026.2) gives work-items one another's value of -x if it is held across a barrier.
/// Its optimiser moves negations there, and makes some itself.
bool needs_optimiser_off(const cl::Device& device, const DeviceTraits& traits, const std::string& source) {
  return !traits.is_gpu && source.find("barrier(") != std::string::npos &&
         cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>())
             .getInfo<CL_PLATFORM_VENDOR>()
             .starts_with("Intel");
}

/// To give a binary, PoCL generates a kernel's code a second time, for groups of any size. For all but small
/// kernels that takes far longer than it takes PoCL to find the source in its own cache.
bool is_binary_worth_keeping(const cl::Device& device, const std::string& source) {
  constexpr std::size_t kSmallSource = 8'000;
  return source.size() < kSmallSource ||
         cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>() !=
             "Portable Computing Language";
}

std::vector<Driver*> find_drivers() {
  std::vector<Driver*> found;
  try {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    for (const cl::Platform& platform : platforms) try {
        std::vector<cl::Device> devices;
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
        for (const cl::Device& device : devices)
          if (is_usable(device)) found.push_back(new Driver(device));
      } catch (const cl::Error& error) {
        log_debug(fmt::format("skipping an OpenCL platform: {} returned {}", error.what(), error.err()));
      }
  } catch (const cl::Error& error) {
    log_debug(fmt::format("no OpenCL platform: {} returned {}", error.what(), error.err()));
  }
  return found;
}

}  // namespace

const std::vector<Driver*>& drivers() {
  static const auto* const all = new std::vector<Driver*>(find_drivers());
  return *all;
}

Driver::Driver(cl::Device device)
    : device_(std::move(device)),
      name_(device_.getInfo<CL_DEVICE_NAME>()),
      traits_(query_traits(device_)),
      identity_(fmt::format(
          "{}\n{}\n{}\n{}", name_, device_.getInfo<CL_DEVICE_VERSION>(), device_.getInfo<CL_DRIVER_VERSION>(),
          cl::Platform(device_.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_VERSION>())) {}

Capacity Driver::capacity() const {
  const auto total = static_cast<std::int64_t>(device_.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  return {traits_.is_gpu ? total : std::min(total, memory_share()),
          static_cast<std::int64_t>(device_.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>())};
}

const cl::Context& Driver::context() {
  std::call_once(context_made_, [&] { context_ = cl::Context(device_); });
  return context_;
}

void Driver::fail(const cl::Error& error) const {
  const cl_int code = error.err();
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
      code == CL_OUT_OF_RESOURCES || code == CL_INVALID_BUFFER_SIZE)
    throw RunError(name_,
                   fmt::format("out of memory or other resources ({} returned {})", error.what(), code),
                   kUseLessMemory);
  throw RunError(name_, fmt::format("{} failed with OpenCL error {}", error.what(), code),
                 "try another device, such as 'host'");
}

std::optional<cl::Program> Driver::load(const std::string& binary, const std::string& options) try {
  cl::Program program(context(), {device_}, cl::Program::Binaries{{binary.begin(), binary.end()}});
  program.build(options.c_str());
  return program;
} catch (const cl::Error& error) {
  log_debug(fmt::format("the driver refused a cached kernel ({} returned {})", error.what(), error.err()));
  return std::nullopt;
}

cl::Program Driver::compile(const std::string& source, const std::string& options) {
  // A driver's own cache can fail a build when several processes fill it at once.
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    cl::Program program(context(), source);
    try {
      program.build(options.c_str());
      return program;
    } catch (const cl::BuildError&) {
      if (attempt < kAttempts) continue;
      log_debug(source);
      throw RunError(
          name_,
          "the driver could not build a kernel:\n" + program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_),
          "try another device, such as 'host', and report this with the output of OPFLOW_LOG=debug");
    }
  }
}

Driver::Built Driver::build(const std::string& source, const std::string& own_options) {
  // Some drivers print warnings, such as those about wide vectors, on the user's terminal.
  const std::string options =
      (needs_optimiser_off(device_, traits_, source) ? "-w -cl-opt-disable " : "-w ") + own_options;
  const std::string key = fmt::format("{}\n{}\n{}", identity_, options, source);
  const std::scoped_lock lock(mutex_);
  if (const auto known = programs_.find(key); known != programs_.end()) return {known->second, false};

  const BinaryCache cache = BinaryCache::from_environment();
  // An entry without a binary says that the driver's own cache has the kernel.
  const auto from_cache = [&] {
    const auto binary = cache.find(key);
    return !binary ? std::nullopt : binary->empty() ? compile(source, options) : load(*binary, options);
  };
  if (const auto program = from_cache()) return {programs_[key] = *program, false};
  const BinaryCache::Reservation reserved(cache, key);
  if (const auto program = from_cache()) return {programs_[key] = *program, false};

  const Stopwatch stopwatch;
  const cl::Program program = compile(source, options);
  const auto binary = is_binary_worth_keeping(device_, source) ? program.getInfo<CL_PROGRAM_BINARIES>().at(0)
                                                               : std::vector<unsigned char>();
  cache.insert(key, {binary.begin(), binary.end()});

  log_debug(fmt::format("built a kernel of {} characters in {:.2f} s", source.size(), stopwatch.seconds()));
  return {programs_[key] = program, true};
}

}  // namespace opflow::opencl
