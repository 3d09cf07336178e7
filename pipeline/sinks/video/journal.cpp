#include "pipeline/sinks/video/journal.h"

extern "C" {
#include <libavutil/crc.h>
}

#include <algorithm>
#include <array>

#include "pipeline/core/error.h"
#include "pipeline/sinks/video/extradata.h"

namespace skysift::video {
namespace {

// An entry is its head, its fields and its data. They are stored as they are, so they must never change.

struct EntryHead {
  std::uint32_t kind;
  std::uint32_t bytes;     ///< Of the fields and the data.
  std::uint32_t checksum;  ///< Of the same, begun with `kind`.
};

/// Its data is the codec's extradata.
struct StreamFields {
  static constexpr std::uint32_t kKind = 1;

  std::array<char, 16> codec;  ///< By name, since FFmpeg's versions number them differently.
  std::uint32_t tag;
  AVRational tick;
  std::int32_t width;
  std::int32_t height;
  AVRational pixel_shape;
  AVColorRange range;
  AVColorSpace matrix;
  AVColorPrimaries primaries;
  AVColorTransferCharacteristic transfer;
  AVChromaLocation chroma_location;
};

struct PacketFields {
  static constexpr std::uint32_t kKind = 2;

  std::int32_t stream;
  std::int32_t flags;
  AVRational tick;
  std::int64_t shown;
  std::int64_t decoded;
  std::int64_t duration;
};

static_assert(sizeof(EntryHead) == 12 && sizeof(StreamFields) == 64 && sizeof(PacketFields) == 40);

std::uint32_t add_to_checksum(std::uint32_t checksum, std::span<const std::byte> bytes) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return bytes.empty() ? checksum
                       : av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), checksum, start, bytes.size());
}

template <class Fields>
void append_entry(AtomicFile& journal, const Fields& fields, const std::uint8_t* data, std::size_t size) {
  const std::span<const std::byte> front = std::as_bytes(std::span(&fields, 1));
  const std::span<const std::byte> back = std::as_bytes(std::span(data, size));
  const EntryHead head{Fields::kKind, static_cast<std::uint32_t>(front.size() + back.size()),
                       add_to_checksum(add_to_checksum(Fields::kKind, front), back)};
  journal.append(std::array<std::span<const std::byte>, 3>{std::as_bytes(std::span(&head, 1)), front, back});
  journal.flush();
}

/// Takes one from the front of `bytes`, which must be long enough.
template <class Fields>
Fields take_fields(std::string_view& bytes) {
  Fields fields;
  bytes.copy(reinterpret_cast<char*>(&fields), sizeof fields);
  bytes.remove_prefix(sizeof fields);
  return fields;
}

JournalReader::Stream stream_in(std::string_view entry) {
  auto fields = take_fields<StreamFields>(entry);
  fields.codec.back() = '\0';
  const AVCodecDescriptor* known = avcodec_descriptor_get_by_name(fields.codec.data());
  if (known == nullptr) {
    throw Error("this FFmpeg does not know its codec");
  }
  av::Owned<AVCodecParameters> codec = av::own(avcodec_parameters_alloc());
  codec->codec_type = known->type;
  codec->codec_id = known->id;
  codec->codec_tag = fields.tag;
  codec->width = fields.width;
  codec->height = fields.height;
  codec->sample_aspect_ratio = fields.pixel_shape;
  codec->color_range = fields.range;
  codec->color_space = fields.matrix;
  codec->color_primaries = fields.primaries;
  codec->color_trc = fields.transfer;
  codec->chroma_location = fields.chroma_location;
  set_extradata(*codec, std::as_bytes(std::span(entry)));
  return {std::move(codec), fields.tick};
}

JournalReader::Packet packet_in(std::string_view entry) {
  const auto fields = take_fields<PacketFields>(entry);
  av::Owned<AVPacket> packet = av::make_packet(entry.size());
  std::ranges::copy(entry, packet->data);
  packet->stream_index = fields.stream;
  packet->flags = fields.flags;
  packet->pts = fields.shown;
  packet->dts = fields.decoded;
  packet->duration = fields.duration;
  return {std::move(packet), fields.tick};
}

}  // namespace

void journal_stream(AtomicFile& journal, const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  StreamFields fields{.codec = {},
                      .tag = codec.codec_tag,
                      .tick = stream.time_base,
                      .width = codec.width,
                      .height = codec.height,
                      .pixel_shape = codec.sample_aspect_ratio,
                      .range = codec.color_range,
                      .matrix = codec.color_space,
                      .primaries = codec.color_primaries,
                      .transfer = codec.color_trc,
                      .chroma_location = codec.chroma_location};
  std::string_view(avcodec_get_name(codec.codec_id)).copy(fields.codec.data(), fields.codec.size() - 1);
  append_entry(journal, fields, codec.extradata, codec.extradata_size);
}

void journal_packet(AtomicFile& journal, int stream, const AVPacket& packet, AVRational tick) {
  const PacketFields fields{stream, packet.flags, tick, packet.pts, packet.dts, packet.duration};
  append_entry(journal, fields, packet.data, packet.size);
}

JournalReader::JournalReader(const std::filesystem::path& path)
    : input_(path), length_(std::filesystem::file_size(path)) {}

std::variant<JournalReader::End, JournalReader::Stream, JournalReader::Packet> JournalReader::next() {
  std::string_view bytes = input_.peek(sizeof(EntryHead));
  if (bytes.size() < sizeof(EntryHead)) {
    return End{};
  }
  const auto head = take_fields<EntryHead>(bytes);
  input_.skip(sizeof head);
  const std::string entry(input_.peek(head.bytes <= length_ - input_.position() ? head.bytes : 0));
  if (!input_.skip(head.bytes) ||
      add_to_checksum(head.kind, std::as_bytes(std::span(entry))) != head.checksum) {
    return End{};
  }
  if (head.kind == StreamFields::kKind && entry.size() >= sizeof(StreamFields)) {
    return stream_in(entry);
  }
  if (head.kind == PacketFields::kKind && entry.size() >= sizeof(PacketFields)) {
    return packet_in(entry);
  }
  return End{};
}

}  // namespace skysift::video
