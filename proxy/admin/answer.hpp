#pragma once

#include <string>
#include <string_view>

#include <boost/json/object.hpp>

namespace levee::admin {

struct Answer {
    int status = 200;
    std::string body;
    std::string_view content_type = "application/json";
};

Answer json_answer(const boost::json::object& object, int status = 200);
Answer error_answer(int status, std::string_view message);

/// Text as JSON can carry it: with the bytes beyond ASCII percent-encoded.
std::string printable(std::string_view text);

}  // namespace levee::admin
