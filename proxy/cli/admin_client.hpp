#pragma once

#include <string_view>

#include <boost/json/object.hpp>

#include "config/config.hpp"

namespace levee::cli {

struct AdminReply {
    int status = 0;
    boost::json::object body;
};

/// Asks a running proxy's admin listener. Throws std::runtime_error if that fails or is refused.
AdminReply ask_admin(const config::Admin& admin, std::string_view method, std::string_view path,
                     const boost::json::object& question = {});

}  // namespace levee::cli
