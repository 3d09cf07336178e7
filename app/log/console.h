#pragma once

#include <string>

namespace skysift {

/// Sends the log to standard error. Control characters in it, as from file names, are escaped.
void set_up_log();

/// Makes each line of the log a JSON object of `time`, `level` and `message`.
void set_json_log(bool json);
bool is_json_log();

/// The width of the terminal that standard error goes to; 0 if it goes elsewhere, or the log is JSON.
int terminal_columns();

/// Keeps `line` on the terminal, below the log. An empty one removes it. Thread-safe.
void show_status_line(const std::string& line);

}  // namespace skysift
