#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <optional>
#include <set>
#include <span>

#include "app/argument_checks.h"
#include "app/command_line.h"
#include "app/commands/keygen.h"
#include "app/commands/listings.h"
#include "app/commands/print_messages.h"
#include "app/commands/run_command.h"
#include "app/http/health_check.h"
#include "app/log/console.h"
#include "app/shell/completion.h"
#include "app/shell/help.h"
#include "app/shell/man_page.h"
#include "app/signals.h"
#include "config/load_graph.h"
#include "pipeline/core/error.h"
#include "pipeline/graph/source_spec.h"
#include "pipeline/text/looks_like_url.h"

namespace skysift {
namespace {

constexpr int kMaxDecoderSessions = 64;
constexpr int kMaxStuckSeconds = 86400;
constexpr double kMaxKeptFree = 1e9;
constexpr double kMinKeptHours = 1e-4;
constexpr double kMaxKeptHours = 1e5;
constexpr int kMaxDevice = 1023;
constexpr int kMaxExitStatus = 125;  ///< Shells give the higher ones their own meanings.

constexpr std::string_view kExamples = R"(Examples:
  skysift run features FLIGHT.MP4            record SIFT features in skysift-out
  skysift run mapping /media/card/DCIM       make a project for COLMAP
  skysift run --help                         list the options of a command)";

/// In the form that CLI11 gives its own choices.
std::string type_name_of(const OptionSpec& option) {
  const auto* choice = std::get_if<Choice>(&option.domain);
  return choice != nullptr ? fmt::format("{{{}}}", fmt::join(choice->words, ",")) : "NUMBER";
}

/// The parser's messages quote arguments, or what follows the = of one.
std::string without_passwords(std::string message, std::span<char*> arguments) {
  for (const std::string_view argument : arguments) {
    if (!may_hold_password(argument)) {
      continue;
    }
    const std::string_view secret = argument.substr(start_of_secret(argument) - 1);  // With its / or colon.
    for (std::size_t at = 0; (at = message.find(secret, at)) != std::string::npos; ++at) {
      message.replace(at + 1, secret.size() - 1, "***");
    }
  }
  return message;
}

/// Parses the command line, and runs the command that it names.
class CommandLine {
 public:
  CommandLine() {
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.require_subcommand(1);
    app_.set_version_flag("--version", SKYSIFT_VERSION);
    app_.add_flag_callback(
        "-v,--verbose", [] { spdlog::set_level(spdlog::level::debug); }, "Also log what FFmpeg reports");
    app_.add_option_function<std::string>(
            "--log-format", [](const std::string& format) { set_json_log(format == "json"); },
            "json writes one object a line, and no progress bar")
        ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case))
        ->trigger_on_parse();
    app_.fallthrough();
    add_run();
    add_listings();
    add_readers();
    app_.footer(std::string(kExamples));  // Last, or each command would inherit it.
  }

  int run(int argc, char** argv) {
    if (argc > 1 && describe_itself(argv[1], {argv + 2, argv + argc})) {
      return 0;
    }
    try {
      const std::string first = argc > 1 ? argv[1] : "--help";
      if (first == "help") {
        print_help(argc > 2 ? argv[2] : "");
        return 0;
      }
      reject_unknown_command(first);
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      report(error, without_passwords(unknown_option().value_or(error.what()), {argv, argv + argc}));
      return kUsageFailure;
    }
    return status_;
  }

 private:
  /// Answers what the installer and the shells' completion scripts ask, if `request` is one of those.
  [[nodiscard]] bool describe_itself(std::string_view request, const std::vector<std::string>& words) const {
    if (request == "--man-page") {
      fmt::print("{}", man_page(app_));
      return true;
    }
    if (request == "--complete") {
      const Suggestions suggestions{{"GRAPH", shipped_graph_names()}, {"TYPE", type_names()}};
      for (const std::string& offer : complete_words(app_, words, suggestions)) {
        fmt::print("{}\n", offer);
      }
      return true;
    }
    return false;
  }

  /// The complaint about the first option that the parser did not know, with the nearest that it does.
  [[nodiscard]] std::optional<std::string> unknown_option() const {
    for (const std::string& word : app_.remaining(/*recurse=*/true)) {
      if (word.starts_with("--") && word != "--") {
        std::vector<std::string> line;
        for (const CLI::App* command : app_.get_subcommands()) {
          line.push_back(command->get_name());
        }
        line.emplace_back("--");
        return unknown_name("option", word.substr(0, word.find('=')), complete_words(app_, line, {}));
      }
    }
    return std::nullopt;
  }

  void report(const CLI::ParseError& error, const std::string& message) const {
    if (is_json_log()) {
      spdlog::error("{}", message);
    } else if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr) {
      fmt::print(stderr, "{}\n\n{}", message, app_.help());
    } else {
      app_.exit(CLI::ParseError(message, error.get_exit_code()));
    }
  }

  void add_graph_options(CLI::App& command) {
    const std::string shipped = fmt::format("{}", fmt::join(shipped_graph_names(), ", "));
    command.add_option("GRAPH", run_.graph, "A YAML file, or a shipped graph: " + shipped)->required();
    command.add_option("--set", run_.overrides, "Change the graph, e.g. stages.features.max_keypoints=8192")
        ->type_name("PATH=VALUE")
        ->allow_extra_args(false);
    command
        .add_option("--calibration", run_.calibration, "For rectify and depth; give it twice for two files")
        ->check(check_path_argument)
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  void add_run() {
    CLI::App& run = *app_.add_subcommand("run", "Run a graph over videos, stills, folders and cameras");
    add_graph_options(run);
    add_input_options(run);
    add_result_options(run);
    add_worker_options(run);
    add_http_options(run);
    run.callback([this] { status_ = run_graph(run_, stop_on_signal()); });
  }

  void add_input_options(CLI::App& run) {
    run.add_option("INPUT", run_.inputs.locations,
                   "Videos, stills, folders or rtsp:// URLs; they replace the graph's sources");
    run.option_defaults()->group("Inputs");
    run.add_option("--pair", run_.inputs.pairs, "Two such INPUTs, whose frames are joined side by side")
        ->type_name("LEFT RIGHT")
        ->allow_extra_args(false);
    run.add_flag("--watch", run_.inputs.watch, "Keep running, and take new files as they arrive");
    static const std::set<std::string> kHasOwnArgument{"path", "url", "left", "right", "watch"};
    for (const OptionSpec& option : source_options()) {
      if (!kHasOwnArgument.contains(option.name)) {
        const auto keep = [this, name = option.name](const std::string& value) {
          run_.inputs.settings[name] = value;
        };
        run.add_option_function<std::string>("--" + option.name, keep, option.help)
            ->type_name(type_name_of(option))
            ->default_str(option.default_value);
      }
    }
  }

  void add_result_options(CLI::App& run) {
    run.option_defaults()->group("Results");
    run.add_option("--out", run_.out_dir, "Where file sinks write")
        ->check(check_path_argument)
        ->type_name("DIR")
        ->capture_default_str();
    run.add_option("--keep-free", run_.keep_free,
                   "Store nothing while the disk has less free; by default 5 % of it, and at most 5 GB")
        ->type_name("GB")
        ->transform(number_in(0, kMaxKeptFree));
    run.add_option("--keep-hours", run_.keep_hours, "Delete cameras' segments at this age; by default never")
        ->type_name("HOURS")
        ->transform(number_in(kMinKeptHours, kMaxKeptHours));
    run.add_option("--record", run_.record, "Also record this stage's output in OUT/SOURCE.msgpack")
        ->type_name("STAGE")
        ->delimiter(',')
        ->allow_extra_args(false);
    run.add_option("--publish", run_.publish,
                   "Also publish what the graph records, e.g. tcp://127.0.0.1:5555")
        ->type_name("ENDPOINT");
    run.add_flag("--force", run_.force, "Do again what an earlier run has done");
  }

  void add_worker_options(CLI::App& run) {
    run.option_defaults()->group("Hardware and workers");
    run.add_option("--backend", run_.backend, "auto takes the GPU if there is one")
        ->transform(CLI::IsMember({"auto", "cpu", "cuda"}, CLI::ignore_case))
        ->capture_default_str();
    run.add_option("--decoder-sessions", run_.decoder_sessions,
                   "The most NVDEC sessions at once; by default two for each engine. 0 decodes in software")
        ->type_name("N")
        ->transform(whole_number_in(0, kMaxDecoderSessions));
    run.add_option("--shard", run_.shard, "Take this worker's share of the inputs: 0/8 to 7/8 for eight")
        ->type_name("I/N");
    run.add_option("--device", run_.device,
                   "The GPU to use, from 0; within CUDA_VISIBLE_DEVICES, if that is set")
        ->type_name("N")
        ->transform(whole_number_in(0, kMaxDevice));
    run.add_option(
           "--damaged-status", run_.damaged_status,
           "The exit status if damaged or refused inputs are all that went wrong, so a retry is of no use")
        ->type_name("STATUS")
        ->transform(whole_number_in(0, kMaxExitStatus))
        ->capture_default_str();
  }

  void add_http_options(CLI::App& run) {
    run.option_defaults()->group("HTTP");
    CLI::Option* http =
        run.add_option("--http", run_.http.address,
                       "Serve health, metrics, sources and a preview; a bare PORT is on loopback");
    http->type_name("HOST:PORT");
    run.add_option("--http-token-file", run_.http.token_file,
                   "Holds the token for changing sources; by default it is SKYSIFT_HTTP_TOKEN")
        ->check(check_path_argument)
        ->type_name("FILE")
        ->needs(http);
    run.add_option("--stuck-after", run_.http.stuck_after,
                   "/healthz fails when a batch or a write takes longer")
        ->type_name("SECONDS")
        ->transform(whole_number_in(1, kMaxStuckSeconds))
        ->capture_default_str()
        ->needs(http);
  }

  void add_listings() {
    CLI::App& check = *app_.add_subcommand("check", "Validate a graph, and print it as planned");
    add_graph_options(check);
    check.callback([this] { print_checked_graph(load_graph(run_.graph, run_.overrides), run_.calibration); });

    CLI::App& stages =
        *app_.add_subcommand("stages", "List the types of stages and sinks, with their options");
    stages.add_option("TYPE", type_, "Only this one");
    stages.callback([this] { print_types(type_); });

    app_.add_subcommand("info", "Show the GPU, decoders and vector instructions in use")
        ->callback(print_info);

    CLI::App& health =
        *app_.add_subcommand("health", "Exit with 0 if a run's /healthz says that all is well");
    health.add_option("ADDRESS", address_, "What that run was given as --http")->required();
    health.callback([this] { http::check_health(address_); });
  }

  void add_readers() {
    CLI::App& subscribe = *app_.add_subcommand("subscribe", "Print each published header as a line of JSON");
    subscribe.add_option("ENDPOINT", subscribe_.endpoint, "e.g. tcp://127.0.0.1:5555")->required();
    subscribe.add_option("TOPIC", subscribe_.topics, "STAGE or STAGE/SOURCE; by default, all");
    subscribe.add_flag("--follow", subscribe_.follow, "Wait for the next publisher when one closes");
    CLI::Option* server_key =
        subscribe.add_option("--server-key", subscribe_.server_key, "The publisher's public key, for CURVE")
            ->type_name("KEY");
    subscribe
        .add_option("--secret-key-file", subscribe_.secret_key_file, "This subscriber's key, from keygen")
        ->check(check_path_argument)
        ->type_name("FILE")
        ->needs(server_key);
    subscribe.callback([this] { status_ = print_subscription(subscribe_, stop_on_signal().get_token()); });

    CLI::App& keygen = *app_.add_subcommand("keygen", "Make a CURVE key pair, and print its public key");
    keygen.add_option("NAME", path_, "Writes NAME.key, which is secret, and NAME.pub")
        ->check(check_path_argument)
        ->required();
    keygen.callback([this] { write_key_pair(path_); });

    CLI::App& dump = *app_.add_subcommand("dump", "Print each header of a recording as a line of JSON");
    dump.add_option("RECORDING", path_, "A .msgpack file, or a camera's folder")
        ->check(check_path_argument)
        ->required();
    dump.callback([this] { status_ = dump_recording(path_); });
  }

  /// Of the command, if `topic` is one, and else of the program.
  void print_help(const std::string& topic) const {
    const auto named =
        app_.get_subcommands([&](const CLI::App* command) { return command->get_name() == topic; });
    fmt::print("{}", named.empty() ? app_.help() : named.front()->help(app_.get_name()));
  }

  void reject_unknown_command(const std::string& word) const {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      names.push_back(command->get_name());
    }
    if (const auto graphs = shipped_graph_names(); std::ranges::count(graphs, word) > 0) {
      throw UsageError(fmt::format("{0} is a graph; run it with: skysift run {0} INPUT", word));
    }
    if (!word.starts_with('-') && std::ranges::find(names, word) == names.end()) {
      throw UsageError(unknown_name("command", word, names));
    }
  }

  CLI::App app_{"Runs a graph of vision stages over drone video", "skysift"};
  RunArguments run_;
  std::string type_;
  std::string path_;
  std::string address_;
  SubscribeArguments subscribe_;
  int status_ = 0;
};

}  // namespace

int run_command_line(int argc, char** argv) {
  return CommandLine().run(argc, argv);
}

}  // namespace skysift
