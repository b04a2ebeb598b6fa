#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "net/signal.hpp"
#include "store/entry.hpp"

namespace levee::cache {

/// Single flight for what comes whole or not at all, such as the parts of a body.
class Once {
public:
    /// Runs the work, unless the same key's is running on some worker; then it waits for that result.
    Task<store::EntryRef> run(net::Loop& loop, std::string key, Task<store::EntryRef> work);

private:
    struct Job {
        store::EntryRef result;
        std::vector<net::Waker> waiting;
    };

    std::mutex mutex_;
    std::unordered_map<std::string, std::shared_ptr<Job>> jobs_;
};

}  // namespace levee::cache
