#include "kernels/local_model.hpp"
#include "vector/simd.hpp"

namespace pyrecon::local {
namespace {

// The rows that one point's result is summed from, and the matrix that multiplies each.
template <class Real>
struct Terms {
    const Real* rows[kMaxTaps];
    const Real* matrices[kMaxTaps];
    Index count = 0;
};

enum class Form { plain, transposed, squared };

template <int C, Form How, class Real>
[[gnu::always_inline]] inline Real entry(const Real* matrix, int from, int to) {
    const Real value = How == Form::plain ? matrix[from * C + to] : matrix[to * C + from];
    return How == Form::squared ? value * value : value;
}

template <int C, int Run, Form How, class Real>
void combine_run(const Terms<Real>& terms, Index pitch, Index t, Real* out) {
    using V = Simd<Real>;
    typename V::Vector sums[C][Run] = {};
    for (Index term = 0; term < terms.count; ++term) {
#pragma GCC unroll 3
        for (int from = 0; from < C; ++from) {
            const Real* row = terms.rows[term] + from * pitch + t;
            Real factors[C];
#pragma GCC unroll 3
            for (int to = 0; to < C; ++to) factors[to] = entry<C, How>(terms.matrices[term], from, to);
#pragma GCC unroll 8
            for (int i = 0; i < Run; ++i) {
                auto vector = V::load(row + i * V::kCount);
#ifdef __x86_64__
                asm("" : "+v"(vector));  // an unaligned load is dear, so it must not be repeated for each output
#endif
#pragma GCC unroll 3
                for (int to = 0; to < C; ++to) sums[to][i] += factors[to] * vector;
            }
        }
    }
#pragma GCC unroll 3
    for (int to = 0; to < C; ++to)
#pragma GCC unroll 8
        for (int i = 0; i < Run; ++i) V::store(out + to * pitch + t + i * V::kCount, sums[to][i]);
}

template <int C, int Run, Form How, class Real>
void combine_some(const Terms<Real>& terms, Index pitch, Index t, Index run, Real* out) {
    if (run == Run) combine_run<C, Run, How>(terms, pitch, t, out);
    else if constexpr (Run > 1) combine_some<C, Run - 1, How>(terms, pitch, t, run, out);
}

template <int C, Form How, class Real>
void combine(const Terms<Real>& terms, Index pitch, Real* out) {
    constexpr int kLongest = PYRECON_VECTOR_BYTES == 64 || C == 1 ? 8 : 10 / C;
    Index left = pitch / Simd<Real>::kCount;
    for (Index t = 0, runs = (left + kLongest - 1) / kLongest; runs > 0; --runs) {
        const Index run = left / runs;
        combine_some<C, kLongest, How>(terms, pitch, t, run, out);
        t += run * Simd<Real>::kCount;
        left -= run;
    }
}

template <int C, class Real>
struct Sweeper {
    using V = Simd<Real>;
    const Sweep<Real>& job;
    const Stencil& s = job.stencil;

    const Real* filter(Index point, Index snapshot) const {
        return job.filters.coefficients + (job.filters.group[point] * (s.depth + 1) + snapshot) * s.taps * C * C;
    }

    void predict(const Real* field, Index point) const {
        Real* out = job.innovations + point * s.row();
        Terms<Real> terms;
        for (; terms.count < s.taps; ++terms.count) {
            const Index tap = terms.count, neighbour = s.point_at[s.place[point] + s.offset[tap]];
            terms.rows[tap] = field + (neighbour < 0 ? point : neighbour) * s.row() - s.lag[tap];
            terms.matrices[tap] = filter(point, s.depth) + tap * C * C;
        }
        combine<C, Form::plain>(terms, s.pitch, out);
        for (Index t = 0; t < s.depth; ++t) {
            Real sums[C][C] = {};
            const Real* matrix = filter(point, t);
            for (Index tap = 0; tap < s.reach[t]; ++tap, matrix += C * C)
                for (int from = 0; from < C; ++from)
                    for (int to = 0; to < C; ++to)
                        sums[from][to] += matrix[from * C + to] * terms.rows[tap][from * s.pitch + t];
            for (int to = 0; to < C; ++to) {
                out[to * s.pitch + t] = 0;
                for (int from = 0; from < C; ++from) out[to * s.pitch + t] += sums[from][to];
            }
        }
    }

