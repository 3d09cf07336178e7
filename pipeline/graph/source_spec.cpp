#include "pipeline/graph/source_spec.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>

#include "pipeline/graph/node_checks.h"
#include "pipeline/text/letters.h"
#include "pipeline/text/looks_like_url.h"
#include "pipeline/text/wording.h"

namespace skysift {
namespace {

constexpr std::string_view kScheme = "rtsp://";
constexpr double kMaxSeconds = 1e9;

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

/// A % that is not followed by two hexadecimal digits stands for itself.
std::string percent_decoded(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    unsigned char byte = 0;
    const char* digits = text.data() + 1;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    result += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return result;
}

/// Where in `rest`, a URL without its scheme, the login ends. A password may hold any character, so that is
/// at the last @, except for those that a ${NAME} has put behind a host that is written out.
std::size_t end_of_login(std::string_view rest, std::string_view unexpanded) {
  constexpr std::size_t kNone = std::string_view::npos;
  const std::size_t written_at = unexpanded.rfind('@');
  const std::size_t scheme_end = unexpanded.find("://");
  if (scheme_end == kNone) {
    return rest.rfind('@');
  }
  const std::string_view tail = unexpanded.substr(written_at == kNone ? scheme_end + 3 : written_at + 1);
  const std::size_t host_end = tail.find_first_of("/?$");
  if (host_end == kNone || tail[host_end] == '$') {
    return rest.rfind('@');
  }
  return written_at == kNone ? kNone : rest.rfind(unexpanded.substr(written_at, host_end + 2));
}

bool is_port(std::string_view text) {
  std::uint16_t port = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), port).ptr;
  return end == text.data() + text.size() && port > 0;
}

/// Whether what seems a login may as well be HOST[:PORT]/PATH, with an @ in the path.
bool may_be_host_and_path(std::string_view login) {
  const std::string_view start = login.substr(0, login.find_first_of("/?"));
  const std::size_t colon = start.find(':', start.starts_with('[') ? start.find(']') : 0);
  return start.size() < login.size() && (colon == std::string_view::npos || is_port(start.substr(colon + 1)));
}

CameraAddress parse_url(const Text& url, const std::string& owner) {
  std::string_view rest = url.value;
  if (!equal_in_any_case(rest.substr(0, kScheme.size()), kScheme)) {
    refuse(url.origin, owner, "a URL must begin with rtsp://");
  }
  rest.remove_prefix(kScheme.size());

  CameraAddress camera;
  if (const std::size_t at = end_of_login(rest, url.unexpanded); at != std::string_view::npos) {
    const std::string_view login = rest.substr(0, at);
    rest.remove_prefix(at + 1);
    // What ${NAME} put into a login is the password itself. What was typed into one may be percent-encoded.
    const std::size_t written_at = url.unexpanded.rfind('@');
    const bool is_literal = written_at != std::string::npos && url.unexpanded.find("${") < written_at;
    if (!is_literal && may_be_host_and_path(login)) {
      refuse(
          url.origin, owner,
          "the URL's login cannot be told from its path; write an @ in the path as %40, and a / or ? in the "
          "login as %2F or %3F");
    }
    const auto decoded = [&](std::string_view text) {
      return is_literal ? std::string(text) : percent_decoded(text);
    };
    const std::size_t colon = std::min(login.find(':'), login.size());
    camera.user = decoded(login.substr(0, colon));
    camera.password = decoded(login.substr(std::min(colon + 1, login.size())));
  }
  camera.host = rest.substr(0, rest.find_first_of("/?"));
  camera.resource = rest.substr(camera.host.size());

  const std::size_t colon = camera.host.find(':', camera.host.starts_with('[') ? camera.host.find(']') : 0);
  const bool port_is_number = colon == std::string::npos || is_port(camera.host.substr(colon + 1));
  if (camera.host.empty() || colon == 0 || !is_made_of(camera.host, ".-_:[]") || !port_is_number) {
    refuse(url.origin, owner, "the URL is not of the form rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH");
  }
  if (std::ranges::any_of(camera.resource,
                          [](unsigned char letter) { return letter <= ' ' || letter == 0x7F; })) {
    refuse(url.origin, owner, "the URL's path holds a space or a control character; write a space as %20");
  }
  return camera;
}

