#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>

#include "kit/proxy.hpp"

/// Counters and queues.
namespace kit {

/// A Redis server that loses nothing, unless `settings` say otherwise.
RedisOptions durable(std::string name = "a", const Arguments& settings = {});

/// A proxy's settings for these write nodes and routes, with timeouts that a busy machine does not reach.
/// `more` are further members of `writes`.
std::string writing_to(const Nodes& nodes, const std::string& routes, const std::string& more = "");

/// The routes `/posts/{id}/likes` and `/events`, with further members of `counter` or `queue`.
std::string likes_route(const std::string& more = "");
std::string events_route(const std::string& more = "");

inline const std::string likes = "/posts/7/likes";

Response post(const Endpoint& endpoint, const std::string& target, const std::string& body = "",
              const Fields& fields = {});

/// Posts so many requests one after another, with the bodies 0, 1 and so on. Throws unless each gets 202.
void post_many(const Endpoint& endpoint, const std::string& target, std::size_t count);

/// Waits until the write nodes that are up have nothing left to deliver.
void await_delivery(const Proxy& proxy);

/// What `levee queue` prints with these words. Throws unless it ends with that exit code.
std::string levee_queue(const Proxy& proxy, Arguments words = {}, int exit_code = 0);

/// A backend's books. It applies each flush once, and takes any other request for an event.
class Ledger {
public:
    Response apply(const Request& request);
    Origin::Handler handler();

    std::size_t total(const std::string& key) const;
    /// How often each body has come.
    Tally events() const;
    /// Whether an Idempotency-Key has come with two different bodies.
    bool saw_changed_retry() const;

private:
    Response add_counts(const std::string& flush);

    mutable std::mutex mutex_;
    Tally totals_;
    Tally events_;
    std::map<std::string, std::string> bodies_;
    std::map<std::string, Response> answers_;
    bool saw_changed_retry_ = false;
};

}  // namespace kit
