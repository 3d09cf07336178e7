#pragma once

#include <string>
#include <string_view>

namespace skysift {

/// Goes up only when a change would mislead older readers. New header keys do not.
inline constexpr int kWireVersion = 1;

/// "STAGE/SOURCE/", in valid UTF-8.
std::string topic_of(std::string_view stage, std::string_view source);

/// The prefix that selects a stage, a folder or a source, but none whose name merely begins alike.
/// An empty `topic` selects everything.
std::string topic_prefix(std::string_view topic);

}  // namespace skysift
