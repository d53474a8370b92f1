// The reader of run logs, with its queries, pickles and units.
#include <opflow/io/log/log_reader.hpp>
#include <opflow/io/log/pickle.hpp>
#include <opflow/io/log/unit.hpp>

#include "target.hpp"

namespace opflow::fuzz {
namespace {

void try_log(std::string_view contents) {
  // Few changes leave a database whole, so the parts of its entries get the bytes directly too.
  unpickle(contents);
  pickled_function(contents);
  // SQLite ignores what follows its pages, which leaves room for a text.
  const std::string text(contents.substr(contents.rfind('\0') + 1));
  to_string(pow(Unit(text), 0.5) * Unit("s"));

  accepts([&] {
    const LogReader log = LogReader::from_bytes(std::string(contents));
    accepts([&] { log.query(text); });
    for (const Quantity& quantity : log.quantities()) accepts([&] { log.query(quantity.name); });
    log.warnings();
  });
}

}  // namespace
}  // namespace opflow::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  opflow::fuzz::try_log(opflow::fuzz::text(data, size));
  return 0;
}
