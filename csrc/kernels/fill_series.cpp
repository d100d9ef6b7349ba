#include "kernels/fill_series.hpp"

#include "kernels/parallel.hpp"

namespace pyrecon {
namespace {

template <class Real>
class BlockFiller {
public:
    BlockFiller(const Series<Real>& series, const Grid& grid, FillRule rule, Index block, std::atomic<bool>& complete)
        : series_(series), complete_(complete), points_(grid.size()), pitch_(points_ | 16), block_(block), plan_(grid, rule),
          snapshots_(series.components * block * pitch_), state_(points_) {}

    void operator()(Index task) {
        const Index first = task * block_, count = std::min(block_, series_.snapshots - first);
        for_each_value(first, count, [](Real& stored, Real& gathered) { gathered = stored; });
        // Components go innermost because they usually share a mask, and so a plan.
        for (Index t = 0; t < count; ++t)
            for (Index c = 0; c < series_.components; ++c) fill(c, first + t, snapshot(c, t));
        for_each_value(first, count, [](Real& stored, Real& gathered) { stored = gathered; });
    }

private:
    Real* snapshot(Index component, Index t) { return snapshots_.data() + (component * block_ + t) * pitch_; }

    template <class Move>
    void for_each_value(Index first, Index count, Move move) {
        for (Index c = 0; c < series_.components; ++c) {
            Real* gathered = snapshot(c, 0);
            Real* stored = series_.values + c * series_.component_stride + first;
            for (Index p = 0; p < points_; ++p, stored += series_.point_stride) {
                __builtin_prefetch(stored + std::min<Index>(16, points_ - 1 - p) * series_.point_stride + count - 1);
                for (Index t = 0; t < count; ++t) move(stored[t], gathered[t * pitch_ + p]);
            }
        }
    }

    void fill(Index component, Index time, Real* values) {
        const auto [by_component, by_point, by_time] = series_.solid_strides;
        const bool* solid = series_.solid + component * by_component + time * by_time;
        std::uint8_t* state = state_.data();
        const Index points = points_;
        for (Index p = 0; p < points; ++p) state[p] = !std::isnan(values[p]);
        if (by_point != 0 || *solid)
            for (Index p = 0; p < points; ++p)
                if (solid[p * by_point]) state[p] = kSolid;
        if (!plan_.set_mask(state)) complete_ = false;
        plan_.apply(values);
    }

    const Series<Real>& series_;
    std::atomic<bool>& complete_;
    Index points_, pitch_, block_;  // the pitch is never a large power of two, which would thrash the cache
    FillPlan plan_;
    std::vector<Real> snapshots_;
    std::vector<std::uint8_t> state_;
};

}  // namespace

template <class Real>
bool fill_series(const Series<Real>& series, const Grid& grid, FillRule rule, Index block, int threads) {
    std::atomic<bool> complete{true};
    parallel_for((series.snapshots + block - 1) / block, threads,
                 [&] { return BlockFiller<Real>(series, grid, rule, block, complete); });
    return complete;
}

template bool fill_series(const Series<float>&, const Grid&, FillRule, Index, int);
template bool fill_series(const Series<double>&, const Grid&, FillRule, Index, int);

}  // namespace pyrecon
