#include "server/spare_inquiry.hpp"

#include <vector>

namespace levee::server {
namespace {

constexpr std::size_t max_spares = 256;

thread_local std::vector<std::unique_ptr<policy::Inquiry>> spares;

}  // namespace

void GiveBackInquiry::operator()(policy::Inquiry* inquiry) const {
    std::unique_ptr<policy::Inquiry> owned(inquiry);
    owned->request.storage.reset();
    if (spares.size() < max_spares) spares.push_back(std::move(owned));
}

LentInquiry borrow_inquiry(const policy::Peer& peer) {
    if (spares.empty()) spares.push_back(std::make_unique<policy::Inquiry>());
    LentInquiry inquiry(spares.back().release());
    spares.pop_back();
    inquiry->peer = peer;
    return inquiry;
}

}  // namespace levee::server
