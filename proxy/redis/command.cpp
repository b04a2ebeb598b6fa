#include "redis/command.hpp"

#include <new>

#include <boost/container/small_vector.hpp>
#include <hiredis/hiredis.h>

namespace levee::redis {

void append_command(std::string& out, Command command) {
    boost::container::small_vector<const char*, 16> words;
    boost::container::small_vector<std::size_t, 16> sizes;
    for (const Argument& argument : command) {
        const std::string_view text = argument.text();
        words.push_back(text.empty() ? "" : text.data());
        sizes.push_back(text.size());
    }
    char* formatted = nullptr;
    const auto size =
        redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), words.data(), sizes.data());
    if (size < 0) throw std::bad_alloc();
    out.append(formatted, static_cast<std::size_t>(size));
    redisFreeCommand(formatted);
}

}  // namespace levee::redis
