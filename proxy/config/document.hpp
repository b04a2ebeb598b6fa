#pragma once

#include <deque>
#include <string>
#include <vector>

namespace levee::config {

struct Node {
    enum class Kind : unsigned char { nothing, text, list, map };

    Kind kind = Kind::nothing;
    int line = 1;
    std::string text;
    std::vector<const Node*> children;  ///< A map's keys and values alternate.
};

/// A YAML file as a tree. An alias is a second pointer to its anchor's node; there are no cycles, and the
/// tree is of modest size even with every alias written out.
class Document {
public:
    /// Throws Error.
    explicit Document(const std::string& file);

    Document(const Document&) = delete;
    Document& operator=(const Document&) = delete;

    const Node& root() const { return nodes_.front(); }

private:
    std::deque<Node> nodes_;
};

}  // namespace levee::config
