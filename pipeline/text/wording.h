#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skysift {

/// Throws UsageError: "ORIGIN: CAUSE".
[[noreturn]] void refuse(std::string_view origin, std::string_view cause);
/// Throws UsageError: "ORIGIN: OWNER: CAUSE".
[[noreturn]] void refuse(std::string_view origin, std::string_view owner, std::string_view cause);

/// A user's text in double quotes, with unprintable characters escaped, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// How messages name a source, stage or sink: `stage "blur"`.
std::string node_label(std::string_view noun, std::string_view name);

/// "a", "a or b", "a, b or c".
std::string list_alternatives(const std::vector<std::string>& words);

/// Changes ASCII letters only.
std::string to_lower(std::string_view text);

/// Drops white space from both ends.
std::string_view trim(std::string_view text);

/// The known name that `name` is most likely a slip for, if any is near.
std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known);

}  // namespace skysift
