#include "pipeline/sources/rtsp/video_track.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <sstream>

#include "pipeline/core/error.h"
#include "pipeline/sources/rtsp/gstreamer.h"
#include "pipeline/text/wording.h"

namespace skysift::rtsp {
namespace {

constexpr int kJpegPayloadType = 26;
constexpr int kTransportStreamPayloadType = 33;

/// The library leaves the white space around a value.
std::string text_of(const char* text) {
  return text != nullptr ? std::string(trim(text)) : "";
}

int number_in(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return text;
}

/// The rest of each line "a=KEY:PAYLOAD_TYPE ...", by its payload type.
std::map<int, std::string> attributes_of(const GstSDPMedia& media, std::string_view key) {
  std::map<int, std::string> values;
  // Asking the library for the next of one key would search from the start each time.
  for (guint i = 0; i < gst_sdp_media_attributes_len(&media); ++i) {
    const GstSDPAttribute& attribute = *gst_sdp_media_get_attribute(&media, i);
    std::istringstream words(text_of(attribute.value));
    int type = -1;
    std::string rest;
    if (text_of(attribute.key) == key && words >> type >> std::ws && std::getline(words, rest)) {
      values.emplace(type, rest);
    }
  }
  return values;
}

/// In the camera's order of preference.
std::vector<int> payload_types_of(const GstSDPMedia& media) {
  std::vector<int> types;
  for (guint i = 0; i < gst_sdp_media_formats_len(&media); ++i) {
    // The library makes an empty one of a space at the line's end.
    if (const std::string format = text_of(gst_sdp_media_get_format(&media, i)); !format.empty()) {
      types.push_back(number_in(format));
    }
  }
  return types;
}

/// Fit to be shown: the camera's own text gets no further than its first few letters and digits.
std::string codec_name(const std::string& encoding, int payload_type) {
  std::string name = upper_case(encoding.substr(0, 12));
  name.erase(std::ranges::find_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }),
             name.end());
  if (!name.empty()) {
    return name;
  }
  if (payload_type == kJpegPayloadType) {
    return "JPEG";
  }
  return payload_type == kTransportStreamPayloadType ? "MP2T" : fmt::format("of RTP type {}", payload_type);
}

/// By their names in upper case.
std::map<std::string, std::string> format_parameters(const GstSDPMedia& media, int payload_type) {
  std::map<std::string, std::string> parameters;
  std::istringstream list(attributes_of(media, "fmtp")[payload_type]);
  for (std::string entry; std::getline(list >> std::ws, entry, ';');) {
    if (const std::size_t equals = entry.find('='); equals != std::string::npos) {
      parameters[upper_case(entry.substr(0, equals))] = entry.substr(equals + 1);
    }
  }
  return parameters;
}

void append_base64_units(const std::string& units, std::vector<std::uint8_t>& out) {
  std::istringstream list(units);
  for (std::string unit; std::getline(list, unit, ',');) {
    unit += "==";  // Some cameras leave out the padding, and more of it does no harm.
    gsize size = 0;
    const guchar* bytes = g_base64_decode_inplace(unit.data(), &size);
    if (size > 0) {
      out.resize(out.size() + 3);
      out.push_back(1);
      out.insert(out.end(), bytes, bytes + size);
    }
  }
}

VideoTrack read_track(const GstSDPMedia& media, int payload_type, bool is_hevc) {
  std::map<std::string, std::string> parameters = format_parameters(media, payload_type);
  if (number_in(parameters["PACKETIZATION-MODE"]) == 2 || number_in(parameters["SPROP-MAX-DON-DIFF"]) > 0) {
    throw Error("the camera sends its video out of decoding order, which is not supported");
  }
  VideoTrack track;
  track.is_hevc = is_hevc;
  track.payload_type = payload_type;
  track.control = text_of(gst_sdp_media_get_attribute_val(&media, "control"));
  for (const char* name : {"SPROP-PARAMETER-SETS", "SPROP-VPS", "SPROP-SPS", "SPROP-PPS"}) {
    append_base64_units(parameters[name], track.parameter_sets);
  }
  return track;
}

