#include "redis/reply.hpp"

#include <charconv>

#include <hiredis/hiredis.h>

namespace levee::redis {

bool Value::is_error() const {
    return reply_ != nullptr && reply_->type == REDIS_REPLY_ERROR;
}

bool Value::is_text() const {
    return reply_ != nullptr && reply_->type == REDIS_REPLY_STRING;
}

std::string_view Value::text() const {
    if (reply_ == nullptr || reply_->str == nullptr) return {};
    return {reply_->str, reply_->len};
}

std::int64_t Value::number() const {
    if (reply_ != nullptr && reply_->type == REDIS_REPLY_INTEGER) return reply_->integer;
    const std::string_view digits = text();
    std::int64_t parsed = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), parsed);
    return parsed;
}

std::size_t Value::size() const {
    return reply_ != nullptr && reply_->type == REDIS_REPLY_ARRAY ? reply_->elements : 0;
}

Value Value::operator[](std::size_t index) const {
    return Value(index < size() ? reply_->element[index] : nullptr);
}

void Reply::Free::operator()(redisReply* reply) const {
    freeReplyObject(reply);
}

}  // namespace levee::redis
