#include "net/host.hpp"

#include <algorithm>

#include "net/socket.hpp"

namespace levee::net {
namespace {

using Clock = std::chrono::steady_clock;
using Resolver = boost::asio::ip::basic_resolver<Tcp, Executor>;

constexpr std::chrono::seconds resolve_every{2};

}  // namespace

Task<std::optional<std::string>> Host::connect(Loop& loop, Stream& stream, Duration timeout) {
    std::optional<std::string> refusal = co_await reach(loop, stream, timeout);
    if (refusal || !address_.tls) co_return refusal;
    const bool secured = co_await stream.secure(tls_.connect_to(address_.host), {}, timeout);
    if (!secured) refusal = "TLS: " + stream.why();
    co_return refusal;
}

Task<std::optional<std::string>> Host::reach(Loop& loop, Stream& stream, Duration timeout) {
    if (address_.is_unix()) {
        if (co_await stream.connect(address_.host, timeout)) co_return std::nullopt;
        co_return stream.why();
    }
    const Resolution found = co_await resolution(loop, timeout);
    if (found.addresses.empty()) co_return found.error;
    for (const config::IpAddress& address : found.addresses) {
        if (!co_await stream.connect(address, address_.port, timeout)) continue;
        if (address != found.addresses.front()) prefer(address);
        co_return std::nullopt;
    }
    co_return stream.why();
}

Task<Host::Resolution> Host::resolution(Loop& loop, Duration timeout) {
    Signal resolved(loop);
    std::unique_lock lock(mutex_);
    const bool starts = Clock::now() >= good_until_ && !std::exchange(resolving_, true);
    const bool waits = known_.addresses.empty() && resolving_;
    if (waits) waiting_.push_back(resolved.waker());
    lock.unlock();

    if (starts) loop.spawn(resolve(loop));
    if (waits) co_await resolved.wait(timeout);
    lock.lock();
    co_return known_;
}

Task<> Host::resolve(Loop& loop) {
    Resolver resolver(loop.asio().context);
    std::vector<config::IpAddress> addresses;
    const auto error = co_await completion_of([&](auto done) {
        const auto keep = [&addresses, done](const boost::system::error_code& result,
                                             const Resolver::results_type& entries) {
            for (const auto& entry : entries) addresses.push_back(to_ip(entry.endpoint().address()));
            done(result);
        };
        // Without the default flags, which hide loopback addresses on a machine that has no others.
        resolver.async_resolve(address_.host, "", Resolver::flags(), keep);
    });

    const std::scoped_lock lock(mutex_);
    // When the name service fails, the last addresses are the best guess.
    if (error) {
        known_.error = "its name does not resolve: " + error.message();
    } else if (!std::ranges::is_permutation(addresses, known_.addresses)) {
        known_.addresses = std::move(addresses);
    }
    good_until_ = Clock::now() + resolve_every;
    resolving_ = false;
    for (const Waker& waker : std::exchange(waiting_, {})) waker.wake();
}

void Host::prefer(const config::IpAddress& address) {
    const std::scoped_lock lock(mutex_);
    const auto place = std::ranges::find(known_.addresses, address);
    if (place != known_.addresses.end()) std::iter_swap(place, known_.addresses.begin());
}

}  // namespace levee::net
