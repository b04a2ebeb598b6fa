#include "fleet/filter.hpp"

namespace levee::fleet {

void Filters::enrol(Base base, const policy::Routes& routes) {
    for (const policy::Route& route : routes) {
        if (route.exists_in.empty() || find(route.exists_in) != nullptr) continue;
        auto filter = std::make_unique<Filter>(route.exists_in, settings_, purges_);
        base.loop.spawn(filter->follow(base));
        const std::scoped_lock lock(mutex_);
        filters_.emplace(route.exists_in, std::move(filter));
    }
}

Task<bool> Filters::hand_over(Base base) {
    for (const auto& [_, filter] : filters_) {
        if (!co_await filter->hand_over(base)) co_return false;
    }
    co_return true;
}

Task<> Filters::leave(Base base) {
    std::vector<Task<>> farewells;
    farewells.reserve(filters_.size());
    for (const auto& [_, filter] : filters_) farewells.push_back(filter->leave(base));
    co_await net::all_of(farewells);
}

Filter* Filters::find(std::string_view name) const {
    const std::shared_lock lock(mutex_);
    const auto found = filters_.find(name);
    return found == filters_.end() ? nullptr : found->second.get();
}

std::vector<const Filter*> Filters::all() const {
    const std::shared_lock lock(mutex_);
    std::vector<const Filter*> filters;
    filters.reserve(filters_.size());
    for (const auto& [_, filter] : filters_) filters.push_back(filter.get());
    return filters;
}

}  // namespace levee::fleet
