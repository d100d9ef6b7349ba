// Threads that share models, each with a threaded plan of its own, get the bits of a single thread.
#include <future>

#include "harness.hpp"

void test_threads() {
    constexpr unsigned kSnapshots = 6;
    for (const Case& test : all_cases()) {
        std::vector<Outputs> expected;
        for (unsigned seed = 0; seed < kSnapshots; ++seed) {
            pyrecon::Plan plan = test.make(1);
            expected.push_back(run(plan, gappy_snapshot(test.grid, seed), test.has_std));
        }
        std::vector<std::future<void>> callers;
        for (const int threads : {1, 2, 5})
            callers.push_back(std::async(std::launch::async, [&, threads] {
                const pyrecon::Model loaded_meanwhile("tiny.basis");
                pyrecon::Plan plan = test.make(threads);
                // Each snapshot comes twice, so that work on its mask is reused.
                for (unsigned n = threads; n < threads + 2 * kSnapshots; ++n) {
                    const unsigned seed = n / 2 % kSnapshots;
                    const Outputs outputs = run(plan, gappy_snapshot(test.grid, seed), test.has_std);
                    CHECK(same(outputs.values, expected[seed].values) && same(outputs.std, expected[seed].std));
                }
            }));
        for (auto& caller : callers) caller.get();
    }
}
