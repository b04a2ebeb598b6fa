#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cache/cache.hpp"
#include "policy/selection.hpp"

/// Answers a request from an entry, with what its conditions, range and codings select.
namespace levee::cache {

/// Counts the request, and ends the head with what the cache did.
void report(Worker& worker, std::string& head, const Status& status);

policy::Selection select(const Exchange& exchange, const store::Entry& entry,
                         std::optional<std::uint64_t> size, Time now);

/// False, with nothing sent, if that would take waiting: for a piece, or for compression.
bool serve_now(const Exchange& exchange, const store::Reader::Pin& pin, const store::Entry& entry,
               const Status& status, Time now);

/// False, with nothing sent, if the entry's body turns out to be lost.
Task<bool> serve(Exchange exchange, store::EntryRef entry, Status status);

/// From a flight, as the body arrives.
Task<> serve_arriving(Exchange exchange, Seat& seat, const News& news, Status status);

/// The proxy's own answer, in a sentence.
void serve_sentence(Worker& worker, Client& client, int code, std::string_view sentence,
                    const Status& status);

void serve_failure(const Exchange& exchange, origin::Failure failure, std::string_view forward);
void serve_refusal(Worker& worker, Client& client, http::Flaw flaw);

/// An answer that is the proxy's own and is never stored. The caller may add to the head that it returns.
std::string& write_own_head(Client& client, int code, std::string_view content_type);

}  // namespace levee::cache
