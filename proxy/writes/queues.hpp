#pragma once

#include "writes/writer.hpp"

namespace levee::writes {

/// Delivers one node's part of one queue, at its share of the rate.
class Consumer {
public:
    Consumer(Writer& writer, WriteNode& node) : writer_(writer), node_(node) {}

    /// Starts the deliveries that are due.
    Task<> take(Backlog backlog);

private:
    struct Taken : Event {
        std::string entry_id;
        std::int64_t attempts = 0;
    };

    struct Queue {
        std::string name;
        std::string destination;
        policy::QueueRules rules;
        std::size_t origin = 0;

        bool is_batched() const { return !destination.ends_with(' '); }
    };

    template <class... Words>
    redis::Answer ask(const Queue& queue, std::string_view operation, const Words&... words);
    Task<> run(Queue queue, std::vector<Taken> events);
    Task<> send(const Queue& queue, std::span<const Taken> events);
    static std::string ids_of(std::span<const Taken> events);
    Task<> invalidate_target(const Event& event);

    Writer& writer_;
    WriteNode& node_;
    std::size_t under_way_ = 0;
};

}  // namespace levee::writes
