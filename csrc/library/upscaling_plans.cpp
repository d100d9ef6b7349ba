#include "library/upscaling_plans.hpp"

#include <utility>

namespace pyrecon::library {
namespace {

std::vector<AxisRefinement> refinements(const FieldGrid& coarse, const FieldGrid& fine) {
    std::vector<AxisRefinement> axes;
    for (auto& at : coarse.distances()) {
        const Index count = fine.view().shape[axes.size()];
        require_argument(count >= static_cast<Index>(at.size()), "the fine shape is smaller than the grid's");
        axes.push_back({std::move(at), count});
    }
    return axes;
}

template <class Real>
FieldView<Real> component_of(Real* snapshot, const FieldGrid& grid, Index component) {
    const Index* shape = grid.view().shape;
    return {snapshot + component * grid.points(), {shape[1] * shape[2], shape[2], 1}};
}

std::vector<std::pair<Index, Index>> shared_nodes(const LinearUpscalerArrays& arrays) {
    std::vector<std::pair<Index, Index>> shared;
    for (std::size_t c = 0; c < arrays.scale.size(); ++c) shared.emplace_back(c, c);
    for (auto axis = arrays.grid.begin(); axis != arrays.grid.end(); axis += 4) {
        const Index coarse = axis[0], fine = axis[1], open = !axis[2], intervals = std::max<Index>(coarse - open, 1);
        if (axis[3]) return {};
        for (const auto& [from, to] : std::exchange(shared, {}))
            for (Index i = 0; i < coarse; ++i)
                if (i * (fine - open) % intervals == 0)
                    shared.emplace_back(from * coarse + i, to * fine + i * (fine - open) / intervals);
    }
    return shared;
}

}  // namespace

CubicPlan::CubicPlan(const FieldGrid& coarse, const FieldGrid& fine, Centering centering, int threads)
    : Plan(coarse, fine, threads, {false, false}), splines_(refinements(coarse, fine), Order::cubic, centering),
      gaps_(coarse, team_, kGap), solids_(coarse, team_, kSolid), fine_(fine.values()),
      workspaces_(coarse.components() * splines_.workspace_size()) {}

Plan::Outcome CubicPlan::compute(const Staged& staged) {
    const pyrecon_report report = gaps_.fill(staged.values, staged.solid);
    if (report.measured + report.filled < input_.values()) solids_.fill(staged.values, staged.solid);
    team_.run(input_.components(), [&](Index c, int) {
        splines_.apply(component_of<const double>(staged.values, input_, c), component_of(fine_.data(), output_, c),
                       &workspaces_[c * splines_.workspace_size()]);
    });
    return {fine_.data(), report};
}

UpscalingModel::UpscalingModel(LinearUpscalerArrays arrays, const std::vector<float>& relative_std)
    : upscaler(arrays), shared(shared_nodes(arrays)) {
    if (relative_std.size() != arrays.solid.size()) throw std::invalid_argument("its std does not match its grid");
    const std::size_t fine = arrays.solid.size() / arrays.scale.size(), coarse = arrays.groups.size();
    for (std::size_t i = 0; i < relative_std.size(); ++i)
        std.push_back(arrays.solid[i] ? std::nan("") : relative_std[i] * arrays.scale[i / fine]);
    for (std::size_t i = 0; i < arrays.sources.size(); ++i)
        coarse_solid.push_back(static_cast<std::size_t>(arrays.sources[i]) != i % coarse);
}

LearnedPlan::LearnedPlan(std::shared_ptr<const UpscalingModel> model, const FieldGrid& coarse, int threads)
    : Plan(coarse, coarse.reshaped(model->upscaler.fine_shape().data()), threads, {true, false}),
      model_(std::move(model)),
      gaps_(coarse.reshaped(coarse.view().shape), team_, kGap),  // models count distance in steps
      fine_(output_.values()),
      workspace_(model_->upscaler.workspace_size()),
      coarse_views_(coarse.components()),
      fine_views_(coarse.components()) {}

Plan::Outcome LearnedPlan::compute(const Staged& staged) {
    // The model needs a value wherever it had fluid, so any other solid is bridged like a gap.
    for (Index i = 0, count = input_.values(); i < count; ++i)
        if (staged.solid[i]) staged.values[i] = kNan;
    if (staged.std) {
        std::copy(model_->std.begin(), model_->std.end(), staged.std);
        for (const auto& [coarse, fine] : model_->shared) staged.std[fine] *= std::isnan(staged.values[coarse]);
    }
    const pyrecon_report report = gaps_.fill(staged.values, model_->coarse_solid.data());
    for (Index c = 0; c < input_.components(); ++c) {
        coarse_views_[c] = component_of<const double>(staged.values, input_, c);
        fine_views_[c] = component_of(fine_.data(), output_, c);
    }
    if (!model_->upscaler.apply(coarse_views_.data(), fine_views_.data(), workspace_.data()))
        throw Failure(PYRECON_BAD_VALUES, "the snapshot has values too large to interpolate; mark them as gaps");
    // A measurement has no error unless the model changed it, as one that was trained on pairs does.
    if (staged.std)
        for (const auto& [coarse, fine] : model_->shared)
            if (fine_[fine] != staged.values[coarse]) staged.std[fine] = model_->std[fine];
    return {fine_.data(), report};
}

}  // namespace pyrecon::library