const Text* find_setting(const NodeSpec& node, std::string_view key) {
  const auto found =
      std::ranges::find_if(node.settings, [&](const Setting& setting) { return setting.key.value == key; });
  return found == node.settings.end() ? nullptr : &found->value;
}

CoordinateOrder coordinate_order(const std::string& word) {
  if (word == "auto") {
    return CoordinateOrder::kByLayout;
  }
  return word == "lat-lon" ? CoordinateOrder::kLatitudeFirst : CoordinateOrder::kLongitudeFirst;
}

std::optional<double> number_if_set(const Options& options, const std::string& name) {
  return options.has(name) ? std::optional(options.number(name)) : std::nullopt;
}

Selection read_selection(const Options& options, const NodeSpec& node, const std::string& owner) {
  const Selection selection{options.number("start"), number_if_set(options, "end"), options.integer("every"),
                            number_if_set(options, "rate"), coordinate_order(options.text("coordinates"))};
  if (selection.end && *selection.end <= selection.start) {
    refuse(node.name.origin, owner, "end must be later than start");
  }
  if (selection.rate && selection.every > 1) {
    refuse(node.name.origin, owner, "give either every or rate");
  }
  return selection;
}

void check_path(const Text& path, const std::string& owner) {
  if (may_be_login(path.value)) {
    refuse(path.origin, owner,
           "there is no such path, and it seems to hold a password; a camera's URL begins with rtsp://");
  }
}

CameraAddress read_camera(const Text& url, const Options& options, const std::string& owner) {
  CameraAddress camera = parse_url(url, owner);
  camera.timeout = options.number("timeout");
  camera.udp = options.text("transport") == "udp";
  return camera;
}

/// Makes `source` the left side of the pair that the node's `left` and `right` give.
void read_pair(const NodeSpec& node, const Options& options, const std::string& owner, SourceSpec& source) {
  if (!options.has("left") || !options.has("right") || options.has("path") || options.has("url")) {
    refuse(node.name.origin, owner, "a pair has both left and right, and neither path nor url");
  }
  RightSpec& right = source.right.emplace();
  right.pairing = {number_if_set(options, "tolerance"), number_if_set(options, "offset"),
                   options.text("align") == "order"};
  if (source.watch && right.pairing.by_order) {
    refuse(node.name.origin, owner,
           "files that are still arriving have no order to align by; for videos that begin together, give "
           "offset 0");
  }
  const Text& left_place = *find_setting(node, "left");
  const Text& right_place = *find_setting(node, "right");
  if (looks_like_url(left_place.value) != looks_like_url(right_place.value)) {
    refuse(node.name.origin, owner, "left and right must both be paths, or both be rtsp:// URLs");
  }
  if (!looks_like_url(left_place.value)) {
    check_path(left_place, owner);
    check_path(right_place, owner);
    source.path = left_place.value;
    right.path = right_place.value;
    return;
  }
  if (right.pairing.by_order) {
    refuse(node.name.origin, owner, "align is for files, not for cameras");
  }
  source.camera = read_camera(left_place, options, owner);
  right.camera = read_camera(right_place, options, owner);
}

std::string shown_location(const std::string& path, const std::optional<CameraAddress>& camera) {
  return camera ? std::string(kScheme) + camera->host : path;
}

