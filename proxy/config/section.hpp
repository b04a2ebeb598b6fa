#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "config/value.hpp"

/// Tables that map keys to members. A reader is anything that turns a Value into a member: either
/// `Member(const Value&)`, or `void(const Value&, Member&)` if it builds on what the member holds.
namespace levee::config {

using Keys = std::vector<std::string>;

/// Suggests the nearest of the known keys, which are paths relative to the entry's map.
[[noreturn]] void refuse_unknown(const Entry& entry, const Keys& known);

/// The keys that a reader accepts inside its value.
Keys keys_of(const auto& reader) {
    if constexpr (requires { reader.keys(); }) return reader.keys();
    return {};
}

/// One key of a map that is read into a `Target`.
template <class Target>
struct Setting {
    /// For a reader that takes the whole target.
    template <class Reader>
    Setting(std::string_view name, Reader reader) : key(name), inner_keys(keys_of(reader)), read(reader) {}

    template <class Member, class Owner, class Reader>
    Setting(std::string_view name, Member Owner::* member, Reader reader)
        : key(name), inner_keys(keys_of(reader)), read([=](const Value& value, Owner& owner) {
              if constexpr (std::is_invocable_v<Reader, const Value&, Member&>) {
                  reader(value, owner.*member);
              } else {
                  owner.*member = static_cast<Member>(reader(value));
              }
          }) {}

    template <class Base>
    explicit Setting(const Setting<Base>& base)
        : key(base.key), inner_keys(base.inner_keys), read(base.read) {}

    std::string_view key;
    Keys inner_keys;
    std::function<void(const Value&, Target&)> read;
};

/// The reader of a map. A key that is left out leaves its member as it was.
template <class Target>
class Section {
public:
    Section(std::initializer_list<Setting<Target>> settings) : settings_(settings) {}

    /// Also takes the keys of a base class's section.
    template <class Base>
    Section& including(const Section<Base>& base) {
        for (const auto& setting : base.settings()) settings_.emplace_back(setting);
        return *this;
    }

    /// Takes a value that is no map as the value of the first key.
    Section& or_first_alone() {
        first_alone_ = true;
        return *this;
    }

    /// Skips keys that start with `x-`, which give anchors a place to stand.
    Section& with_extensions() {
        extensions_ = true;
        return *this;
    }

    void operator()(const Value& map, Target& target) const {
        if (first_alone_ && !map.is_map()) return settings_.front().read(map, target);
        for (const Entry& entry : map.entries()) {
            if (extensions_ && entry.name.starts_with("x-")) continue;
            setting_for(entry).read(entry.value, target);
        }
    }

    Keys keys() const {
        Keys keys;
        for (const auto& setting : settings_) {
            keys.emplace_back(setting.key);
            for (const auto& inner : setting.inner_keys)
                keys.push_back(std::string(setting.key) + '.' + inner);
        }
        return keys;
    }

    const std::vector<Setting<Target>>& settings() const { return settings_; }

private:
    const Setting<Target>& setting_for(const Entry& entry) const {
        for (const auto& setting : settings_) {
            if (setting.key == entry.name) return setting;
        }
        refuse_unknown(entry, keys());
    }

    std::vector<Setting<Target>> settings_;
    bool first_alone_ = false;
    bool extensions_ = false;
};

/// The reader of one item or a list of them.
auto list_of(auto read_item) {
    return [=](const Value& list) {
        std::vector<decltype(read_item(list))> items;
        for (const Value& item : list.items()) items.push_back(read_item(item));
        return items;
    };
}

/// The same, where an empty list would be a mistake.
auto one_or_more(auto read_item) {
    return [=](const Value& list) {
        if (list.items().empty()) list.refuse("one value or a list of them");
        return list_of(read_item)(list);
    };
}

}  // namespace levee::config
