#pragma once

#include <boost/json/value.hpp>

#include "cli/admin_client.hpp"
#include "config/load.hpp"

namespace levee::cli {

/// The exit status of a command that did not fail, yet did not get what it asked for.
inline constexpr int incomplete = 3;

/// A running proxy, as the command line names it.
struct Remote {
    config::Flags flags;
    bool as_json = false;

    boost::json::object get(std::string_view path) const { return ask("GET", path).body; }
    AdminReply ask(std::string_view method, std::string_view path,
                   const boost::json::object& question = {}) const {
        return ask_admin(config::load_admin(flags), method, path, question);
    }
};

}  // namespace levee::cli
