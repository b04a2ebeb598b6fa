#include "config/environment.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>

#include <fmt/format.h>
#include <sched.h>

#include "config/characters.hpp"
#include "config/load.hpp"

namespace levee::config {
namespace {

constexpr std::string_view literal_hint = "write $${ for a literal ${";

[[noreturn]] void refuse_reference() {
    throw Error(fmt::format("expected ${{NAME}} or ${{NAME:-default}}, got something else after ${{; {}",
                            literal_hint));
}

/// Takes what stands between the braces.
std::string look_up(std::string_view reference) {
    const std::size_t separator = reference.find(":-");
    const std::string name(reference.substr(0, separator));
    if (!is_word(name, "_") || reference.contains('{')) refuse_reference();

    const char* value = std::getenv(name.c_str());
    const bool has_default = separator != std::string_view::npos;
    if (has_default && (value == nullptr || *value == '\0'))
        return std::string(reference.substr(separator + 2));
    if (value != nullptr) return value;
    throw Error(
        fmt::format("expected the environment variable {0}, got none; set it, give a default as in "
                    "${{{0}:-value}}, or {1}",
                    name, literal_hint));
}

std::filesystem::path own_cgroup(const std::filesystem::path& root) {
    constexpr std::string_view version_2 = "0::/";
    std::ifstream memberships(root / "proc/self/cgroup");
    for (std::string line; std::getline(memberships, line);) {
        if (line.starts_with(version_2)) return line.substr(version_2.size());
    }
    return {};
}

std::optional<std::size_t> quota_of(const std::filesystem::path& cgroup) {
    std::ifstream limit(cgroup / "cpu.max");
    std::size_t quota = 0;
    std::size_t period = 0;
    if (!(limit >> quota >> period) || period == 0) return std::nullopt;  // No quota reads "max".
    return (quota + period - 1) / period;
}

std::size_t cpus_by_affinity() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::thread::hardware_concurrency();
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
}

}  // namespace

std::string expand_variables(std::string_view text) {
    std::string expanded;
    while (!text.empty()) {
        if (text.starts_with("$${")) {
            expanded += "${";
            text.remove_prefix(3);
        } else if (text.starts_with("${")) {
            const std::size_t end = text.find('}');
            if (end == std::string_view::npos) refuse_reference();
            expanded += look_up(text.substr(2, end - 2));
            text.remove_prefix(end + 1);
        } else {
            expanded += text.front();
            text.remove_prefix(1);
        }
    }
    return expanded;
}

std::optional<std::size_t> cpu_quota(const std::filesystem::path& root) {
    std::filesystem::path cgroup = root / "sys/fs/cgroup";
    std::optional<std::size_t> tightest = quota_of(cgroup);
    for (const auto& child : own_cgroup(root)) {
        cgroup /= child;
        if (const auto quota = quota_of(cgroup)) tightest = std::min(*quota, tightest.value_or(*quota));
    }
    return tightest;
}

std::size_t usable_cpus() {
    const std::size_t cpus = cpus_by_affinity();
    return std::max<std::size_t>(1, std::min(cpus, cpu_quota("/").value_or(cpus)));
}

}  // namespace levee::config
