#include "pipeline/media/annex_b.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "pipeline/media/nal_units.h"

namespace skysift {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr std::array<std::uint8_t, 4> kStartCode{0, 0, 0, 1};
constexpr std::array<std::uint8_t, 32> kZeroRun{};

bool has_start_code(Bytes bytes) {
  const auto starts_with = [&](Bytes code) {
    return bytes.size() > code.size() && std::ranges::equal(bytes.first(code.size()), code);
  };
  return starts_with(kStartCode) || starts_with(Bytes(kStartCode).subspan(1));
}

/// Each unit, with a start code before it. False if the lengths do not add up.
bool split_units(Bytes packet, std::size_t length_bytes, std::vector<Bytes>& parts) {
  while (packet.size() > length_bytes) {
    std::size_t length = 0;
    for (const std::uint8_t byte : packet.first(length_bytes)) {
      length = length << 8 | byte;
    }
    packet = packet.subspan(length_bytes);
    if (length == 0 || length > packet.size()) {
      return false;
    }
    parts.insert(parts.end(), {kStartCode, packet.first(length)});
    packet = packet.subspan(length);
  }
  return true;
}

/// Coded pictures never hold three zeros in a row, except as padding before a start code or at the end.
bool has_hole(Bytes slices) {
  if (slices.empty()) {
    return false;  // memmem takes no null pointer.
  }
  while (const void* run = memmem(slices.data(), slices.size(), kZeroRun.data(), kZeroRun.size())) {
    slices = slices.subspan(static_cast<const std::uint8_t*>(run) - slices.data());
    slices = {std::ranges::find_if(slices, [](std::uint8_t byte) { return byte != 0; }), slices.end()};
    if (!slices.empty() && slices.front() != 1) {
      return true;
    }
  }
  return false;
}

}  // namespace

AnnexBConverter::AnnexBConverter(const AVCodecParameters& stream) {
  read_header(stream);
}

void AnnexBConverter::read_header(const AVCodecParameters& stream) {
  const bool is_hevc = stream.codec_id == AV_CODEC_ID_HEVC;
  AVBSFContext* filter = nullptr;
  av::check(av_bsf_list_parse_str(is_hevc ? "hevc_mp4toannexb" : "h264_mp4toannexb", &filter),
            "cannot set up the stream");
  const av::Owned<AVBSFContext> owner = av::own(filter);
  av::check(avcodec_parameters_copy(filter->par_in, &stream), "cannot set up the stream");
  av::check(av_bsf_init(filter), "the stream's header is damaged");
  av::check(avcodec_parameters_copy(parameters_.get(), filter->par_out), "cannot set up the stream");

  const Bytes header(stream.extradata, stream.extradata_size);
  const std::size_t length_field = is_hevc ? 21 : 4;  // In the hvcC and avcC records.
  length_bytes_ =
      header.size() > length_field && !has_start_code(header) ? (header[length_field] & 3) + 1 : 0;
}

av::Owned<AVPacket> AnnexBConverter::convert(const AVPacket& packet) {
  std::vector<Bytes> parts;
  std::optional<AnnexBConverter> changed;
  std::size_t header_bytes = 0;
  if (const std::uint8_t* header =
          av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, &header_bytes)) {
    // The container brings new parameter sets. They go into the stream, where every decoder finds them.
    AVCodecParameters stream = *parameters_;
    stream.extradata = const_cast<std::uint8_t*>(header);
    stream.extradata_size = static_cast<int>(header_bytes);
    length_bytes_ = changed.emplace(stream).length_bytes_;
    parts.emplace_back(changed->parameters_->extradata, changed->parameters_->extradata_size);
  }

  const Bytes bytes = av::bytes_of(packet);
  const std::size_t header_parts = parts.size();
  if (length_bytes_ == 0 || !split_units(bytes, length_bytes_, parts)) {
    // Some muxers leave start codes where lengths should be. A length of 256 to 511 looks like a short one.
    if (length_bytes_ > 0 && !(has_start_code(bytes) && bytes[2] == 0)) {
      return nullptr;
    }
    parts.resize(header_parts);
    parts.push_back(bytes);
  }

  av::Owned<AVPacket> converted = av::join(parts, packet);
  const PacketHead head = read_packet_head(*converted, *parameters_);
  return head.role == PictureRole::kJunk || has_hole(head.slices) ? nullptr : std::move(converted);
}

}  // namespace skysift
