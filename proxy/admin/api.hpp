#pragma once

#include <optional>

#include "admin/answer.hpp"
#include "server/workers.hpp"

namespace levee::admin {

/// The admin listener's handler.
class Api final : public server::Handler {
public:
    Api(cache::Worker& worker, const server::Workers& workers) : worker_(worker), workers_(workers) {}

    bool answer_now(policy::Inquiry& /*inquiry*/, cache::Client& /*client*/) override { return false; }
    Task<> answer(policy::Inquiry& inquiry, cache::Client& client) override;
    void refuse(http::Flaw flaw, cache::Client& client) override;

private:
    std::optional<Answer> objection_to(const http::Request& request) const;
    std::optional<Answer> get(std::string_view path) const;
    Task<Answer> route(const http::Request& request, cache::Client& client);

    cache::Worker& worker_;
    const server::Workers& workers_;
};

}  // namespace levee::admin
