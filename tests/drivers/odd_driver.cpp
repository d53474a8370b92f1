#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "odd_driver.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

std::atomic<bool> opflow::test::writes_late = false;

namespace {

[[maybe_unused]] const int kAskedForDevices = setenv("POCL_DEVICES", "pthread pthread pthread", 1);

std::atomic<int> kernels = 0, transfers = 0, objects_made = 0;

template <class Function>
Function* drivers_own(Function& /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::size_t position_of(cl_device_id device) {
  static std::mutex mutex;
  static std::map<cl_device_id, std::size_t> seen;
  const std::scoped_lock lock(mutex);
  return seen.emplace(device, seen.size()).first->second;
}

struct LateWrite {
  std::vector<char> bytes;
  std::jthread timer;
};

}  // namespace

opflow::test::DriverCalls opflow::test::driver_calls() { return {kernels, transfers, objects_made}; }

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* values, cl_int* error) {
  ++objects_made;
  return drivers_own(clCreateBuffer, "clCreateBuffer")(context, flags, size, values, error);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* error) {
  ++objects_made;
  return drivers_own(clCreateKernel, "clCreateKernel")(program, name, error);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* first,
                              const size_t* items, const size_t* group, cl_uint count, const cl_event* after,
                              cl_event* event) {
  ++kernels;
  return drivers_own(clEnqueueNDRangeKernel, "clEnqueueNDRangeKernel")(queue, kernel, axes, first, items,
                                                                       group, count, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* to, cl_uint count, const cl_event* after, cl_event* event) {
  ++transfers;
  return drivers_own(clEnqueueReadBuffer, "clEnqueueReadBuffer")(queue, buffer, blocks, offset, size, to,
                                                                 count, after, event);
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint count, const cl_event* after, cl_event* event,
                         cl_int* error) {
  ++transfers;
  return drivers_own(clEnqueueMapBuffer, "clEnqueueMapBuffer")(queue, buffer, blocks, flags, offset, size,
                                                               count, after, event, error);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value, size_t* size) {
  const auto answer = [&](const void* bytes, std::size_t count) {
    if (value) std::memcpy(value, bytes, count);
    if (size) *size = count;
    return CL_SUCCESS;
  };
  const auto text = [&](const char* said) { return answer(said, std::strlen(said) + 1); };
  const auto flags = [&](cl_bitfield bits) { return answer(&bits, sizeof bits); };
  const std::size_t position = position_of(device);
  if (position < 2 && what == CL_DEVICE_TYPE) return flags(CL_DEVICE_TYPE_GPU);
  if (position < 2 && what == CL_DEVICE_NAME)
    return text(position == 0 ? opflow::test::kOldGpu : opflow::test::kFloat32Gpu);
  if (position == 0 && what == CL_DEVICE_VERSION) return text("OpenCL 1.1 Mesa 22.3");
  if (position == 1 && what == CL_DEVICE_DOUBLE_FP_CONFIG) return flags(0);
  return drivers_own(clGetDeviceInfo, "clGetDeviceInfo")(device, what, room, value, size);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* from, cl_uint count, const cl_event* after, cl_event* event) {
  ++transfers;
  const auto write = drivers_own(clEnqueueWriteBuffer, "clEnqueueWriteBuffer");
  if (!opflow::test::writes_late)
    return write(queue, buffer, blocks, offset, size, from, count, after, event);

  cl_context context = nullptr;
  clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof(cl_context), static_cast<void*>(&context), nullptr);
  std::vector<cl_event> awaited(after, after + count);
  cl_event due = awaited.emplace_back(clCreateUserEvent(context, nullptr));
  static std::list<LateWrite> writes;
  LateWrite& late = writes.emplace_back();
  late.bytes.assign(static_cast<const char*>(from), static_cast<const char*>(from) + size);
  const cl_int status =
      write(queue, buffer, CL_FALSE, offset, size, late.bytes.data(), count + 1, awaited.data(), event);
  late.timer = std::jthread([due] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    clSetUserEventStatus(due, CL_COMPLETE);
    clReleaseEvent(due);
  });
  return status;
}
