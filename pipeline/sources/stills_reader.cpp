#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <fstream>
#include <future>
#include <system_error>

#include "pipeline/sources/libav/software_decoder.h"
#include "pipeline/sources/reader.h"

namespace skysift {
namespace {

using namespace std::string_view_literals;

constexpr std::uintmax_t kMaxStillBytes = 2'000'000'000;

/// A decoder and its frame take about this many times the memory of the picture that is kept.
constexpr std::size_t kDecodingOverhead = 4;

/// The format goes by the first bytes, since extensions are often wrong.
AVCodecID codec_of(const AVPacket& file) {
  constexpr auto kSignatures = std::to_array<std::pair<std::string_view, AVCodecID>>({
      {"\xFF\xD8\xFF", AV_CODEC_ID_MJPEG},
      {"\x89PNG", AV_CODEC_ID_PNG},
      {"II*\0"sv, AV_CODEC_ID_TIFF},
      {"MM\0*"sv, AV_CODEC_ID_TIFF},
      {"BM", AV_CODEC_ID_BMP},
      {"RIFF", AV_CODEC_ID_WEBP},
      {"P2", AV_CODEC_ID_PGM},
      {"P5", AV_CODEC_ID_PGM},
      {"P3", AV_CODEC_ID_PPM},
      {"P6", AV_CODEC_ID_PPM},
  });
  const std::string_view bytes(reinterpret_cast<const char*>(file.data), file.size);
  for (const auto& [signature, codec] : kSignatures) {
    if (bytes.starts_with(signature)) {
      return codec;
    }
  }
  throw Error("not a JPEG, PNG, TIFF, BMP, WebP, PGM or PPM picture");
}

av::Owned<AVPacket> read_whole(const std::filesystem::path& path) {
  av::check_readable(path);
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) {
    throw Error(std::generic_category().message(errno));
  }
  const auto bytes = static_cast<std::size_t>(file.tellg());
  if (bytes > kMaxStillBytes) {
    throw Error("a still may have at most 2 GB");
  }
  av::Owned<AVPacket> packet = av::make_packet(bytes);
  packet->flags = AV_PKT_FLAG_KEY;
  if (!file.seekg(0).read(reinterpret_cast<char*>(packet->data), packet->size)) {
    throw Error("cannot read to the end");
  }
  return packet;
}

Picture decode_still(const std::filesystem::path& path, const PictureStore& store) {
  const av::Owned<AVPacket> file = read_whole(path);
  const av::Owned<AVCodecParameters> stream = av::own(avcodec_parameters_alloc());
  stream->codec_type = AVMEDIA_TYPE_VIDEO;
  stream->codec_id = codec_of(*file);

  // A camera's JPEG may hold a preview after the picture, so only the first result counts.
  std::optional<Decoded> first;
  const DecodedHandler keep_first = [&](Decoded decoded) {
    if (!first) {
      first = std::move(decoded);
    }
  };
  SoftwareDecoder decoder(*stream, store, /*threads=*/1);
  decoder.send(*file, keep_first);
  decoder.drain(keep_first);
  if (!first || !first->picture) {
    throw Error("the picture is damaged, cut short, or in a form that FFmpeg cannot decode");
  }
  return std::move(*first->picture);
}

}  // namespace

void read_stills(const Input& input, const ReadContext& context, FrameReceiver& receiver) {
  receiver.expect(std::ssize(input.stills));
  std::deque<std::future<Picture>> decoding;
  auto next = input.stills.begin();
  std::size_t at_once = 1;  // Until the size of the pictures is known.
  std::int64_t index = 0;

  for (const std::filesystem::path& path : input.stills) {
    while (next != input.stills.end() && decoding.size() < at_once) {
      decoding.push_back(std::async(std::launch::async, decode_still, *next++, context.store));
    }
    std::future<Picture> oldest = std::move(decoding.front());
    decoding.pop_front();
    Picture picture;
    try {
      picture = oldest.get();
    } catch (const Error& error) {
      receiver.damaged(path, error.what());
      continue;
    }

    const DecodeBudget::Share share = context.budget.share();
    at_once =
        std::clamp<std::size_t>(share.bytes / (kDecodingOverhead * picture.format.bytes()), 1, share.cores);
    FrameInfo info{index, static_cast<double>(index), picture.format.displayed(), path.filename()};
    receiver.receive({std::move(info), std::move(picture)});
    ++index;
  }
}

}  // namespace skysift
