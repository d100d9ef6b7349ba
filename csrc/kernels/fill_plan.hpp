#pragma once

#include <optional>

#include "kernels/delaunay.hpp"

namespace pyrecon {

enum class FillRule { linear, nearest };

// The stencils that fill the gaps of one mask. Use one plan per thread.
class FillPlan {
public:
    FillPlan(const Grid& grid, FillRule rule);

    // Makes room for any mask, so that set_mask never allocates.
    void reserve();

    // `state` holds a PointState per grid point. The same mask as last time costs one comparison.
    // Returns false if there are gaps but nothing is measured.
    bool set_mask(const std::uint8_t* state);

    // Fills the gaps of a contiguous snapshot; they stay as they are if nothing is measured.
    template <class Real>
    void apply(Real* values) const {
        const Term* term = terms_.data();
        for (const Gap& gap : gaps_) {
            double sum = 0;
            for (int i = 0; i < gap.terms; ++i, ++term) sum += term->weight * values[term->point];
            values[gap.point] = static_cast<Real>(sum);
        }
    }

private:
    struct Gap { Index point; int terms; };
    struct Term { Index point; double weight; };

    Stencil stencil_at(const Point& p);
    Stencil opposite_pairs(const Point& p) const;
    Stencil by_pattern(const Point& p);
    Stencil solve_pattern(unsigned pattern);

    Grid grid_;
    FillRule rule_;
    Delaunay delaunay_;
    std::vector<int> finest_axes_;
    std::optional<Delaunay> window_;  // a small even plane, on which neighbourhood patterns are solved
    std::vector<std::optional<Stencil>> patterns_;
    std::vector<std::uint8_t> state_;
    bool solvable_ = true;
    std::vector<Gap> gaps_;
    std::vector<Term> terms_;
};

}  // namespace pyrecon
