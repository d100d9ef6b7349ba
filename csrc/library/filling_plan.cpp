#include "library/filling_plan.hpp"

namespace pyrecon::library {

Filler::Filler(const FieldGrid& grid, ThreadTeam& team, PointState target)
    : points_(grid.points()), in_solid_(target == kSolid ? kGap : kSolid), team_(team) {
    const Grid space(grid.distances());
    const FillRule rule = target == kSolid ? FillRule::nearest : FillRule::linear;
    components_.assign(grid.components(), {FillPlan(space, rule), std::vector<std::uint8_t>(points_)});
    for (Component& component : components_) component.stencils.reserve();
}

void Filler::classify(Component& component, const double* values, const std::uint8_t* solid) const {
    const std::uint8_t in_solid = in_solid_;
    std::uint8_t* state = component.state.data();
    Index measured = 0, gaps = 0;
    int infinite = 0, changed = 0;
    for (Index p = 0, points = points_; p < points; ++p) {
        const bool fluid = solid[p] == 0, known = !std::isnan(values[p]);
        const std::uint8_t now = fluid ? std::uint8_t{known} : in_solid;
        measured += fluid & known;
        gaps += fluid & !known;
        infinite |= fluid & std::isinf(values[p]);
        changed |= now ^ state[p];
        state[p] = now;
    }
    component.measured = measured, component.gaps = gaps, component.infinite = infinite, component.changed = changed;
}

pyrecon_report Filler::fill(double* values, const std::uint8_t* solid) {
    const Index count = components_.size();
    team_.run(count, [&](Index c, int) {
        classify(components_[c], values + c * points_, solid + c * points_);
    });
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    pyrecon_report report{0, 0, kNan, kNan, has_run_};
    has_run_ = false;
    for (Index c = 0; c < count; ++c) {
        Component& component = components_[c];
        if (component.infinite)
            throw Failure(PYRECON_BAD_VALUES,
                          "component " + std::to_string(c) + " has infinite values; mark them as gaps");
        if (component.gaps > 0 && component.measured == 0)
            throw Failure(PYRECON_NOTHING_MEASURED, "nothing is measured in component " + std::to_string(c) +
                                                        "; check the masks, or repair with a basis");
        report.measured += component.measured;
        report.filled += component.gaps;
        report.reused &= !component.changed;
        // Components usually share a mask, and then the stencils too.
        component.like_first = c > 0 && component.state == components_[0].state;
    }
    team_.run(count, [&](Index c, int) {
        if (!components_[c].like_first) components_[c].stencils.set_mask(components_[c].state.data());
    });
    team_.run(count, [&](Index c, int) {
        components_[components_[c].like_first ? 0 : c].stencils.apply(values + c * points_);
    });
    has_run_ = true;
    return report;
}

}  // namespace pyrecon::library
