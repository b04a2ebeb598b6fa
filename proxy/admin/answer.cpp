#include "admin/answer.hpp"

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace levee::admin {

Answer json_answer(const boost::json::object& object, int status) {
    return {status, boost::json::serialize(object) + '\n'};
}

Answer error_answer(int status, std::string_view message) {
    return json_answer({{"error", message}}, status);
}

std::string printable(std::string_view text) {
    std::string plain;
    for (const char c : text)
        plain +=
            c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    return plain;
}

}  // namespace levee::admin
