#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opflow {

/// One <DataArray> of a VTK file, compressed block by block as its values arrive.
class DataArray {
 public:
  /// `type` is VTK's name for the type of the values.
  DataArray(std::string_view name, std::string_view type, int components = 1);

  template <class T>
    requires std::is_arithmetic_v<T>
  void add(T value) {
    block_.append(reinterpret_cast<const char*>(&value), sizeof(T));
    if (block_.size() == kBlockBytes) compress_block();
  }

  /// Appends the whole element, with its data in base64.
  void write(std::string& xml) &&;

 private:
  static constexpr std::size_t kBlockBytes = 1 << 18;

  void compress_block();

  std::string start_tag_;
  std::string block_;
  std::string compressed_;
  std::vector<std::uint64_t> compressed_sizes_;
};

}  // namespace opflow
