#include "cache/spool.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace levee::cache {

Spool::~Spool() {
    worker_.cache.spooled_bytes -= size_;
    if (file_ >= 0) ::close(file_);
}

Task<bool> Spool::append(std::string_view data) {
    const config::Clients limits = worker_.config->clients;
    size_ += data.size();
    if ((worker_.cache.spooled_bytes += data.size()) > limits.max_spool_size) co_return false;
    std::function<bool()> job = [&] {
        if (file_ < 0) {
            std::string path = limits.spool_directory + "/levee-upload-XXXXXX";
            file_ = ::mkostemp(path.data(), O_CLOEXEC);
            if (file_ < 0 || ::unlink(path.c_str()) != 0) return false;
        }
        while (!data.empty()) {
            const ssize_t written = ::write(file_, data.data(), data.size());
            if (written < 0) return false;
            data.remove_prefix(static_cast<std::size_t>(written));
        }
        return true;
    };
    co_return co_await on_disk(std::move(job));
}

Task<bool> Spool::read(std::uint64_t offset, std::size_t count, std::string& data) {
    data.resize(std::min(count, size_ - offset));
    std::function<bool()> job = [&] {
        return ::pread(file_, data.data(), data.size(), static_cast<off_t>(offset)) == std::ssize(data);
    };
    co_return co_await on_disk(std::move(job));
}

Task<bool> Spool::on_disk(std::function<bool()> job) {
    bool done = false;
    std::function<void()> checked = [&] {
        done = job();
        if (done) {
            worker_.cache.spool_health.recover();
        } else {
            worker_.cache.spool_health.fail(std::generic_category().message(errno));
        }
    };
    co_await worker_.cache.workshop.run(worker_.loop, std::move(checked));
    co_return done;
}

}  // namespace levee::cache
