#pragma once

#include <map>
#include <mutex>

namespace opflow {

/// Values that are made at their first use, and then stay where they are. Safe from several threads.
template <class Key, class Value>
class Memo {
 public:
  template <class Make>
  const Value& get(const Key& key, Make make) {
    const std::scoped_lock lock(mutex_);
    const auto known = values_.find(key);
    return (known == values_.end() ? values_.emplace(key, make()).first : known)->second;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value> values_;
};

}  // namespace opflow
