#include <map>
#include <set>

#include <boost/pfr/core.hpp>
#include <yaml-cpp/yaml.h>

#include "http/text.hpp"
#include "kit/catch.hpp"
#include "unit/config/loading.hpp"

namespace levee::config {
namespace {

const std::filesystem::path source = LEVEE_SOURCE_DIR;

/// The keys in the reference's tables, each with the cell of its default.
std::map<std::string, std::string> documented_keys() {
    std::map<std::string, std::string> keys;
    std::ifstream page(source / "docs/configuration.md");
    bool in_table = false;
    for (std::string line; std::getline(page, line);) {
        in_table = line.starts_with("| key |") || (in_table && line.starts_with('|'));
        if (!in_table || !line.starts_with("| `")) continue;
        std::string_view row = std::string_view(line).substr(1);
        std::string_view names = http::take_until(row, '|');
        while (!names.empty())
            keys.emplace(http::before(http::take_item(names).substr(1), '`'),
                         http::trim(http::before(row, '|')));
    }
    return keys;
}

/// Member by member, so that a new setting is compared without being listed here.
template <class T>
bool same(const T& a, const T& b) {
    if constexpr (std::is_same_v<T, policy::PathPattern>) {
        return a.text() == b.text();
    } else if constexpr (std::ranges::range<T>) {
        return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return same(x, y); });
    } else if constexpr (requires { a.has_value(); }) {
        return a && b ? same(*a, *b) : !a && !b;
    } else if constexpr (std::equality_comparable<T>) {
        return a == b;
    } else {
        return [&]<std::size_t... member>(std::index_sequence<member...>) {
            return (same(boost::pfr::get<member>(a), boost::pfr::get<member>(b)) && ...);
        }(std::make_index_sequence<boost::pfr::tuple_size_v<T>>());
    }
}

/// A file in which the key's section is in use.
std::string file_for(std::string_view key) {
    return std::string("{tls: {certificate: a}, redis: {nodes: [{url: 'a:1'}]}, writes: {nodes: 'b:1'}, ") +
           "routes: [{path: /a, " +
           (key.starts_with("routes.queue") ? "queue: {}" : "counter: {flush_to: /b}") + "}]}";
}

/// A list stands for its first item.
std::string with_setting(const std::string& yaml, std::string_view key, const std::string& value) {
    const YAML::Node root = YAML::Load(yaml);
    YAML::Node node = root;
    while (!key.empty()) {
        if (node.IsSequence()) node.reset(node[0]);
        node.reset(node[std::string(http::take_until(key, '.'))]);
    }
    node = value;
    return YAML::Dump(root);
}

TEST_CASE("every example loads") {
    int examples = 0;
    for (const auto& file : std::filesystem::directory_iterator(source / "conf")) {
        if (file.path().extension() != ".yaml") continue;
        CHECK(refusal(Flags{.file = file.path()}) == "accepted");
        ++examples;
    }
    CHECK(examples >= 5);
}

TEST_CASE("every piece of YAML in the manual loads") {
    std::vector<std::filesystem::path> pages{source / "README.md"};
    std::ranges::copy(std::filesystem::directory_iterator(source / "docs"), std::back_inserter(pages));
    int examples = 0;
    for (const std::filesystem::path& path : pages) {
        std::ifstream page(path);
        for (std::string line; std::getline(page, line);) {
            if (line != "```yaml") continue;
            std::string yaml;
            while (std::getline(page, line) && line != "```") yaml += line + '\n';
            CAPTURE(path, yaml);
            CHECK(refusal(yaml, YAML::Load(yaml)["origin"] ? Flags{} : with_origin()) == "accepted");
            ++examples;
        }
    }
    CHECK(examples >= 9);
}

TEST_CASE("the reference lists exactly the keys that exist") {
    // The page says once what routes share with `cache` and `origin`, and a section needs no row of its own.
    std::set<std::string> documented;
    const auto add_with_sections = [&](const std::string& key) {
        for (std::size_t end = key.size(); end != std::string::npos; end = key.rfind('.', end - 1)) {
            documented.insert(key.substr(0, end));
        }
    };
    for (const auto& [key, _] : documented_keys()) {
        add_with_sections(key);
        if (key.starts_with("cache.")) add_with_sections("routes" + key.substr(key.find('.')));
        if (key.starts_with("origin.")) add_with_sections("routes." + key);
    }
    const std::vector<std::string> known = known_keys();
    CHECK(std::set(known.begin(), known.end()) == documented);
}

TEST_CASE("writing out a default of the reference changes nothing") {
    int defaults = 0;
    for (const auto& [key, cell] : documented_keys()) {
        // These two name another value.
        if (!cell.starts_with('`') || key == "redis.nodes.name" || key == "routes.origin") continue;
        const std::string yaml = file_for(key);
        CAPTURE(key, cell);
        CHECK(same(loaded(yaml), loaded(with_setting(yaml, key, cell.substr(1, cell.size() - 2)))));
        ++defaults;
    }
    CHECK(defaults >= 70);

    for (const char* key : {"clients.timeout", "cache.stale_if_error", "routes.counter.every"})
        CHECK_FALSE(same(loaded(file_for(key)), loaded(with_setting(file_for(key), key, "7s"))));
}

}  // namespace
}  // namespace levee::config
