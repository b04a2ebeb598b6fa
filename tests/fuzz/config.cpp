/// Any file is either loaded or refused in one line that names it, and quantities read as they are written.

#include <string>

#include <sys/mman.h>
#include <unistd.h>

#include "config/load.hpp"
#include "config/units.hpp"
#include "fuzz.hpp"

namespace levee::fuzz {
namespace {

void check_quantities(std::string_view text) {
    // Past this a double no longer holds every integer. No setting's range comes near it.
    constexpr std::int64_t exact = std::int64_t{1} << 53;
    if (const auto duration = config::parse_duration(text); duration && duration->count() < exact) {
        HOLDS(duration->count() >= 0);
        HOLDS(config::parse_duration(config::format_duration(*duration)) == duration);
    }
    if (const auto size = config::parse_size(text); size && *size < exact)
        HOLDS(config::parse_size(config::format_size(*size)) == size);
    HOLDS(config::parse_rate(text).value_or(0) >= 0 && config::parse_percentage(text).value_or(0) >= 0);
}

void check_file(std::string_view yaml) {
    static const int file = ::memfd_create("levee.yaml", 0);
    HOLDS(::ftruncate(file, 0) == 0 && ::pwrite(file, yaml.data(), yaml.size(), 0) == std::ssize(yaml));
    const std::string path = "/proc/self/fd/" + std::to_string(file);
    try {
        const config::Config loaded = config::load({.file = path, .origin = {"http://app:3000"}});
        HOLDS(loaded.workers > 0 && !loaded.routes.empty());
        HOLDS(loaded.routes.back().hosts.empty() && loaded.routes.back().paths.empty());
        for (const policy::Route& route : loaded.routes)
            HOLDS(!loaded.origins.at(route.origin).servers.empty());
    } catch (const config::Error& error) {
        const std::string_view message = error.what();
        HOLDS(message.starts_with(path));
        HOLDS(!message.contains('\n'));
    }
}

void check(std::string_view input) {
    check_quantities(input);
    check_file(input);
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
