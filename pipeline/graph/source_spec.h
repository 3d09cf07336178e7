#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/graph/options.h"

namespace skysift {

/// How to read a position that a subtitle gives as two bare numbers.
enum class CoordinateOrder { kByLayout, kLatitudeFirst, kLongitudeFirst };

/// What is wanted of a source. Frames keep the numbers and times that they have in the whole.
struct Selection {
  double start = 0;           ///< Seconds.
  std::optional<double> end;  ///< Seconds; a frame at this time is left out.
  int every = 1;
  std::optional<double> rate;  ///< At most so many frames a second.
  CoordinateOrder coordinates = CoordinateOrder::kByLayout;

  bool operator==(const Selection&) const = default;
};

/// How to reach a camera. Any part of it but `host` may hold a password, so none of that is ever shown.
struct CameraAddress {
  std::string host;      ///< With its port, if one was given.
  std::string resource;  ///< The path and query, as written.
  std::string user;      ///< Both as they are, without percent-encoding.
  std::string password;
  double timeout = 0;  ///< Seconds without video after which a connection is given up.
  bool udp = false;
};

/// How the frames of a pair's two sides find each other.
struct Pairing {
  std::optional<double> tolerance;  ///< The most seconds between two frames that are joined.
  std::optional<double> offset;     ///< Seconds that are added to the right side's times.
  bool by_order = false;            ///< The sides begin together, whatever their timestamps or names say.

  bool operator==(const Pairing&) const = default;
};

/// What a pair has beyond its left side.
struct RightSpec {
  std::string path;  ///< Empty for a camera.
  std::optional<CameraAddress> camera;
  Pairing pairing;
};

/// A checked entry of a graph's `sources`, or an INPUT: files, or a camera, or the left of a pair of either.
struct SourceSpec {
  std::string name;
  std::string path;  ///< Empty for a camera.
  bool watch = false;
  std::optional<CameraAddress> camera;
  Selection selection;
  double settle = 0;    ///< Seconds for which a watched file must be at rest.
  double patience = 0;  ///< The same, if it seems cut short.
  std::optional<RightSpec> right = {};

  [[nodiscard]] bool is_endless() const { return watch || camera; }
  /// The path, or what may be shown of the URL. For a pair, both.
  [[nodiscard]] std::string location() const;
};

const std::vector<OptionSpec>& source_options();

/// Throws UsageError, which never holds any part of a URL.
SourceSpec resolve_source(const NodeSpec& node);

/// The node's setting `url`, if it has one. Throws UsageError in the same manner.
std::optional<CameraAddress> resolve_url(const NodeSpec& node, const std::string& owner);

/// A name for a camera that was given none: its host, port and path, as far as they cannot hold a password.
std::string camera_name(const CameraAddress& camera);

}  // namespace skysift