    void set_early_aside(Index point) const {
        if (!job.early) return;
        for (Index t = 0; t < s.depth; ++t)
            for (int c = 0; c < C; ++c) {
                Real& innovation = job.innovations[point * s.row() + c * s.pitch + t];
                job.early[(point * s.depth + t) * C + c] = innovation;
                innovation = 0;
            }
    }

    double whiten(const Real* field, Index point) const {
        predict(field, point);
        typename V::Vector energy{};
        for (int c = 0; c < C; ++c) {
            Real* row = job.innovations + point * s.row() + c * s.pitch;
            for (Index t = 0; t < s.pitch; t += V::kCount) {
                const auto plain = V::load(row + t), weighted = plain * V::load(job.weights + point * s.pitch + t);
                energy += plain * weighted;
                V::store(row + t, weighted);
            }
        }
        set_early_aside(point);
        return V::sum(energy);
    }

    // A' * innovations at one point.
    template <Form How>
    void gather(Index point, Real* out) const {
        Terms<Real> terms;
        Index users[kMaxTaps];
        for (Index tap = 0; tap < s.taps; ++tap) {
            const Index user = users[tap] = s.point_at[s.place[point] - s.offset[tap]];
            if (user < 0) continue;
            terms.rows[terms.count] = job.innovations + user * s.row() + s.lag[tap];
            terms.matrices[terms.count++] = filter(user, s.depth) + tap * C * C;
        }
        combine<C, How>(terms, s.pitch, out);
        for (Index t = 0; t < s.depth; ++t)
            for (Index lag = 0, tap = 0; lag <= t; ++lag) {
                Real sums[C][C] = {};
                for (; tap < s.reach[lag]; ++tap) {
                    if (users[tap] < 0) continue;
                    const Real* matrix = filter(users[tap], t) + tap * C * C;
                    const Real* innovation = job.early + (users[tap] * s.depth + t) * C;
                    for (int from = 0; from < C; ++from)
                        for (int to = 0; to < C; ++to) sums[from][to] += entry<C, How>(matrix, from, to) * innovation[from];
                }
                for (int from = 0; from < C; ++from)
                    for (int to = 0; to < C; ++to) out[to * s.pitch + t - lag] += sums[from][to];
            }
    }

