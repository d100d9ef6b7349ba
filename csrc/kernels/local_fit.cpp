#include <cmath>
#include <stdexcept>

#include "kernels/local_model.hpp"
#include "kernels/parallel.hpp"
#include "kernels/vectors.hpp"

namespace pyrecon::local {
namespace {

template <class Real>
class Products {
public:
    Products(const Stencil& stencil, int vector_bytes)
        : routines(best_routines<Real>(vector_bytes)),
          width((stencil.size() + kGuard - 1) / kGuard * kGuard),
          stencil_(stencil),
          batch_(kBatch * width),
          gram_(width * width) {}

    double* row(Index i) { return gram_.data() + i * width; }
    void clear() { std::fill_n(gram_.data(), width * width, 0.0); }
    double add(const Real* values, const Real* weights, Groups groups, Index group, Index stride) {
        const Index first = groups.start[group], count = groups.start[group + 1] - first;
        return routines.add_products(stencil_, values, weights, groups.points + first, count, stride, width,
                                     batch_.data(), gram_.data());
    }

    const Routines<Real> routines;
    const Index width;

private:
    const Stencil& stencil_;
    AlignedZeros<Real> batch_;
    AlignedZeros<double> gram_;
};

template <class Real>
class Fitter {
public:
    Fitter(const Stencil& stencil, int vector_bytes)
        : s_(stencil), C_(stencil.components), products_(stencil, vector_bytes),
          matrix_(products_.width * products_.width), slopes_(stencil.size()) {}

    void operator()(Groups groups, Index group, const Evidence<Real>& evidence, Real* coefficients) {
        const Index size = s_.size();
        const Real* prior = evidence.priors + evidence.prior[group] * size * size;
        products_.clear();
        double total = evidence.prior_weight;
        if (evidence.stride) total += products_.add(evidence.values, evidence.weights, groups, group, evidence.stride);
        for (Index i = 0; i < size; ++i) {
            double* row = products_.row(i);
            for (Index j = 0; j <= i; ++j) row[j] = (row[j] + evidence.prior_weight * prior[i * size + j]) * (1 / total);
        }
        undo_differences();
        list_neighbours(groups.points[groups.start[group]]);

        // Rounding can leave a matrix short of positive, which a larger ridge mends.
        for (double ridge = evidence.ridge; ridge < 1e3; ridge = 10 * ridge + 1e-12) {
            arrange(ridge);
            const Index count = used_.size();
            bool positive = products_.routines.eliminate(matrix_.data(), count, products_.width, count - C_);
            for (Index t = 0; positive && t <= s_.depth; ++t) positive = write_filter(t, coefficients + t * size * C_);
            if (positive) return;
        }
        throw std::domain_error("the values are not finite");
    }

private:
    double& at(Index row, Index column) { return matrix_.data()[row * products_.width + column]; }

    void undo_differences() {
        const Index size = s_.size();
        for (Index c = 0; c < C_; ++c)
            for (Index d = 0; d < c; ++d) products_.row(d)[c] = products_.row(c)[d];
        // with_centre_[c][j] is the product of neighbour j itself with component c of tap 0.
        with_centre_.resize(C_ * size);
        for (Index c = 0; c < C_; ++c)
            for (Index j = C_; j < size; ++j) with_centre_[c * size + j] = products_.row(j)[c] + products_.row(c)[j % C_];
        for (Index i = C_; i < size; ++i) {
            double* row = products_.row(i);
            const double* centre = &with_centre_[i % C_ * size];
            for (Index c = 0; c < C_; ++c)
                for (Index j = C_ + c; j <= i; j += C_) row[j] += centre[j] + row[c];
            for (Index c = 0; c < C_; ++c) row[c] = with_centre_[c * size + i];
        }
    }

    // The neighbours that exist, then the values that they predict.
    void list_neighbours(Index point) {
        used_.clear();
        for (Index tap = 1; tap < s_.taps; ++tap)
            if (s_.point_at[s_.place[point] + s_.offset[tap]] >= 0)
                for (Index c = 0; c < C_; ++c) used_.push_back(tap * C_ + c);
        for (Index c = 0; c < C_; ++c) used_.push_back(c);
    }

