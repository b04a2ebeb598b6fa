#include "config/document.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <sstream>
#include <system_error>

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "config/load.hpp"
#include "config/units.hpp"

namespace levee::config {
namespace {

constexpr std::size_t max_file_size = 1 * MiB;
constexpr std::size_t max_tree_size = 32 * MiB;
constexpr std::size_t max_depth = 32;

/// What is wrong at a place in the file, in words for its author.
struct Fault : YAML::Exception {
    using YAML::Exception::Exception;
};

/// Works on the parser's events, as yaml-cpp's own tree can hold cycles and does not tell what aliases add up
/// to.
class TreeBuilder : public YAML::EventHandler {
public:
    explicit TreeBuilder(std::deque<Node>& nodes) : nodes_(nodes) {}

    void OnDocumentStart(const YAML::Mark& mark) override { document_start_ = mark; }
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        open(Node::Kind::nothing, mark, {}, anchor);
        close();
    }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        open(Node::Kind::text, mark, tag, anchor).text = text;
        grow(text.size(), mark);
        close();
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end())
            throw Fault(mark, "expected an alias after its anchor, got one inside it");
        grow(found->second.size, mark);
        attach(*found->second.node);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override {
        open(Node::Kind::list, mark, tag, anchor);
    }
    void OnSequenceEnd() override { close(); }

    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override {
        open(Node::Kind::map, mark, tag, anchor);
    }
    void OnMapEnd() override { close(); }

    const YAML::Mark& document_start() const { return document_start_; }

private:
    struct Unfinished {
        Node* node;
        YAML::anchor_t anchor;
        std::size_t size_before;
    };
    struct Anchored {
        const Node* node;
        std::size_t size;
    };

    Node& open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
        if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,")) {
            throw Fault(mark,
                        "expected a value, got a YAML tag; put quotes around a value that starts with !");
        }
        if (unfinished_.size() == max_depth) throw Fault(mark, "expected settings, got too deep a nesting");
        Node& node = nodes_.emplace_back(Node{.kind = kind, .line = mark.line + 1});
        attach(node);
        unfinished_.push_back({&node, anchor, size_});
        grow(sizeof(Node), mark);
        return node;
    }

    void close() {
        const auto [node, anchor, size_before] = unfinished_.back();
        unfinished_.pop_back();
        if (anchor != YAML::NullAnchor) anchors_[anchor] = {node, size_ - size_before};
    }

    void attach(const Node& node) {
        if (!unfinished_.empty()) unfinished_.back().node->children.push_back(&node);
    }

    void grow(std::size_t bytes, const YAML::Mark& mark) {
        size_ += bytes;
        if (size_ <= max_tree_size) return;
        throw Fault(mark,
                    fmt::format("expected at most {} of settings with the aliases written out, got more",
                                format_size(max_tree_size)));
    }

    std::deque<Node>& nodes_;
    std::vector<Unfinished> unfinished_;
    std::map<YAML::anchor_t, Anchored> anchors_;
    std::size_t size_ = 0;
    YAML::Mark document_start_;
};

std::string read_file(const std::string& file) {
    std::string text(max_file_size + 1, '\0');
    std::ifstream in(file, std::ios::binary);
    in.read(text.data(), std::ssize(text));
    if (in.good()) {
        throw Error(
            fmt::format("{}: expected at most {}, got a larger file", file, format_size(max_file_size)));
    }
    if (!in.eof()) {
        throw Error(
            fmt::format("{}: cannot read the file: {}", file, std::generic_category().message(errno)));
    }
    text.resize(static_cast<std::size_t>(in.gcount()));
    // YAML allows lines to end in a lone CR, but to yaml-cpp the first comment would then never end.
    if (!text.contains('\n')) std::replace(text.begin(), text.end(), '\r', '\n');
    return text;
}

std::deque<Node> parse(const std::string& text) {
    // yaml-cpp overlooks an unclosed quote if the input ends with a line break.
    std::istringstream in(text.ends_with('\n') ? text + '#' : text);
    YAML::Parser parser(in);
    std::deque<Node> nodes;
    TreeBuilder builder(nodes);
    if (!parser.HandleNextDocument(builder)) return {Node{}};

    // A `---` at the very end opens a document with nothing in it, which is harmless.
    const std::size_t in_first = nodes.size();
    if (parser.HandleNextDocument(builder) &&
        (nodes[in_first].kind != Node::Kind::nothing || parser.HandleNextDocument(builder))) {
        throw Fault(builder.document_start(), "expected one YAML document, got the start of another");
    }
    return nodes;
}

std::string line_at(const std::string& text, const YAML::Mark& mark) {
    std::istringstream lines(text);
    std::string line;
    for (int number = 0; number <= mark.line; ++number) std::getline(lines, line);
    return line;
}

/// Names the usual causes of a syntax error. It never quotes the line, which may hold a secret.
std::string explain(const YAML::Exception& error, std::string_view line) {
    const auto has = [&](std::string_view part) { return line.contains(part); };
    if (line.find('\t') < line.find_first_not_of(" \t")) return "expected spaces to indent, got a tab";
    if (error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) ||
        error.msg == YAML::ErrorMsg::ALIAS_NOT_FOUND) {
        return "expected a value, got an alias without an anchor; put quotes around a value that starts with "
               "*, "
               "as in \"*.css\"";
    }
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR)
        return "expected a closing quote, got the end of the file";

    std::string_view hint =
        "check the indentation and the space after each colon, and quote special characters";
    if (has("${") || has("/{")) hint = "inside [ ] or { }, put quotes around a value with braces";
    if (has("]:")) hint = "put quotes around an IPv6 address, as in \"[::1]:8080\"";
    return fmt::format("expected YAML, got a syntax error ({}); {}", error.msg.substr(0, error.msg.find(':')),
                       hint);
}

/// Text copied from a web page has no-break spaces. They are invisible, and the parser stumbles only later.
std::string no_break_space_before(const std::string& text, const YAML::Mark& mark) {
    const std::size_t found = text.find("\u00a0");
    if (found == std::string::npos) return "";
    const auto line = std::ranges::count(text.substr(0, found), '\n');
    return line > mark.line
               ? ""
               : fmt::format("; line {} has a no-break space, which is no space to YAML", line + 1);
}

}  // namespace

Document::Document(const std::string& file) {
    const std::string text = read_file(file);
    const auto error_at = [&](const YAML::Mark& mark, std::string_view problem) {
        return Error(
            fmt::format("{}:{}: {}{}", file, mark.line + 1, problem, no_break_space_before(text, mark)));
    };
    try {
        nodes_ = parse(text);
    } catch (const Fault& fault) {
        throw error_at(fault.mark, fault.msg);
    } catch (const YAML::Exception& error) {
        throw error_at(error.mark, explain(error, line_at(text, error.mark)));
    }
}

}  // namespace levee::config