    double run(Stage stage, Index point) const {
        const Index at = point * s.row();
        if (stage == Stage::whiten_values) return whiten(job.values, point);
        if (stage == Stage::whiten_direction) return whiten(job.direction, point);
        if (stage == Stage::spread_weights) {
            for (int c = 0; c < C; ++c)
                __builtin_memcpy(job.innovations + at + c * s.pitch, job.weights + point * s.pitch, s.pitch * sizeof(Real));
            set_early_aside(point);
            return 0;
        }
        if (!job.has_gaps[point]) return 0;
        Real *const scale = job.scale + at, *const residual = job.residual + at, *const direction = job.direction + at;
        Real* const values = job.values + at;
        const Index length = s.row();
        const Real step = job.step, momentum = job.momentum;
        if (stage == Stage::turn) {
            for (Index i = 0; i < length; i += V::kCount) {
                const auto old = V::load(direction + i);
                V::store(values + i, V::load(values + i) + step * old);
                V::store(direction + i, V::load(scale + i) * V::load(residual + i) + momentum * old);
            }
            return 0;
        }
        Real* const image = static_cast<Real*>(__builtin_alloca_with_align(length * sizeof(Real), 512));
        if (stage == Stage::scale) {
            gather<Form::squared>(point, image);
            for (Index i = 0; i < length; ++i) scale[i] = scale[i] != 0 && image[i] > 0 ? 1 / image[i] : 0;
            return 0;
        }
        gather<Form::transposed>(point, image);
        typename V::Vector square{};
        for (Index i = 0; i < length; i += V::kCount) {
            const auto next = stage == Stage::advance ? V::load(residual + i) - step * V::load(image + i) : -V::load(image + i);
            V::store(residual + i, next);
            square += next * V::load(scale + i) * next;
        }
        return V::sum(square);
    }
};

template <int C, class Real>
double sweep_points(const Sweep<Real>& job, Stage stage, Index first, Index last) {
    const Sweeper<C, Real> sweeper{job};
    double total = 0;
    for (Index point = first; point < last; ++point) total += sweeper.run(stage, point);
    return total;
}

template <class Real>
double sweep(const Sweep<Real>& job, Stage stage, Index first, Index last) {
    if (job.stencil.components == 1) return sweep_points<1>(job, stage, first, last);
    if (job.stencil.components == 2) return sweep_points<2>(job, stage, first, last);
    return sweep_points<3>(job, stage, first, last);
}

template <class Real>
void add_batch(const Real* batch, Index samples, Index size, Index width, double* gram) {
    using V = Simd<Real>;
    for (Index row = 0; row < size; row += 8)
        for (Index column = 0; column < row + 8; column += V::kCount) {
            typename V::Vector tile[8];
            multiply<8>(tile, batch + row, 1, width, batch + column, width, samples);
            for (int i = 0; i < 8; ++i) {
                Real sums[V::kCount];
                V::store(sums, tile[i]);
                for (Index lane = 0; lane < V::kCount; ++lane) gram[(row + i) * width + column + lane] += sums[lane];
            }
        }
}

template <class Real>
double add_products(const Stencil& s, const Real* values, const Real* weights, const std::int32_t* points, Index count,
                    Index stride, Index width, Real* batch, double* gram) {
    const Index C = s.components, size = s.size();
    double total = 0;
    Index filled = 0;
    std::int32_t shift[kMaxTaps * kMaxComponents], own[kMaxTaps * kMaxComponents];
    for (Index i = 0; i < size; ++i) own[i] = i % C;
    for (Index k = 0; k < count; ++k) {
        const Index point = points[k];
        for (Index tap = 0; tap < s.taps; ++tap) {
            const Index neighbour = s.point_at[s.place[point] + s.offset[tap]];
            for (Index c = 0; c < C; ++c)
                shift[tap * C + c] = (neighbour < 0 ? 0 : neighbour - point) * s.row() + c * s.pitch - s.lag[tap];
        }
        for (Index t = s.depth + (point * 2654435761u >> 8) % stride; t < s.times; t += stride) {
            const Real weight = weights[point * s.pitch + t];
            if (weight <= 0) continue;
            total += weight;
            const Real root = __builtin_sqrt(weight), *const here = values + point * s.row() + t;
            Real* const sample = batch + filled * width;
            Real centre[kMaxComponents];
            for (Index c = 0; c < C; ++c) sample[c] = root * (centre[c] = here[c * s.pitch]);
            for (Index i = C; i < size; ++i) sample[i] = root * (here[shift[i]] - centre[own[i]]);
            if (++filled == kBatch) add_batch(batch, filled, size, width, gram), filled = 0;
        }
    }
    if (filled) add_batch(batch, filled, size, width, gram);
    return total;
}

template <int Run>
void subtract_above(double* matrix, Index width, Index row, Index depth, Index column) {
    using V = Simd<double>;
    V::Vector sums[Run] = {};
    for (const double* above = matrix; above < matrix + depth * width; above += width)
#pragma GCC unroll 4
        for (int i = 0; i < Run; ++i) sums[i] += above[row] * V::load(above + column + i * V::kCount);
#pragma GCC unroll 4
    for (int i = 0; i < Run; ++i) {
        double* to = matrix + row * width + column + i * V::kCount;
        V::store(to, V::load(to) - sums[i]);
    }
}

bool eliminate(double* matrix, Index size, Index width, Index count) {
    constexpr Index kCount = Simd<double>::kCount;
    for (Index row = 0; row < count; ++row) {
        Index column = row / kCount * kCount;
        for (; column + 3 * kCount < size; column += 4 * kCount) subtract_above<4>(matrix, width, row, row, column);
        if (column + 2 * kCount < size) subtract_above<3>(matrix, width, row, row, column);
        else if (column + kCount < size) subtract_above<2>(matrix, width, row, row, column);
        else if (column < size) subtract_above<1>(matrix, width, row, row, column);
        double* const entries = matrix + row * width;
        if (!(entries[row] > 0)) return false;
        const double inverse = 1 / __builtin_sqrt(entries[row]);
        for (Index i = row / kCount * kCount; i < row; ++i) entries[i] = 0;
        for (Index i = row / kCount * kCount; i < size; i += kCount)
            Simd<double>::store(entries + i, inverse * Simd<double>::load(entries + i));
    }
    return true;
}

}  // namespace

template <>
Routines<float> routines<PYRECON_VECTOR_BYTES, float>() { return {sweep<float>, add_products<float>, eliminate}; }
template <>
Routines<double> routines<PYRECON_VECTOR_BYTES, double>() { return {sweep<double>, add_products<double>, eliminate}; }

}  // namespace pyrecon::local
