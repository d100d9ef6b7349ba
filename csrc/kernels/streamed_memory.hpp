#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstring>
#include <new>

namespace pyrecon {

// Zeros that are read from end to end for every snapshot. Large pages spare those passes most address translations.
class StreamedMemory {
public:
    explicit StreamedMemory(std::size_t bytes)
        : alignment_{bytes < kLargePage ? 64 : kLargePage}, data_(operator new(bytes, alignment_)) {
#ifdef MADV_HUGEPAGE
        if (bytes >= kLargePage) madvise(data_, bytes, MADV_HUGEPAGE);
#endif
        std::memset(data_, 0, bytes);
    }
    StreamedMemory(const StreamedMemory&) = delete;
    StreamedMemory& operator=(const StreamedMemory&) = delete;
    ~StreamedMemory() { operator delete(data_, alignment_); }

    template <class T>
    T* as() const { return static_cast<T*>(data_); }

private:
    static constexpr std::size_t kLargePage = 1 << 21;
    std::align_val_t alignment_;
    void* data_;
};

}  // namespace pyrecon
