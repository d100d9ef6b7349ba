#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

namespace pyrecon {

// Runs tasks 0 to count - 1. Each thread calls make_worker() once, for a callable that holds its scratch space.
template <class MakeWorker>
void parallel_for(std::ptrdiff_t count, int threads, MakeWorker make_worker) {
    std::atomic<std::ptrdiff_t> next{0};
    auto drain = [&] {
        auto worker = make_worker();
        for (std::ptrdiff_t task; (task = next++) < count;) worker(task);
    };
    std::vector<std::future<void>> others;
    for (std::ptrdiff_t i = 1; i < std::min<std::ptrdiff_t>(threads, count); ++i)
        others.push_back(std::async(std::launch::async, drain));
    drain();
    for (auto& other : others) other.get();
}

}  // namespace pyrecon
