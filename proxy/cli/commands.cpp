#include "cli/commands.hpp"

#include <CLI/CLI.hpp>
#include <boost/json/value_from.hpp>
#include <fmt/core.h>

#include "cli/print.hpp"
#include "cli/proxy.hpp"
#include "cli/queue.hpp"
#include "cli/ring.hpp"
#include "cli/status.hpp"
#include "net/tls_context.hpp"
#include "policy/purge_order.hpp"

namespace levee::cli {
namespace {

namespace json = boost::json;

/// An option that may be given several times, with one value each.
void add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                  const std::string& type, const std::string& help) {
    command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

/// Also the files that it names.
void check(const config::Flags& flags) {
    const config::Config config = config::load(flags);
    if (config.tls.listen) const net::TlsServer server(config.tls);
    for (const config::Origin& origin : config.origins) const net::TlsClient client(origin.tls);
    for (const config::ClientTls& tls : {config.redis.tls, config.etcd.tls}) const net::TlsClient client(tls);
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "levee " LEVEE_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer(
            "Exit status: 0; 1 on a failure; 2 for a wrong command line; 3 if the proxy is degraded, or a "
            "purge, ring change or repair did not complete.");
        add_proxy_flags();
        add_check();
        add_status();
        add_explain();
        add_purge();
        add_ring();
        add_repair();
        add_queue();
        add_reload();
    }

    int run(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::Error& error) {
            return app_.exit(error) == 0 ? 0 : 2;
        }
        if (action_) return action_();
        run_proxy(remote_.flags);
        return 0;
    }

private:
    void add_proxy_flags() {
        config::Flags& flags = remote_.flags;
        app_.add_option("-c,--config", flags.file, "A YAML file; the other flags override it")
            ->type_name("FILE");
        add_repeated(app_, "--origin", flags.origin, "URL", "The backend; repeat it for several servers");
        app_.add_option("--listen", flags.listen, "Where clients connect [127.0.0.1:8080]")
            ->type_name("ADDR");
        app_.add_option("--admin", flags.admin, "Where health and metrics are [127.0.0.1:8081]")
            ->type_name("ADDR");
        add_repeated(app_, "--redis", flags.redis, "URL", "A Redis node; repeat it for each");
    }

