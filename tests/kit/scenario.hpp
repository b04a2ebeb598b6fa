#pragma once

// All that a scenario needs, but for `kit/json.hpp`. The kit shares no code with the proxy that it judges.
//
// Declare gates first, then the origin, Redis, links, proxies and clients, so that each outlives its users.

#include <chrono>
#include <string>

#include "kit/catch.hpp"
#include "kit/client.hpp"
#include "kit/link.hpp"
#include "kit/message.hpp"
#include "kit/origin.hpp"
#include "kit/proxy.hpp"
#include "kit/redis.hpp"
#include "kit/wait.hpp"

template <>
struct Catch::StringMaker<kit::Tally> {
    static std::string convert(const kit::Tally& tally) {
        std::string text = "{";
        for (const auto& [value, count] : tally) {
            text += " " + std::to_string(count) + " x '" + value.substr(0, 200) + "'";
        }
        return text + " }";
    }
};
