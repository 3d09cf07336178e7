#include "app/http/routes.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <charconv>
#include <filesystem>

#include "app/http/router.h"
#include "app/http/source_json.h"
#include "pipeline/text/wording.h"

namespace skysift::http {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* kJson = "application/json";
constexpr int kDefaultPreviewSide = 640;
constexpr int kMinPreviewSide = 16;
constexpr int kMaxPreviewSide = 1920;

struct PageFile {
  const char* route;
  const char* type;
  const char* text;
};

constexpr PageFile kPageFiles[] = {
#include "generated/page_files.inc"
};

void health(const RouteContext& context, const Request& /*request*/, Response& response) {
  if (const std::optional<std::string> culprit = context.monitor.stuck(context.stuck_after)) {
    throw Refusal(Status::kUnavailable, fmt::format("stuck: {} has been busy for over {} s", *culprit,
                                                    context.stuck_after.count()));
  }
  response.set_content("ok\n", kPlainText);
}

void require_ready(const RouteContext& context) {
  if (!context.service.is_ready()) {
    throw Refusal(Status::kUnavailable, "the run is starting or stopping");
  }
}

void readiness(const RouteContext& context, const Request& /*request*/, Response& response) {
  require_ready(context);
  response.set_content("ready\n", kPlainText);
}

void metrics(const RouteContext& context, const Request& request, Response& response) {
  response.set_content(context.metrics.scrape(/*with_cameras=*/context.access.may_read(request)),
                       "text/plain; version=0.0.4; charset=utf-8");
}

void list_sources(const RouteContext& context, const Request& request, Response& response) {
  context.access.require_reader(request);
  response.set_content(list_as_json(context.service.sources(), context.monitor), kJson);
}

int picture_side(const Request& request) {
  if (!request.has_param("size")) {
    return kDefaultPreviewSide;
  }
  const std::string text = request.get_param_value("size");
  int side = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), side).ptr;
  if (end != text.data() + text.size() || side < kMinPreviewSide || side > kMaxPreviewSide) {
    throw Refusal(Status::kBadRequest, fmt::format("size must be {}..{}", kMinPreviewSide, kMaxPreviewSide));
  }
  return side;
}

void picture(const RouteContext& context, const Request& request, Response& response) {
  context.access.require_reader(request);
  const std::string source = request.get_param_value("source");
  const std::optional<std::string> jpeg = context.preview.picture(source, picture_side(request));
  if (!jpeg) {
    throw Refusal(Status::kNotFound, "no recent run is called " + in_quotes(source));
  }
  if (jpeg->empty()) {
    response.status = static_cast<int>(Status::kNoContent);
  } else {
    response.set_content(*jpeg, "image/jpeg");
  }
}

void require_changeable(const RouteContext& context) {
  if (!context.endless) {
    throw Refusal(Status::kConflict, "this run ends when its files are done, so its sources are fixed");
  }
  require_ready(context);
}

/// A slip in a path is better told to the caller than to the log.
void check_path(const std::string& path, bool is_watched) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) {
    refuse(path, error.message());
  }
  if (is_watched && !is_directory(status)) {
    refuse(path, "only a directory can be watched");
  }
}

SourceSpec requested_source(const Request& request) {
  try {
    SourceSpec source = source_from_json(request.body);
    if (!source.camera) {
      check_path(source.path, source.watch);
      if (source.right) {
        check_path(source.right->path, source.watch);
      }
    }
    return source;
  } catch (const UsageError& error) {
    throw Refusal(Status::kBadRequest, error.what());
  }
}

void add_source(const RouteContext& context, const Request& request, Response& response) {
  require_changeable(context);
  const SourceSpec source = requested_source(request);
  if (context.service.sources().size() >= kMaxListedSources) {
    throw Refusal(Status::kConflict,
                  fmt::format("there are {} sources; remove those that are done", kMaxListedSources));
  }
  try {
    context.service.add({&source, 1});
  } catch (const UsageError& error) {
    throw Refusal(Status::kConflict, error.what());
  } catch (const Error& error) {
    throw Refusal(Status::kUnavailable, error.what());
  }
  spdlog::info("Source \"{}\" was added over HTTP: {}", source.name, source.location());
  response.status = static_cast<int>(Status::kCreated);
  response.set_content(source_as_json(source), kJson);
}

void remove_source(const RouteContext& context, const Request& request, Response& response) {
  require_changeable(context);
  const std::string name = request.matches[1];
  if (!context.service.remove(name)) {
    throw Refusal(Status::kNotFound, "there is no source " + in_quotes(name));
  }
  spdlog::info("Source \"{}\" was removed over HTTP", name);
  response.status = static_cast<int>(Status::kNoContent);
}

}  // namespace

Server::Responder make_routes(const RouteContext& context) {
  const auto router = std::make_shared<Router>([&access = context.access](const Request& request) {
    if (request.method != "GET" && request.method != "HEAD") {
      access.require_token(request, "changing sources");
    }
  });
  router->Get("/healthz", std::bind_front(health, context));
  router->Get("/readyz", std::bind_front(readiness, context));
  router->Get("/metrics", std::bind_front(metrics, context));
  router->Get("/preview", std::bind_front(picture, context));
  router->Get("/sources", std::bind_front(list_sources, context));
  router->Post("/sources", Router::Handler(std::bind_front(add_source, context)));
  router->Delete("/sources/(.+)", Router::Handler(std::bind_front(remove_source, context)));
  for (const PageFile& file : kPageFiles) {
    router->Get(file.route,
                [&file](const Request&, Response& response) { response.set_content(file.text, file.type); });
  }
  return [router](const std::string& request, Ports ports) { return router->answer(request, ports); };
}

}  // namespace skysift::http
