#include "config/value.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "config/characters.hpp"
#include "config/environment.hpp"
#include "config/load.hpp"

namespace levee::config {
namespace {

constexpr std::size_t max_quoted_size = 80;
constexpr int max_merge_depth = 32;

std::string trimmed(const std::string& text) {
    constexpr std::string_view space = " \t\r\n";
    const std::size_t first = text.find_first_not_of(space);
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(space) - first + 1);
}

void cut_at(std::string& text, std::size_t size) {
    if (size < text.size()) text.replace(size, std::string::npos, "...");
}

void cut_after(std::string& text, std::string_view marker) {
    if (const std::size_t at = text.find(marker); at != std::string::npos) cut_at(text, at + marker.size());
}

/// Fit for a message: one short line, without the parts that could be a secret in the wrong place, which are
/// a URL's user and query, and settings that a stray quote has swallowed.
std::string printable(std::string text) {
    if (const std::size_t user_end = text.rfind('@'); user_end != std::string::npos) {
        const std::size_t scheme_end = text.find("://");
        const std::size_t user = scheme_end < user_end ? scheme_end + 3 : 0;
        text.replace(user, user_end - user, "...");
    }
    cut_after(text, "?");
    cut_after(text, ": ");
    cut_at(text, max_quoted_size);
    std::replace_if(text.begin(), text.end(), is_control, '?');
    return text;
}

}  // namespace

Value::Value(const Node& node, std::string_view file, int line, std::string path)
    : node_(&node), file_(file), line_(line), path_(std::move(path)) {}

Value Value::of_file(const Node& root, std::string_view file) {
    return {root, file, root.line, ""};
}

Value Value::of_flag(const Node& argument, std::string_view flag) {
    return {argument, "", 0, std::string(flag)};
}

std::string Value::text(std::string_view expected) const {
    if (!is_text()) refuse(expected);
    if (file_.empty()) return trimmed(node_->text);  // The shell has expanded a flag already.
    try {
        return trimmed(expand_variables(node_->text));
    } catch (const Error& error) {
        fail(error.what());
    }
}

std::vector<Value> Value::items() const {
    if (is_nothing() || (is_text() && text("").empty())) return {};
    if (node_->kind != Node::Kind::list) return {*this};
    std::vector<Value> items;
    items.reserve(node_->children.size());
    for (const Node* item : node_->children) {
        items.push_back({*item, file_, item->line, fmt::format("{}[{}]", path_, items.size())});
    }
    return items;
}

std::string Value::path_to(std::string_view key) const {
    return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
}

Entry Value::entry(const Node& key, const Node& value) const {
    if (key.kind != Node::Kind::text) {
        Value(key, file_, key.line, path_)
            .refuse("a key", "put quotes around a value with brackets or braces");
    }
    // In `{token:abc}` the value has become a part of the key.
    std::string name = printable(key.text);
    cut_after(name, ":");
    const std::string path = path_to(name);
    const Value written_key(key, file_, key.line, path);
    if (key.text.contains(':')) {
        written_key.fail("expected a space after the key's colon, got none");
    }
    return {key.text, written_key, Value(value, file_, key.line, path)};
}

void Value::collect_entries(std::vector<Entry>& entries, int depth) const {
    if (is_nothing()) return;
    if (!is_map()) secret().refuse("keys and values, as in `key: value`");
    if (depth > max_merge_depth) fail("expected keys and values, got too long a chain of merges");

    std::map<std::string_view, int> lines;
    std::vector<Value> merged;
    for (std::size_t i = 0; i + 1 < node_->children.size(); i += 2) {
        const Entry next = entry(*node_->children[i], *node_->children[i + 1]);
        if (const auto [first, is_new] = lines.emplace(next.name, next.key.line_); !is_new) {
            next.key.fail(fmt::format("expected each key once, got this one on line {} too", first->second));
        }
        if (next.name == "<<") {
            merged = next.value.items();
        } else {
            entries.push_back(next);
        }
    }
    for (Value& map : merged) {
        map.path_ = path_;
        map.collect_entries(entries, depth + 1);
    }
}

std::vector<Entry> Value::entries() const {
    std::vector<Entry> all;
    collect_entries(all, 0);
    std::vector<Entry> winners;
    std::set<std::string_view> names;
    for (Entry& candidate : all) {
        if (names.insert(candidate.name).second) winners.push_back(std::move(candidate));
    }
    return winners;
}

Value Value::at(std::string_view key) const {
    for (const Entry& candidate : entries()) {
        if (candidate.name == key) return candidate.value;
    }
    static const Node nothing;
    return {nothing, file_, line_, path_to(key)};
}

Value Value::secret() const {
    Value hidden = *this;
    hidden.secret_ = true;
    return hidden;
}

/// Text is quoted as it was written, since a variable may hold a secret.
std::string Value::describe() const {
    if (is_nothing()) return "nothing";
    if (is_map()) return "keys and values";
    if (!is_text()) return node_->children.empty() ? "an empty list" : "a list";
    if (secret_) return "other text (not shown, as it may hold a secret)";
    const bool has_variable = !file_.empty() && node_->text.contains("${");
    return fmt::format("{}\"{}\"", has_variable ? "the value of " : "", printable(node_->text));
}

void Value::refuse(std::string_view expected, std::string_view hint) const {
    fail(fmt::format("expected {}, got {}{}{}", expected, describe(), hint.empty() ? "" : "; ", hint));
}

void Value::fail(std::string_view message) const {
    std::string place;
    if (!file_.empty()) place = fmt::format("{}:{}: ", file_, line_);
    if (!path_.empty()) place += path_ + ": ";
    throw Error(place.append(message));
}

}  // namespace levee::config
