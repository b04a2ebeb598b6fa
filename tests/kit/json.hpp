#pragma once

#include <stdexcept>
#include <string>

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "kit/proxy.hpp"

namespace kit {

using Json = boost::json::value;

inline Json json_of(const Response& response) {
    return boost::json::parse(response.body);
}

/// What the admin listener says at this path. Throws unless it answers 200.
inline Json admin_json(const Proxy& proxy, const std::string& path) {
    const Response response = proxy.admin().get(path);
    if (response.status != 200) throw std::runtime_error(path + " gave " + std::to_string(response.status));
    return json_of(response);
}

inline std::string text(const Json& value) {
    return value.as_string().c_str();
}

inline double number(const Json& value) {
    return value.to_number<double>();
}

}  // namespace kit
