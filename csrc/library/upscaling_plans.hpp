#pragma once

#include "kernels/linear_upscaler.hpp"
#include "library/filling_plan.hpp"

namespace pyrecon::library {

class CubicPlan : public Plan {
public:
    CubicPlan(const FieldGrid& coarse, const FieldGrid& fine, Centering centering, int threads);

private:
    Outcome compute(const Staged& staged) override;

    Resampler splines_;
    Filler gaps_, solids_;
    std::vector<double> fine_, workspaces_;
};

struct UpscalingModel {
    // `relative_std` is in units of each component's scale. Throws std::invalid_argument.
    UpscalingModel(LinearUpscalerArrays arrays, const std::vector<float>& relative_std);

    const LinearUpscaler upscaler;
    std::vector<double> std;                      // components x fine points; NaN in solids
    std::vector<std::uint8_t> coarse_solid;       // components x coarse points
    std::vector<std::pair<Index, Index>> shared;  // coarse and fine values at the same place
};

class LearnedPlan : public Plan {
public:
    LearnedPlan(std::shared_ptr<const UpscalingModel> model, const FieldGrid& coarse, int threads);

private:
    Outcome compute(const Staged& staged) override;

    std::shared_ptr<const UpscalingModel> model_;
    Filler gaps_;
    std::vector<double> fine_, workspace_;
    std::vector<FieldView<const double>> coarse_views_;
    std::vector<FieldView<double>> fine_views_;
};

}  // namespace pyrecon::library
