#include "pipeline/sinks/video/encoder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/error.h"
#include "pipeline/core/host_memory.h"
#include "pipeline/media/encode.h"
#include "pipeline/sinks/video/nvenc.h"
#include "pipeline/sinks/video/software_encoder.h"

namespace skysift::video {
namespace {

/// libavcodec gives no cause when a software encoder refuses a size.
void check_size(Codec codec, Size size) {
  constexpr int kLongestH264Side = 16'384;
  constexpr int kShortestHevcSide = 16;
  if (codec == Codec::kHevc && std::min(size.width, size.height) < kShortestHevcSide) {
    throw Error(fmt::format("the pictures are {}x{}, but HEVC needs {} pixels a side; h264 takes fewer",
                            size.width, size.height, kShortestHevcSide));
  }
  if (codec != Codec::kHevc && std::max(size.width, size.height) > kLongestH264Side) {
    throw Error(fmt::format("the pictures are {}x{}, but H.264 holds {} pixels a side at most", size.width,
                            size.height, kLongestH264Side));
  }
}

VideoForm video_form(const Settings& settings, const Message& first, const Timeline& timeline) {
  return {form_of(first), timeline.tick(), timeline.usual_rate(), tags_for(settings, first)};
}

av::Owned<AVCodecContext> open_encoder(const Settings& settings, const Message& first,
                                       const Timeline& timeline, Delay delay) {
  const VideoForm form = video_form(settings, first, timeline);
  check_size(settings.codec, form.pictures.size);
  if (settings.has_nvenc.get()) {
    try {
      return open_nvenc(settings, form, delay);
    } catch (const Error& refusal) {
      if (settings.needs_nvenc) {
        throw;
      }
      spdlog::info("{}: encoding in software: {}", first.source, refusal.what());
    }
  }
  return open_software_encoder(settings, form, delay, first.is_live());
}

}  // namespace

Encoder::Encoder(const Settings& settings, const Message& first, const Timeline& timeline, Delay delay,
                 Muxer& muxer)
    : codec_(open_encoder(settings, first, timeline, delay)),
      stream_(muxer.add_stream(*codec_)),
      last_duration_(
          std::max<std::int64_t>(av_rescale_q(1, av_inv_q(timeline.usual_rate()), timeline.tick()), 1)) {
  if (delay == Delay::kAny && PieceEncoder::suits(*codec_, settings.preset)) {
    const auto open = [&settings, form = video_form(settings, first, timeline)] {
      return open_software_encoder(settings, form, Delay::kAny, /*is_live=*/false);
    };
    pieces_.emplace(std::move(codec_), open, *settings.pieces_ahead);
  }
}

// The encoder's many buffers leave holes in the heaps of many threads, which would add up over the files.
Encoder::~Encoder() {
  codec_.reset();
  pieces_.reset();
  release_freed_memory();
}

void Encoder::encode(av::Owned<AVFrame> picture, std::int64_t timestamp, const PacketHandler& handle) {
  if (last_timestamp_) {
    last_duration_ = timestamp - *last_timestamp_;
    if (const auto before = durations_.find(*last_timestamp_); before != durations_.end()) {
      before->second = last_duration_;
    }
  }
  durations_[timestamp] = last_duration_;
  last_timestamp_ = timestamp;

  if (stream_.codecpar->format == AV_PIX_FMT_P010) {
    picture = to_p010(*picture);
  }
  picture->pts = timestamp;
  if (pieces_) {
    pieces_->encode(std::move(picture), with_duration(handle));
  } else {
    send(picture.get(), with_duration(handle));
  }
}

void Encoder::drain(const PacketHandler& handle) {
  if (pieces_) {
    pieces_->drain(with_duration(handle));
  } else {
    send(nullptr, with_duration(handle));
  }
}

PacketHandler Encoder::with_duration(const PacketHandler& handle) {
  return [this, &handle](AVPacket& packet) {
    const auto held = durations_.extract(packet.pts);
    packet.duration = held ? held.mapped() : last_duration_;
    handle(packet);
  };
}

void Encoder::send(const AVFrame* picture, const PacketHandler& handle) {
  av::encode(*codec_, picture, [&](AVPacket& packet) {
    if (!std::exchange(has_given_a_packet_, true)) {
      drop_settings_text(*codec_, packet);
    }
    handle(packet);
  });
}

std::string describe_encoders() {
  std::vector<std::string> names;
  for (const Codec codec : {Codec::kH264, Codec::kHevc}) {
    if (avcodec_find_encoder_by_name(software_encoder_name(codec)) != nullptr) {
      names.emplace_back(software_encoder_name(codec));
    }
    if (!nvenc_problem(codec)) {
      names.emplace_back(nvenc_name(codec));
    }
  }
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace skysift::video
