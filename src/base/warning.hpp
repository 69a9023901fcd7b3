#pragma once

#include <cstdint>
#include <string>

namespace pinyon {

/// A count of things in a file that were skipped, repaired or doubtful.
struct Warning {
  std::string name;  ///< Such as "cut_off" or "broken_events".
  std::int64_t count = 0;
  std::string message;
};

}  // namespace pinyon
