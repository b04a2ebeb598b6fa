#include "cache/serve.hpp"

#include <vector>

#include "cache/compression.hpp"
#include "cache/pieces.hpp"
#include "net/clock.hpp"
#include "policy/forwarding.hpp"

namespace levee::cache {
namespace {

using http::Coding;
using policy::Selection;
using store::Entry;

/// A page may differ at every fetch, so that a lost piece cannot be had again. Up to this many are in hand
/// before the first byte leaves, while the request can still become a miss.
constexpr std::size_t pieces_in_hand = 4;

/// What one request gets of one entry.
struct Serving {
    Serving(const Exchange& to, const Entry& from, std::optional<std::uint64_t> body_size, Time time)
        : exchange(to), entry(from), size(body_size), now(time), selection(select(to, from, size, now)) {}

    Coding wanted_coding() const {
        const bool whole =
            selection.kind == Selection::Kind::whole || selection.kind == Selection::Kind::not_modified;
        if (!whole || !entry.facts().compressible || exchange.inquiry.demands.no_transform ||
            !is_worth_compressing(size.value_or(0)))
            return Coding::identity;
        return http::preferred_coding(exchange.inquiry.request.fields);
    }

    std::uint64_t first() const { return selection.kind == Selection::Kind::range ? selection.first : 0; }

    std::optional<std::uint64_t> count() const {
        if (selection.kind == Selection::Kind::whole) return size;
        return selection.kind == Selection::Kind::range ? selection.count : 0;
    }

    /// Returns the status.
    int write_head(const Status& status, Coding coding) const {
        std::string& head = exchange.client.new_head();
        const int code =
            write_selected_head(head, entry.shown(exchange.worker.head), selection, size.value_or(0), coding);
        if (code / 100 == 3 && exchange.inquiry.trimmed) restore_ignored_query(head, exchange.inquiry);

        const auto age = std::chrono::floor<std::chrono::seconds>(entry.terms().age(now)).count();
        if (status.ttl || age > 0) http::append(head, "Age: ", http::Decimal(age), "\r\n");

        report(exchange.worker, head, status);
        return code;
    }

    /// Where all of it is at hand. `coded` is the compressed form, if there is one.
    bool respond(const Status& status, Coding coding, const Entry* coded) const {
        if (count() == 0) {
            exchange.client.respond(write_head(status, coding), {});
        } else if (coded != nullptr && !coded->body().empty()) {
            exchange.client.respond(write_head(status, coding), coded->body(), coded);
        } else if (!entry.in_pieces()) {
            exchange.client.respond(write_head(status, Coding::identity),
                                    entry.body().substr(first(), *count()), &entry);
        } else {
            return false;
        }
        return true;
    }

    const Exchange& exchange;
    const Entry& entry;
    const std::optional<std::uint64_t> size;
    const Time now;
    const Selection selection;
};

/// A body by offset: from its flight while that has the bytes, and otherwise from the tiers.
class Source {
public:
    Source(const Exchange& exchange, const store::EntryRef& entry, Seat* seat)
        : entry_(*entry), seat_(seat), pieces_(exchange.worker, exchange.inquiry, entry) {}

    /// Gets the pieces of a short stretch, or the first of a long one. False if one is lost.
    Task<bool> prepare(std::uint64_t first, std::uint64_t count) {
        index_ = first / store::piece_size;
        const std::size_t spanned = (first + count - 1) / store::piece_size - index_ + 1;
        while (held_.size() < (spanned <= pieces_in_hand ? spanned : 1)) {
            if (!co_await hold_next(entry_.piece_checksum(index_ + held_.size()))) co_return false;
        }
        co_return true;
    }

    /// Valid until the next read. Empty at the end of a body of unknown length; nothing if it is broken.
    Task<std::optional<std::string_view>> read(std::uint64_t offset) {
        using State = Flight::Part::State;
        const std::size_t index = offset / store::piece_size;
        if (seat_ == nullptr) co_return co_await read_piece(offset, entry_.piece_checksum(index));
        while (!has(offset)) co_await seat_->changed();
        if (part_.state == State::passed) co_return co_await read_piece(offset, part_.checksum);
        if (part_.state == State::broken) co_return std::nullopt;
        co_return part_.slice.bytes;
    }

    /// The piece that the last read was of, unless that was from the flight.
    const Entry* owner() const { return seat_ == nullptr ? held_.front().get() : nullptr; }

    /// Whether a read need not wait for the origin.
    bool has(std::uint64_t offset) {
        part_ = seat_->flight().read(*seat_, offset);
        return part_.state != Flight::Part::State::not_yet;
    }

private:
    Task<bool> hold_next(std::uint64_t checksum) {
        store::EntryRef piece = co_await pieces_.read(index_ + held_.size(), checksum);
        if (!piece) co_return false;
        held_.push_back(std::move(piece));
        co_return true;
    }

