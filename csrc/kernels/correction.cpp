#include "kernels/correction.hpp"

#include <stdexcept>

#include "kernels/vectors.hpp"

namespace pyrecon {
namespace {

constexpr Index kTapFields = 5, kLongestReach = 64;

void require(bool holds, const char* complaint) {
    if (!holds) throw std::invalid_argument(complaint);
}

template <class Real>
auto product_kernel() {
#ifdef PYRECON_X86
    if (widest_vectors() >= 64) return add_product<64, Real>;
    if (widest_vectors() >= 32) return add_product<32, Real>;
#endif
    return add_product<16, Real>;
}

std::vector<Index> cell_starts(Index coarse, Index fine, bool has_last_interval) {
    const Index intervals = coarse - !has_last_interval, steps = fine - !has_last_interval;
    std::vector<Index> starts(coarse + 1, 0);
    for (Index i = 1; i < coarse; ++i) starts[i] = (i * steps + intervals - 1) / intervals;
    starts[coarse] = fine;
    return starts;
}

Index block_of(Index batch) { return batch == 1 ? 1 : kCorrectionBlock; }

}  // namespace

Correction::Correction(CorrectionArrays arrays) : arrays_(std::move(arrays)) {
    const auto& a = arrays_;
    // Products are checked as doubles, which cannot overflow.
    double points = 1, fine_values = components();
    for (int axis = 0; axis < 3; ++axis) {
        require(1 <= a.coarse[axis] && a.coarse[axis] <= a.fine[axis] && a.fine[axis] <= 1 << 28, "the grid is invalid");
        points *= a.coarse[axis];
        fine_values *= a.fine[axis];
    }
    require(components() > 0 && fine_values < 1e12, "the grid is invalid");
    require(points == cells() && points * components() == a.centre.size(), "the arrays do not match the grid");
    outputs_ = components();
    for (int axis = 0; axis < 3; ++axis) {
        const auto& starts = starts_[axis] =
            cell_starts(a.coarse[axis], a.fine[axis], a.periodic[axis] || a.centering == Centering::cell);
        for (Index i = 0; i < a.coarse[axis]; ++i) slots_[axis] = std::max(slots_[axis], starts[i + 1] - starts[i]);
        outputs_ *= slots_[axis];
    }
    require(!a.taps.empty() && a.taps.size() % kTapFields == 0, "the taps are invalid");
    for (auto tap = a.taps.begin(); tap != a.taps.end(); tap += kTapFields) {
        require(0 <= tap[0] && tap[0] < components(), "a tap names no component");
        for (int field = 1; field < kTapFields; ++field)
            require(std::abs(Index{tap[field]}) <= kLongestReach, "a tap reaches too far");
        for (int axis = 0; axis < 3; ++axis) reach_[axis] = std::max(reach_[axis], std::abs(Index{tap[1 + axis]}));
        earliest_ = std::min<Index>(earliest_, tap[4]);
        latest_ = std::max<Index>(latest_, tap[4]);
        tap_points_.push_back(tap[0] * cells() + (tap[1] * a.coarse[1] + tap[2]) * a.coarse[2] + tap[3]);
    }
    const double filter = static_cast<double>(outputs_) * tap_points_.size();
    for (const auto group : a.groups) require(group >= 0 && (group + 1.0) * filter <= a.weights.size(), "a filter is missing");
    modes_ = a.encoder.size() / a.centre.size();
    require(a.encoder.size() % a.centre.size() == 0 &&
                (a.local.empty() ? modes_ == 0 : points * outputs_ * (1 + modes_) == a.local.size()),
            "the modes do not match the grid");
}

Index Correction::pitch(Index batch) const {
    const Index block = block_of(batch);
    return (batch + block - 1) / block * block + latest_ - earliest_;
}

// The state is x, one row a value, and then [1, encoder * x] for each block of snapshots.
Index Correction::state_size(Index batch) const { return (components() * cells() + 1 + modes_) * pitch(batch); }

Index Correction::workspace_size() const { return (tap_points_.size() + outputs_) * kCorrectionBlock; }

template <class Real>
void Correction::prepare(const FieldView<const Real>* coarse, Real* state, Index batch) const {
    const Index row_length = pitch(batch), known = batch + latest_ - earliest_, values = components() * cells();
    const double* centre = arrays_.centre.data();
    Real* row = state;
    for (Index c = 0; c < components(); ++c) {
        const auto& view = coarse[c];
        const Real inverse = 1 / arrays_.scale[c];
        for (Index i = 0; i < arrays_.coarse[0]; ++i)
            for (Index j = 0; j < arrays_.coarse[1]; ++j)
                for (Index k = 0; k < arrays_.coarse[2]; ++k, row += row_length) {
                    const Real* from = &view.at({i, j, k});
                    const Real level = *centre++;
                    for (Index t = 0; t < known; ++t) row[t] = (from[(t + earliest_) * view.time_stride] - level) * inverse;
                    for (Index t = known; t < row_length; ++t) row[t] = 0;
                }
    }
    const Index block = block_of(batch);
    for (Index t = 0; t < batch; t += block, row += (1 + modes_) * block) {
        std::fill_n(row, block, Real{1});
        std::fill_n(row + block, modes_ * block, Real{0});
        if (block > 1 || row_length == 1) {
            product_kernel<Real>()(arrays_.encoder.data(), modes_, values, state + t - earliest_, row_length, block, row + block);
            continue;
        }
        for (Index mode = 0; mode < modes_; ++mode)
            for (Index i = 0; i < values; ++i) row[1 + mode] += arrays_.encoder[mode * values + i] * state[i * row_length - earliest_];
    }
}

template <class Real>
void Correction::gather(const Real* state, const Point& cell, Index pitch, Index count, Real* features) const {
    const Point& n = arrays_.coarse;
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) inside &= cell[axis] >= reach_[axis] && cell[axis] + reach_[axis] < n[axis];
    const Index here = (cell[0] * n[1] + cell[1]) * n[2] + cell[2];
    const std::int32_t* tap = arrays_.taps.data();
    for (Index point : tap_points_) {
        if (inside) {
            point += here;
        } else {
            point = tap[0];
            for (int axis = 0; axis < 3; ++axis) {
                const Index at = cell[axis] + tap[1 + axis];
                point = point * n[axis] + (arrays_.periodic[axis] ? (at % n[axis] + n[axis]) % n[axis]
                                                                  : std::clamp<Index>(at, 0, n[axis] - 1));
            }
        }
        const Real* from = state + point * pitch + tap[4] - earliest_;
        if (count == 1) *features = *from;
        else __builtin_memcpy(features, from, kCorrectionBlock * sizeof(Real));
        features += count;
        tap += kTapFields;
    }
}

