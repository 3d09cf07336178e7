#pragma once

#include "pipeline/media/libav.h"

namespace skysift::av {

/// For H.264 in an MP4 or MOV file, fills in what probing would learn from decoding the first picture, but
/// reads only that picture's header. The key frame of a short clip takes a core longer than NVDEC needs for
/// the whole clip. Returns false, and changes nothing, if the stream has to be probed in full.
bool describe_from_h264_header(AVFormatContext& file, AVStream& stream);

}  // namespace skysift::av
