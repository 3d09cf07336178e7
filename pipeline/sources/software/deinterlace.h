#pragma once

#include "pipeline/media/libav.h"

namespace skysift::av {

/// Whether a picture from this decoder holds two fields, of different moments, in alternate rows.
bool is_woven(const AVFrame& picture, AVCodecID codec);

/// The picture at the moment of its first field. That field's rows stay, and those between are interpolated,
/// with the second field's fine detail. No other picture counts, so where decoding began changes nothing.
/// Samples must be whole bytes, or pairs of them in the host's order.
Owned<AVFrame> deinterlace(const AVFrame& picture);

}  // namespace skysift::av
