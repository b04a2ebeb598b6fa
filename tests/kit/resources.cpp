#include "kit/resources.hpp"

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include <sys/resource.h>

namespace kit {
namespace {

std::filesystem::path folder_of(Proxy& proxy) {
    return "/proc/" + std::to_string(proxy.process().pid());
}

}  // namespace

void limit(Proxy& proxy, int resource, std::size_t value) {
    const rlimit both{value, value};
    checked(::prlimit(proxy.process().pid(), static_cast<decltype(RLIMIT_NOFILE)>(resource), &both, nullptr),
            "prlimit");
}

std::size_t descriptors(Proxy& proxy) {
    const std::filesystem::directory_iterator open(folder_of(proxy) / "fd");
    return static_cast<std::size_t>(std::distance(open, {}));
}

std::size_t peak_memory(Proxy& proxy) {
    std::ifstream status(folder_of(proxy) / "status");
    for (std::string word; status >> word;) {
        if (word == "VmHWM:" && status >> word) return std::stoul(word) * 1024;
    }
    throw std::runtime_error("the proxy has ended");
}

}  // namespace kit
