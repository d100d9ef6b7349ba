// The files of this folder are compiled once per instruction set. They use no library templates and keep their
// helpers in unnamed namespaces: the linker would keep one copy of each, perhaps with instructions that the CPU lacks.
#pragma once

#include <cstddef>

namespace pyrecon {
namespace {

using Index = std::ptrdiff_t;

template <class Real>
struct Simd {
    typedef Real Vector __attribute__((vector_size(PYRECON_VECTOR_BYTES)));
    using Integers = decltype(Vector{} < Vector{});
    static constexpr Index kCount = PYRECON_VECTOR_BYTES / sizeof(Real);

    static Vector load(const Real* from) {
        Vector vector;
        __builtin_memcpy(&vector, from, sizeof vector);
        return vector;
    }
    static void store(Real* to, Vector vector) { __builtin_memcpy(to, &vector, sizeof vector); }
    static double sum(Vector vector) {
        double total = 0;
        for (Index lane = 0; lane < kCount; ++lane) total += vector[lane];
        return total;
    }
    static Integers lane_bits() {
        Integers bits{};
        for (Index lane = 0; lane < kCount; ++lane) bits[lane] = 1 << lane;
        return bits;
    }
};

// tile[row] = sum over i of left[row * row_stride + i * left_stride] * (the vector at right + i * right_stride)
template <int Rows, class Real>
[[gnu::always_inline]] inline void multiply(typename Simd<Real>::Vector (&tile)[Rows], const Real* left,
                                            Index row_stride, Index left_stride, const Real* right,
                                            Index right_stride, Index depth) {
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) tile[row] = typename Simd<Real>::Vector{};
    for (Index i = 0; i < depth; ++i, left += left_stride, right += right_stride) {
        const auto vector = Simd<Real>::load(right);
#pragma GCC unroll 8
        for (int row = 0; row < Rows; ++row) tile[row] += left[row * row_stride] * vector;
    }
}

}  // namespace
}  // namespace pyrecon
