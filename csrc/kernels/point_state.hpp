#pragma once

#include <cstdint>

namespace pyrecon {

enum PointState : std::uint8_t { kGap = 0, kMeasured = 1, kSolid = 2 };

}  // namespace pyrecon
