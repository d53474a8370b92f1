#include <opflow/scheduler/runtime.hpp>

#include <fmt/core.h>

#include <opflow/core/base/diagnostics.hpp>
#include <opflow/core/base/stopwatch.hpp>
#include <opflow/scheduler/halo_exchange.hpp>

namespace opflow {

Runtime::Runtime(Context& context, std::unique_ptr<Backend> backend, std::unique_ptr<Backend> interpreter)
    : context_(context),
      backend_(std::move(backend)),
      interpreter_(std::move(interpreter)),

      halo_exchange_(space().ranks.size() > 1 ? std::make_unique<HaloExchange>(space(), *backend_)
                                              : nullptr) {}

Runtime::~Runtime() { context_.close(*account_); }

void Runtime::require(std::size_t total, std::size_t largest) const {
  const std::string cause = context_.shortage(total, largest);
  if (cause.empty()) return;
  const std::optional<Mesh>& mesh = space().mesh;
  throw InputError(mesh ? fmt::format("{} elements of order {}", mesh->element_count(), space().order) : "",
                   cause, kUseLessMemory);
}

std::shared_ptr<Buffer> Runtime::upload(const ArrayType& type, std::span<const double> values) {
  auto buffer = acquire(backend_->bytes(type));
  backend_->write(*buffer, type, values);
  return buffer;
}

void Runtime::convert(std::vector<Conversion> outlines, const Buffer& from, std::int64_t first, Buffer& to,
                      const std::string& name, const std::function<void(Conversion&, int)>& complete) {
  for (int block = 0; block < std::ssize(outlines); ++block) {
    Conversion& outline = outlines[block];
    if (outline.elements == 0) continue;
    const auto make = [&] {
      const Stopwatch stopwatch;
      complete(outline, block);
      std::unique_ptr<Converter> converter = backend_->make_converter(std::move(outline));
      counts_.builds += converter->build();
      counts_.compile_seconds += stopwatch.seconds();
      return converter;
    };
    converters_.get({outline.from, outline.to, outline.elements, name}, make)->launch(from, first, to);
    ++counts_.launches;
  }
}

}  // namespace opflow
