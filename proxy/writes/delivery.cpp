#include "writes/delivery.hpp"

#include <fmt/core.h>

#include "net/clock.hpp"

namespace levee::writes {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_answer_size = 4 * config::MiB;
constexpr Duration first_back_off = 100ms;
constexpr int doublings = 5;
constexpr std::chrono::seconds longest_retry_after = 1h;

std::optional<Duration> read_retry_after(const http::Response& response) {
    const std::string_view text = response.fields.find("Retry-After").value_or("");
    if (const auto seconds = http::parse_number(text))
        return std::chrono::seconds(std::min<std::uint64_t>(*seconds, longest_retry_after.count()));
    const Time now = net::wall_clock();
    const std::optional<Time> date = http::parse_date(text, now);
    if (!date) return std::nullopt;
    return std::clamp<Duration>(std::chrono::ceil<Duration>(*date - now), 0ms, longest_retry_after);
}

}  // namespace

std::string Delivery::describe() const {
    return status != 0 ? fmt::format("the origin answered {}", status) : std::string(name_of(failure));
}

Task<Delivery> deliver(cache::Worker& worker, std::size_t origin, std::string request) {
    origin::Call call(worker.pool_for(origin), http::before(request, ' '));
    call.request = std::move(request);
    call.set_patience(worker.config->writes.delivery_timeout);
    Delivery delivery;
    delivery.failure = co_await call.fetch_whole(worker.loop, delivery.body, max_answer_size);
    // The status says what became of it, whatever becomes of the body.
    if (call.is_answered()) {
        delivery.status = call.response().status;
        delivery.retry_after = read_retry_after(call.response());
    }
    co_return delivery;
}

Duration back_off(const Delivery& delivery, std::int64_t attempts, net::Dice& dice) {
    const Duration full = first_back_off * (1 << std::clamp<std::int64_t>(attempts - 1, 0, doublings));
    return std::max(std::chrono::ceil<Duration>(full * (1 - dice.chance() / 4)),
                    delivery.retry_after.value_or(0ms));
}

std::string random_id(net::Dice& dice) {
    return fmt::format("{:016x}{:016x}", net::random_seed(), dice.roll());
}

}  // namespace levee::writes
