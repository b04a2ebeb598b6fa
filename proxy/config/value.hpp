#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/document.hpp"

namespace levee::config {

struct Entry;

/// Something that a user wrote, and where, so that whoever reads it can refuse it. It views the node and the
/// file's name. Every refusal throws Error.
class Value {
public:
    static Value of_file(const Node& root, std::string_view file);
    static Value of_flag(const Node& argument, std::string_view flag);

    bool is_nothing() const { return node_->kind == Node::Kind::nothing; }
    bool is_text() const { return node_->kind == Node::Kind::text; }
    bool is_map() const { return node_->kind == Node::Kind::map; }

    /// Trimmed, with its variables expanded. Refuses a list, a map or nothing.
    std::string text(std::string_view expected) const;

    /// A list's items. Nothing, or empty text, is an empty list; anything else is a list of one.
    std::vector<Value> items() const;

    /// A map's entries, followed by those that it merges in with `<<`. Nothing is an empty map.
    std::vector<Entry> entries() const;

    /// A key's value, which is nothing if the map lacks the key.
    Value at(std::string_view key) const;

    /// The same value, which messages will not quote.
    Value secret() const;

    /// `FILE:LINE: key.path: expected ..., got ...; hint`
    [[noreturn]] void refuse(std::string_view expected, std::string_view hint = {}) const;

    /// `FILE:LINE: key.path: message`
    [[noreturn]] void fail(std::string_view message) const;

private:
    Value(const Node& node, std::string_view file, int line, std::string path);

    std::string path_to(std::string_view key) const;
    Entry entry(const Node& key, const Node& value) const;
    void collect_entries(std::vector<Entry>& entries, int depth) const;
    std::string describe() const;

    const Node* node_;
    std::string_view file_;  ///< Empty for a flag.
    int line_;
    std::string path_;
    bool secret_ = false;
};

struct Entry {
    std::string_view name;
    Value key;
    Value value;
};

}  // namespace levee::config