    Task<std::optional<std::string_view>> read_piece(std::uint64_t offset, std::uint64_t checksum) {
        const std::size_t index = offset / store::piece_size;
        for (; !held_.empty() && index_ < index; ++index_) held_.erase(held_.begin());
        if (held_.empty()) {
            index_ = index;
            if (!co_await hold_next(checksum)) co_return std::nullopt;
        }
        co_return held_.front()->body().substr(offset % store::piece_size);
    }

    const Entry& entry_;
    Seat* seat_;
    Flight::Part part_;
    Pieces pieces_;
    std::vector<store::EntryRef> held_;
    std::size_t index_ = 0;  ///< Of the first that is held.
};

Task<> stream(const Serving& serving, Source& source, const Status& status, bool head_first) {
    Client& client = serving.exchange.client;
    const std::optional<std::uint64_t> count = serving.count();
    bool last = !client.begin(serving.write_head(status, Coding::identity), count) || count == 0;
    if ((last || head_first) && !co_await client.send({}, last)) co_return;
    for (std::uint64_t sent = 0; !last;) {
        std::optional<std::string_view> bytes = co_await source.read(serving.first() + sent);
        if (!bytes || (bytes->empty() && count)) co_return;
        if (count) bytes = bytes->substr(0, *count - sent);
        sent += bytes->size();
        last = bytes->empty() || sent == count;
        if (!co_await client.send(*bytes, last, source.owner())) co_return;
    }
}

}  // namespace

void report(Worker& worker, std::string& head, const Status& status) {
    worker.stats.requests[static_cast<std::size_t>(status.outcome)].add();
    write_status(head, status);
}

Selection select(const Exchange& exchange, const Entry& entry, std::optional<std::uint64_t> size, Time now) {
    const policy::Inquiry& inquiry = exchange.inquiry;
    if (!inquiry.conditional && !inquiry.ranged) return {};  // Without expanding the head.
    return policy::select(inquiry, entry.shown(exchange.worker.head), size, now);
}

bool serve_now(const Exchange& exchange, const store::Reader::Pin& pin, const Entry& entry,
               const Status& status, Time now) {
    const Serving serving(exchange, entry, entry.facts().body_size, now);
    const Coding coding = serving.wanted_coding();
    const Entry* coded = nullptr;
    if (coding != Coding::identity && serving.count() != 0) {
        coded = find_part(pin, exchange.worker, PartKey(entry, coding));
        if (coded == nullptr) return false;
    }
    return serving.respond(status, coding, coded);
}

Task<bool> serve(Exchange exchange, store::EntryRef entry, Status status) {
    const Serving serving(exchange, *entry, entry->facts().body_size, net::wall_clock());
    const Coding coding = serving.wanted_coding();
    store::EntryRef coded;
    if (coding != Coding::identity && serving.count() != 0) {
        coded = co_await compressed(exchange.worker, exchange.inquiry, entry, coding);
    }
    if (serving.respond(status, coding, coded.get())) co_return true;

    Source source(exchange, entry, nullptr);
    if (!exchange.inquiry.is_head() && !co_await source.prepare(serving.first(), serving.count().value()))
        co_return false;
    co_await stream(serving, source, status, false);
    co_return true;
}

Task<> serve_arriving(Exchange exchange, Seat& seat, const News& news, Status status) {
    const Serving serving(exchange, *news.answer, news.length, net::wall_clock());
    Source source(exchange, news.answer, &seat);
    co_await stream(serving, source, status, !source.has(serving.first()));
}

std::string& write_own_head(Client& client, int code, std::string_view content_type) {
    std::string& head = client.new_head();
    http::append_status_line(head, code);
    head += "Date: ";
    http::append_date(head, net::wall_clock());
    head += "\r\nCache-Control: no-store\r\n";
    http::append_field(head, "Content-Type", content_type);
    if (code == 503) head += "Retry-After: 1\r\n";
    return head;
}

void serve_sentence(Worker& worker, Client& client, int code, std::string_view sentence,
                    const Status& status) {
    report(worker, write_own_head(client, code, "text/plain; charset=utf-8"), status);
    client.respond(code, std::string(sentence) + '\n');
}

void serve_failure(const Exchange& exchange, origin::Failure failure, std::string_view forward) {
    serve_sentence(exchange.worker, exchange.client, status_of(failure), describe(failure),
                   {Outcome::failed, forward, name_of(failure)});
}

void serve_refusal(Worker& worker, Client& client, http::Flaw flaw) {
    serve_sentence(worker, client, status_of(flaw), describe(flaw),
                   {.outcome = Outcome::refused, .detail = name_of(flaw)});
}

}  // namespace levee::cache