    /// The innermost command is the one that runs.
    CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& help,
                          std::function<int()> action) {
        return *parent.add_subcommand(name, help)
                    ->preparse_callback(
                        [this, action = std::move(action)](std::size_t) { action_ = action; });
    }

    /// One that asks a running proxy.
    CLI::App& add_remote(CLI::App& parent, const std::string& name, const std::string& help,
                         std::function<int()> action) {
        CLI::App& command = add_command(parent, name, help, std::move(action));
        command.add_option("--admin", remote_.flags.admin, "The proxy's admin listener [127.0.0.1:8081]")
            ->type_name("ADDR");
        command
            .add_option("-c,--config", remote_.flags.file, "Take the address and the token from this file")
            ->type_name("FILE");
        command.add_flag("--json", remote_.as_json, "Print the answer as JSON");
        command.footer("Without --config, the admin token is read from LEVEE_ADMIN_TOKEN.");
        return command;
    }

    int post_and_print(std::string_view path, const json::object& question = {}) const {
        const AdminReply reply = remote_.ask("POST", path, question);
        print(reply.body, remote_.as_json);
        return reply.status == 200 ? 0 : incomplete;
    }

    void add_check() {
        CLI::App& command = add_command(app_, "check", "Check a configuration file", [this] {
            check(remote_.flags);
            const std::string file = remote_.flags.file.value_or("");
            if (remote_.as_json) {
                print({{"file", file}, {"ok", true}}, true);
            } else {
                fmt::print("{}: ok\n", file);
            }
            return 0;
        });
        command.add_option("FILE", remote_.flags.file, "The YAML file")->required();
        command.add_flag("--json", remote_.as_json, "Print the answer as JSON");
    }

    void add_status() {
        add_remote(app_, "status", "Show the proxy's health, traffic, ring and hot keys",
                   [this] { return show_status(remote_); });
        add_remote(app_, "top", "Show the same each second, as rates", [this] {
            return show_top(remote_, times_);
        }).add_option("-n,--times", times_, "Stop after so many");
    }

    void add_explain() {
        CLI::App& command = add_remote(app_, "explain", "Say why a URL is or is not cached", [this] {
            return post_and_print("/explain", {{"url", url_}, {"headers", json::value_from(headers_)}});
        });
        command.add_option("URL", url_, "A URL, or a path on the proxy's own address")->required();
        add_repeated(command, "-H,--header", headers_, "HEADER", "A request header, such as 'Cookie: id=7'");
    }

    void add_purge() {
        CLI::App& command = add_remote(app_, "purge", "Purge entries from the whole fleet", [this] {
            return post_and_print("/purge", {{"urls", json::value_from(order_.urls)},
                                             {"prefixes", json::value_from(order_.prefixes)},
                                             {"tags", json::value_from(order_.tags)},
                                             {"all", order_.all},
                                             {"soft", order_.soft}});
        });
        command.add_option("URL", order_.urls, "A URL, or a path on every host");
        add_repeated(command, "--prefix", order_.prefixes, "URL", "All that begins with this URL or path");
        add_repeated(command, "--tag", order_.tags, "TAG", "All that the origin gave this tag");
        command.add_flag("--all", order_.all, "Everything");
        command.add_flag("--soft", order_.soft,
                         "Only end their freshness, so that they may still be served stale");
    }

    void add_ring() {
        CLI::App& ring = add_remote(app_, "ring", "Show the Redis nodes, or change them",
                                    [this] { return show_ring(remote_); });
        const auto add_change = [&](const std::string& name, const std::string& help,
                                    auto change) -> CLI::App& {
            CLI::App& command =
                add_remote(ring, name, help, [this, change] { return change(remote_, change_); });
            command.add_flag("--dry-run", change_.dry_run, "Only say what share of the keys would move");
            command.add_flag("--no-wait", change_.no_wait, "Return once the change has begun");
            return command;
        };
        CLI::App& add = add_change("add", "Add a node, and fill it before it is read", add_node);
        add.add_option("URL", change_.node, "Such as redis://cache-d:6379")->required();
        add.add_option("--name", change_.name, "Its name on the ring [host:port]");
        add.add_option("--weight", change_.weight, "From 1 to 100 [1]");
        add_change("remove", "Move a node's keys to the others, and take it off the ring", remove_node)
            .add_option("NAME", change_.node, "As levee ring shows it")
            ->required();
        CLI::App& weigh = add_change("weight", "Give a node another weight", weigh_node);
        weigh.add_option("NAME", change_.node, "As levee ring shows it")->required();
        weigh.add_option("WEIGHT", change_.weight, "From 1 to 100")->required();
        add_remote(ring, "rollback", "Abandon the change under way",
                   [this] { return roll_back_ring(remote_); });
    }

    void add_repair() {
        add_remote(app_, "repair", "Make the copies of each key alike", [this] {
            return repair(remote_, change_.no_wait);
        }).add_flag("--no-wait", change_.no_wait, "Return once the repair has begun");
    }

    void add_queue() {
        CLI::App& queue =
            add_remote(app_, "queue", "Show the buffered writes that have yet to reach the origin",
                       [this] { return show_backlog(remote_); });
        add_remote(queue, "dead", "List the writes that the origin refused",
                   [this] { return show_dead_letters(remote_); });
        for (const auto& [verb, help] :
             {std::pair("retry", "Send dead letters again"), std::pair("drop", "Delete dead letters")}) {
            CLI::App& command = add_remote(queue, verb, help, [this, path = fmt::format("/queue/{}", verb)] {
                return post_and_print(path, all_letters_ ? json::object{{"all", true}}
                                                         : json::object{{"ids", json::value_from(letters_)}});
            });
            CLI::Option_group& which = *command.add_option_group("Which");
            which.add_option("ID", letters_, "As levee queue dead shows it");
            which.add_flag("--all", all_letters_, "Every one");
            which.require_option(1);
        }
    }

    void add_reload() {
        add_remote(app_, "reload", "Have the proxy read its file again",
                   [this] { return post_and_print("/reload"); });
    }

    CLI::App app_{"Levee, a caching reverse proxy. With no command, it serves.", "levee"};
    std::function<int()> action_;
    Remote remote_;
    std::string url_;
    std::vector<std::string> headers_;
    policy::PurgeOrder order_;
    RingChange change_;
    std::vector<std::string> letters_;
    bool all_letters_ = false;
    unsigned times_ = 0;
};

}  // namespace

int run(int argc, char** argv) try {
    return CommandLine().run(argc, argv);
} catch (const std::exception& error) {
    fmt::print(stderr, "levee: {}\n", error.what());
    return 1;
}

}  // namespace levee::cli
