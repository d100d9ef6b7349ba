// Counts allocations, and makes chosen ones fail.
#include <atomic>
#include <cstdlib>

#include "harness.hpp"

namespace {

std::atomic<long> allocations{0}, failing{-1};

void* allocate(std::size_t size, std::size_t alignment) {
    void* memory = nullptr;
    if (allocations++ == failing || posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
    return memory;
}

void runs_do_not_allocate(const Case& test, int threads) {
    const long before_plan = allocations;
    pyrecon::Plan plan = test.make(threads);
    CHECK(allocations > before_plan);
    const int components = test.grid.components;
    Values output(components * points_of(plan.output())), deviations = output;
    for (const unsigned gap_percent : {0, 10, 80, 80, 40}) {
        Values input = gappy_snapshot(test.grid, 1, gap_percent);
        std::vector<std::uint8_t> solid(input.size()), gaps(input.size());
        solid[3] = gaps[7] = 1;
        pyrecon::Extras extras{contiguous(gaps, components), contiguous(solid, components), {}, {}};
        if (test.has_std) extras.std = contiguous(deviations, components);
        const pyrecon::Field from = contiguous(input, components), to = contiguous(output, components);
        const long before = allocations;
        plan.run(from, to, extras);
        CHECK(allocations == before);
    }
}

// Each allocation in turn fails. The leak checker sees whatever is then left behind.
template <class Make>
void survives_lack_of_memory(Make make) {
    for (long spared = 0;; ++spared) {
        failing = allocations + spared;
        const pyrecon_status status = make();
        const bool failed = allocations > failing;
        failing = -1;
        CHECK(status == (failed ? PYRECON_NO_RESOURCES : PYRECON_OK));
        if (!failed) return;
    }
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, 16); }
void* operator new[](std::size_t size) { return allocate(size, 16); }
void* operator new(std::size_t size, std::align_val_t to) { return allocate(size, static_cast<std::size_t>(to)); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

void test_allocations() {
    for (const Case& test : all_cases())
        for (const int threads : {1, 3}) runs_do_not_allocate(test, threads);

    for (const char* path : {"tiny.basis", "linear.model", "cells.model"})
        survives_lack_of_memory([&] {
            pyrecon_model* model;
            pyrecon_plan* plan = nullptr;
            pyrecon_status status = pyrecon_model_load(path, &model, nullptr);
            if (status == PYRECON_OK) status = pyrecon_plan_model(model, pyrecon_model_grid(model), 3, &plan, nullptr);
            pyrecon_model_free(model);
            pyrecon_plan_free(plan);
            return status;
        });
    survives_lack_of_memory([] {
        const pyrecon_grid grid{2, 2, {5, 4}, {}};
        const Index fine[] = {9, 7};
        pyrecon_plan* plan;
        const pyrecon_status status = pyrecon_plan_cubic(&grid, fine, PYRECON_NODES, 2, &plan, nullptr);
        pyrecon_plan_free(plan);
        return status;
    });
}
