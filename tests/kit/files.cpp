#include "kit/files.hpp"

#include <algorithm>
#include <stdexcept>

namespace kit {

Field range(std::size_t first, std::size_t count) {
    return {"Range", "bytes=" + std::to_string(first) + "-" + std::to_string(first + count - 1)};
}

Response ranged(const Request& request, const Response& whole) {
    if (!request.has("Range")) return whole;
    const std::string asked = request.header("Range");
    const std::size_t size = whole.body.size();
    const std::size_t first = std::stoul(asked.substr(asked.find('=') + 1));
    if (first >= size) return {.status = 416};
    const std::size_t last = std::min<std::size_t>(std::stoul(asked.substr(asked.find('-') + 1)), size - 1);
    return Response{206, whole.fields, whole.body.substr(first, last - first + 1)}.with(
        "Content-Range",
        "bytes " + std::to_string(first) + "-" + std::to_string(last) + "/" + std::to_string(size));
}

std::string key_of_piece(const Redis& redis, const std::string& body, std::size_t index) {
    const std::string beginning = body.substr(index * piece_size, 64);
    for (const std::string& key : redis.entries()) {
        if (contains(redis.command({"HGET", key, "v"}).text, beginning)) return key;
    }
    throw std::runtime_error("piece " + std::to_string(index) + " is not in Redis");
}

}  // namespace kit
