#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include <dlfcn.h>

#include "endurance/faults.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace opflow::test {
namespace {

constexpr int kDisarmed = -1;

std::atomic<int> armed_kind = kDisarmed;
std::atomic<int> successes_left = 0;
std::atomic<std::int64_t> arrays = 0;
std::atomic<std::int64_t> objects = 0;

bool strikes(Fault::Kind kind) {
  if (armed_kind != static_cast<int>(kind)) return false;
  const int left = --successes_left;
  return kind == Fault::Kind::Object ? left == -1 : left < 0;
}

template <class Function>
Function* original(Function& /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

Fault::Fault(Kind kind, int successes) {
  successes_left = successes;
  armed_kind = static_cast<int>(kind);
}

Fault::~Fault() { armed_kind = kDisarmed; }
bool Fault::has_struck() { return successes_left < 0; }
std::int64_t live_arrays() { return arrays; }
std::int64_t live_objects() { return objects; }

}  // namespace opflow::test

namespace faults = opflow::test;
using FaultKind = faults::Fault::Kind;

void* operator new(std::size_t bytes) {
  void* const memory =
      faults::strikes(FaultKind::Object) ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
  if (!memory) throw std::bad_alloc();
  ++faults::objects;
  return memory;
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++faults::objects;
  return std::malloc(std::max<std::size_t>(bytes, 1));
}

void operator delete(void* memory) noexcept {
  if (memory) --faults::objects;
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

// Only the host backend makes arrays with an alignment of their own.
void* operator new[](std::size_t bytes, std::align_val_t alignment) {
  if (faults::strikes(FaultKind::HostArray)) throw std::bad_alloc();
  ++faults::arrays;
  return operator new(bytes, alignment);
}

void operator delete[](void* memory, std::align_val_t alignment) noexcept {
  --faults::arrays;
  operator delete(memory, alignment);
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* error) {
  if (faults::strikes(FaultKind::DeviceBuffer)) {
    *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return nullptr;
  }
  cl_mem buffer = faults::original(clCreateBuffer, "clCreateBuffer")(context, flags, size, host, error);
  ++faults::arrays;
  clSetMemObjectDestructorCallback(buffer, [](cl_mem, void*) { --faults::arrays; }, nullptr);
  return buffer;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  const auto build = faults::original(clBuildProgram, "clBuildProgram");
  if (!faults::strikes(FaultKind::Build)) return build(program, count, devices, options, notify, data);
  build(program, count, devices, "-Dkernel=?", notify, data);  // So that the driver has a log to give.
  return CL_BUILD_PROGRAM_FAILURE;
}

/// Many drivers allocate a buffer only when a kernel first uses it.
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint count, const cl_event* after,
                              cl_event* event) {
  if (faults::strikes(FaultKind::Launch)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return faults::original(clEnqueueNDRangeKernel, "clEnqueueNDRangeKernel")(
      queue, kernel, axes, offset, global, local, count, after, event);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
