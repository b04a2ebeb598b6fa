#include "admin/filters.hpp"

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "net/clock.hpp"

namespace levee::admin {
namespace {

constexpr std::size_t max_id_size = 1024;

/// Hashes lines as they arrive.
class IdReader {
public:
    explicit IdReader(std::size_t max_ids) : max_ids_(max_ids) {}

    /// Returns what is wrong, or nothing.
    std::optional<Answer> take(std::string_view data, bool last) {
        for (std::size_t end = 0; (end = data.find_first_of("\r\n")) != std::string_view::npos;
             data.remove_prefix(end + 1)) {
            end_line(unfinished_.empty() ? data.substr(0, end) : unfinished_.append(data.substr(0, end)));
        }
        unfinished_ += data;
        if (last || unfinished_.size() > max_id_size) end_line(unfinished_);
        if (ids.size() > max_ids_)
            return error_answer(413,
                                fmt::format("expected at most {} ids, which is filters.max_ids", max_ids_));
        if (bad_id_ != 0)
            return error_answer(
                400, fmt::format("id {}: expected one id a line, as UTF-8 text of at most {} bytes", bad_id_,
                                 max_id_size));
        return std::nullopt;
    }

    std::vector<std::uint64_t> ids;

private:
    void end_line(std::string_view line) {
        constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
        if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
        line = http::trim(line);
        if (!line.empty()) ids.push_back(fleet::Filter::hash_of(line));
        if (bad_id_ == 0 && (line.size() > max_id_size || line.contains('\0'))) bad_id_ = ids.size();
        unfinished_.clear();
    }

    const std::size_t max_ids_;
    std::string unfinished_;
    std::size_t bad_id_ = 0;
};

}  // namespace

Task<Answer> change_filter(Call& call) {
    cache::Worker& worker = call.context.worker;
    const std::string_view name = call.request.path().substr(call.request.path().rfind('/') + 1);
    fleet::Filter* filter = worker.cache.filters.find(name);
    if (filter == nullptr)
        co_return error_answer(404, fmt::format("no route has exists_in: {}", printable(name)));

    const config::Filters settings = worker.config->filters;
    const Time began = net::wall_clock();
    IdReader reader(settings.max_ids);
    for (bool last = !call.request.framing.has_body(); !last;) {
        const cache::Client::Upload read = co_await call.client.read_body();
        if (read.flaw != http::Flaw::none) co_return error_answer(status_of(read.flaw), describe(read.flaw));
        last = read.last;
        if (std::optional<Answer> objection = reader.take(read.data, last)) co_return std::move(*objection);
    }

    // Most likely an export has failed, and taking it would answer 404 for everything.
    if (reader.ids.empty() && call.request.method == "PUT" && !call.request.target.ends_with("?empty=true")) {
        co_return error_answer(
            400, "expected one id a line, got none; if no id exists yet, say so with ?empty=true");
    }
    boost::json::object report;
    report["ids"] = reader.ids.size();
    bool complete = false;
    if (call.request.method == "POST") {
        const fleet::Filter::Added added = co_await filter->add(worker.base(), std::move(reader.ids));
        complete = added == fleet::Filter::Added::shared;
    } else {
        std::optional<sketch::BloomFilter> loaded;
        std::function<void()> load = [&] {
            loaded = sketch::IdFilter::load(std::exchange(reader.ids, {}), settings.false_positives);
        };
        co_await worker.cache.workshop.run(worker.loop, std::move(load));
        report["bytes"] = loaded->size_in_bytes();
        complete = co_await filter->replace(worker.base(), std::move(*loaded), began);
    }
    if (!complete)
        co_return error_answer(503,
                               "too few Redis nodes or proxies took it, so do not rely on it yet: try again");
    report["complete"] = true;
    co_return json_answer(report);
}

}  // namespace levee::admin
