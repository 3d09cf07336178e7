#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "app/http/painter.h"
#include "pipeline/run/monitor.h"

namespace skysift::http {

/// Pictures of the sources, taken only when they are asked for. Thread-safe.
class Preview {
 public:
  /// Tells the monitor what to take snapshots of, so it must be made before the run starts.
  Preview(const Graph& graph, Monitor& monitor);

  /// A JPEG of the source's next frame if that comes soon, and otherwise of the last one that was taken.
  /// Empty if none was, and unset if there is no run of that name, as the list spells it.
  std::optional<std::string> picture(const std::string& source, int max_side);

 private:
  struct Shown {
    std::string jpeg;
    Buffer scale;
  };

  const Monitor& monitor_;
  const Painter painter_;
  bool shows_rendering_ = false;
  std::mutex mutex_;
  std::map<std::weak_ptr<SourceStats>, Shown, std::owner_less<>> last_pictures_;
};

}  // namespace skysift::http