std::optional<KlvTrack> find_klv_track(const GstSDPMessage& sdp) {
  constexpr std::string_view kName = "SMPTE336M/";
  for (guint i = 0; i < gst_sdp_message_medias_len(&sdp); ++i) {
    const GstSDPMedia& media = *gst_sdp_message_get_media(&sdp, i);
    for (const auto& [payload_type, encoding] : attributes_of(media, "rtpmap")) {
      const std::string format = upper_case(encoding);
      if (const int rate = format.starts_with(kName) ? number_in(format.substr(kName.size())) : 0; rate > 0) {
        return KlvTrack{payload_type, rate, text_of(gst_sdp_media_get_attribute_val(&media, "control"))};
      }
    }
  }
  return std::nullopt;
}

bool is_absolute(std::string_view url) {
  return upper_case(std::string(url.substr(0, 7))) == "RTSP://";
}

/// What follows the host, if there is one.
std::string resource_of(std::string_view url) {
  const std::size_t start = is_absolute(url) ? url.find_first_of("/?", url.find("//") + 2) : 0;
  return std::string(url.substr(std::min(start, url.size())));
}

}  // namespace

VideoTrack find_video_track(std::string_view description) {
  GstSDPMessage* created = nullptr;
  gst_sdp_message_new(&created);
  const Owned<GstSDPMessage> sdp(created);
  if (!description.empty()) {
    gst_sdp_message_parse_buffer(reinterpret_cast<const guint8*>(description.data()), description.size(),
                                 sdp.get());
  }

  std::string other_codec;
  for (guint i = 0; i < gst_sdp_message_medias_len(sdp.get()); ++i) {
    const GstSDPMedia& media = *gst_sdp_message_get_media(sdp.get(), i);
    if (text_of(gst_sdp_media_get_media(&media)) != "video") {
      continue;
    }
    std::map<int, std::string> encodings = attributes_of(media, "rtpmap");
    for (const int payload_type : payload_types_of(media)) {
      const std::string codec = codec_name(encodings[payload_type], payload_type);
      if (codec == "H264" || codec == "H265") {
        VideoTrack track = read_track(media, payload_type, codec == "H265");
        track.session_control = text_of(gst_sdp_message_get_attribute_val(sdp.get(), "control"));
        track.klv = find_klv_track(*sdp);
        return track;
      }
      other_codec = codec;
    }
  }
  if (other_codec.empty()) {
    throw Error("the stream has no video");
  }
  throw Error(fmt::format("the video is {}; set the camera to H.264 or HEVC", other_codec));
}

std::string control_url(const std::string& host, std::string_view base, std::string_view control) {
  std::string resource = resource_of(is_absolute(control) ? control : base);
  if (!is_absolute(control) && !control.empty() && control != "*") {
    // Cameras expect it at the very end, even after a query, and not where RFC 3986 would put it.
    if (resource.ends_with('/')) {
      resource.pop_back();
    }
    resource += fmt::format("{}{}", control.starts_with('/') ? "" : "/", control);
  }
  resource.erase(resource.find_last_not_of(" \t") + 1);
  if (std::ranges::any_of(resource, [](unsigned char letter) { return letter <= ' '; }) ||
      resource.find_first_not_of("/?") == 0) {
    throw Error("the camera gives a malformed URL for its video");
  }
  return "rtsp://" + host + resource;
}

// The header is a list of "url=URL;seq=N;rtptime=N". Cameras give a URL whole or in part, so its last part
// counts.
std::optional<std::uint32_t> first_timestamp(std::string_view rtp_info, std::string_view url) {
  constexpr std::string_view kUrl = "url=";
  constexpr std::string_view kTime = ";rtptime=";
  const auto last_part = [](std::string_view text) { return text.substr(text.rfind('/') + 1); };
  for (std::size_t start = rtp_info.find(kUrl); start != std::string_view::npos;) {
    rtp_info.remove_prefix(start + kUrl.size());
    start = rtp_info.find(kUrl);
    const std::string_view entry = rtp_info.substr(0, start);
    const std::size_t time = entry.find(kTime);
    std::uint32_t timestamp = 0;
    if (time != std::string_view::npos && last_part(entry.substr(0, entry.find(';'))) == last_part(url) &&
        std::from_chars(entry.data() + time + kTime.size(), entry.data() + entry.size(), timestamp).ec ==
            std::errc()) {
      return timestamp;
    }
  }
  return std::nullopt;
}

}  // namespace skysift::rtsp
