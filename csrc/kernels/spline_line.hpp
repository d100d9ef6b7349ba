// The weights that upscale along one axis.
#pragma once

#include "kernels/resampler.hpp"

namespace pyrecon {

// Splines are natural, or periodic. Cell means come from the spline through the running integral.
Resampler::Line plan_line(const AxisRefinement& axis, Order order, Centering centering);

}  // namespace pyrecon
