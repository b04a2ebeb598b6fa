#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

struct redisReply;  // NOLINT(readability-identifier-naming)

namespace levee::redis {

/// A view of a reply, or of one of its elements. Asking for what it is not gives nothing: empty, zero or nil.
class Value {
public:
    explicit Value(const redisReply* reply = nullptr) : reply_(reply) {}

    bool is_error() const;
    bool is_text() const;
    std::string_view text() const;  ///< Of a string, a status or an error.
    std::int64_t number() const;    ///< Of an integer, or of a string that holds one.
    std::size_t size() const;
    Value operator[](std::size_t index) const;

private:
    const redisReply* reply_;
};

/// What came back for a command: nothing, if the node did not answer or the command was never sent.
class Reply : public Value {
public:
    Reply() = default;
    explicit Reply(redisReply* reply) : Value(reply), owner_(reply) {}

    bool answered() const { return owner_ != nullptr; }
    bool ok() const { return answered() && !is_error(); }

    /// Whether it is an error that names this code, as scripts do in the middle of theirs.
    bool is(std::string_view code) const { return is_error() && text().contains(code); }

private:
    struct Free {
        void operator()(redisReply* reply) const;
    };
    std::unique_ptr<redisReply, Free> owner_;
};

}  // namespace levee::redis