/// Some recorders admit whoever knows a random path. The words of ordinary paths are shorter.
bool may_hold_token(std::string_view path) {
  constexpr std::size_t kShortestToken = 12;
  for (; path.size() >= kShortestToken; path.remove_prefix(1)) {
    if (is_made_of(path.substr(0, kShortestToken), "")) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string SourceSpec::location() const {
  return shown_location(path, camera) + (right ? " and " + shown_location(right->path, right->camera) : "");
}

const std::vector<OptionSpec>& source_options() {
  static const std::vector<OptionSpec> kOptions{
      {"path", AnyText{}, "", "A video, a still or a directory"},
      {"watch", Flag{}, "false", "Keep running, and take the directory's files as they arrive"},
      {"settle", NumberRange{0.05, 86400}, "2", "Seconds for which a watched file must be at rest"},
      {"patience", NumberRange{0, kMaxSeconds}, "1800",
       "Seconds to wait for the rest of a watched file that seems cut short"},
      {"url", AnyText{}, "", "A camera: rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH"},
      {"transport", Choice{{"tcp", "udp"}}, "tcp", "How a camera sends its video"},
      {"timeout", NumberRange{0.5, 3600}, "10", "Seconds without video after which a camera is called again"},
      {"left", AnyText{}, "", "With right, a pair: two videos, stills, directories or cameras' URLs"},
      {"right", AnyText{}, "", "Its frames are put beside those of left that have the same time"},
      {"tolerance", NumberRange{0, 10}, "",
       "The most seconds between a pair's two frames; if unset, half a frame and at most 0.02"},
      {"offset", NumberRange{-kMaxSeconds, kMaxSeconds}, "",
       "Seconds to add to the times of a pair's right side"},
      {"align", Choice{{"stamps", "order"}}, "stamps",
       "Pair files by their timestamps and the numbers in their names, or take them to begin together"},
      {"start", NumberRange{0, kMaxSeconds}, "0", "Seconds to pass over at the start of each file"},
      {"end", NumberRange{0, kMaxSeconds}, "", "The time in each file at which to stop, in seconds"},
      {"every", IntegerRange{1, 1'000'000}, "1", "Take one frame in so many"},
      {"rate", NumberRange{1e-6, 1e6}, "", "Take at most so many frames a second"},
      {"coordinates", Choice{{"auto", "lat-lon", "lon-lat"}}, "auto",
       "The order of the numbers in a subtitle's GPS(...); auto goes by the layout"},
  };
  return kOptions;
}

SourceSpec resolve_source(const NodeSpec& node) {
  check_names({&node, 1}, "source");
  const std::string owner = node_label("source", node.name.value);
  const Options options(source_options(), node, owner);
  SourceSpec source{node.name.value,
                    "",
                    options.flag("watch"),
                    std::nullopt,
                    read_selection(options, node, owner),
                    options.number("settle"),
                    options.number("patience")};
  if (options.has("left") || options.has("right")) {
    read_pair(node, options, owner, source);
  } else if (options.has("path") == options.has("url")) {
    refuse(node.name.origin, owner, "give either path or url, or left and right");
  } else if (options.has("url")) {
    source.camera = read_camera(*find_setting(node, "url"), options, owner);
  } else {
    const Text& path = *find_setting(node, "path");
    if (looks_like_url(path.value)) {
      refuse(path.origin, owner, "path is a URL; a camera takes the key url");
    }
    check_path(path, owner);
    source.path = path.value;
  }
  if (source.camera && (source.watch || source.selection.start > 0 || source.selection.end)) {
    refuse(node.name.origin, owner, "watch, start and end are for files, not for a camera");
  }
  for (const char* key : {"tolerance", "offset", "align"}) {
    if (const Text* setting = find_setting(node, key); setting != nullptr && !source.right) {
      refuse(setting->origin, owner, std::string(key) + " is for a pair, which has left and right");
    }
  }
  return source;
}

std::optional<CameraAddress> resolve_url(const NodeSpec& node, const std::string& owner) {
  const Text* url = find_setting(node, "url");
  return url != nullptr ? std::optional(parse_url(*url, owner)) : std::nullopt;
}

std::string camera_name(const CameraAddress& camera) {
  const std::string path = camera.resource.substr(0, camera.resource.find('?'));
  std::string name = camera.host + (is_made_of(path, "/.-_") && !may_hold_token(path) ? path : "");
  std::ranges::replace_if(
      name,
      [](char letter) {
        return !is_made_of({&letter, 1}, "-");
      },
      '_');
  return name.substr(0, name.find_last_not_of('_') + 1);
}

}  // namespace skysift
