#pragma once

#include <optional>
#include <string_view>

#include "admin/answer.hpp"
#include "admin/context.hpp"

namespace levee::admin {

/// One request to the admin listener.
struct Call {
    Context& context;
    const http::Request& request;
    cache::Client& client;     ///< For a body that is not JSON.
    boost::json::object body;  ///< Empty if there was none.
};

}  // namespace levee::admin
