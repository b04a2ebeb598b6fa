#pragma once

#include <memory>
#include <optional>

#include "cache/cache.hpp"

namespace levee::cache {

/// Drives one flight: searches the tiers, fetches, and stores. It belongs to the cache and not to a client,
/// so it goes on when they leave. However it ends, those who wait hear of it, here and at other proxies.
class Fill {
public:
    enum class Purpose : std::uint8_t {
        miss,
        refresh,  ///< In the background, while what is known is still served.
        alone,    ///< Straight to the origin, without a search or a lease.
    };

    static void start(Worker& worker, std::shared_ptr<Flight> flight, Purpose purpose);

    /// Takes over a passed request whose response has turned out to be storable.
    static void adopt(Worker& worker, std::shared_ptr<Flight> flight, origin::Call call, store::Mark mark);

    Fill(Worker& worker, std::shared_ptr<Flight> flight);
    Fill(const Fill&) = delete;
    ~Fill();

private:
    static Task<> run(Worker& worker, std::shared_ptr<Flight> flight, Purpose purpose);
    static Task<> run_adopted(Worker& worker, std::shared_ptr<Flight> flight, origin::Call call,
                              store::Mark mark);

    // fill_search.cpp. Each returns whether that has settled the flight.
    bool search_memory();
    Task<bool> search_redis();
    Task<bool> search_copies();
    Task<bool> ask_owner(bool copies_first);
    bool consider(Found found);

    enum class Heard : std::uint8_t { look_again, fetch_alone, settled };
    Task<Heard> wait_for_holder(store::LeaseBoard::Ticket& ticket, Duration timeout);
    store::Want want() const;

    // fill.cpp
    Task<> fetch();
    Task<> take_response(origin::Call call);
    Task<> take_not_modified(const origin::Call& call, http::Response stored);
    Task<> end_unstorable(policy::Storability storability, int status);
    Task<> end_failed(origin::Failure failure);
    void end_lease(std::string_view news);
    Task<> end_lease_first(std::string news);
    bool is_overtaken() const;
    policy::Assessment assess(const origin::Call& call, const http::Response& response);
    store::EntryRef make_head(const origin::Call& call, const http::Response& response,
                              const policy::Terms& terms, std::vector<std::string_view> more_tags = {});

    // fill_store.cpp
    void choose_tiers();
    Task<> receive(origin::Call& call);
    Task<> store_piece();
    Task<bool> wait_for_slowest();
    Task<> complete(store::EntryRef entry);

    Worker& worker_;
    Cache& cache_;
    const std::shared_ptr<Flight> flight_;
    const policy::Inquiry& inquiry_;
    const policy::Rules& rules_;

    store::EntryRef known_;  ///< The latest entry for the leader's variant.
    Time seen_;              ///< No entry fetched by then is of any more use.
    bool waited_ = false;
    std::unique_ptr<store::Lease> lease_;

    store::Mark mark_;
    store::EntryRef head_;  ///< The entry to be, without its body.
    bool in_memory_ = false;
    bool in_redis_ = false;
};

/// What one proxy tells those that waited for its lease. With none of these, they look again.
namespace lease_news {
inline constexpr std::string_view alone = "alone";  ///< The entry is not in Redis.
inline constexpr std::string_view failed = "failed";
inline constexpr std::string_view unstorable = "unstorable";
}  // namespace lease_news

/// Whether a response on these terms can ever be served without asking the origin first.
bool can_be_reused(const policy::Terms& terms, Time now);

}  // namespace levee::cache
