#include "server/access_log.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <unistd.h>

#include "config/config.hpp"
#include "net/health.hpp"

namespace levee::server {
namespace {

constexpr std::size_t most_waiting = 8 * config::MiB;
constexpr std::chrono::seconds last_wait{2};

}  // namespace

/// The thread may be stuck in a write when the process ends, so it owns all that it uses.
struct AccessLog::Shared {
    void drop(std::string_view lines) {
        dropped += static_cast<std::uint64_t>(std::ranges::count(lines, '\n'));
    }

    void drain() {
        std::unique_lock lock(mutex);
        for (std::string lines;; lines.clear()) {
            writing = false;
            changed.notify_all();
            changed.wait(lock, [&] { return !waiting.empty() || closing; });
            if (waiting.empty()) return;
            writing = true;
            lines.swap(waiting);
            const std::shared_ptr<std::FILE> to = file;
            lock.unlock();
            const std::size_t written =
                to ? std::fwrite(lines.data(), 1, lines.size(), to.get()) : lines.size();
            if (written == lines.size()) {
                health.recover();
            } else {
                health.fail(std::generic_category().message(errno));
                drop(std::string_view(lines).substr(written));
            }
            lock.lock();
        }
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::shared_ptr<std::FILE> file;
    std::string waiting;
    bool started = false;
    bool writing = false;
    bool closing = false;
    std::atomic<std::uint64_t> dropped = 0;
    net::Health health{"the access log", "loses lines", "is written again"};
};

AccessLog::AccessLog() : shared_(std::make_shared<Shared>()) {}

AccessLog::~AccessLog() {
    std::unique_lock lock(shared_->mutex);
    shared_->closing = true;
    shared_->changed.notify_all();
    shared_->changed.wait_for(lock, last_wait, [&] { return shared_->waiting.empty() && !shared_->writing; });
}

void AccessLog::open(const std::string& path) {
    std::shared_ptr<std::FILE> file;
    if (!path.empty()) {
        std::FILE* opened =
            path == "stdout" ? ::fdopen(::dup(STDOUT_FILENO), "w") : std::fopen(path.c_str(), "ae");
        if (opened == nullptr)
            throw std::system_error(errno, std::generic_category(), "cannot open the access log " + path);
        std::setbuf(opened, nullptr);
        file.reset(opened, [](std::FILE* done) { std::fclose(done); });
    }
    const std::scoped_lock lock(shared_->mutex);
    shared_->file.swap(file);
    if (shared_->file && !std::exchange(shared_->started, true))
        std::thread(&Shared::drain, shared_).detach();
}

void AccessLog::write(std::string_view lines) {
    const std::scoped_lock lock(shared_->mutex);
    if (shared_->waiting.size() + lines.size() > most_waiting) return shared_->drop(lines);
    shared_->waiting += lines;
    shared_->changed.notify_all();
}

std::uint64_t AccessLog::dropped_lines() const {
    return shared_->dropped;
}

}  // namespace levee::server
