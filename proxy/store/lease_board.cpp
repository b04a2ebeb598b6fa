#include "store/lease_board.hpp"

#include "http/text.hpp"

namespace levee::store {

void LeaseBoard::deliver(std::string_view message) {
    const auto number = http::parse_number(http::take_item(message, ' '));
    const std::scoped_lock lock(mutex_);
    const auto found = tickets_.find(number.value_or(0));
    if (found == tickets_.end()) return;
    found->second->news_ = message;
    found->second->arrived_.wake();
}

LeaseBoard::Ticket::Ticket(LeaseBoard& board, net::Loop& loop) : board_(board), arrived_(loop) {
    {
        const std::scoped_lock lock(board_.mutex_);
        number_ = ++board_.issued_;
        board_.tickets_.emplace(number_, this);
    }
    http::append(name_, board_.channel_, " ", http::Decimal(number_));
}

LeaseBoard::Ticket::~Ticket() {
    const std::scoped_lock lock(board_.mutex_);
    board_.tickets_.erase(number_);
}

Task<std::optional<std::string>> LeaseBoard::Ticket::wait(Duration timeout) {
    co_await arrived_.wait(timeout);
    const std::scoped_lock lock(board_.mutex_);
    co_return std::exchange(news_, std::nullopt);
}

}  // namespace levee::store
