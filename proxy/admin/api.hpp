#pragma once

#include "admin/context.hpp"

namespace levee::admin {

/// The admin listener's handler.
class Api final : public server::Handler {
public:
    explicit Api(Context context) : context_(std::move(context)) {}

    bool answer_now(policy::Inquiry& /*inquiry*/, cache::Client& /*client*/) override { return false; }
    Task<> answer(policy::Inquiry& inquiry, cache::Client& client) override;
    void refuse(http::Flaw flaw, cache::Client& client) override;

private:
    Context context_;
};

}  // namespace levee::admin
