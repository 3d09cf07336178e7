#pragma once

#include <string>
#include <string_view>

namespace skysift::mapping {

/// The file name for PART of a source, such as "day1+DJI_0042.MP4+000017.jpg".
///
/// OpenDroneMap reads one flat folder, and splits the lines of geo.txt at any white space. So slashes become
/// plus signs, and all but plain ASCII becomes underscores. If that loses anything, or the name has to be
/// cut, a digest before the extension keeps it apart from others. `part` must have a plain extension.
std::string image_name(std::string_view source, std::string_view part);

}  // namespace skysift::mapping