    void arrange(double ridge) {
        const Index count = used_.size();
        double level = 1e-12;
        for (Index c = 0; c < C_; ++c) level += products_.row(c)[c] / C_;
        for (Index j = 0; j < count; ++j) {
            for (Index i = 0; i <= j; ++i)
                at(i, j) = used_[j] >= used_[i] ? products_.row(used_[j])[used_[i]] : products_.row(used_[i])[used_[j]];
            at(j, j) += ridge * level;
        }
    }

    // The leading rows of one Cholesky factor serve every shorter set of lags.
    bool write_filter(Index snapshot, Real* filter) {
        const Index target = used_.size() - C_;
        const Index count = std::lower_bound(used_.begin(), used_.end() - C_, s_.reach[snapshot] * C_) - used_.begin();
        // Rows of `whitening` turn the prediction errors into independent values of unit variance.
        double errors[kMaxComponents][kMaxComponents], whitening[kMaxComponents][kMaxComponents] = {};
        for (Index c = 0; c < C_; ++c)
            for (Index d = c; d < C_; ++d) {
                double sum = at(target + c, target + d);
                for (Index k = 0; k < count; ++k) sum -= at(k, target + c) * at(k, target + d);
                errors[c][d] = errors[d][c] = sum;
            }
        auto product = [&](const double* left, const double* right) {
            double sum = 0;
            for (Index c = 0; c < C_; ++c)
                for (Index d = 0; d < C_; ++d) sum += left[c] * errors[c][d] * right[d];
            return sum;
        };
        std::fill_n(filter, s_.size() * C_, Real{0});
        for (Index out = 0; out < C_; ++out) {
            double* const mix = whitening[out];
            mix[out] = 1;
            for (Index earlier = 0; earlier < out; ++earlier) {
                const double overlap = product(mix, whitening[earlier]);
                for (Index c = 0; c < C_; ++c) mix[c] -= overlap * whitening[earlier][c];
            }
            const double variance = product(mix, mix);
            if (!(variance > 0)) return false;
            for (Index c = 0; c < C_; ++c) filter[c * C_ + out] = mix[c] /= std::sqrt(variance);
            for (Index k = count - 1; k >= 0; --k) {
                const double* row = &at(k, 0);
                double sums[4] = {};
                for (Index c = 0; c < C_; ++c) sums[0] += row[target + c] * mix[c];
                Index j = count - 1;
                for (; j > k + 3; j -= 4)
                    for (int i = 0; i < 4; ++i) sums[i] -= row[j - 3 + i] * slopes_[j - 3 + i];
                for (; j > k; --j) sums[0] -= row[j] * slopes_[j];
                slopes_[k] = (sums[0] + sums[1] + (sums[2] + sums[3])) / row[k];
                filter[used_[k] * C_ + out] = -slopes_[k];
            }
        }
        return true;
    }

    const Stencil& s_;
    const Index C_;
    Products<Real> products_;
    AlignedZeros<double> matrix_;
    std::vector<double> slopes_, with_centre_;
    std::vector<Index> used_;
};

}  // namespace

template <class Real>
void pool(const Stencil& stencil, const Real* values, const Real* weights, Groups groups, Index stride, Real* grams,
          double* totals, int threads, int vector_bytes) {
    const Index size = stencil.size();
    parallel_for(groups.count, threads, [&] {
        return [&, products = Products<Real>(stencil, vector_bytes)](Index group) mutable {
            products.clear();
            totals[group] = products.add(values, weights, groups, group, stride);
            for (Index i = 0; i < size; ++i) std::copy_n(products.row(i), size, grams + (group * size + i) * size);
        };
    });
}

template <class Real>
void fit(const Stencil& stencil, Groups groups, const Evidence<Real>& evidence, Real* coefficients, int threads,
         int vector_bytes) {
    const Index per_group = (stencil.depth + 1) * stencil.size() * stencil.components;
    parallel_for(groups.count, threads, [&] {
        return [&, fitter = Fitter<Real>(stencil, vector_bytes)](Index group) mutable {
            fitter(groups, group, evidence, coefficients + group * per_group);
        };
    });
}

template void pool(const Stencil&, const float*, const float*, Groups, Index, float*, double*, int, int);
template void pool(const Stencil&, const double*, const double*, Groups, Index, double*, double*, int, int);
template void fit(const Stencil&, Groups, const Evidence<float>&, float*, int, int);
template void fit(const Stencil&, Groups, const Evidence<double>&, double*, int, int);

}  // namespace pyrecon::local
