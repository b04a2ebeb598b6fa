#include "server/token.hpp"

namespace levee::server {

bool bears_token(const http::Request& request, std::string_view token) {
    std::string_view offered = request.fields.find("Authorization").value_or("");
    if (token.empty() || !http::iequals(http::take_until(offered, ' '), "Bearer")) return false;
    offered = http::trim(offered);
    std::size_t difference = offered.size() ^ token.size();
    for (std::size_t index = 0; index < offered.size(); ++index) {
        difference |= static_cast<unsigned char>(offered[index] ^ token[index % token.size()]);
    }
    return difference == 0;
}

}  // namespace levee::server
