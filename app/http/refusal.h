#pragma once

#include <stdexcept>
#include <string>

namespace skysift::http {

enum class Status {
  kOk = 200,
  kCreated = 201,
  kNoContent = 204,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kConflict = 409,
  kLengthRequired = 411,
  kPayloadTooLarge = 413,
  kUriTooLong = 414,
  kUnsupportedMediaType = 415,
  kInternalError = 500,
  kUnavailable = 503,
};

/// Ends a request. The client gets the cause as plain text; it is not logged.
struct Refusal : std::runtime_error {
  Refusal(Status answer, const std::string& cause) : std::runtime_error(cause), status(answer) {}

  Status status;
};

}  // namespace skysift::http
