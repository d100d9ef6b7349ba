#include "kernels/correction.hpp"
#include "vector/simd.hpp"

namespace pyrecon {
namespace {

template <int Rows, class Real>
void add_block_rows(const float* matrix, Index depth, const Real* x, const Index* places, Real* out) {
    using S = Simd<Real>;
    for (Index t = 0; t < kCorrectionBlock; t += S::kCount) {
        typename S::Vector tile[Rows] = {};
        for (Index i = 0; i < depth; ++i) {
            const auto vector = S::load(x + places[i] + t);
#pragma GCC unroll 8
            for (int row = 0; row < Rows; ++row) tile[row] += static_cast<Real>(matrix[row * depth + i]) * vector;
        }
        for (int row = 0; row < Rows; ++row) {
            Real* to = out + row * kCorrectionBlock + t;
            S::store(to, S::load(to) + tile[row]);
        }
    }
}

template <class Real>
Real dot(const float* row, const Real* x, Index depth) {
    using S = Simd<Real>;
    typedef float Floats __attribute__((vector_size(S::kCount * sizeof(float))));
    typename S::Vector sums{};
    Index i = 0;
    for (Floats weights; i + S::kCount <= depth; i += S::kCount) {
        __builtin_memcpy(&weights, row + i, sizeof weights);
        sums += __builtin_convertvector(weights, typename S::Vector) * S::load(x + i);
    }
    Real total = 0;
    for (Index lane = 0; lane < S::kCount; ++lane) total += sums[lane];
    for (; i < depth; ++i) total += row[i] * x[i];
    return total;
}

}  // namespace

template <int VectorBytes, class Real>
void add_block_product(const float* matrix, Index rows, Index depth, const Real* x, const Index* places, Real* out) {
    Index row = 0;
    for (; row + 8 <= rows; row += 8) add_block_rows<8>(matrix + row * depth, depth, x, places, out + row * kCorrectionBlock);
    for (; row + 4 <= rows; row += 4) add_block_rows<4>(matrix + row * depth, depth, x, places, out + row * kCorrectionBlock);
    for (; row < rows; ++row) add_block_rows<1>(matrix + row * depth, depth, x, places, out + row * kCorrectionBlock);
}

template <int VectorBytes, class Real>
void add_product(const float* matrix, Index rows, Index depth, const Real* x, Real* out) {
    for (Index row = 0; row < rows; ++row) out[row] += dot(matrix + row * depth, x, depth);
}

template void add_block_product<PYRECON_VECTOR_BYTES>(const float*, Index, Index, const float*, const Index*, float*);
template void add_block_product<PYRECON_VECTOR_BYTES>(const float*, Index, Index, const double*, const Index*, double*);
template void add_product<PYRECON_VECTOR_BYTES>(const float*, Index, Index, const float*, float*);
template void add_product<PYRECON_VECTOR_BYTES>(const float*, Index, Index, const double*, double*);

}  // namespace pyrecon
