#pragma once

#include "kernels/fill_plan.hpp"
#include "library/plan.hpp"

namespace pyrecon::library {

// Fills either the gaps of staged snapshots, by Delaunay interpolation, or their solids, with the nearest fluid value.
class Filler {
public:
    Filler(const FieldGrid& grid, ThreadTeam& team, PointState target);
    pyrecon_report fill(double* values, const std::uint8_t* solid);

private:
    struct Component {
        FillPlan stencils;
        std::vector<std::uint8_t> state;
        Index measured = 0, gaps = 0;
        bool infinite = false, changed = false, like_first = false;
    };

    void classify(Component& component, const double* values, const std::uint8_t* solid) const;

    Index points_;
    PointState in_solid_;
    ThreadTeam& team_;
    std::vector<Component> components_;
    bool has_run_ = false;
};

class FillingPlan : public Plan {
public:
    FillingPlan(const FieldGrid& grid, int threads)
        : Plan(grid, grid, threads, {false, false}), filler_(grid, team_, kGap) {}

private:
    Outcome compute(const Staged& staged) override {
        return {staged.values, filler_.fill(staged.values, staged.solid)};
    }

    Filler filler_;
};

}  // namespace pyrecon::library
