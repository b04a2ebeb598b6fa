#include "cache/flight.hpp"

#include <algorithm>

#include "policy/vary.hpp"

namespace levee::cache {

Seat::~Seat() {
    if (flight_) flight_->vacate(*this);
}

Flight::Flight(const policy::Inquiry& leader, std::string_view vary, Found known, bool open)
    : inquiry_(leader), open_(open) {
    inquiry_.request.own();
    learn_vary(vary);
    news_.found = std::move(known);
}

void Flight::take(Seat& seat) {
    seat.flight_ = shared_from_this();
    seats_.push_back(seat);
}

void Flight::seat_leader(Seat& seat) {
    const std::scoped_lock lock(mutex_);
    seat.leads_ = true;
    leader_ = &seat;
    take(seat);
}

bool Flight::admit(Seat* seat, const policy::Inquiry& inquiry, std::string_view vary) {
    const std::scoped_lock lock(mutex_);
    if (!open_) return false;
    if (!vary_.empty() || news_.answer) vary = vary_;
    std::string ours;
    std::string theirs;
    policy::make_variant(ours, vary, inquiry_);
    policy::make_variant(theirs, vary, inquiry);
    if (ours != theirs) return false;
    if (seat != nullptr) {
        followed_ = true;
        take(*seat);
    }
    return true;
}

void Flight::vacate(Seat& seat) {
    if (seat.leads_) leader_ = nullptr;
    const std::scoped_lock lock(mutex_);
    seats_.erase(seats_.iterator_to(seat));
    note_movement();
}

News Flight::news() const {
    const std::scoped_lock lock(mutex_);
    return news_;
}

Flight::Part Flight::read(Seat& seat, std::uint64_t offset) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(seat.position_, offset) != offset) note_movement();
    if (offset >= news_.received) {
        if (news_.stage == News::Stage::arriving) return {Part::State::not_yet};
        return {news_.stage == News::Stage::complete ? Part::State::ended : Part::State::broken};
    }
    std::optional<Slice> slice = window_.from(offset);
    if (!slice) return {Part::State::passed, {}, window_.checksums()[offset / store::piece_size]};
    slice->bytes = slice->bytes.substr(0, news_.received - offset);
    return {Part::State::here, std::move(*slice)};
}

void Flight::close() {
    const std::scoped_lock lock(mutex_);
    open_ = false;
}

void Flight::outdate() {
    const std::scoped_lock lock(mutex_);
    open_ = false;
    outdated_ = true;
}

void Flight::learn_vary(std::string_view vary) {
    const std::scoped_lock lock(mutex_);
    vary_ = vary;
    policy::make_variant(variant_, vary_, inquiry_);
}

bool Flight::has_followers() const {
    const std::scoped_lock lock(mutex_);
    return followed_;
}

std::optional<Flight::Spread> Flight::spread(const net::Waker& moved) {
    const std::scoped_lock lock(mutex_);
    if (seats_.empty()) return std::nullopt;
    moved_ = moved;
    const std::uint64_t fastest = std::ranges::max_element(seats_, {}, &Seat::position_)->position_;
    Spread spread{fastest, fastest};
    for (const Seat& seat : seats_) {
        if (seat.position_ >= window_.kept_from()) spread.slowest = std::min(spread.slowest, seat.position_);
    }
    return spread;
}

void Flight::wake_all() {
    using enum News::Stage;
    if (news_.stage == found || news_.stage == unstorable || news_.stage == failed) open_ = false;
    for (const Seat& seat : seats_) seat.changed_.wake();
}

void Flight::note_movement() {
    if (moved_) std::exchange(moved_, std::nullopt)->wake();
}

}  // namespace levee::cache
