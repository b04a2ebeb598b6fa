#include "net/tunnel.hpp"

namespace levee::net {
namespace {

constexpr std::size_t read_size = 16 * config::KiB;

Task<> copy(TunnelEnd from, Stream& to, Duration silence) {
    while (co_await to.write({from.unread.text()}, silence)) {
        from.unread.consume(from.unread.size());
        from.stream.expire_after(silence);
        to.expire_after(silence);
        if (co_await from.stream.read_next(from.unread, read_size)) continue;
        if (!from.stream.error()) co_return to.finish_writing();
        break;
    }
    from.stream.close();
    to.close();
}

}  // namespace

Task<> tunnel(TunnelEnd a, TunnelEnd b, Duration silence) {
    Task<> forth = copy(a, b.stream, silence);
    forth.start();
    co_await copy(b, a.stream, silence);
    co_await forth;
}

}  // namespace levee::net
