#include "app/shell/man_page.h"

#include <fmt/format.h>

#include <string_view>

#include "app/shell/help.h"

namespace skysift {
namespace {

constexpr std::string_view kClosingSections = R"(.SH EXIT STATUS
.TP
.B 0
Every input was processed whole, or a service was stopped.
.TP
.B 1
An input was refused or damaged, a sink failed, or the run was interrupted.
.TP
.B 2
The command line or the graph is wrong.
.SH ENVIRONMENT
.TP
.BR SKYSIFT_RTSP_USER ", " SKYSIFT_RTSP_PASSWORD
The login for cameras on the command line whose URL has none.
.TP
.B SKYSIFT_HTTP_TOKEN
The token for changing sources over HTTP.
.SH FILES
These are under the prefix of the installation, such as /usr.
.TP
.I share/skysift/graphs
Copies of the shipped graphs, to start your own from.
.TP
.I share/doc/skysift/docs
The manual.
.SH EXAMPLES
.EX
skysift run features FLIGHT.MP4
skysift run features /data/flights \-\-watch \-\-out /data/features
.EE
)";

std::string as_roff(std::string_view text) {
  std::string escaped = "\\&";  // Otherwise a full stop at the start of a line would begin a request.
  for (const char letter : text) {
    if (letter == '-' || letter == '\\') {
      escaped += '\\';
    }
    escaped += letter;
  }
  return escaped;
}

std::string option_entries(const CLI::App& command) {
  std::string entries;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr() && command.get_parent() != nullptr) {
      continue;
    }
    entries += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n",
                           as_roff(option->get_name(option->get_positional(), /*all_options=*/true)),
                           as_roff(value_of(*option)), as_roff(meaning_of(*option)));
  }
  return entries;
}

std::string synopsis_of(const CLI::App& command) {
  std::string text = fmt::format("skysift {}", command.get_name());
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) {
      const std::string name = option->get_name() + (option->get_items_expected_max() > 1 ? "..." : "");
      text += option->get_required() ? fmt::format(" {}", name) : fmt::format(" [{}]", name);
    }
  }
  return as_roff(text);
}

}  // namespace

std::string man_page(const CLI::App& program) {
  std::string synopses;
  std::string commands;
  for (const CLI::App* command : program.get_subcommands({})) {
    synopses += synopsis_of(*command) + '\n';
    commands += fmt::format(".SS {}\n{}\n{}", synopsis_of(*command), as_roff(command->get_description()),
                            option_entries(*command));
  }
  return fmt::format(
      ".TH SKYSIFT 1 \"\" \"skysift {}\"\n.SH NAME\nskysift \\- {}\n.SH SYNOPSIS\n.nf\n{}.fi\n"
      ".SH OPTIONS\n{}.SH COMMANDS\n{}{}",
      SKYSIFT_VERSION, program.get_description(), synopses, option_entries(program), commands,
      kClosingSections);
}

}  // namespace skysift
