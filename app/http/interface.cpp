#include "app/http/interface.h"

#include <spdlog/spdlog.h>

#include "app/http/routes.h"

namespace skysift::http {

Interface::Interface(const Arguments& arguments)
    : stuck_after_(arguments.stuck_after),
      listener_(arguments.address.value()),
      access_(load_token(arguments.token_file, listener_.is_loopback), listener_.is_loopback) {}

void Interface::observe(const Graph& graph, const Device& device, Monitor& monitor) {
  metrics_.emplace(graph, device, monitor);
  preview_.emplace(graph, monitor);
}

std::unique_ptr<Server> Interface::serve(Service& service, const Monitor& monitor, bool endless) {
  spdlog::info("Serving on {}{}", listener_.url,
               access_.is_keyless() ? " with no token, so sources cannot be added or removed" : "");
  const RouteContext context{access_, monitor, metrics_.value(), preview_.value(),
                             service, endless, stuck_after_};
  return std::make_unique<Server>(listener_, make_routes(context));
}

}  // namespace skysift::http
