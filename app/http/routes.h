#pragma once

#include <chrono>

#include "app/http/access.h"
#include "app/http/metrics.h"
#include "app/http/preview.h"
#include "app/http/server.h"
#include "pipeline/service/service.h"

namespace skysift::http {

/// What the routes show and change. All of it must outlive them.
struct RouteContext {
  const Access& access;
  const Monitor& monitor;
  const Metrics& metrics;
  Preview& preview;
  Service& service;
  bool endless;  ///< Only such a run takes new sources.
  std::chrono::seconds stuck_after;
};

Server::Responder make_routes(const RouteContext& context);

}  // namespace skysift::http
