#include "cache/once.hpp"

namespace levee::cache {

Task<store::EntryRef> Once::run(net::Loop& loop, std::string key, Task<store::EntryRef> work) {
    std::unique_lock lock(mutex_);
    const auto [place, first] = jobs_.try_emplace(key);
    if (first) place->second = std::make_shared<Job>();
    const std::shared_ptr<Job> job = place->second;
    if (first) {
        lock.unlock();
        store::EntryRef result = co_await work;
        lock.lock();
        job->result = std::move(result);
        jobs_.erase(key);
        for (const net::Waker& waker : job->waiting) waker.wake();
    } else {
        net::Signal done(loop);
        job->waiting.push_back(done.waker());
        lock.unlock();
        // The work has deadlines of its own.
        co_await done.wait(net::Signal::forever);
    }
    co_return job->result;
}

}  // namespace levee::cache
