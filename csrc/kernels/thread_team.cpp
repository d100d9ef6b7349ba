#include "kernels/thread_team.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace pyrecon {

struct ThreadTeam::Helpers {
    // Long enough to bridge the passes over one snapshot, short enough to leave the cores to the caller after it.
    static constexpr std::chrono::microseconds kStayAwake{100};

    ~Helpers() {
        announce([&] { stopping = true; });
        for (std::thread& thread : threads) thread.join();
    }

    template <class Change>
    void announce(Change change) {
        {
            const std::lock_guard<std::mutex> lock(mutex);
            change();
        }
        wake.notify_all();
    }

    // The job is read only while one of its tasks is held, and the caller cannot leave before that is finished.
    void drain(int member) {
        for (std::ptrdiff_t left = unclaimed; left > 0;)
            if (unclaimed.compare_exchange_weak(left, left - 1)) {
                call(task, count - left, member);
                --unfinished;
            }
    }

    void serve(int member) {
        auto needed = [&] { return unclaimed > 0 || stopping; };
        while (!stopping) {
            drain(member);
            const auto bedtime = std::chrono::steady_clock::now() + kStayAwake;
            while (!needed() && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
            if (needed()) continue;
            std::unique_lock<std::mutex> lock(mutex);
            wake.wait(lock, needed);
        }
    }

    // Threads do not survive fork(), and their locks may be left held.
    bool lost() const { return getpid() != process; }

    const pid_t process = getpid();
    Call call = nullptr;
    void* task = nullptr;
    std::ptrdiff_t count = 0;
    std::atomic<std::ptrdiff_t> unclaimed{0}, unfinished{0};
    std::atomic<bool> stopping{false};
    std::mutex mutex;
    std::condition_variable wake;
    std::vector<std::thread> threads;
};

ThreadTeam::ThreadTeam(int size) : size_(size), helpers_(size > 1 ? std::make_unique<Helpers>() : nullptr) {
    for (int member = 1; member < size; ++member)
        helpers_->threads.emplace_back([helpers = helpers_.get(), member] { helpers->serve(member); });
}

ThreadTeam::~ThreadTeam() {
    if (helpers_ && helpers_->lost()) helpers_.release();
}

void ThreadTeam::run(std::ptrdiff_t count, Call call, void* task) {
    if (!helpers_ || count < 2 || helpers_->lost()) {
        for (std::ptrdiff_t index = 0; index < count; ++index) call(task, index, 0);
        return;
    }
    helpers_->call = call;
    helpers_->task = task;
    helpers_->unfinished = helpers_->count = count;
    helpers_->announce([&] { helpers_->unclaimed = count; });
    helpers_->drain(0);
    while (helpers_->unfinished > 0) std::this_thread::yield();
}

}  // namespace pyrecon
