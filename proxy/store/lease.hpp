#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <boost/intrusive/list.hpp>

#include "net/loop.hpp"
#include "redis/connection.hpp"

namespace levee::store {

/// The right to fetch one variant for the whole fleet. It is renewed for as long as it exists.
class Lease : public net::ListHook {
public:
    Lease(redis::Connection& connection, std::string key, std::string variant, std::string holder)
        : connection_(connection),
          key_(std::move(key)),
          variant_(std::move(variant)),
          holder_(std::move(holder)) {}
    Lease(const Lease&) = delete;

    ~Lease() { release({}); }

    /// Wakes the proxies that wait. With no news, they look again.
    std::optional<redis::Answer> release(std::string_view news);

    /// Unless `overtaken` says that what is being fetched is of no more use to anybody else: then it lets go.
    void tend(bool renew);
    std::function<bool()> overtaken;

    /// Its holder's name, if it is a lease on this variant at this node.
    std::string_view holder_at(const redis::Connection& connection, std::string_view key,
                               std::string_view variant) const {
        return &connection == &connection_ && key == key_ && variant == variant_ ? holder_
                                                                                 : std::string_view();
    }

private:
    redis::Connection& connection_;
    const std::string key_;
    const std::string variant_;
    const std::string holder_;
    bool released_ = false;
};

}  // namespace levee::store