template <class Real>
void Correction::add(const Real* state, const FieldView<Real>* fine, Real* workspace, Index batch, Index first,
                     Index last) const {
    const auto multiply = product_kernel<Real>();
    const Index block = block_of(batch), row_length = pitch(batch), taps = tap_points_.size(), terms = 1 + modes_;
    const Real* amplitudes = state + components() * cells() * row_length;
    Real *features = workspace, *sums = workspace + taps * block;
    for (Index index = first; index < last; ++index) {
        const Point& n = arrays_.coarse;
        const Point cell{index / (n[1] * n[2]), index / n[2] % n[1], index % n[2]};
        Point from, count;
        for (int axis = 0; axis < 3; ++axis) {
            from[axis] = starts_[axis][cell[axis]];
            count[axis] = starts_[axis][cell[axis] + 1] - from[axis];
        }
        for (Index start = 0; start < batch; start += block) {
            gather(state + start, cell, row_length, block, features);
            std::fill_n(sums, outputs_ * block, Real{0});
            multiply(&arrays_.weights[arrays_.groups[index] * outputs_ * taps], outputs_, taps, features, block, block, sums);
            if (!arrays_.local.empty())
                multiply(&arrays_.local[index * outputs_ * terms], outputs_, terms, amplitudes + start * terms, block, block, sums);
            const Index times = std::min(block, batch - start);
            for (Index c = 0; c < components(); ++c) {
                const FieldView<Real> view = fine[c];
                const Real scale = arrays_.scale[c];
                for (Index i = 0; i < count[0]; ++i)
                    for (Index j = 0; j < count[1]; ++j)
                        for (Index k = 0; k < count[2]; ++k) {
                            const Real* sum = sums + (((c * slots_[0] + i) * slots_[1] + j) * slots_[2] + k) * block;
                            Real* to = &view.at({from[0] + i, from[1] + j, from[2] + k}, start);
                            for (Index t = 0; t < times; ++t) to[t * view.time_stride] += scale * sum[t];
                        }
            }
        }
    }
}

template void Correction::prepare(const FieldView<const float>*, float*, Index) const;
template void Correction::prepare(const FieldView<const double>*, double*, Index) const;
template void Correction::add(const float*, const FieldView<float>*, float*, Index, Index, Index) const;
template void Correction::add(const double*, const FieldView<double>*, double*, Index, Index, Index) const;

}  // namespace pyrecon
