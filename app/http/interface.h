#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/http/access.h"
#include "app/http/arguments.h"
#include "app/http/metrics.h"
#include "app/http/preview.h"
#include "app/http/server.h"
#include "pipeline/service/service.h"

namespace skysift::http {

/// All that --http adds to a run, in the three steps in which a run starts.
class Interface {
 public:
  /// Reads the token and takes the port. Throws UsageError or Error.
  explicit Interface(const Arguments& arguments);

  /// Call it before the Service is made. This object must outlive that.
  void observe(const Graph& graph, const Device& device, Monitor& monitor);

  /// Answers requests for as long as the result lives.
  [[nodiscard]] std::unique_ptr<Server> serve(Service& service, const Monitor& monitor, bool endless);

 private:
  const std::chrono::seconds stuck_after_;
  const Listener listener_;
  const Access access_;
  std::optional<Metrics> metrics_;
  std::optional<Preview> preview_;
};

}  // namespace skysift::http
